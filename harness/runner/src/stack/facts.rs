//! What the labels of a stack turned out to be, once its sandbox is open.

use warpcheck_core::binary::driver::version_in_name;
use warpcheck_core::model::Facts;
use warpcheck_core::support::Version;
use warpcheck_provision::provision::Origin;
use warpcheck_session::scenario::{ONE_CONNECTION, Scenario};
use warpcheck_verdict::plan;
use warpcheck_verdict::plan::rules::{DriverKind, Versions};

use super::open_stack::OpenStack;
use super::subject::Subject;
use crate::project::refine_driver;

fn toolkit(open: &OpenStack, scenario: &Scenario) -> (Origin, Option<String>) {
    let program = open.subject.program(scenario).ok();
    let own = || Origin {
        version: open.own_tools.toolkit.clone(),
        source: open.subject.stack.toolkit.label.clone(),
    };
    let origin = program.as_ref().and_then(|program| program.origin.clone());
    (origin.unwrap_or_else(own), program.and_then(|program| program.host_compiler.clone()))
}

pub fn debugger(open: &OpenStack) -> Origin {
    let Subject { stack, artifacts, .. } = open.subject;
    let own = || Origin {
        version: open.own_tools.debugger.clone(),
        source: stack.debugger.label.clone(),
    };
    artifacts.debugger.as_ref().map_or_else(own, |debugger| debugger.origin.clone())
}

/// The versions that the plan's rules go by, now that each of them is known.
pub fn versions(open: &OpenStack, scenario: &Scenario) -> Versions {
    let Subject { host, stack, artifacts, .. } = open.subject;
    let mut versions = stack.versions(&host.machine);
    versions.toolkit = toolkit(open, scenario).0.version;
    versions.debugger = match &artifacts.debugger {
        Some(debugger) => debugger.origin.version.clone(),
        None => open.own_tools.debugger.clone(),
    };
    if let Some(set) = &stack.stops {
        return plan::versions_at_saving(set, scenario, &versions);
    } else if let Some(driver) = &artifacts.driver {
        refine_driver(&mut versions, driver);
    } else if let Some(libcuda) = &open.own_tools.libcuda {
        versions.driver = version_in_name(libcuda.as_str());
        versions.cuda = None;
        if libcuda.iter().any(|folder| folder == "compat") {
            versions.driver_kind = DriverKind::Forward(None);
        }
    }
    versions
}

pub fn of(open: &OpenStack, scenario: &Scenario) -> Facts {
    let Subject { host, stack, artifacts, .. } = open.subject;
    let text = |version: Option<Version>| version.map(String::from);
    let (toolkit, host_compiler) = toolkit(open, scenario);
    let debugger = debugger(open);
    let mut facts = Facts {
        host_os: host.machine.os.clone(),
        host_kernel: host.machine.kernel.clone(),
        toolkit_version: text(toolkit.version),
        toolkit_source: Some(toolkit.source),
        host_compiler,
        debugger_version: text(debugger.version),
        debugger_source: Some(debugger.source),
        debugger_sha256: artifacts.debugger.as_ref().map(|debugger| debugger.sha256.clone()),
        image_digest: open.sandbox.image_digest(),
        engine: host.provider.engine_name(),
        ..Facts::default()
    };
    if let Some(it) = open.own_tools.sanitizer.clone().filter(|_| scenario.needs_sanitizer()) {
        (facts.sanitizer_version, facts.sanitizer_digest) = (it.version, it.digest);
        facts.sanitizer_source = Some(it.source);
    }
    if let Some(gpu) = open.subject.gpu_for(scenario) {
        let source = artifacts.driver.as_ref().map(|driver| &driver.origin.source);
        facts.gpu_model = Some(gpu.model.clone());
        facts.module_version = text(host.machine.module.clone());
        facts.driver_version = text(versions(open, scenario).driver);
        facts.driver_source = Some(source.unwrap_or(&stack.driver.label).clone());
        facts.gpu_way = open.way.map(|way| way.to_string());
        facts.cuda_connections = scenario.has_one_connection().then(|| ONE_CONNECTION.1.into());
    }
    if let Some(origin) = stack.stops.as_ref().and_then(|set| set.origin_of(&scenario.name)) {
        facts.gpu_model = origin.gpu_model.clone();
        facts.driver_version = origin.driver_version.clone();
        facts.driver_source = Some("stored stops".into());
    }
    facts
}
