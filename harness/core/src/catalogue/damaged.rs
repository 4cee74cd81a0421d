//! A file that its packager damaged, and the finding that says so.

use std::fmt::{self, Display};

use camino::{Utf8Path, Utf8PathBuf};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::Finding;
use crate::binary::Damage;

const FIX: &str = "Use another package of this release, such as NVIDIA's own, and report the damage \
                   to the packager. The package must hold the file unchanged: in a conda recipe, \
                   set `binary_relocation: false`.";

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct DamagedFile {
    /// The file's name, without its folder.
    pub file: String,
    /// The package that holds it, if that is known.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub package: Option<String>,
    pub damage: Damage,
}

impl DamagedFile {
    /// Examines an installed file, or the one that a link leads to.
    pub fn at(path: &Utf8Path) -> Option<Self> {
        let path = path.canonicalize_utf8().ok()?;
        let damage = Damage::of(&path)?;
        Some(Self { file: path.file_name()?.to_owned(), package: conda_package(&path), damage })
    }

    /// Such as `cuda-gdb-12.4.127-hda18ab6_2 has a damaged cuda-gdbserver`.
    pub fn headline(&self) -> String {
        match &self.package {
            Some(package) => format!("{package} has a damaged {}", self.file),
            None => format!("{} was damaged when it was packaged", self.file),
        }
    }
}

impl Display for DamagedFile {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{}: {}", self.headline(), self.damage)
    }
}

impl Finding {
    /// Lays this failure on the package. The cause stays, since it names what was seen, and since
    /// baselines and waivers go by it.
    pub fn blame_package(&mut self, damaged: DamagedFile) {
        let package = damaged.package.as_deref().unwrap_or("the package");
        self.summary = format!(
            "The fault lies with {package}, not with NVIDIA's release: its packaging broke {}.",
            damaged.file
        );
        self.fix = FIX.to_owned();
        self.check = None;
        let evidence = damaged.to_string();
        self.evidence.retain(|line| *line != evidence);
        self.evidence.insert(0, evidence);
        self.damaged = Some(damaged);
    }
}

/// The package that installed `path`, if it lies in a conda environment.
fn conda_package(path: &Utf8Path) -> Option<String> {
    #[derive(Deserialize)]
    struct Record {
        files: Vec<Utf8PathBuf>,
    }
    let prefix = path.ancestors().find(|folder| folder.join("conda-meta").is_dir())?;
    let inside = path.strip_prefix(prefix).ok()?;
    let lists_file = |record: &Utf8Path| {
        let text = std::fs::read(record).unwrap_or_default();
        serde_json::from_slice(&text)
            .is_ok_and(|it: Record| it.files.iter().any(|file| file == inside))
    };
    let mut records = prefix.join("conda-meta").read_dir_utf8().ok()?.flatten();
    records.find(|record| lists_file(record.path()))?.path().file_stem().map(str::to_owned)
}
