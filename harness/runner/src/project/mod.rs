//! What a user brings to a run: the config, the scenarios, the baseline, and where tools come from.

pub mod build_only;
pub mod bundle;
pub mod own_code;
mod packed_text;

use camino::{Utf8Path, Utf8PathBuf};
use itertools::Itertools;
use serde::{Deserialize, Serialize};
use toml::Spanned;
use warpcheck_core::config::{Axes, Config, DriverSpec, SandboxKind, ToolkitSpec, glob_matches};
use warpcheck_core::probe::Machine;
use warpcheck_core::support::{Document, Error, Result, files, format, unknown, unknown_of_many};
use warpcheck_provision::provision::{Driver, Provisioner};
use warpcheck_provision::sandbox::Capabilities;
use warpcheck_session::scenario::{self, Scenario, Target};
use warpcheck_verdict::plan::rules::{DriverKind, Versions};
use warpcheck_verdict::plan::{Filter, Plan};
use warpcheck_verdict::verdict::{Baseline, Expectations, Snapshots};

const PACKED_FILE: &str = "project.json";
const PACKED_FORMAT: u32 = 1;

pub struct Project {
    pub config: Config,
    pub scenarios: Vec<Scenario>,
    /// Whether the command line has left out some of what the config asks for.
    pub is_narrowed: bool,
    pub expectations: Expectations,
    pub provisioner: Provisioner,
    /// The range of generated programs that is among the scenarios, or that the bundle holds.
    pub seeds: Option<String>,
    /// The version of their generator. The first bundles do not name it.
    pub generator: Option<u32>,
}

/// Where a project comes from.
#[derive(Clone, Debug, Default)]
pub struct Sources {
    pub config: Option<Utf8PathBuf>,
    pub bundle: Option<Utf8PathBuf>,
    pub baseline: Option<Utf8PathBuf>,
    /// Whether to resolve versions anew.
    pub update: bool,
}

/// A project inside a bundle: the user's files as they were written.
#[derive(Serialize, Deserialize)]
struct Packed {
    format: u32,
    config: Document,
    /// Each axis that the command line replaced when the bundle was made.
    #[serde(default)]
    axes: Axes,
    #[serde(default)]
    is_narrowed: bool,
    scenarios: Vec<scenario::Files>,
    #[serde(default)]
    seeds: Option<String>,
    #[serde(default)]
    generator: Option<u32>,
    baseline: Option<Document>,
    snapshots: Snapshots,
}

impl Project {
    /// Reads and checks everything, and downloads nothing.
    pub fn load(sources: &Sources) -> Result<Self> {
        let mut project = match &sources.bundle {
            Some(bundle) => Self::from_bundle(bundle, sources.config.as_deref())?,
            None => Self::from_config(Config::load(sources.config.as_deref())?, sources.update)?,
        };
        if let Some(path) = &sources.baseline {
            if !path.exists() {
                return Err(Error::input(format!("there is no baseline {path}")));
            }
            project.config.baseline = path.clone();
            project.expectations = expectations(&project.config)?;
        }
        Ok(project)
    }

    /// The first stack of the built-in matrix, or of a bundle's, whatever the working folder holds.
    pub fn bare(bundle: Option<&Utf8Path>) -> Result<Self> {
        let mut project = match bundle {
            Some(bundle) => Self::from_bundle(bundle, None)?,
            None => Self::from_config(Config::parse(Document::default(), true)?, false)?,
        };
        project.keep_one_stack();
        Ok(project)
    }

    fn from_config(config: Config, update: bool) -> Result<Self> {
        Ok(Self {
            scenarios: with_own(scenario::built_in()?, &config.scenario_paths)?,
            expectations: expectations(&config)?,
            provisioner: Provisioner::open(config.lock_file().as_deref(), update)?,
            is_narrowed: false,
            seeds: None,
            generator: None,
            config,
        })
    }

