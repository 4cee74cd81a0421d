//! A machine with a real toolkit and driver libraries, whose system files are a made-up tree.

use std::collections::BTreeMap;
use std::os::unix::fs::{PermissionsExt, symlink};
use std::sync::Mutex;

use camino::{Utf8Path, Utf8PathBuf};

use crate::common::{Project, Ran, cache, download_package};

const TOOLKIT: &str = "13.2.51";
const DEBUGGER: &str = "13.2.20";
const SANITIZER: &str = "13.2.23";
pub const SOUND_DRIVER: &str = "590.48.01";
/// Its back end aborts as it loads.
pub const CRASHING_DRIVER: &str = "595.45.04";

/// The files of the entry in warpcheck's cache that has this title.
fn cached(title: &str) -> Option<Utf8PathBuf> {
    let entries = cache().join("v1/entries").read_dir_utf8().ok()?.flatten();
    let has_title = |entry: &Utf8PathBuf| {
        let record = std::fs::read_to_string(entry.join("record")).unwrap_or_default();
        record.contains(&format!(r#""title":"{title}""#))
    };
    entries.map(|entry| entry.into_path()).find(has_title).map(|entry| entry.join("tree"))
}

/// Has warpcheck fetch the releases, by making a bundle with them. The bundle's source is new each
/// time, because a cached program would need no toolkit.
fn fetched(title: &str) -> Utf8PathBuf {
    static FETCHING: Mutex<()> = Mutex::new(());
    let _turn = FETCHING.lock();
    cached(title).unwrap_or_else(|| {
        let project = Project::new();
        project.write(
            "k.cu",
            format!("__global__ void k(int n) {{}}\nint main() {{}} // {}", project.root),
        );
        let steps = "{ break = 'k' }, { run = true, stops.on = 'device' }, { print = 'n', is = 1 }";
        project.write("k.toml", format!("kernel = 'k.cu'\nsteps = [{steps}]"));
        let bundle = format!(
            "bundle --arch sm_80 --scenario-path k.toml --scenario k --toolkit {TOOLKIT} \
             --scenario sanitizer-memcheck --debugger {DEBUGGER} \
             --driver compat:{SOUND_DRIVER} --driver compat:{CRASHING_DRIVER}"
        );
        Ran::of(&project.command(&Vec::from_iter(bundle.split(' ')))).exits(0);
        cached(title).unwrap()
    })
}

/// The folder of a forward-compatibility driver's libraries.
pub fn compat(version: &str) -> Utf8PathBuf {
    fetched(&format!("compat driver {version}")).join("cuda-compat")
}

pub fn compiler() -> Utf8PathBuf {
    fetched(&format!("toolkit {TOOLKIT}"))
}

/// The folder that has `bin/cuda-gdb`, of a release such as `cuda-gdb=13.2.20`.
pub fn installed([release]: &[&str; 1]) -> Utf8PathBuf {
    fetched(&release.replace("cuda-gdb=", "debugger "))
}

/// The folder that has the real compute-sanitizer, which goes with that cuda-gdb.
pub fn sanitizer() -> Utf8PathBuf {
    fetched(&format!("sanitizer {SANITIZER}"))
}

/// Writes the toolkit's stub libcuda to `path`. No toolkit that warpcheck fetches includes it.
pub fn download_stub(path: &Utf8Path) {
    let package = path.with_extension("conda");
    download_package("noarch/cuda-driver-dev_linux-64-12.0.107-h59595ed_8.conda", &package);
    let script =
        r#"unzip -p "$0" 'pkg-*' | tar --zstd -xO targets/x86_64-linux/lib/stubs/libcuda.so >"$1""#;
    duct::cmd!("sh", "-ec", script, package, path).run().unwrap();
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
        for entry in compat(SOUND_DRIVER).read_dir_utf8().unwrap().flatten() {
            let copy = libraries.join(entry.file_name());
            match entry.path().read_link() {
                Ok(target) => symlink(target, copy).unwrap(),
                Err(_) => fs_err::hard_link(entry.path(), &copy)
                    .or_else(|_| fs_err::copy(entry.path(), &copy).map(drop))
                    .unwrap(),
            }
        }
        let debugger = fetched(&format!("debugger {DEBUGGER}"));
        let path = format!("{root}/bin:{debugger}/bin:/usr/bin:/bin");
        Self { env: [("PATH", path), ("LD_LIBRARY_PATH", libraries.into())].into(), project }
    }

    pub fn with(mut self, variable: &'static str, value: impl ToString) -> Self {
        self.env.insert(variable, value.to_string());
        self
    }

    pub fn with_nvcc(self) -> Self {
        let path = format!("{}:{}/bin", self.env["PATH"], compiler());
        self.with("PATH", path)
    }

    pub fn without(self, libraries: &str) -> Self {
        for entry in self.project.root.join("lib").read_dir_utf8().unwrap().flatten() {
            if glob::Pattern::new(libraries).unwrap().matches(entry.file_name()) {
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
        let source =
            self.project.write("app.cu", "__global__ void k(int *n) { ++*n; }\nint main() {}");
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
