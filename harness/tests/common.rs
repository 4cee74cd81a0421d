//! A folder to work in, and the program to run there.

use camino::{Utf8Path, Utf8PathBuf};
use rattler_conda_types::{Channel, ChannelConfig};

pub const PROGRAM: &str = env!("CARGO_BIN_EXE_warpcheck");

pub use warpcheck_testing::checkout;

/// Where tests keep downloads between runs: warpcheck's own cache, so that they share toolkits.
pub fn cache() -> Utf8PathBuf {
    let usual = || dirs::cache_dir().unwrap().join("warpcheck").try_into().unwrap();
    std::env::var("WARPCHECK_CACHE").map_or_else(|_| usual(), Into::into)
}

/// Downloads `package`, such as `noarch/NAME.conda`, from the channel that warpcheck itself uses.
pub fn download_package(package: &str, to: &Utf8Path) {
    let named = std::env::var("WARPCHECK_CHANNEL").ok().filter(|name| !name.is_empty());
    let config = ChannelConfig::default_with_root_dir(std::env::current_dir().unwrap());
    let channel = Channel::from_str(named.as_deref().unwrap_or("conda-forge"), &config).unwrap();
    let address = channel.base_url.url().join(package).unwrap();
    let script = r#"curl -fsSL --retry 3 -o "$1.$$" "$0" && mv "$1.$$" "$1""#;
    duct::cmd!("sh", "-c", script, address.as_str(), to).run().unwrap();
}

pub struct Project {
    pub root: Utf8PathBuf,
    _folder: tempfile::TempDir,
}

impl Project {
    pub fn new() -> Self {
        let folder = tempfile::tempdir().unwrap();
        Self { root: folder.path().to_owned().try_into().unwrap(), _folder: folder }
    }

    pub fn write(&self, name: &str, contents: impl AsRef<[u8]>) -> Utf8PathBuf {
        let path = self.root.join(name);
        fs_err::create_dir_all(path.parent().unwrap()).unwrap();
        fs_err::write(&path, contents).unwrap();
        path
    }

    /// The file is replaced, so a program of that name may still be running.
    pub fn write_program(&self, name: &str, contents: impl AsRef<[u8]>) -> Utf8PathBuf {
        let (text, path) = (self.write(&format!("{name}.new"), contents), self.root.join(name));
        // A child that another test forks meanwhile would keep a file of this process open for
        // writing, and such a file cannot be run.
        duct::cmd!("install", &text, &path).run().unwrap();
        fs_err::remove_file(text).unwrap();
        path
    }

    pub fn read(&self, name: &str) -> String {
        fs_err::read_to_string(self.root.join(name)).unwrap()
    }

    /// warpcheck in this folder, for a test that sets more before [`Ran::of`].
    pub fn command(&self, args: &[&str]) -> duct::Expression {
        self.start(PROGRAM, args)
    }

    /// Any program in this folder. Its Docker config is the folder's `.docker`, so that no test
    /// uses a real login.
    pub fn start(&self, program: &str, args: &[&str]) -> duct::Expression {
        let command = duct::cmd(program, args).dir(&self.root).env_remove("CI");
        command.env("DOCKER_CONFIG", self.root.join(".docker")).env_remove("DOCKER_AUTH_CONFIG")
    }

    pub fn warpcheck(&self, args: &[&str]) -> Ran {
        Ran::of(&self.command(args))
    }
}

#[derive(Debug)]
pub struct Ran {
    pub code: Option<i32>,
    pub stdout: String,
    pub stderr: String,
}

impl Ran {
    pub fn of(command: &duct::Expression) -> Self {
        let captured = command.stdin_null().stdout_capture().stderr_capture();
        Self::from(&captured.unchecked().run().unwrap())
    }

    #[track_caller]
    pub fn exits(self, code: i32) -> Self {
        assert_eq!(self.code, Some(code), "stdout:\n{}\nstderr:\n{}", self.stdout, self.stderr);
        self
    }

    /// Asserts that stdout or stderr holds `text`.
    #[track_caller]
    pub fn says(self, text: &str) -> Self {
        let said = self.stdout.contains(text) || self.stderr.contains(text);
        assert!(said, "no `{text}` in stdout:\n{}\nor stderr:\n{}", self.stdout, self.stderr);
        self
    }

    #[track_caller]
    pub fn json(&self) -> serde_json::Value {
        serde_json::from_str(&self.stdout).unwrap()
    }
}

impl From<&std::process::Output> for Ran {
    fn from(output: &std::process::Output) -> Self {
        let text = |bytes| String::from_utf8_lossy(bytes).into_owned();
        Self {
            code: output.status.code(),
            stdout: text(&output.stdout),
            stderr: text(&output.stderr),
        }
    }
}

/// Whether `path` is a real tool of CUDA 12.4. The cache also holds scripts that tests made to lie.
pub fn is_real_12_4(path: &std::path::Path) -> bool {
    let version = || duct::cmd!(path, "--version").stderr_null().read();
    path.metadata().is_ok_and(|file| file.len() > 100_000)
        && version().is_ok_and(|text| text.contains(" 12.4"))
}
