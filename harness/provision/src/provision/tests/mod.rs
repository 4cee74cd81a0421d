//! Tests the provisioner with real tools from conda-forge, and with a loopback channel that
//! misbehaves.

mod archives;
mod bundles;
mod channel;
mod copies;
mod debuggers;
mod faults;
mod micromamba;
mod mirrors;
mod programs;
mod versions;

use std::fmt::Debug;
use std::sync::LazyLock;

use camino::Utf8PathBuf;
use warpcheck_core::config::{Labelled, Spec};
use warpcheck_core::support::Exit;
use warpcheck_session::scenario::{Code, Recipe, Source};

use super::fetch::Servers;
use super::{ProvisionError, ProvisionResult, Provisioner, Unavailable};

/// A provisioner on the user's own cache, so that tests share their downloads.
fn real() -> &'static Provisioner {
    static PROVISIONER: LazyLock<Provisioner> =
        LazyLock::new(|| Provisioner::open(None, false).unwrap());
    &PROVISIONER
}

/// Servers of which only the conda channel can be reached.
fn servers(channel: &str) -> Servers {
    Servers { channel: channel.to_owned(), nvidia: Some("/nonexistent".into()) }
}

fn value<T: Spec>(label: &str) -> Labelled<T> {
    Labelled::parse(label, "/".into()).unwrap()
}

#[track_caller]
fn got<T>(answer: ProvisionResult<T>) -> T {
    answer.unwrap()
}

#[track_caller]
fn lack<T: Debug>(answer: ProvisionResult<T>) -> Unavailable {
    match answer.unwrap_err() {
        ProvisionError::Unavailable(why) => why,
        ProvisionError::Error(error) => panic!("{error}"),
    }
}

#[track_caller]
fn absence<T: Debug>(answer: ProvisionResult<T>) -> String {
    match lack(answer) {
        Unavailable::Absent(why) => why,
        other => panic!("{other:?}"),
    }
}

/// The message of an error that must end the program with `exit`.
#[track_caller]
fn failure<T>(result: Result<T, impl Into<ProvisionError>>, exit: Exit) -> String {
    let error = match result.err().expect("an error").into() {
        ProvisionError::Error(error) => error,
        ProvisionError::Unavailable(why) => panic!("{why:?}"),
    };
    assert_eq!(error.exit(), exit, "{error}");
    error.to_string()
}

fn recipe(names: &[&str]) -> Recipe {
    let sources = names.iter().chain(&["common.h"]).map(|name| kernel(name)).collect();
    Recipe { sources, library: None, flags: Vec::new(), code: Code::Native, device_debug: true }
}

fn kernel(name: &str) -> Source {
    let kernels = warpcheck_testing::checkout("kernels");
    let mut paths = walkdir::WalkDir::new(kernels).into_iter().map(|it| it.unwrap().into_path());
    let path = paths.find(|path| path.ends_with(name)).unwrap();
    Source { name: name.to_owned(), text: fs_err::read_to_string(path).unwrap() }
}

struct Folder {
    path: Utf8PathBuf,
    _guard: tempfile::TempDir,
}

impl Folder {
    fn new() -> Self {
        let guard = tempfile::tempdir().unwrap();
        Self { path: guard.path().to_owned().try_into().unwrap(), _guard: guard }
    }

    fn write(&self, name: &str, contents: impl AsRef<[u8]>) -> Utf8PathBuf {
        let path = self.path.join(name);
        warpcheck_core::support::files::replace(&path, contents).unwrap();
        path
    }
}
