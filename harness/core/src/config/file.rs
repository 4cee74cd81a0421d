//! The config file's keys, their defaults, and the checks that need no download.

use std::collections::BTreeMap;
use std::time::Duration;

use camino::{Utf8Path, Utf8PathBuf};
use itertools::Itertools;
use serde::{Deserialize, Deserializer, de};
use toml::Spanned;

use super::{Condition, DebuggerSpec, DriverSpec, Exclusion, ImageSpec, Labelled};
use super::{SandboxKind, Spec, ToolkitSpec, Way};
use crate::catalogue::releases::FACTS;
use crate::support::{Document, Error, OneOrMany, Result, Version, files};

const DEFAULT_FILE: &str = "warpcheck.toml";
const FORMAT: u32 = 1;

#[derive(Clone, Debug)]
pub struct Config {
    pub document: Document,
    pub runner: String,
    /// Whether results name the machine and the GPU that they came from.
    pub records_node: bool,
    /// `None` means a container, or the host if there is no container engine.
    pub sandbox: Option<SandboxKind>,
    pub scenario_paths: Vec<Utf8PathBuf>,
    pub baseline: Utf8PathBuf,
    /// Whether the config names the baseline, and so expects that there is one.
    pub names_baseline: bool,
    pub snapshots: Option<Utf8PathBuf>,
    /// The libcudadebugger that the condition `other-backend` injects.
    pub other_backend: Option<Utf8PathBuf>,
    pub matrix: Matrix,
    pub limits: Limits,
    pub ssh: Ssh,
    pub build_args: BTreeMap<String, String>,
}

#[derive(Clone, Debug)]
pub struct Matrix {
    pub drivers: Vec<Labelled<DriverSpec>>,
    pub has_default_drivers: bool,
    /// Whether the shipped stops are added to `drivers`, if the host has no GPU.
    pub adds_stored_stops: bool,
    pub toolkits: Vec<Labelled<ToolkitSpec>>,
    /// If so, the host's own toolkit is added to them, and stored stops bring their own toolkits.
    pub has_default_toolkits: bool,
    /// Whether another toolkit is fetched where no default one fits the GPU and the driver.
    pub may_add_spare_toolkit: bool,
    pub debuggers: Vec<Labelled<DebuggerSpec>>,
    pub images: Vec<Labelled<ImageSpec>>,
    /// Whether the user named any images. Only a sandbox that runs images can test them.
    pub names_images: bool,
    pub ways: Vec<Way>,
    pub conditions: Vec<Condition>,
    /// Name globs and tags, each with its position in the file. A scenario must match one of the
    /// globs, and have one of the tags.
    pub scenarios: Vec<Spanned<String>>,
    pub tags: Vec<Spanned<String>>,
    pub exclude: Vec<Exclusion>,
}

#[derive(Clone, Copy, Debug, Deserialize)]
#[serde(deny_unknown_fields, default)]
pub struct Limits {
    #[serde(deserialize_with = "duration")]
    pub step: Duration,
    #[serde(deserialize_with = "duration")]
    pub hard: Duration,
    #[serde(deserialize_with = "duration")]
    pub lock: Duration,
    /// How many times to run a cell whose result differs from the baseline, the first try included.
    pub tries: std::num::NonZeroU8,
}

impl Default for Limits {
    fn default() -> Self {
        let (step, long) = (Duration::from_secs(30), Duration::from_secs(600));
        Self { step, hard: long, lock: long, tries: std::num::NonZeroU8::MIN.saturating_add(1) }
    }
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(deny_unknown_fields, default)]
pub struct Ssh {
    pub host: Option<String>,
    /// Further arguments for `ssh`.
    pub options: Vec<String>,
}

type Labels = Option<Spanned<OneOrMany<String>>>;

#[derive(Default, Deserialize)]
#[serde(deny_unknown_fields, default, rename_all = "kebab-case")]
struct ConfigFile {
    #[serde(rename = "format")]
    _format: u32,
    runner: String,
    record_node: bool,
    sandbox: Option<SandboxKind>,
    scenario_paths: Labels,
    baseline: Option<Utf8PathBuf>,
    snapshots: Option<Utf8PathBuf>,
    other_backend: Option<Utf8PathBuf>,
    matrix: MatrixFile,
    limits: Limits,
    ssh: Ssh,
    build_args: BTreeMap<String, String>,
}