    /// A config of the user's takes the place of the bundle's.
    fn from_bundle(bundle: &Utf8Path, own_config: Option<&Utf8Path>) -> Result<Self> {
        let (provisioner, attached) = Provisioner::from_bundle(bundle)?;
        let refuse = |why: &dyn std::fmt::Display| Error::input(format!("{bundle}: {why}"));
        let text = fs_err::read(attached.join(PACKED_FILE)).map_err(|error| refuse(&error))?;
        format::check_json(&text, PACKED_FORMAT).map_err(|newer| refuse(&newer))?;
        let packed: Packed = serde_json::from_slice(&text).map_err(|error| refuse(&error))?;
        let mut scenarios = packed.scenarios.iter().map(Scenario::from_files).try_collect()?;
        let mut expected = Expectations {
            baseline: packed.baseline.map(Baseline::parse).transpose()?.unwrap_or_default(),
            accepted: packed.snapshots,
            shipped: scenario::shipped_snapshots().into(),
        };
        let mut config = Config::parse(packed.config, false)?;
        packed.axes.apply(&mut config, false)?;
        // What the config selected is all that was packed.
        (config.matrix.scenarios, config.matrix.tags) = (Vec::new(), Vec::new());
        if let Some(path) = own_config {
            config = Config::parse(Document::read(path)?, false)?;
            scenarios = with_own(scenarios, &config.scenario_paths)?;
            if config.baseline.exists() {
                expected = expectations(&config)?;
            }
        }
        config.matrix.may_add_spare_toolkit = false;
        Ok(Self {
            config,
            scenarios,
            expectations: expected,
            provisioner,
            is_narrowed: packed.is_narrowed || !packed.axes.is_empty(),
            seeds: packed.seeds,
            generator: packed.generator,
        })
    }

    pub fn add_scenarios(&mut self, paths: &[Utf8PathBuf]) -> Result<()> {
        self.scenarios = with_own(std::mem::take(&mut self.scenarios), paths)?;
        Ok(())
    }

    /// Keeps the scenarios that the config selects, and of those the ones that the user asks for.
    pub fn select(&mut self, globs: &[String], tags: &[String]) -> Result<()> {
        self.provisioner.leave_out(self.loaded_files());
        let Config { document, matrix, .. } = &self.config;
        let texts = |values: &[Spanned<String>]| {
            values.iter().map(|one| one.get_ref().clone()).collect_vec()
        };
        // A bundle holds only what was asked for.
        let is_bundled = self.provisioner.is_bundled();
        if !is_bundled {
            let all = |configured, given: &[String]| [&texts(configured), given].concat();
            let (globs, tags) = (all(&matrix.scenarios, globs), all(&matrix.tags, tags));
            drop_unrequested(&mut self.scenarios, &globs, &tags);
        }
        if let Err((text, why)) =
            narrow(&mut self.scenarios, &texts(&matrix.scenarios), &texts(&matrix.tags))
        {
            let written =
                matrix.scenarios.iter().chain(&matrix.tags).find(|one| *one.get_ref() == text);
            return Err(document.error(written.map(Spanned::span).unwrap_or_default(), why));
        }
        self.narrow(globs, tags)?;
        self.is_narrowed |= !globs.is_empty() || !tags.is_empty();
        for Scenario { target, files, .. } in self.scenarios.iter().filter(|_| !is_bundled) {
            if let Target::Project(own) = target {
                own.check_paths(&files.document)?;
            }
            if let Target::Prebuilt { copy, program } = target
                && !(copy.is_file() || copy.join(program).is_file())
            {
                let key =
                    files.document.text.to_lowercase().find("\nprogram").map_or(0, |at| at + 1);
                return Err(files
                    .document
                    .error(key..key, "there is no such program; build it first"));
            }
        }
        Ok(())
    }

