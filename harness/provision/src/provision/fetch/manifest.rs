//! One of NVIDIA's `redistrib_VERSION.json` files, which lists the archives of a release.

use std::collections::BTreeMap;

use serde::Deserialize;
use serde_json::Value;
use warpcheck_core::config::Repository;
use warpcheck_core::support::Version;

use super::release::Package;

pub struct Manifest {
    /// The folder of the server that the manifest lies in, and that its paths start from.
    folder: &'static str,
    /// Only the components that are asked for are parsed, so that a new kind of entry does no harm.
    entries: BTreeMap<String, Value>,
}

/// A component's archive for one platform.
pub struct Archive {
    pub version: Version,
    pub package: Package,
}

#[derive(Deserialize)]
struct Entry {
    version: Version,
    #[serde(flatten)]
    platforms: BTreeMap<String, Value>,
}

#[derive(Deserialize)]
struct File {
    relative_path: String,
    sha256: String,
    /// NVIDIA writes it as a string.
    size: Value,
}

impl Manifest {
    pub fn parse(folder: &'static str, text: &str) -> Result<Self, String> {
        let entries: BTreeMap<String, Value> =
            serde_json::from_str(text).map_err(|error| error.to_string())?;
        if !entries.values().any(|entry| entry.get("version").is_some()) {
            return Err("it lists no component with a version".into());
        }
        Ok(Self { folder, entries })
    }

    /// The archive of `component` for the first of `platforms` that it has. A slash separates the
    /// names that a component has had.
    pub fn archive(&self, component: &str, platforms: &[&str]) -> Result<Option<Archive>, String> {
        let Some(entry) = component.split('/').find_map(|name| self.entries.get(name)) else {
            return Ok(None);
        };
        let in_entry = |error: serde_json::Error| format!("{component}: {error}");
        let Entry { version, platforms: files } = Entry::deserialize(entry).map_err(in_entry)?;
        let Some(file) = platforms.iter().find_map(|platform| files.get(*platform)) else {
            return Ok(None);
        };
        let File { relative_path, sha256, size } =
            File::deserialize(newest_variant(file).unwrap_or(file)).map_err(in_entry)?;
        let size = size.as_u64().or_else(|| size.as_str()?.parse().ok());
        let size = size.ok_or_else(|| format!("{component}: its size is not a number"))?;
        let package = Package { file: format!("{}/{relative_path}", self.folder), sha256, size };
        package.check(Repository::Nvidia)?;
        Ok(Some(Archive { version, package }))
    }
}

/// A component that is built for several releases of CUDA has a further level, such as `cuda13.3`.
fn newest_variant(platform: &Value) -> Option<&Value> {
    let variants = platform.as_object()?.iter().filter_map(|(name, file)| {
        Some((name.strip_prefix("cuda")?.parse::<Version>().ok()?, file))
    });
    variants.max_by(|one, other| one.0.cmp(&other.0)).map(|(_, file)| file)
}
