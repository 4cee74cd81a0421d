//! A file or folder of a project that its copy lacks.

use std::ffi::OsString;
use std::fmt;
use std::io;
use std::path::Path;

use camino::Utf8Path;
use itertools::Itertools;
use serde::{Deserialize, Serialize};

use crate::support::text;

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Omitted {
    /// It is relative to the project. serde would refuse a `PathBuf` that is not UTF-8.
    pub path: OsString,
    pub shape: Shape,
    pub reason: Reason,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Shape {
    File,
    Program,
    /// Each of its children is an [`Omitted`] too.
    Folder,
    /// A folder that holds too much to list.
    Unlisted,
}

#[derive(
    Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, strum::Display,
)]
#[serde(rename_all = "kebab-case")]
pub enum Reason {
    #[strum(to_string = "ignored by git")]
    Ignored,
    #[strum(to_string = "in a Python environment")]
    Environment,
    #[strum(to_string = "in a build folder that is configured for the original")]
    Configuration,
    #[strum(to_string = "an ignored program of an earlier build")]
    Product,
    #[strum(to_string = "outside the project, so not for a bundle")]
    Outside,
    #[strum(to_string = "secret by its name or content, so not for a bundle")]
    Secret,
    #[strum(to_string = "named in bytes that are not UTF-8, so it must be renamed")]
    NotUtf8,
    #[strum(to_string = "a pipe, a socket, a device or a link to a folder above it")]
    Special,
}

impl Omitted {
    /// In a tree: the file that lists what the tree omits.
    pub const LIST: &str = ".warpcheck-omitted.json";

    pub fn path(&self) -> &Path {
        Path::new(&self.path)
    }

    /// A build must make these anew, and must not take a placeholder for its own earlier work.
    pub fn is_build_output(&self) -> bool {
        let lists_headers = self.path().extension().is_some_and(|it| it == "d" || it == "dep");
        lists_headers || matches!(self.reason, Reason::Configuration | Reason::Product)
    }

    /// What the tree at `root` says that it omits.
    pub fn listed_in(root: &Utf8Path) -> io::Result<Vec<Self>> {
        match fs_err::read(root.join(Self::LIST)) {
            Ok(json) => Ok(serde_json::from_slice(&json)?),
            Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(Vec::new()),
            Err(error) => Err(error),
        }
    }

    /// Why a scenario is refused whose `reader` has read these files. `key` is where it can name them.
    pub fn refusal(reader: &str, read: &[Self], key: &str) -> String {
        const SHOWN: usize = 5;
        let mut list = read.iter().take(SHOWN).join(", ");
        if read.len() > SHOWN {
            list += &format!(" and {} more", read.len() - SHOWN);
        }
        format!("{reader} reads what the project's copy lacks: {list}; name it in `{key}`")
    }
}

impl fmt::Display for Omitted {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let slash = if matches!(self.shape, Shape::Folder | Shape::Unlisted) { "/" } else { "" };
        write!(f, "{}{slash} ({})", text::line(&self.path.to_string_lossy()), self.reason)
    }
}