    /// The user's files that warpcheck reads for itself, and that a project's copy does without.
    fn loaded_files(&self) -> Vec<Utf8PathBuf> {
        let config = &self.config;
        let own = self.scenarios.iter().filter(|scenario| scenario.area.is_none());
        let documents = own.map(|scenario| &scenario.files.document).chain([&config.document]);
        let snapshots = config.snapshot_folder().read_dir_utf8().into_iter().flatten().flatten();
        let snapshots =
            snapshots.map(|it| it.into_path()).filter(|it| it.extension() == Some("snap"));
        let named = documents.map(|document| Utf8PathBuf::from(&document.name));
        named.chain(config.lock_file()).chain([config.baseline.clone()]).chain(snapshots).collect()
    }

    /// Whether `glob` names only scenarios that run on request, and that were not asked for.
    pub fn is_unrequested(&self, glob: &str) -> bool {
        scenario::names_on_request().any(|name| glob_matches(glob, name))
            && !self.scenarios.iter().any(|scenario| glob_matches(glob, &scenario.name))
    }

    /// Keeps the scenarios that match one of `globs` and have one of `tags`.
    pub fn narrow(&mut self, globs: &[String], tags: &[String]) -> Result<()> {
        narrow(&mut self.scenarios, globs, tags).map_err(|(_, why)| Error::input(why))
    }

    /// Lets a host with no GPU judge the shipped stops, unless the user has named the drivers. A
    /// bundle may lack their debuggers.
    pub fn add_default_stops(&mut self) {
        let matrix = &mut self.config.matrix;
        matrix.adds_stored_stops = matrix.has_default_drivers && !self.provisioner.is_bundled();
    }

    /// Leaves the first value of each axis, and no baseline.
    pub fn keep_one_stack(&mut self) {
        let matrix = &mut self.config.matrix;
        matrix.drivers.truncate(1);
        matrix.toolkits.truncate(1);
        matrix.debuggers.truncate(1);
        matrix.images.truncate(1);
        matrix.ways.truncate(1);
        matrix.conditions.truncate(1);
        matrix.exclude.clear();
        matrix.has_default_toolkits = false;
        matrix.may_add_spare_toolkit = false;
        (self.expectations, self.is_narrowed) = (Expectations::default(), true);
    }

    pub fn plan(&self, target: (&Machine, SandboxKind), filter: &Filter) -> Result<Plan<'_>> {
        let has_gpu = !target.0.gpus.granted.is_empty();
        let is_on_this_machine = Capabilities::of(target.1).is_on_this_machine;
        let toolkits = std::cell::RefCell::new(std::collections::BTreeMap::new());
        Plan::new(&self.config, &self.scenarios, target, filter, |stack, versions| {
            if !has_gpu {
                return;
            }
            let is_remote = !is_on_this_machine && stack.toolkit.spec == ToolkitSpec::Host;
            let known = || self.provisioner.known_toolkit(&stack.toolkit).filter(|_| !is_remote);
            let toolkit = toolkits
                .borrow_mut()
                .entry(stack.toolkit.label.clone())
                .or_insert_with(known)
                .clone();
            versions.toolkit = toolkit.or(versions.toolkit.take());
            // Only its files tell an ordinary driver from a forward-compatibility one.
            if matches!(stack.driver.spec, DriverSpec::Compat(_)) {
                versions.driver =
                    self.provisioner.known_driver(&stack.driver).or(versions.driver.take());
            } else if stack.driver.spec != DriverSpec::Host
                && let Ok(driver) = self.provisioner.driver(&stack.driver)
            {
                refine_driver(versions, &driver);
            }
        })
    }

    /// Refuses a plan in which a build needs a package that its toolkit lacks.
    pub fn check_packages(&self, plan: &Plan) -> Result<()> {
        for row in &plan.rows {
            for cell in row.cells.iter().filter(|cell| cell.bar.is_none()) {
                own_code::check_packages(&self.provisioner, &row.stack.toolkit, cell.scenario)?;
            }
        }
        Ok(())
    }

    /// Writes the user's files into `folder`, for a bundle.
    pub fn pack_files(&self, axes: &Axes, folder: &Utf8Path) -> Result<()> {
        // A generated program is made again from its seed.
        let written =
            self.scenarios.iter().filter(|it| it.area.as_deref() != Some(Scenario::GENERATED));
        let packed = Packed {
            format: PACKED_FORMAT,
            config: packed_text::config(&self.config.document)?,
            axes: packed_text::axes(axes),
            is_narrowed: self.is_narrowed,
            scenarios: written.map(packed_text::scenario).collect(),
            seeds: self.seeds.clone(),
            generator: self.generator,
            baseline: self.expectations.baseline.document.as_ref().map(packed_text::baseline),
            snapshots: self.expectations.accepted.clone(),
        };
        let path = folder.join(PACKED_FILE);
        Ok(files::replace_with(&path, |file| Ok(serde_json::to_writer(file, &packed)?))?)
    }
}

