//! Finds the known defects that a user's log shows, or is at risk of, by their triggers.

mod notes;
#[cfg(test)]
mod tests;

use std::collections::BTreeMap;
use std::io::{self, Read};

use itertools::Itertools;
use regex::bytes::{Regex, RegexBuilder};
use warpcheck_core::catalogue::search::quote;
use warpcheck_core::catalogue::{Cause, Diagnosis, Distro, Finding};
use warpcheck_core::logs::{self, Answer, Explanation, Form, Listener};
use warpcheck_core::model::{Act, Circumstances, Fact};
use warpcheck_core::support::Version;

use super::releases::tried;
use super::{Coverage, Defect, Fit, Part, Releases, Severity, Sign, Trigger, fitting};

/// How many lines are quoted for one defect.
const QUOTED: usize = 4;
/// A log that names more releases of cuda-gdb than this is taken for one of its first release.
const SESSIONS: usize = 16;
const SITUATIONS: usize = 32;

/// What `explain` makes of a log.
pub struct LogReport {
    pub diagnosis: Diagnosis,
    /// The ids of the defects that the log shows or is at risk of, the worst first.
    pub defects: Vec<String>,
    /// A note on those for a terminal, each of several lines.
    pub defect_notes: Vec<String>,
}

/// `None` if the text is not about CUDA or a debugger.
pub fn explain(defects: &[Defect], input: impl Read) -> io::Result<Option<LogReport>> {
    let mut collector = Collector::new(defects);
    let Some(mut log) = logs::explain(input, &mut collector)? else { return Ok(None) };
    let mut suspects = collector.suspects.into_values().collect_vec();
    suspects.retain_mut(|suspect| suspect.applies(defects, &log));
    suspects.sort_by_key(|it| (it.defect.severity, it.condition.is_some()));
    suspects.iter().for_each(|suspect| suspect.add_finding(&mut log.diagnosis));
    Ok(Some(LogReport {
        diagnosis: log.diagnosis,
        defects: suspects.iter().map(|it| it.defect.id.clone()).unique().collect(),
        defect_notes: notes::of(defects, &suspects),
    }))
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
enum Evidence {
    /// The defect's own message.
    Shown,
    /// An answer that looks sound, and that the defect may have spoilt.
    Doubtful,
    /// An error that the defect gives, as other things do.
    Refused,
}

/// A defect, and the lines that point to it in one way.
struct Suspect<'a> {
    defect: &'a Defect,
    evidence: Evidence,
    /// The simplest of the conditions that must also hold, and that the log does not show.
    condition: Option<String>,
    /// At first that of the session's cuda-gdb, and in the end that of the defect's part.
    release: Option<Version>,
    is_crash: bool,
    lines: Vec<Line>,
    /// How many more lines there are.
    unquoted: usize,
}

#[derive(Clone, PartialEq, Eq, Hash)]
struct Line {
    number: usize,
    command: Option<String>,
    answer: String,
}

/// The defect's id, the addresses of the unknown conditions and of the answer that the trigger
/// foresees, and the place of the session's cuda-gdb among the log's.
type Key<'a> = (&'a str, Evidence, Vec<usize>, usize);

struct Collector<'a> {
    defects: &'a [Defect],
    /// It matches every message that gives a defect away.
    messages: Regex,
    debuggers: Vec<Option<Version>>,
    /// The defects that can strike in each of the last situations, whatever is said in them.
    situations: Vec<(Circumstances, Vec<&'a Defect>)>,
    suspects: BTreeMap<Key<'a>, Suspect<'a>>,
}

impl<'a> Collector<'a> {
    fn new(defects: &'a [Defect]) -> Self {
        let triggers = defects.iter().flat_map(|defect| &defect.triggers);
        let any =
            triggers.filter_map(|it| it.says.as_ref()).map(|it| format!("(?:{it})")).join("|");
        // With Unicode, a word boundary would slow the search down on every line that is not ASCII.
        let messages = RegexBuilder::new(&any).unicode(false).build();
        let messages = messages.expect("the patterns are tested");
        Self {
            defects,
            messages,
            debuggers: vec![None],
            situations: Vec::new(),
            suspects: BTreeMap::new(),
        }
    }

    fn session_of(&mut self, debugger: Option<&Version>) -> usize {
        let known = self.debuggers.iter().position(|it| it.as_ref() == debugger);
        if known.is_none() && self.debuggers.len() <= SESSIONS {
            self.debuggers.push(debugger.cloned());
            return self.debuggers.len() - 1;
        }
        known.unwrap_or(0)
    }

    /// A long session is in the same few situations again and again, and few defects concern each.
    fn possible_in(&mut self, at: &Circumstances) -> &[&'a Defect] {
        let is_same = |(it, _): &(Circumstances, _)| {
            (it.act, it.kind, it.storage, &it.facts) == (at.act, at.kind, at.storage, &at.facts)
        };
        let place = self.situations.iter().position(is_same).unwrap_or_else(|| {
            let can_hold = |trigger: &Trigger| {
                trigger.when.iter().all(|it| it.holds(at) == Some(true))
                    && trigger.only_if.iter().all(|it| it.holds(at) != Some(false))
            };
            let possible = self.defects.iter().filter(|it| it.triggers.iter().any(can_hold));
            self.situations.truncate(SITUATIONS - 1);
            self.situations.insert(0, (at.clone(), possible.collect()));
            0
        });
        &self.situations[place].1
    }

