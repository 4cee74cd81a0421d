//! The values of the matrix's axes, as users write them.

use camino::{Utf8Path, Utf8PathBuf};

use super::{ReleaseName, Repository};
use crate::support::redact;

/// One value of an axis. The label is part of a stack's key. It is the text as configured, with `~`
/// for the home folder and with no credentials.
#[derive(Clone, Debug, PartialEq)]
pub struct Labelled<T> {
    pub label: String,
    pub spec: T,
}

impl<T: Spec> Labelled<T> {
    /// Paths in `label` are relative to `base`, the config's folder.
    pub fn parse(label: &str, base: &Utf8Path) -> Result<Self, String> {
        let label = label.trim();
        let text = redact::with_home(label);
        let spec = T::parse(text.as_deref().unwrap_or(label), &label.to_lowercase(), base);
        let label = &redact::label(label);
        let spec = spec.ok_or_else(|| {
            format!("`{label}` is not a valid {}; the choices are {}", T::AXIS, T::CHOICES)
        })?;
        let label = if is_path(label) || is_sif(label) || label.contains(':') && !is_release(label)
        {
            label.to_owned()
        } else {
            label.to_lowercase()
        };
        Ok(Self { label, spec })
    }
}

/// The parsed form of an axis's value.
pub trait Spec: Sized {
    const AXIS: &str;
    const CHOICES: &str;

    /// Keywords are matched in `folded`, which is in lower case, and paths are taken from `text`.
    fn parse(text: &str, folded: &str, base: &Utf8Path) -> Option<Self>;

    /// The files and folders on this machine that the value refers to.
    fn paths(&self) -> &[Utf8PathBuf];
}

#[derive(Clone, Debug, PartialEq)]
pub enum DriverSpec {
    Host,
    /// A forward-compatibility package.
    Compat(ReleaseName),
    Folder(Utf8PathBuf),
    /// A set of distribution packages that are installed together.
    Packages(Vec<Utf8PathBuf>),
    Image,
    /// No driver, but the stops that were saved in this folder, or else those in the binary.
    Stored(Option<Utf8PathBuf>),
}

impl DriverSpec {
    pub fn is_stored(&self) -> bool {
        matches!(self, Self::Stored(_))
    }
}

impl Spec for DriverSpec {
    const AXIS: &str = "driver";
    const CHOICES: &str = "host, compat:VERSION, compat:latest, nvidia:VERSION, \
                           package:FILE[,FILE...], image, \
                           a ./folder, stored, or stored:DIR";

    fn parse(text: &str, folded: &str, base: &Utf8Path) -> Option<Self> {
        if let Some(version) = without_prefix(folded, "compat:") {
            return release(version, &[Repository::CondaForge]).map(Self::Compat);
        }
        if let Some(name) = release(folded, &[Repository::Nvidia]) {
            return Some(Self::Compat(name));
        }
        if let Some(files) = packages(text, base) {
            return Some(Self::Packages(files));
        }
        if let Some(folder) = without_prefix(text, "stored:") {
            return (!folder.is_empty()).then(|| Self::Stored(Some(base.join(folder))));
        }
        match folded {
            "host" => Some(Self::Host),
            "image" => Some(Self::Image),
            "stored" => Some(Self::Stored(None)),
            _ => is_path(text).then(|| Self::Folder(base.join(text))),
        }
    }

    fn paths(&self) -> &[Utf8PathBuf] {
        match self {
            Self::Folder(path) | Self::Stored(Some(path)) => std::slice::from_ref(path),
            Self::Packages(paths) => paths,
            _ => &[],
        }
    }
}

#[derive(Clone, Debug, PartialEq)]
pub enum ToolkitSpec {
    Host,
    Release(ReleaseName),
    Folder(Utf8PathBuf),
    Image,
}

impl Spec for ToolkitSpec {
    const AXIS: &str = "toolkit";
    const CHOICES: &str =
        "host, a version such as 12.4, latest, pypi:VERSION, nvidia:VERSION, image, or a ./folder";

    fn parse(text: &str, folded: &str, base: &Utf8Path) -> Option<Self> {
        match folded {
            "host" => Some(Self::Host),
            "image" => Some(Self::Image),
            _ if is_path(text) => Some(Self::Folder(base.join(text))),
            _ => folded.parse().ok().map(Self::Release),
        }
    }

    fn paths(&self) -> &[Utf8PathBuf] {
        match self {
            Self::Folder(path) => std::slice::from_ref(path),
            _ => &[],
        }
    }
}

#[derive(Clone, Debug, PartialEq)]
pub enum DebuggerSpec {
    /// The debugger of the stack's toolkit.
    Toolkit,
    Host,
    /// The repository is that of the wheels only where this stands for `Toolkit`.
    Release(ReleaseName),
    /// A cuda-gdb program, or a toolkit's folder.
    Path(Utf8PathBuf),
    /// Packages that hold a cuda-gdb, and any of its libraries.
    Packages(Vec<Utf8PathBuf>),
    Image,
}

