//! Hands generated programs to the runner, as scenarios whose sessions this module drives.

use std::ops::Range;
use std::str::FromStr;
use std::sync::Arc;

use itertools::Itertools;
use warpcheck_core::support::{Document, Result};
use warpcheck_session::agent::Wire;
use warpcheck_session::scenario::{Code, Recipe, Scenario, Source, Step};
use warpcheck_session::session::{Launch, Limits, Observation, SessionKind};

use super::generate::{VERSION, generate};
use super::listing::{BREAK_ON_LAUNCH, Build, KERNEL, Listing};
use super::tree::{Program, Session};
use super::walk::walk;
use super::write::write;

const EXTENDED_LAMBDA: &str = "--extended-lambda";
/// A session that steps holds the GPU for as long as a dozen others take, so only some of the programs
/// that are written for it get one.
const STEPPED_ONE_IN: u64 = 30;
/// The most seeds of one run. A run holds the text of each program, and a cell for each stack.
const SEED_LIMIT: u64 = 1000;

#[derive(Clone, Debug)]
pub struct Seeds {
    range: Range<u64>,
    /// Whether no end was given, so that a seed that the time limit cuts off is not missing.
    pub is_open: bool,
    /// That of the generator.
    pub version: u32,
}

impl FromStr for Seeds {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let seeds = text.trim().split_once("..").and_then(|(from, to)| {
            let (from, is_open): (u64, _) = (from.parse().ok()?, to.is_empty());
            let to = if is_open { from.saturating_add(SEED_LIMIT) } else { to.parse().ok()? };
            Some(Self { range: from..to, is_open, version: VERSION })
        });
        match seeds.filter(|seeds| !seeds.range.is_empty()) {
            Some(seeds) if seeds.range.end - seeds.range.start <= SEED_LIMIT => Ok(seeds),
            Some(_) => Err(format!("one run takes at most {SEED_LIMIT} seeds")),
            None => Err("give a range such as 0..100, which stands for the seeds 0 to 99".into()),
        }
    }
}

impl std::fmt::Display for Seeds {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        write!(f, "{:?}", self.range)
    }
}

/// One seed's program in one build.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Subject {
    pub seed: u64,
    pub build: Build,
    /// That of the generator.
    pub version: u32,
}

impl Subject {
    pub fn all(seeds: &Seeds, builds: &[Build]) -> Vec<Self> {
        let version = seeds.version;
        let pairs = seeds.range.clone().cartesian_product(builds);
        pairs
            .map(|(seed, &build)| Self { seed, build, version })
            .unique_by(|it| it.name())
            .collect()
    }

    /// The name of its scenario.
    pub fn name(self) -> String {
        let suffix = match self.build {
            Build::Debug => "",
            Build::Lines => "-lines",
            Build::Host => "-host",
        };
        format!("seed-{}{suffix}", self.seed)
    }

    pub fn named(name: &str, version: u32) -> Option<Self> {
        let seed = name.split('-').nth(1)?.parse().ok()?;
        let all =
            [Build::Debug, Build::Lines, Build::Host].map(|build| Self { seed, build, version });
        all.into_iter().find(|subject| subject.name() == name)
    }

    pub fn program(self) -> Program {
        generate(self.seed, self.version)
    }

    pub fn listing(self) -> Listing {
        let Self { seed, build, version } = self;
        let title = format!("Seed {seed} of warpcheck's generator, version {version}.");
        let listing = write(&self.program(), build, &title);
        let is_spared = listing.needs_whole_gpu() && seed % STEPPED_ONE_IN != 9;
        Listing { session: if is_spared { Session::Reading } else { listing.session }, ..listing }
    }

    /// The shell line that writes its source into the working folder.
    fn command_to_write(self) -> String {
        let (seed, version, extension) = (self.seed, self.version, self.build.extension());
        let build = if self.build == Build::Host { " --build host" } else { "" };
        let seeds = format!("{seed}..{}", seed + 1);
        format!(
            "warpcheck explore --generator {version} --seeds {seeds}{build} --emit . && mv {seed}.{extension} {KERNEL}.{extension}"
        )
    }

