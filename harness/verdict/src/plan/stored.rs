//! The stacks whose driver is a set of stored stops, and which of their cells can be judged.

use std::collections::HashMap;
use std::sync::Arc;

use itertools::Itertools;
use warpcheck_core::catalogue::releases::is_debugger_too_old;
use warpcheck_core::config::ReleaseName;
use warpcheck_core::config::{DebuggerSpec, DriverSpec, Labelled, Matrix, ToolkitSpec, Wanted};
use warpcheck_core::model::Outcome;
use warpcheck_core::support::{Error, Result, text};
use warpcheck_session::scenario::Scenario;
use warpcheck_session::stops::{NotStored, StopSet, StoredSession, shipped_sets};

use super::cells::Planned;
use super::excluded::{Excluded, missing_feature};
use super::rules::Versions;
use super::stack::Stack;

/// The sets that `driver` names, and that are of one of the matrix's toolkits. A matrix that names
/// no toolkit gets all of them.
pub fn sets_of(driver: &Labelled<DriverSpec>, matrix: &Matrix) -> Result<Vec<Arc<StopSet>>> {
    let all = match &driver.spec {
        DriverSpec::Stored(None) => shipped_sets().to_vec(),
        DriverSpec::Stored(Some(folder)) => {
            StopSet::all_in(folder)?.into_iter().map_into().collect()
        }
        _ => return Ok(Vec::new()),
    };
    if matrix.has_default_toolkits {
        return Ok(all);
    }
    let mut chosen = Vec::new();
    for toolkit in &matrix.toolkits {
        let own = all.iter().filter(|set| is_of(set, &toolkit.spec, &all)).collect_vec();
        // The other toolkits of a matrix that has live drivers too are for those.
        if own.is_empty() && matrix.drivers.iter().all(|it| it.spec.is_stored()) {
            let known = all.iter().map(|set| set.target().toolkit_label()).unique().join(", ");
            let (stops, toolkit) = (&driver.label, &toolkit.label);
            let why = format!("`{stops}` has no stops for the toolkit {toolkit}; it has {known}");
            return Err(Error::input(why));
        }
        chosen.extend(own.into_iter().cloned());
    }
    Ok(chosen)
}

fn is_of(set: &StopSet, toolkit: &ToolkitSpec, all: &[Arc<StopSet>]) -> bool {
    let Some(own) = &set.target().toolkit else { return false };
    let ToolkitSpec::Release(name) = toolkit else { return false };
    match &name.wanted {
        Wanted::Series(series) => own.is_in(series) || series.is_in(own),
        Wanted::Latest => all.iter().all(|other| other.target().toolkit.as_ref() <= Some(own)),
    }
}

/// The set's value on the toolkit axis. No such toolkit is fetched.
pub fn toolkit_of(set: &StopSet) -> Labelled<ToolkitSpec> {
    let wanted = set.target().toolkit.clone().map_or(Wanted::Latest, Wanted::Series);
    Labelled {
        label: set.target().toolkit_label(),
        spec: ToolkitSpec::Release(ReleaseName::on_conda(wanted)),
    }
}

/// What the debugger `toolkit` means for a set whose compiler has no debugger on conda-forge.
pub fn stand_in_debugger(set: &StopSet) -> Option<Labelled<DebuggerSpec>> {
    let has_own = set.target().toolkit.is_some()
        && set.origins().iter().any(|origin| origin.is_toolkit_on_conda);
    let latest = Labelled {
        label: "latest".into(),
        spec: DebuggerSpec::Release(ReleaseName::on_conda(Wanted::Latest)),
    };
    (!has_own).then_some(latest)
}

/// Puts the releases that saved the stops of `scenario` in the place of this machine's.
pub fn versions_at_saving(set: &StopSet, scenario: &Scenario, own: &Versions) -> Versions {
    let origin = set.origin_of(&scenario.name).cloned().unwrap_or_default();
    let version = |text: Option<String>| text?.parse().ok();
    Versions {
        debugger: own.debugger.clone(),
        toolkit: version(origin.toolkit_version).or(set.target().toolkit.clone()),
        driver: version(origin.driver_version),
        arch: Some(set.target().arch),
        ..Versions::default()
    }
}

/// The rule by which a debugger cannot read the cores of the driver in `versions`, if there is one.
pub fn too_old_for_stops(versions: &Versions) -> Option<Excluded> {
    let (debugger, driver) = versions.debugger.as_ref().zip(versions.driver.as_ref())?;
    is_debugger_too_old(debugger, driver).then(|| {
        unsupported(format!(
            "stored stops: cuda-gdb {debugger} predates driver {driver}'s core dumps"
        ))
    })
}

fn unsupported(reason: impl ToString) -> Excluded {
    Excluded { outcome: Outcome::Unsupported, reason: reason.to_string() }
}

/// Plans the cells of stored stacks. The stacks of one set share each scenario's session.
#[derive(Default)]
pub struct StoredCells {
    sessions: HashMap<(String, String), (Arc<StoredSession>, Arc<Scenario>)>,
}

impl StoredCells {
    pub fn plan<'a>(
        &mut self,
        set: &Arc<StopSet>,
        versions: &Versions,
        scenario: &'a Scenario,
    ) -> Result<Planned<'a>> {
        let key = (set.digest.clone(), scenario.name.clone());
        if !self.sessions.contains_key(&key) {
            let session = StoredSession::new(scenario, set)?;
            let stored = Arc::clone(&session).scenario(scenario).into();
            self.sessions.insert(key.clone(), (session, stored));
        }
        let (session, stored) = &self.sessions[&key];
        let versions = versions_at_saving(set, scenario, versions);
        // Which steps hold may depend on a release that is not known yet. The session then decides.
        let not_stored = match scenario.steps_for(&versions.releases()) {
            Ok(stated) => session.obstacle(&stated),
            Err(_) => set.origin_of(&scenario.name).is_none().then_some(NotStored::NeverSaved),
        };
        let bar = missing_feature(&versions, scenario)
            .map(unsupported)
            .or_else(|| not_stored.map(unsupported))
            .or_else(|| too_old_for_stops(&versions));
        Ok(Planned { scenario, stored: Some(Arc::clone(stored)), bar })
    }
}

/// Refuses a stored driver whose stops were saved for none of `scenarios`.
pub fn check_scenarios(stacks: &[Stack], scenarios: &[Scenario]) -> Result<()> {
    let sets = stacks.iter().filter_map(|it| Some((&it.driver.label, it.stops.as_ref()?)));
    for (label, sets) in sets.into_group_map().into_iter().sorted_by_key(|(label, _)| *label) {
        let saved = sets.iter().flat_map(|set| set.scenario_names()).sorted().dedup().collect_vec();
        if !scenarios.iter().any(|scenario| saved.contains(&scenario.name.as_str())) {
            return Err(Error::input(format!(
                "`{label}` has no stops for {}; its stops were saved for {}",
                text::some_of(scenarios.iter().map(|scenario| &scenario.name), 3),
                text::some_of(saved, 3),
            )));
        }
    }
    Ok(())
}