#[derive(Default, Deserialize)]
#[serde(deny_unknown_fields, default)]
struct MatrixFile {
    drivers: Labels,
    toolkits: Labels,
    debuggers: Labels,
    images: Labels,
    gpu: Labels,
    conditions: Labels,
    scenarios: Labels,
    tags: Labels,
    exclude: Vec<Exclusion>,
}

fn duration<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Duration, D::Error> {
    #[derive(Deserialize)]
    #[serde(
        untagged,
        expecting = "a time is a number of seconds, or text such as \"30s\" or \"10m\""
    )]
    enum Written {
        Seconds(u32),
        Text(String),
    }

    let time = match Written::deserialize(deserializer)? {
        Written::Seconds(seconds) => Duration::from_secs(seconds.into()),
        Written::Text(text) => humantime::parse_duration(&text).map_err(de::Error::custom)?,
    };
    let in_range = !time.is_zero() && time.as_secs() <= 86_400;
    in_range
        .then_some(time)
        .ok_or_else(|| de::Error::custom("a time limit must be above 0 and at most a day"))
}

impl Config {
    /// An empty document gives the built-in matrix. `check_paths` is false for a bundle's config,
    /// because the files that it names are inside the bundle.
    pub fn parse(document: Document, check_paths: bool) -> Result<Self> {
        let file: ConfigFile = document.parse_versioned(FORMAT)?;
        let base = Utf8Path::new(&document.name).parent().unwrap_or("".into());
        let reader = Reader { document: &document, base, check_paths };
        let scenario_paths = reader.values(&file.scenario_paths, &[], |path| {
            reader.must_exist(&base.join(path)).map(|()| base.join(path))
        })?;
        Ok(Self {
            runner: file.runner,
            records_node: file.record_node,
            sandbox: file.sandbox.or(file.ssh.host.as_ref().map(|_| SandboxKind::Ssh)),
            names_baseline: file.baseline.is_some(),
            baseline: base.join(file.baseline.unwrap_or("warpcheck-baseline.toml".into())),
            snapshots: file.snapshots.map(|folder| base.join(folder)),
            other_backend: file.other_backend.map(|path| base.join(path)),
            matrix: reader.matrix(file.matrix)?,
            limits: file.limits,
            ssh: file.ssh,
            build_args: file.build_args,
            scenario_paths,
            document,
        })
    }

    /// Reads the file that the user named, or else `warpcheck.toml` if it exists.
    pub fn load(path: Option<&Utf8Path>) -> Result<Self> {
        let usual = Some(Utf8Path::new(DEFAULT_FILE)).filter(|usual| !files::is_absent(usual));
        let document = path.or(usual).map(Document::read).transpose()?;
        Self::parse(document.unwrap_or_default(), true)
    }

    /// The lock file beside the config. The built-in matrix has no lock file.
    pub fn lock_file(&self) -> Option<Utf8PathBuf> {
        let name = Some(&self.document.name).filter(|name| !name.is_empty())?;
        Some(Utf8Path::new(name).with_extension("lock"))
    }

    pub fn snapshot_folder(&self) -> Utf8PathBuf {
        self.snapshots.clone().unwrap_or_else(|| self.baseline.with_file_name("snapshots"))
    }
}

impl<T: Spec> Labelled<T> {
    /// Parses the values that the command line gives for an axis.
    pub fn parse_all(labels: &[String], check_paths: bool) -> Result<Vec<Self>> {
        let reader = Reader { document: &Document::default(), base: "".into(), check_paths };
        let values = labels.iter().map(|label| reader.label(label).map_err(Error::input));
        values.process_results(|values| values.unique_by(|value| value.label.clone()).collect())
    }
}

struct Reader<'a> {
    document: &'a Document,
    base: &'a Utf8Path,
    check_paths: bool,
}

