//! The tools that a sandbox brings itself, as an image's or a remote host's, and a stack's facts.

use std::collections::BTreeMap;
use std::sync::LazyLock;
use std::time::Duration;

use camino::Utf8PathBuf;
use regex::Regex;

use super::kit::{self, Binary};
use super::obstacle::NotRun;
use super::rig::OpenStack;
use crate::agent::{Change, Load, Ran, Spawn};
use crate::binary::Arch;
use crate::binary::driver::{LIBCUDA, version_in_name};
use crate::build::ENVIRONMENT;
use crate::config::DriverSpec;
use crate::model::Facts;
use crate::plan::rules::{DriverKind, Versions};
use crate::provision::Origin;
use crate::scenario::Recipe;
use crate::scenario::Scenario;
use crate::session::Launch;
use crate::support::{Result, Version, digest};

const BRIEF: Duration = Duration::from_secs(20);
const COMPILE_LIMIT: Duration = Duration::from_secs(1200);

#[derive(Default)]
pub struct Own {
    toolkit: Option<Version>,
    /// The architectures that its nvcc knows.
    archs: Vec<Arch>,
    debugger: Option<Version>,
    /// The real path of the image's libcuda.
    libcuda: Option<Utf8PathBuf>,
    /// The folder of each program that was compiled here, by its recipe's digest.
    compiled: BTreeMap<String, Result<Utf8PathBuf, NotRun>>,
}

fn version_in(ran: &Ran) -> Option<Version> {
    static VERSION: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r"(?:, V|cuda-gdb |CUDA Toolkit )(\d+(?:\.\d+)+)").expect("a constant pattern")
    });
    ran.output.iter().find_map(|line| VERSION.captures(line)?[1].parse().ok())
}

