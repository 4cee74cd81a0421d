//! A staging root with a small stand-in for a driver, compiled with cc.

use camino::{Utf8Path, Utf8PathBuf};

use crate::common::{Project, Ran};

pub const VERSION: &str = "580.65.06";
pub const LIBCUDA_FILE: &str = "libcuda.so.580.65.06";
pub const BACKEND_FILE: &str = "libcudadebugger.so.580.65.06";
pub const BACKEND_LINK: &str = "libcudadebugger.so.1";
pub const ENTRY_POINTS: &str = "void GetCUDADebuggerAPI(void) {} void InitializeInjection(void) {}";

/// Runs a shell script, which fails and names the tool if one is absent.
#[track_caller]
pub fn shell(folder: &Utf8Path, script: &str) {
    Ran::of(&duct::cmd!("bash", "-euo", "pipefail", "-c", script).dir(folder)).exits(0);
}

pub struct Stage {
    pub project: Project,
    /// The libraries' folder, relative to the root.
    pub lib: String,
}

impl Stage {
    pub fn empty(lib: &str) -> Self {
        let stage = Self { project: Project::new(), lib: lib.to_owned() };
        shell(&stage.project.root, &format!("umask 022; mkdir -p root/{lib}"));
        stage
    }

    pub fn healthy(lib: &str) -> Self {
        Self::empty(lib).with_libcuda(VERSION).with_backend(VERSION, ENTRY_POINTS, "")
    }

    pub fn root(&self) -> Utf8PathBuf {
        self.project.root.join("root")
    }

    /// Runs a script in the libraries' folder. `$ROOT` is the root, and `$WORK` is outside it.
    #[track_caller]
    pub fn then(self, script: &str) -> Self {
        let (root, work) = (self.root(), &self.project.root);
        shell(&root.join(&self.lib), &format!("umask 022; ROOT={root}; WORK={work}; {script}"));
        self
    }

    /// Adds `STEM.so.VERSION` and the link `STEM.so.1`.
    pub fn with(self, stem: &str, version: &str, source: &str, flags: &str) -> Self {
        let source = self.project.write("library.c", source);
        self.then(&format!(
            "cc -w -shared -fPIC {source} -Wl,-soname,{stem}.so.1,--no-as-needed {flags} \
                -o {stem}.so.{version}
             ln -sf {stem}.so.{version} {stem}.so.1"
        ))
    }

    pub fn with_libcuda(self, version: &str) -> Self {
        self.with("libcuda", version, &libcuda_source(version), "")
    }

    pub fn with_backend(self, version: &str, source: &str, flags: &str) -> Self {
        self.with("libcudadebugger", version, source, flags)
    }

    /// A back end that runs `statements` when it is loaded.
    pub fn with_backend_that(self, statements: &str) -> Self {
        let source = format!(
            "#include <stdio.h>\n#include <stdlib.h>\n#include <unistd.h>\n{ENTRY_POINTS}
             __attribute__((constructor)) static void start(void) {{ {statements} }}"
        );
        self.with_backend(VERSION, &source, "")
    }

    /// A back end that needs `libhelper.so.1`, which is beside it.
    pub fn with_helper(self) -> Self {
        let stage = self.with("libhelper", "1.0", "int helper;", "");
        stage.with_backend(VERSION, ENTRY_POINTS, "./libhelper.so.1")
    }

    /// Marks a library as one for aarch64, by its `e_machine`.
    pub fn for_aarch64(self, file: &str) -> Self {
        self.then(&format!(r"printf '\267' | dd of={file} bs=1 seek=18 conv=notrunc status=none"))
    }
}

pub fn libcuda_source(version: &str) -> String {
    format!(
        r#"const char *text[] = {{"nvidia-application-profiles-{version}-rc", "InitializeInjection"}};
           int cuInit(void) {{ return 0; }}"#
    )
}
