//! Puts the defects of a log into words.

use itertools::{Itertools, chain};
use warpcheck_core::support::text::{clip, count, wrap};

use super::{Evidence, Line, Suspect};
use crate::defects::show::{affected_releases, hanging};
use crate::defects::{Coverage, Defect};

/// How many columns of a command or an answer are quoted.
const QUOTE_WIDTH: usize = 100;
/// An item of a note stands under its text.
const INDENT: &str = "      ";

/// One note for each defect that shows or casts doubt, and one for each error that several may give.
pub fn of(list: &[Defect], suspects: &[Suspect]) -> Vec<String> {
    let key = |it: &Suspect| match it.evidence {
        Evidence::Refused => (it.evidence, String::new(), it.lines[0].number),
        _ => (it.evidence, known_defect(list, it), 0),
    };
    let keyed = suspects.iter().map(|it| (key(it), it)).collect_vec();
    let groups = keyed
        .iter()
        .map(|(key, _)| key)
        .unique()
        .sorted_by_key(|(evidence, ..)| *evidence == Evidence::Refused);
    let note = |wanted| {
        let group = keyed.iter().filter(|(key, _)| key == wanted).map(|(_, it)| *it).collect_vec();
        let (lead, items) = match group[0].evidence {
            Evidence::Shown => shown(list, &group),
            Evidence::Doubtful => doubtful(list, &group),
            Evidence::Refused => refused(list, &group),
        };
        wrap("note: ", &lead) + &items.iter().map(|item| hanging(INDENT, item)).join("")
    };
    groups.map(note).collect()
}

fn shown(list: &[Defect], group: &[&Suspect]) -> (String, Vec<String>) {
    let Defect { summary, workaround, .. } = group[0].defect;
    let lead =
        format!("The log shows the known defect {}. {summary}", known_defect(list, group[0]));
    (lead, chain(group.iter().flat_map(|it| quotes(it)), [workaround.clone()]).collect())
}

fn doubtful(list: &[Defect], group: &[&Suspect]) -> (String, Vec<String>) {
    let Defect { summary, workaround, .. } = group[0].defect;
    let defect = known_defect(list, group[0]);
    let is_firm = group.iter().any(|suspect| suspect.condition.is_none());
    let warning = if is_firm { "Do not trust these lines" } else { "These lines may be wrong" };
    let lead = format!("{warning}, because of the known defect {defect}. {summary}");
    let lines = group.iter().flat_map(|suspect| {
        let only_if = suspect.condition.as_deref().map(|it| format!("Only if {it}:"));
        chain(only_if, quotes(suspect))
    });
    (lead, chain(lines, [format!("To check: {workaround}")]).collect())
}

fn refused(list: &[Defect], group: &[&Suspect]) -> (String, Vec<String>) {
    let lines =
        group.iter().flat_map(|suspect| &suspect.lines).unique().sorted_by_key(|it| it.number);
    let lead = format!("A known defect may be behind this. {}", lines.take(2).map(quote).join(" "));
    let candidate = |suspect: &&Suspect| {
        let Defect { summary, workaround, .. } = suspect.defect;
        let condition = suspect.condition.as_deref().map(|it| format!(", if {it}"));
        let summary = if condition.is_none() || group.len() == 1 { summary } else { "" };
        format!(
            "{}{}. {summary} {workaround}",
            known_defect(list, suspect),
            condition.unwrap_or_default()
        )
    };
    let surest_first = group.iter().sorted_by_key(|it| it.condition.is_some());
    (lead, surest_first.unique_by(|it| &it.defect.id).map(candidate).collect())
}

/// The id, and the log's release. If the log names none, all the releases that have the defect.
fn known_defect(list: &[Defect], suspect: &Suspect) -> String {
    let Defect { id, part, build, .. } = suspect.defect;
    let build = build.iter().map(|build| format!("{build}'s build of ")).join("");
    let releases = match &suspect.release {
        None => affected_releases(list, suspect.defect),
        Some(release) if suspect.defect.coverage(release) == Coverage::Inferred => {
            format!("{part} {release}, inferred from other releases")
        }
        Some(release) => format!("{part} {release}"),
    };
    format!("{id} ({build}{releases})")
}

fn quotes(suspect: &Suspect) -> impl Iterator<Item = String> {
    let rest = (suspect.unquoted > 0)
        .then(|| format!("And {} like them.", count(suspect.unquoted, "later answer")));
    suspect.lines.iter().map(quote).chain(rest)
}

fn quote(line: &Line) -> String {
    let (number, answer) = (line.number, clip(line.answer.trim_end_matches('.'), QUOTE_WIDTH));
    match line.command.as_deref().map(|command| clip(command, QUOTE_WIDTH)) {
        Some(command) if answer.is_empty() => format!("Line {number}: `{command}`."),
        Some(command) if command != answer => format!("Line {number}: `{command}` gave {answer}."),
        _ => format!("Line {number}: {answer}."),
    }
}