impl OpenStack<'_> {
    fn tool(&mut self, argv: &[&str]) -> Result<Ran> {
        let argv = argv.iter().map(|word| (*word).to_owned()).collect();
        let spawn = Spawn { argv, env: self.tools().debugger_env, ..Spawn::default() };
        self.sandbox.agent.run(spawn, BRIEF)
    }

    pub fn survey(&mut self) -> Result<()> {
        if self.kit.debugger.is_none() {
            self.own.debugger = version_in(&self.tool(&["cuda-gdb", "--version"])?);
        }
        if self.kit.binaries.values().any(|binary| matches!(binary, Ok(Binary::Uncompiled(_)))) {
            self.own.toolkit = version_in(&self.tool(&["nvcc", "--version"])?);
            let listed = self.tool(&["nvcc", "--list-gpu-code"])?.output;
            self.own.archs = listed.iter().filter_map(|line| line.parse().ok()).collect();
        }
        if self.stack.driver.spec == DriverSpec::Image
            && let Load::Loaded(path) = self.sandbox.agent.load(LIBCUDA, &BTreeMap::new())?
        {
            self.own.libcuda = Some(self.sandbox.agent.hash(&path)?.real);
        }
        Ok(())
    }

    /// Builds with the sandbox's nvcc, and gives the program's folder.
    pub fn compile(&mut self, recipe: &Recipe) -> Result<Utf8PathBuf, NotRun> {
        let key = digest::of_value(recipe);
        if !self.own.compiled.contains_key(&key) {
            let folder = self.sandbox.inside.home.join(digest::short(&key));
            let built = self.compile_in(recipe, folder);
            self.own.compiled.insert(key.clone(), built);
        }
        self.own.compiled[&key].clone()
    }

    fn compile_in(&mut self, recipe: &Recipe, folder: Utf8PathBuf) -> Result<Utf8PathBuf, NotRun> {
        if self.own.toolkit.is_none() {
            return Err(NotRun::skipped("the sandbox has no nvcc of its own"));
        }
        let wanted = self.gpu.map_or(Some(kit::SOME_ARCH), |gpu| gpu.arch);
        let targets = recipe.targets(wanted.as_slice(), &self.own.archs);
        if targets.is_empty() {
            return Err(NotRun::skipped("the sandbox's nvcc does not know this GPU"));
        }
        let write = |file: &crate::scenario::Source| Change::Write {
            path: folder.join(&file.name),
            text: file.text.clone(),
        };
        self.sandbox.agent.arrange(recipe.files().map(write).collect())?;
        let mut env = self.tools().debugger_env;
        env.retain(|name, _| name == "PATH");
        env.extend(ENVIRONMENT.map(|(name, value)| (name.to_owned(), value.to_owned())));
        // A condition may have spoilt the usual one.
        env.insert("TMPDIR".into(), folder.to_string());
        let targets: Vec<_> = targets.iter().map(Arch::to_string).collect();
        for arguments in recipe.nvcc_arguments(&targets) {
            let argv = [vec!["nvcc".to_owned()], arguments].concat();
            let spawn = Spawn { argv, env: env.clone(), user: None, folder: Some(folder.clone()) };
            let ran = self.sandbox.agent.run(spawn, COMPILE_LIMIT)?;
            if !ran.succeeded() {
                return Err(NotRun::compiler(&ran.output.join("\n")));
            }
        }
        Ok(folder)
    }

    /// Those of `paths` that fail the shell's `test` for the launch's user.
    pub fn closed_to(
        &mut self,
        launch: &Launch,
        test: &str,
        paths: &[Utf8PathBuf],
    ) -> Result<Vec<String>> {
        let script = format!(r#"for path; do [ {test} "$path" ] || echo "$path"; done"#);
        let mut argv = vec!["/bin/sh".into(), "-c".into(), script, "sh".into()];
        argv.extend(paths.iter().map(ToString::to_string));
        let ran = self
            .sandbox
            .agent
            .run(Spawn { argv, user: launch.user.clone(), ..Spawn::default() }, BRIEF)?;
        Ok(if ran.succeeded() { ran.output } else { Vec::new() })
    }

    fn toolkit(&self, scenario: &Scenario) -> Origin {
        match &self.kit.binaries[&scenario.name] {
            Ok(Binary::Compiled(program)) => program.origin.clone(),
            Ok(Binary::Prebuilt(_)) => {
                Origin { version: None, source: "a prebuilt program".into() }
            }
            _ => Origin {
                version: self.own.toolkit.clone(),
                source: self.stack.toolkit.label.clone(),
            },
        }
    }

    /// What the rules go by, now that every version is known.
    pub fn versions(&self, scenario: &Scenario) -> Versions {
        let mut versions = self.stack.versions(&self.site.machine);
        versions.toolkit = self.toolkit(scenario).version;
        if let Some(driver) = &self.kit.driver {
            kit::refine(&mut versions, driver);
        } else if let Some(libcuda) = &self.own.libcuda {
            versions.driver = version_in_name(libcuda.as_str());
            if libcuda.iter().any(|folder| folder == "compat") {
                versions.driver_kind = DriverKind::Forward(None);
            }
        }
        versions
    }

    pub fn facts(&self, scenario: &Scenario) -> Facts {
        let text = |version: Option<Version>| version.map(String::from);
        let toolkit = self.toolkit(scenario);
        let debugger = self.kit.debugger.as_ref().map_or_else(
            || Origin {
                version: self.own.debugger.clone(),
                source: self.stack.debugger.label.clone(),
            },
            |debugger| debugger.origin.clone(),
        );
        let mut facts = Facts {
            toolkit_version: text(toolkit.version),
            toolkit_source: Some(toolkit.source),
            debugger_version: text(debugger.version),
            debugger_source: Some(debugger.source),
            debugger_sha256: self.kit.debugger.as_ref().map(|debugger| debugger.sha256.clone()),
            image_digest: self.sandbox.image_digest(),
            engine: self.site.provider.engine().map(|engine| engine.name.clone()),
            ..Facts::default()
        };
        if let Ok(Binary::Compiled(program)) = &self.kit.binaries[&scenario.name] {
            facts.host_compiler = Some(program.host_compiler.clone());
        }
        if let Some(gpu) = self.gpu.filter(|_| scenario.needs_gpu) {
            let source = self.kit.driver.as_ref().map(|driver| &driver.origin.source);
            facts.gpu_model = Some(gpu.model.clone());
            facts.module_version = text(self.site.machine.module.clone());
            facts.driver_version = text(self.versions(scenario).driver);
            facts.driver_source = Some(source.unwrap_or(&self.stack.driver.label).clone());
            facts.gpu_way = self.way.map(|way| way.to_string());
        }
        facts
    }
}
