//! Brings what earlier releases stored up to date, as it is read. They said in words some things
//! that now have keys, and this is the only place that reads those words.

use super::stored::Derived;
use super::{
    Act, Circumstances, Fact, Fault, NoteSource, Observed, Revision, Run, StoredCell, ValueKind,
};
use crate::catalogue::Cause;
use crate::support::digest;

/// How each derived note began.
const NOTE_STARTS: [(&str, NoteSource); 5] = [
    ("known defect ", NoteSource::Defect),
    ("baseline: ", NoteSource::Baseline),
    ("the way to the GPU was ", NoteSource::Baseline),
    ("the snapshot differs from the one that warpcheck ships", NoteSource::Baseline),
    ("in this matrix it fails with ", NoteSource::Matrix),
];

impl StoredCell {
    pub(super) fn upgrade(&mut self) {
        let reason = self.reason.as_deref().unwrap_or_default();
        if self.blocked_by.is_none()
            && let Some(rest) = reason.strip_prefix("not run: blocked by ")
        {
            self.blocked_by = Some(rest.trim_start_matches("the failure of ").to_owned());
        }
        if let Some(first) = self.findings.first_mut() {
            first.is_of_server |=
                first.cause == Cause::DebuggerCrash && reason.contains("saw cuda-gdbserver end");
        }
        // The first release had no ids for checks.
        for step in &mut self.steps {
            if let Some(mismatch) = step.failure.as_mut().filter(|it| it.check.is_empty()) {
                mismatch.check.clone_from(&step.step);
            }
        }
        let faults = self.explored.iter_mut().flat_map(|explored| &mut explored.faults);
        for fault in faults.filter(|it| it.circumstances == Circumstances::default()) {
            fault.circumstances = circumstances_in(fault).with(Fact::Device, self.needs_gpu);
        }
        if self.derived.is_empty() {
            let evidence = self.findings.first().map(|first| sources_at_end(&first.evidence));
            self.derived = Derived {
                notes: sources_at_end(&self.notes),
                evidence: evidence.unwrap_or_default(),
                observed_finding: None,
            };
        }
    }
}

/// The sources of the derived lines, which always followed the observed ones.
fn sources_at_end(lines: &[String]) -> Vec<NoteSource> {
    let source = |line: &String| {
        NOTE_STARTS.iter().find(|(start, _)| line.starts_with(start)).map(|(_, source)| *source)
    };
    let mut sources: Vec<_> = lines.iter().rev().map_while(source).collect();
    sources.reverse();
    sources
}

/// What the signature of a generated program's fault says, such as `wrong reassigned bool in caller`.
fn circumstances_in(fault: &Fault) -> Circumstances {
    use ValueKind::*;
    const KINDS: [(&str, ValueKind); 14] = [
        (" bool", Bool),
        (" 8-bit", Int8),
        (" 16-bit", Int16),
        (" 32-bit", Int32),
        (" 64-bit", Int64),
        (" wide value", Int64),
        (" small-float", Half),
        (" float", Float),
        (" double", Double),
        (" enum", Enum),
        (" pointer", Pointer),
        (" reference-", Reference),
        (" array", Array),
        ("", Struct),
    ];
    const FACTS: [(&str, Fact); 9] = [
        (" in caller", Fact::Caller),
        (" around inlined code", Fact::AroundInlined),
        (" of inlined code", Fact::InlinedCallee),
        (" aligned code", Fact::AlignedCallee),
        (" shadowing ", Fact::Shadowing),
        (" reassigned ", Fact::Reassigned),
        (" referenced ", Fact::Referenced),
        (" widened ", Fact::Widened),
        (" optimised ", Fact::Optimised),
    ];
    let says = |words: &str| fault.signature.contains(words);
    let (act, kind) = match &fault.expression {
        Some(_) => (Act::Read, KINDS.iter().find(|(words, _)| says(words)).map(|(_, kind)| *kind)),
        None if says(" stack") => (Act::Backtrace, None),
        None => (Act::Resume, None),
    };
    Circumstances {
        kind,
        expression: fault.expression.clone(),
        facts: FACTS.map(|(words, fact)| (fact, says(words))).into_iter().collect(),
        answer: Some(fault.seen.clone()),
        is_wrong: Some(true),
        ..Circumstances::of(act)
    }
}

fn generator_in(about: &str) -> Option<u32> {
    let rest = about.strip_prefix("Read the values at the probes of a kernel from version ")?;
    rest.strip_suffix(" of the generator")?.parse().ok()
}

impl Run {
    /// Earlier releases recorded no revision. The reproducer stands in for it, and a program whose
    /// sources are not in that is taken to be the same on one machine only.
    pub(crate) fn upgrade(&mut self) {
        for reproducer in self.scenarios.values_mut().filter(|it| it.generator.is_none()) {
            reproducer.generator = generator_in(&reproducer.about);
        }
        // The command that writes a seed's program did not name the generator's version.
        for reproducer in self.scenarios.values_mut() {
            if let (Some(version), Some(line)) =
                (reproducer.generator, reproducer.build.first_mut())
            {
                *line = line
                    .replace("explore --seeds", &format!("explore --generator {version} --seeds"));
            }
        }
        let scenarios = &self.scenarios;
        let with_revision = |cell: Observed| {
            let reproducer = scenarios.get(&cell.scenario);
            let has_sources = reproducer.is_some_and(|it| !it.sources.is_empty());
            let node = cell.node.as_ref().map(|node| &node.name);
            let machine = (!has_sources).then_some((&cell.stack.runner, node));
            let whole = digest::of_value(&(&cell.scenario, reproducer, machine));
            let revision = Revision { scenario: digest::short(&whole).into(), tools: None };
            Observed { revision: Some(revision), ..cell }
        };
        for cell in &mut self.cells {
            if cell.is_users_scenario && cell.revision.is_none() && !cell.steps.is_empty() {
                *cell = cell.clone().map_observed(with_revision);
            }
        }
    }
}
