//! The known defects of the installed releases, and what the user's kernel has shown of them.

use std::collections::BTreeMap;

use camino::Utf8Path;
use serde::{Deserialize, Serialize};
use warpcheck_core::model::Facts;
use warpcheck_core::support::Version;
use warpcheck_verdict::defects::{self, Coverage, Defect, Severity};

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct KnownDefect {
    pub id: String,
    pub severity: Severity,
    /// Such as `cuda-gdb 13.0`.
    pub tool: String,
    /// Whether it was seen in that release, and is not only inferred from others.
    pub seen: bool,
    pub summary: String,
    pub workaround: String,
    /// What the program's kernel has shown of it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub met: Option<String>,
}

impl KnownDefect {
    pub fn new(defect: &Defect, facts: &Facts) -> Self {
        let release = defect.part.release_in(facts).0.map(|it| format!(" {it}"));
        Self {
            id: defect.id.clone(),
            severity: defect.severity,
            tool: format!("{}{}", defect.part, release.unwrap_or_default()),
            seen: defect.coverage_of(facts) == Coverage::Seen,
            summary: defect.summary.clone(),
            workaround: defect.workaround.clone(),
            met: None,
        }
    }

    pub fn note(&self) -> String {
        let Self { id, tool, summary, workaround, .. } = self;
        let has =
            if self.seen || self.met.is_some() { "has" } else { "was not tried, and likely has" };
        format!("{tool} {has} the known defect {id}: {summary} {workaround}")
    }
}

/// The defects of the releases in `facts`, the worst first, and what was `met` of each by its id.
/// A part that is absent has only those that were met.
pub fn installed(facts: &Facts, met: &BTreeMap<String, String>) -> Vec<KnownDefect> {
    // The installed nvcc need not be the one that built the program.
    let of_program = Facts { toolkit_version: None, ..facts.clone() };
    let known = |defect: &Defect| match met.get(&defect.id) {
        Some(met) => {
            Some(KnownDefect { met: Some(met.clone()), ..KnownDefect::new(defect, &of_program) })
        }
        None => defect.coverage_of(facts).is_covered().then(|| KnownDefect::new(defect, facts)),
    };
    defects::all().iter().filter_map(known).collect()
}

/// The releases of the tools that are there. `debugger` is cuda-gdb's path and version.
pub fn facts(
    debugger: Option<(&Utf8Path, Version)>,
    compiler: Option<&Version>,
    driver: Option<&Version>,
) -> Facts {
    let is_conda = |path: &Utf8Path| {
        let file = path.canonicalize_utf8().unwrap_or_else(|_| path.into());
        file.ancestors().nth(2).is_some_and(|prefix| prefix.join("conda-meta").is_dir())
    };
    Facts {
        debugger_source: debugger
            .as_ref()
            .filter(|it| is_conda(it.0))
            .map(|_| "conda-forge".into()),
        debugger_version: debugger.map(|(_, version)| version.to_string()),
        toolkit_version: compiler.map(Version::to_string),
        driver_version: driver.map(Version::to_string),
        ..Facts::default()
    }
}
