//! `check-package` on packages that each format's own tool makes, and on conda-forge's.

mod against;
mod bad_input;
mod faults;
mod loader_path;
mod loading;
mod make;
#[cfg(target_arch = "x86_64")]
mod patchelf;
mod programs;
#[cfg(target_arch = "x86_64")]
mod real;
mod relations;
mod stage;
mod waivers;
mod wrappers;

use camino::Utf8Path;

use crate::common::{PROGRAM, Ran};

/// `check-package --json`.
fn check(files: &[&Utf8Path], options: &[&str]) -> Ran {
    let mut args = vec!["check-package", "--json"];
    args.extend(files.iter().map(|file| file.as_str()));
    Ran::of(&duct::cmd(PROGRAM, [&args, options].concat()))
}

impl Ran {
    /// Asserts that these are all the findings, each as `cause` or `cause/detail`.
    #[track_caller]
    fn finds(self, expected: &[&str]) -> Self {
        let ran = self.exits(i32::from(!expected.is_empty()));
        let id = |finding: &serde_json::Value| {
            let parts = ["cause", "detail"].into_iter().filter_map(|key| finding[key].as_str());
            parts.collect::<Vec<_>>().join("/")
        };
        let found: Vec<_> = ran.json()["findings"].as_array().unwrap().iter().map(id).collect();
        assert_eq!(found, expected, "{}", ran.stdout);
        assert_eq!(ran.stderr, "");
        ran
    }

    /// Asserts that a line under the JSON's `key` holds `text`.
    #[track_caller]
    fn lists(self, key: &str, text: &str) -> Self {
        assert!(
            self.json()[key].to_string().contains(text),
            "no `{text}` in {key}: {}",
            self.stdout
        );
        self
    }
}
