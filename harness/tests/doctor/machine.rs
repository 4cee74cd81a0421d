//! A machine with a real toolkit and driver libraries, whose system files are a made-up tree.

use std::collections::BTreeMap;
use std::os::unix::fs::{PermissionsExt, symlink};

use camino::Utf8PathBuf;
use wildmatch::WildMatch;

use crate::common::{Project, Ran, cache, checkout};

/// Installs conda-forge's `packages` once, with none of their dependencies.
pub fn installed(packages: &[&str]) -> Utf8PathBuf {
    let folder = cache().with_file_name("warpcheck-tests");
    let prefix = folder.join(packages[0].replace('=', "-"));
    fs_err::create_dir_all(&folder).unwrap();
    let lock = std::fs::File::create(folder.join("micromamba.lock")).unwrap();
    lock.lock().unwrap();
    if !prefix.join("complete").exists() {
        let create = ["create", "-qy", "--no-deps", "-c", "conda-forge", "-p", prefix.as_str()];
        duct::cmd("micromamba", create.iter().chain(packages)).run().expect("micromamba is needed");
        fs_err::write(prefix.join("complete"), "").unwrap();
    }
    prefix
}

/// The folder of a forward-compatibility driver's libraries.
pub fn compat(version: &str) -> Utf8PathBuf {
    installed(&[&format!("cuda-compat-impl={version}")]).join("cuda-compat")
}

pub fn compiler() -> Utf8PathBuf {
    installed(&[
        "cuda-nvcc-impl=12.0.76",
        "cuda-nvcc-tools=12.0.76",
        "cuda-nvcc-dev_linux-64=12.0.76",
        "cuda-cudart-dev_linux-64=12.0.107",
        "cuda-cudart-static_linux-64=12.0.107",
        "cuda-driver-dev_linux-64=12.0.107",
    ])
}

pub struct Machine {
    pub project: Project,
    env: BTreeMap<&'static str, String>,
}

impl Machine {
    /// With cuda-gdb 13.2, links to driver 590 in `lib/`, and no GPU in `root/`.
    pub fn new() -> Self {
        let project = Project::new();
        let (root, libraries) = (&project.root, project.root.join("lib"));
        fs_err::create_dir(&libraries).unwrap();
        for entry in compat("590.48.01").read_dir_utf8().unwrap().flatten() {
            let copy = libraries.join(entry.file_name());
            match entry.path().read_link() {
                Ok(target) => symlink(target, copy).unwrap(),
                Err(_) => fs_err::hard_link(entry.path(), &copy)
                    .or_else(|_| fs_err::copy(entry.path(), &copy).map(drop))
                    .unwrap(),
            }
        }
        let path = format!("{root}/bin:{}/bin:/usr/bin:/bin", installed(&["cuda-gdb=13.2.20"]));
        Self { env: [("PATH", path), ("LD_LIBRARY_PATH", libraries.into())].into(), project }
    }

    pub fn with(mut self, variable: &'static str, value: impl ToString) -> Self {
        self.env.insert(variable, value.to_string());
        self
    }

    /// nvcc finds its headers from where it is called, which conda-forge links to here.
    pub fn with_nvcc(self) -> Self {
        let path = format!("{}:{}/bin", self.env["PATH"], compiler());
        self.with("PATH", path)
    }

    pub fn without(self, libraries: &str) -> Self {
        for entry in self.project.root.join("lib").read_dir_utf8().unwrap().flatten() {
            if WildMatch::new(libraries).matches(entry.file_name()) {
                fs_err::remove_file(entry.path()).unwrap();
            }
        }
        self
    }

    /// Puts a shell script first on `PATH`.
    pub fn script(&self, name: &str, body: &str) {
        let file = self.project.write(&format!("bin/{name}"), format!("#!/bin/sh\n{body}\n"));
        fs_err::set_permissions(file, PermissionsExt::from_mode(0o755)).unwrap();
    }

    pub fn compile(&self, name: &str, flag: &str) {
        let source = checkout("kernels/saxpy.cu");
        let nvcc = duct::cmd!(
            compiler().join("bin/nvcc").as_str(),
            flag,
            "-arch=sm_80",
            "-o",
            "a.out",
            source
        );
        nvcc.dir(&self.project.root).run().unwrap();
        fs_err::rename(self.project.root.join("a.out"), self.project.root.join(name)).unwrap();
    }

    pub fn doctor(&self, args: &[&str]) -> Ran {
        let command = self.project.command(&[&["doctor", "--root", "root"], args].concat());
        Ran::of(&command.full_env(&self.env))
    }
}