    /// The seed stands for the program's text, which would be most of a run's file.
    pub fn scenario(self) -> Scenario {
        let source_command = Some(self.command_to_write());
        let scenario = walked(&self.name(), &self.listing(), ProbeWalk::Seed(self));
        Scenario { source_command, generator: Some(self.version), ..scenario }
    }
}

impl Listing {
    /// The name of its source in a session. The reducer's programs all get the name that they will
    /// have in a reproducer.
    pub fn file(&self) -> String {
        format!("{KERNEL}.{}", self.build.extension())
    }

    /// The keys that a scenario needs in order to build it.
    pub fn scenario_keys(&self) -> String {
        let keys = [
            (self.build == Build::Lines, "build.optimised = true".to_owned()),
            (self.has_extended_lambda, format!("build.flags = [\"{EXTENDED_LAMBDA}\"]")),
            (self.build == Build::Host, "needs = { gpu = false }".into()),
            (self.needs_whole_gpu(), "exclusive = true".into()),
        ];
        let keys =
            keys.iter().filter(|(is_needed, _)| *is_needed).map(|(_, key)| format!("{key}\n"));
        format!("kernel = \"{}\"\n{}", self.file(), keys.format(""))
    }

    /// A step hangs now and then if another debugger uses the GPU.
    fn needs_whole_gpu(&self) -> bool {
        self.session() == Session::Stepping && self.build != Build::Host
    }

    /// `keys` are all of the scenario's but those that build the program.
    pub fn scenario(&self, name: &str, keys: &str) -> Result<Scenario> {
        let document = Document { name: format!("{name}.toml"), text: self.scenario_keys() + keys };
        let scenario = Scenario::parse(document, &|_| Ok(self.text.clone()))?;
        // The program and the steps are warpcheck's own, so a failure is not put down to them.
        Ok(Scenario { area: Some(Scenario::GENERATED.into()), ..scenario })
    }
}

/// The session with a generated program, which walks from probe to probe.
enum ProbeWalk {
    /// A search holds a thousand of these, so the listing is made again when it is needed.
    Seed(Subject),
    Listing(Listing),
}

impl ProbeWalk {
    fn listing(&self) -> Listing {
        match self {
            Self::Seed(subject) => subject.listing(),
            Self::Listing(listing) => listing.clone(),
        }
    }
}

impl std::fmt::Debug for ProbeWalk {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        f.write_str("ProbeWalk")
    }
}

impl SessionKind for ProbeWalk {
    fn run(
        &self,
        wire: &mut dyn Wire,
        launch: &Launch,
        _: &[Step],
        limits: Limits,
    ) -> Result<Observation> {
        let listing = self.listing();
        walk(&listing, &listing.file(), wire, launch, limits)
    }

    fn debugs_without_steps(&self) -> bool {
        true
    }

    /// It stops at the start of the kernel, as [`Listing::steps_to_kernel`] does.
    fn own_script(&self) -> Vec<String> {
        let listing = self.listing();
        let stop = match listing.stops_on_launch() {
            true => format!("set {BREAK_ON_LAUNCH} application"),
            false => format!("break {KERNEL}"),
        };
        vec![stop, format!("# Expect: a stop on the {}", listing.build.side()), "run".into()]
    }
}

/// The scenario that walks through a program which no seed stands for.
pub fn scenario(name: &str, listing: &Listing) -> Scenario {
    walked(name, listing, ProbeWalk::Listing(listing.clone()))
}

fn walked(name: &str, listing: &Listing, session: ProbeWalk) -> Scenario {
    let is_optimised = listing.build == Build::Lines;
    let for_lambdas = listing.has_extended_lambda.then(|| EXTENDED_LAMBDA.into());
    let recipe = Recipe {
        sources: vec![Source { name: listing.file(), text: listing.text.clone() }],
        library: None,
        flags: Recipe::optimising_flags(is_optimised).chain(for_lambdas).collect(),
        code: Code::Native,
        device_debug: !is_optimised,
    };
    Scenario {
        about: "Read the values at the probes of a generated kernel".into(),
        is_exclusive: listing.needs_whole_gpu(),
        needs_gpu: listing.build != Build::Host,
        ..Scenario::generated(name, recipe, Arc::new(session))
    }
}