impl Reader<'_> {
    fn matrix(&self, file: MatrixFile) -> Result<Matrix> {
        let default_toolkits: Vec<_> = FACTS.default_toolkits.iter().map(Version::as_str).collect();
        Ok(Matrix {
            drivers: self.values(&file.drivers, &["host"], |label| self.label(label))?,
            toolkits: self.values(&file.toolkits, &default_toolkits, |label| self.label(label))?,
            has_default_drivers: file.drivers.is_none(),
            adds_stored_stops: false,
            has_default_toolkits: file.toolkits.is_none(),
            may_add_spare_toolkit: file.toolkits.is_none(),
            debuggers: self.values(&file.debuggers, &["toolkit"], |label| self.label(label))?,
            images: self.values(&file.images, &["minimal"], |label| self.label(label))?,
            names_images: file.images.is_some(),
            ways: self.values(&file.gpu, &["auto"], str::parse)?,
            conditions: self.values(&file.conditions, &["none"], str::parse)?,
            scenarios: self.located(&file.scenarios)?,
            tags: self.located(&file.tags)?,
            exclude: file.exclude,
        })
    }

    fn label<T: Spec>(&self, label: &str) -> Result<Labelled<T>, String> {
        let value = Labelled::<T>::parse(label, self.base)?;
        value.spec.paths().iter().try_for_each(|path| self.must_exist(path))?;
        Ok(value)
    }

    fn must_exist(&self, path: &Utf8Path) -> Result<(), String> {
        let is_missing = self.check_paths && !path.exists();
        if is_missing { Err(format!("there is no file or folder {path}")) } else { Ok(()) }
    }

    /// The distinct strings of a list, each with its position in the file.
    fn located(&self, labels: &Labels) -> Result<Vec<Spanned<String>>> {
        let Some(labels) = labels else { return Ok(Vec::new()) };
        if labels.get_ref().0.is_empty() {
            let why = "an empty list selects nothing; leave the key out to get its default";
            return Err(self.document.error(labels.span(), why));
        }
        let locate = |text: &String| {
            let offset = self.document.text[labels.span()].find(text.as_str()).unwrap_or(0);
            Spanned::new(labels.span().start + offset..labels.span().end, text.clone())
        };
        Ok(labels.get_ref().0.iter().unique().map(locate).collect())
    }

    fn values<T: PartialEq>(
        &self,
        labels: &Labels,
        defaults: &[&str],
        parse: impl Fn(&str) -> Result<T, String>,
    ) -> Result<Vec<T>> {
        let mut texts = self.located(labels)?;
        if texts.is_empty() {
            texts.extend(defaults.iter().map(|text| Spanned::new(0..0, (*text).to_owned())));
        }
        let mut values = Vec::new();
        for text in texts {
            let value =
                parse(text.get_ref()).map_err(|why| self.document.error(text.span(), why))?;
            if !values.contains(&value) {
                values.push(value);
            }
        }
        Ok(values)
    }
}

#[cfg(test)]
mod tests {
    use rstest::rstest;

    use super::*;

    fn parse(text: &str) -> Result<Config> {
        Config::parse(Document { name: "w.toml".into(), text: text.into() }, true)
    }

    #[rstest]
    #[case("[matrix]\ndrivers = [\n'host',\n'compt:590']", "w.toml:4:", "compat:VERSION")]
    #[case("[matrix]\ntoolkit = ['12.4']", "w.toml:2:", "`toolkits`")]
    #[case("[matrix]\ntoolkits = [12.4]", "w.toml:2:", "expected a string")]
    #[case("[matrix]\ntoolkits = []", "w.toml:2:", "selects nothing")]
    #[case("[matrix]\ngpu = 'cid'", "w.toml:2:", "auto, cdi, runtime, gpus, devices")]
    #[case("[matrix]\ndrivers = 'package:no.deb'", "w.toml:2:", "no file or folder no.deb")]
    #[case("[matrix]\nexclude = [{ debuger = '1' }]", "w.toml:2:", "did you mean `debugger`?")]
    #[case("\nsandbox = 'docker'", "w.toml:2:", "container, host, ssh")]
    #[case("[limits]\nstep = '0s'", "w.toml:2:", "above 0")]
    #[case("My nightly matrix\n[matrix]", "w.toml:1:", "must start with #")]
    #[case("\u{1b}[2J\u{7}x", "w.toml:1:", "1 | \u{fffd}x")]
    #[case("format = 2", "w.toml:1:", "upgrade")]
    #[case(&format!("a = {}", "[".repeat(100_000)), "w.toml:1:", "")]
    fn a_mistake_is_named_by_line(#[case] text: &str, #[case] place: &str, #[case] why: &str) {
        let error = parse(text).unwrap_err().to_string();
        assert!(error.starts_with(place) && error.contains(why), "{error}");
    }

    #[test]
    fn letter_case_and_repeats_do_not_count() {
        let config = parse("[Matrix]\nDrivers = ['Host', 'COMPAT:590', 'host']").unwrap();
        let labels: Vec<_> = config.matrix.drivers.iter().map(|driver| &driver.label).collect();
        assert_eq!(labels, ["host", "compat:590"]);
    }
}