/// Adds to `versions` what only the files of a fetched or unpacked driver can tell.
pub fn refine_driver(versions: &mut Versions, driver: &Driver) {
    versions.driver = driver.origin.version.clone();
    versions.cuda = driver.cuda_version.clone();
    if driver.accepted_modules.is_some() || versions.driver_kind != DriverKind::Ordinary {
        versions.driver_kind = DriverKind::Forward(driver.accepted_modules.clone());
    }
}

fn expectations(config: &Config) -> Result<Expectations> {
    Ok(Expectations {
        baseline: Baseline::load(&config.baseline)?,
        accepted: Snapshots::load(&config.snapshot_folder())?,
        shipped: scenario::shipped_snapshots().into(),
    })
}

/// The user's scenarios take the place of others of the same name.
fn with_own(mut scenarios: Vec<Scenario>, paths: &[Utf8PathBuf]) -> Result<Vec<Scenario>> {
    let own = scenario::from_paths(paths)?;
    scenarios.retain(|scenario| own.iter().all(|own| own.name != scenario.name));
    scenarios.extend(own);
    Ok(scenarios)
}

/// A scenario that runs on request is asked for by its tag, or by a glob that matches no ordinary
/// scenario.
fn drop_unrequested(scenarios: &mut Vec<Scenario>, globs: &[String], tags: &[String]) {
    let is_ordinary = |glob: &str| {
        scenarios.iter().any(|one| one.request_tag().is_none() && glob_matches(glob, &one.name))
    };
    let requests = globs.iter().filter(|glob| !is_ordinary(glob)).collect_vec();
    scenarios.retain(|one| {
        one.request_tag().is_none_or(|tag| tags.iter().any(|it| it.eq_ignore_ascii_case(tag)))
            || requests.iter().any(|glob| glob_matches(glob, &one.name))
    });
}

/// A glob or tag that matches nothing is a mistake, and the error holds it beside the message.
fn narrow(
    scenarios: &mut Vec<Scenario>,
    globs: &[String],
    tags: &[String],
) -> Result<(), (String, String)> {
    let has_name = |scenario: &Scenario, glob: &String| glob_matches(glob, &scenario.name);
    let has_tag = |scenario: &Scenario, tag: &String| scenario.tags.contains(&tag.to_lowercase());
    if let Some(glob) = globs.iter().find(|glob| !scenarios.iter().any(|one| has_name(one, glob))) {
        let names = scenarios.iter().map(|one| one.name.clone()).collect_vec();
        let why = format!(
            "{}; `warpcheck scenarios` lists them, and --scenario-path adds your own",
            unknown_of_many("scenario", glob, &names)
        );
        return Err((glob.clone(), why));
    }
    if let Some(tag) = tags.iter().find(|tag| !scenarios.iter().any(|one| has_tag(one, tag))) {
        let known = scenarios.iter().flat_map(|one| &one.tags).sorted().dedup();
        return Err((tag.clone(), unknown("tag", tag, known)));
    }
    scenarios.retain(|one| globs.is_empty() || globs.iter().any(|glob| has_name(one, glob)));
    scenarios.retain(|one| tags.is_empty() || tags.iter().any(|tag| has_tag(one, tag)));
    Ok(())
}