    fn add(&mut self, fit: &Fit<'a>, evidence: Evidence, answer: &Answer) {
        let (at, session) = (&answer.circumstances, self.session_of(answer.debugger));
        let text = at.answer.as_deref().unwrap_or_default();
        let seen =
            fit.trigger.seen.iter().find(|it| evidence == Evidence::Refused && it.fits(text));
        let unknown = fit.unknown.iter().map(|it| std::ptr::from_ref(*it).addr());
        let parts = unknown.chain(seen.map(|it| std::ptr::from_ref(it).addr())).collect();
        let key = (fit.defect.id.as_str(), evidence, parts, session);
        let suspect = self.suspects.entry(key).or_insert_with(|| Suspect {
            defect: fit.defect,
            evidence,
            condition: fit.unknown.iter().map(ToString::to_string).min_by_key(String::len),
            release: self.debuggers[session].clone(),
            is_crash: at.holds(Fact::Crash) == Some(true),
            lines: Vec::new(),
            unquoted: 0,
        });
        if suspect
            .lines
            .last()
            .is_some_and(|last| last.number == answer.line && at.expression.is_none())
        {
            return;
        }
        if suspect.lines.len() == QUOTED {
            return suspect.unquoted += 1;
        }
        // A command that lists variables, or that is absent from the log, does not name this one.
        let names_it = |command: &&String| {
            at.expression.as_ref().is_none_or(|it| {
                command.trim_end_matches('"').ends_with(&format!(" {it}"))
                    || at.act == Some(Act::Assign)
            })
        };
        let command = at.command.as_ref().filter(names_it).or(at.expression.as_ref()).cloned();
        suspect.lines.push(Line { number: answer.line, command, answer: text.to_owned() });
    }
}

impl Listener for Collector<'_> {
    fn is_message(&self, line: &[u8]) -> bool {
        self.messages.is_match(line)
    }

    fn hear(&mut self, answer: &Answer) {
        let fits =
            fitting(self.possible_in(&answer.circumstances).iter().copied(), &answer.circumstances);
        let is_shown = fits.first().is_some_and(|fit| fit.sign == Sign::Shows);
        for fit in fits.iter().filter(|fit| !is_shown || fit.sign == Sign::Shows) {
            if let Some(evidence) = evidence(fit, answer) {
                self.add(fit, evidence, answer);
            }
        }
    }
}

/// A log allows no control, so a doubt is raised only where a sound session would seldom raise it.
fn evidence(fit: &Fit, answer: &Answer) -> Option<Evidence> {
    let at = &answer.circumstances;
    let is_doubtful = |unknown| fit.unknown.len() <= unknown && !fits_any_read(fit.defect, at);
    match answer.form {
        _ if fit.sign == Sign::Shows => Some(Evidence::Shown),
        Form::Message => (at.holds(Fact::Crash) == Some(true)).then_some(Evidence::Refused),
        Form::Refusal => Some(Evidence::Refused),
        Form::Value => is_doubtful(1).then_some(Evidence::Doubtful),
        Form::Argument => is_doubtful(0).then_some(Evidence::Doubtful),
    }
}

/// Whether `defect` would put in doubt the plainest read of a variable of this kind.
fn fits_any_read(defect: &Defect, at: &Circumstances) -> bool {
    let Circumstances { act, kind, .. } = *at;
    let plain = Circumstances { act, kind, answer: Some("1".into()), ..Circumstances::default() };
    !fitting([defect], &plain.with(Fact::Device, true)).is_empty()
}

impl Suspect<'_> {
    /// Whether the releases that the log names can have the defect. It also takes that release.
    fn applies(&mut self, defects: &[Defect], log: &Explanation) -> bool {
        let Explanation { compiler, driver, .. } = log;
        let debugger = self.release.clone().or(log.debugger.clone());
        let releases = Releases { debugger, compiler: compiler.clone(), driver: driver.clone() };
        self.release = releases.of(self.defect.part).cloned();
        // Tools of an earlier generation than any that was tried give no ground for a mere doubt.
        let oldest = tried(defects, Part::Debugger).first().map(Version::major);
        let is_ancient = releases.debugger.as_ref().is_some_and(|it| Some(it.major()) < oldest);
        // The words of a crash may also be those of the program's own.
        (!self.is_crash || log.diagnosis.has(Cause::DebuggerCrash))
            && (!is_ancient || self.evidence == Evidence::Shown)
            && releases.coverage(self.defect).is_none_or(Coverage::is_covered)
    }

    /// A defect that shows is a fault of the tools, and it is no longer `unknown`.
    fn add_finding(&self, diagnosis: &mut Diagnosis) {
        let Defect { id, severity, workaround, shown_by, .. } = self.defect;
        if self.evidence != Evidence::Shown || *severity == Severity::Cosmetic {
            return;
        }
        let Some(cause) = shown_by.first().map(|symptom| symptom.cause) else { return };
        let is_its_line = |line: &String| {
            self.lines.iter().any(|it| line.contains(&it.answer) || it.answer.contains(line))
        };
        diagnosis
            .findings
            .retain(|it| it.cause != Cause::Unknown || !it.evidence.iter().any(is_its_line));
        if !diagnosis
            .findings
            .iter()
            .any(|it| it.cause == cause || it.evidence.iter().any(is_its_line))
        {
            let seen = quote(self.lines[0].answer.as_bytes());
            diagnosis.add(Finding::new(cause, Distro::Other).because(seen));
        }
        let own = |it: &&mut Finding| it.cause == cause || it.evidence.iter().any(is_its_line);
        if let Some(finding) = diagnosis.findings.iter_mut().find(own) {
            (finding.fix, finding.check) =
                (format!("This is the known defect {id}. {workaround}"), None);
        }
    }
}