impl DebuggerSpec {
    /// This value, with `Toolkit` replaced by the debugger that belongs to `toolkit`.
    pub fn beside(&self, toolkit: &ToolkitSpec) -> Self {
        match (self, toolkit) {
            (Self::Toolkit, ToolkitSpec::Host) => Self::Host,
            (Self::Toolkit, ToolkitSpec::Release(wanted)) => Self::Release(wanted.clone()),
            (Self::Toolkit, ToolkitSpec::Folder(path)) => Self::Path(path.clone()),
            (Self::Toolkit, ToolkitSpec::Image) => Self::Image,
            (other, _) => other.clone(),
        }
    }
}

impl Spec for DebuggerSpec {
    const AXIS: &str = "debugger";
    const CHOICES: &str = "toolkit, host, a version such as 12.4, latest, nvidia:VERSION, \
                           package:FILE[,FILE...], image, or a ./path";

    fn parse(text: &str, folded: &str, base: &Utf8Path) -> Option<Self> {
        if let Some(files) = packages(text, base) {
            return Some(Self::Packages(files));
        }
        match folded {
            "toolkit" => Some(Self::Toolkit),
            "host" => Some(Self::Host),
            "image" => Some(Self::Image),
            _ if is_path(text) => Some(Self::Path(base.join(text))),
            _ => release(folded, &[Repository::CondaForge, Repository::Nvidia]).map(Self::Release),
        }
    }

    fn paths(&self) -> &[Utf8PathBuf] {
        match self {
            Self::Path(path) => std::slice::from_ref(path),
            Self::Packages(paths) => paths,
            _ => &[],
        }
    }
}

#[derive(Clone, Debug, PartialEq)]
pub enum ImageSpec {
    /// An image assembled from this machine's own C library, which needs no registry.
    Minimal,
    Reference(String),
    Dockerfile(Utf8PathBuf),
    /// A SIF file, or a folder that holds a root file system.
    Local(Utf8PathBuf),
    /// What `apptainer pull` takes, such as `docker://debian:12`.
    Address(String),
}

impl ImageSpec {
    pub fn needs_apptainer(&self) -> bool {
        matches!(self, Self::Local(_) | Self::Address(_))
    }
}

impl Spec for ImageSpec {
    const AXIS: &str = "image";
    const CHOICES: &str = "minimal, a reference such as debian:12, dockerfile:PATH, or for \
                           Apptainer FILE.sif, a ./folder or docker://REFERENCE";

    fn parse(text: &str, folded: &str, base: &Utf8Path) -> Option<Self> {
        let in_reference = |c: char| c.is_ascii_alphanumeric() || "._-/:@".contains(c);
        // `nvidia/cuda` is a reference even beside a folder of that name.
        let is_folder =
            text.ends_with('/') || text.starts_with(['.', '/']) && base.join(text).is_dir();
        if folded == "minimal" {
            Some(Self::Minimal)
        } else if let Some(path) = without_prefix(text, "dockerfile:") {
            Some(Self::Dockerfile(base.join(path)))
        } else if let Some((_, name)) = text.split_once("://") {
            let valid = !name.is_empty() && text.chars().all(in_reference);
            valid.then(|| Self::Address(text.to_owned()))
        } else if is_sif(text) || is_folder {
            Some(Self::Local(base.join(text)))
        } else if text.starts_with(['.', '/']) || text.contains("Dockerfile") {
            Some(Self::Dockerfile(base.join(text)))
        } else {
            let valid = !text.is_empty() && text.chars().all(in_reference);
            valid.then(|| Self::Reference(text.to_owned()))
        }
    }

    fn paths(&self) -> &[Utf8PathBuf] {
        match self {
            Self::Dockerfile(path) | Self::Local(path) => std::slice::from_ref(path),
            _ => &[],
        }
    }
}

/// A word with no slash is never a path, so that a mistyped keyword is reported as a wrong keyword.
fn is_path(text: &str) -> bool {
    text.contains('/')
}

fn packages(text: &str, base: &Utf8Path) -> Option<Vec<Utf8PathBuf>> {
    let files = without_prefix(text, "package:").filter(|files| !files.is_empty())?;
    Some(files.split(',').map(|file| base.join(file.trim())).collect())
}

fn is_sif(text: &str) -> bool {
    text.to_lowercase().ends_with(".sif")
}

fn is_release(text: &str) -> bool {
    ["compat:", "pypi:", "nvidia:"].iter().any(|prefix| without_prefix(text, prefix).is_some())
}

fn release(folded: &str, repositories: &[Repository]) -> Option<ReleaseName> {
    folded.parse().ok().filter(|name: &ReleaseName| repositories.contains(&name.repository))
}

fn without_prefix<'a>(text: &'a str, prefix: &str) -> Option<&'a str> {
    let (head, rest) = text.split_at_checked(prefix.len())?;
    head.eq_ignore_ascii_case(prefix).then(|| rest.trim())
}
