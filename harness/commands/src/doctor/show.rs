//! The report as text: the answer, what to do about it, and then the checks.

use console::style;
use itertools::{Itertools, chain};
use warpcheck_core::support::Exit;
use warpcheck_core::support::text::{count, wrap};
use warpcheck_verdict::defects::Severity;

use super::frames;
use super::known::KnownDefect;
use super::report::{Report, Row, Status};

/// The most lines for a machine with no finding. They fit a terminal, and a request for help.
const MOST_LINES: usize = 25;
/// How many defects are named, at most.
const WORST: usize = 3;
/// The checks that have a line even when they are passed.
const MAIN_CHECKS: [&str; 7] =
    ["GPU", "libcuda", "cuda-gdb", "live stop", "stored stop", "first kernel", frames::CHECK];

impl Report {
    /// Every check, note and defect.
    pub fn in_full(&self) -> String {
        let checks = self.shown_checks().map(row).join("");
        let met = self.met().map(met).join("");
        let notes = chain(self.diagnosis.notes.clone(), self.defects.iter().map(KnownDefect::note));
        paragraphs([
            self.answer(),
            self.findings(),
            met,
            checks,
            notes.map(|it| note(&it)).join(""),
        ])
    }

    /// Findings are never cut. Without any, it has as many notes and defects as fit.
    pub fn in_brief(&self) -> String {
        let notes = self.diagnosis.notes.len();
        if !self.diagnosis.findings.is_empty() {
            return self.with_at_most(notes, 0);
        }
        // What the user's own kernel has met is the answer. Defects that may never strike are not.
        let choices = match self.met().next() {
            Some(_) => (1..=WORST).rev().cartesian_product((0..=notes).rev()).collect_vec(),
            None => (0..=notes)
                .rev()
                .cartesian_product((1..=WORST).rev())
                .map(|(notes, defects)| (defects, notes))
                .collect(),
        };
        let mut texts =
            choices.into_iter().map(|(defects, notes)| self.with_at_most(notes, defects));
        texts
            .find(|text| text.lines().count() <= MOST_LINES)
            .unwrap_or_else(|| self.with_at_most(0, 0))
    }

    fn with_at_most(&self, notes: usize, defects: usize) -> String {
        let is_main =
            |it: &&Row| it.status == Status::Fail || MAIN_CHECKS.contains(&it.name.as_str());
        let (main, others): (Vec<_>, Vec<_>) = self.shown_checks().partition(is_main);
        let hidden = self.diagnosis.notes.len() - notes;
        let more = chain(
            (!others.is_empty()).then(|| count(others.len(), "more check")),
            (hidden > 0).then(|| count(hidden, "note")),
        );
        let more = Some(more.format(" and ").to_string()).filter(|it| !it.is_empty());
        let more = more.map(|more| format!("      --verbose shows {more}\n"));
        let notes = self.diagnosis.notes[..notes].iter().map(|it| note(it));
        let checks = chain!(main.into_iter().map(row), more, notes).join("");
        let met = self.met().take(defects).map(met).join("");
        let others = self.other_defects(defects);
        match met.is_empty() {
            true => paragraphs([self.answer(), self.findings(), checks, others]),
            false => paragraphs([self.answer(), met + &others, checks]),
        }
    }

    fn answer(&self) -> String {
        let spoils = |severity| self.met().any(|it| it.severity == severity);
        let text = match self.exit() {
            Exit::Ok if spoils(Severity::Wrong) => {
                "cuda-gdb stops in your kernel, but it shows WRONG values there."
            }
            Exit::Ok
                if self
                    .checks
                    .iter()
                    .any(|it| it.name == frames::CHECK && it.status == Status::Note) =>
            {
                "cuda-gdb stops in your kernel and reads its variables, but broke down in stepping."
            }
            Exit::Ok if self.met().next().is_some() => {
                "cuda-gdb stops in your kernel and reads its variables, but meets known defects."
            }
            Exit::Ok if self.has_program => {
                "Debugging works: cuda-gdb stopped in your kernel and read its variables."
            }
            Exit::Ok => "Debugging works: cuda-gdb stopped in a kernel and read the right value.",
            Exit::Incomplete => {
                "No problem was found, but without a stop in a kernel nothing is proven."
            }
            _ => "Something is wrong. Fix the first finding, and run this command again.",
        };
        format!("{}\n", style(text).bold())
    }

    fn findings(&self) -> String {
        self.diagnosis.findings.iter().join("\n")
    }

    fn shown_checks(&self) -> impl Iterator<Item = &Row> {
        self.checks.iter().filter(|it| it.status != Status::Skipped)
    }

    fn met(&self) -> impl Iterator<Item = &KnownDefect> {
        self.defects.iter().filter(|it| it.met.is_some())
    }

    /// A count and a pointer for the defects that are not among the first `named` that were met.
    /// If none was met, it names the worst.
    fn other_defects(&self, named: usize) -> String {
        const POINTER: &str = "`warpcheck defects ID` explains one, and --verbose lists all.";
        let unmet = self.defects.iter().filter(|it| it.met.is_none()).collect_vec();
        if unmet.len() < self.defects.len() {
            let more = self.met().skip(named).map(|it| &it.id).join(", ");
            let more = if more.is_empty() { more } else { format!("It also meets {more}. ") };
            let rest = count(unmet.len(), "other known defect");
            return wrap("", &format!("{more}{rest} did not show. {POINTER}"));
        }
        if unmet.is_empty() {
            return String::new();
        }
        let wrong = unmet.iter().filter(|it| it.severity == Severity::Wrong).count();
        let tools = unmet.iter().map(|it| &it.tool).unique().sorted().join(", ");
        let likely =
            if unmet.iter().any(|it| it.seen) { "" } else { ", as inferred from other releases" };
        let in_kernel = if self.has_program && self.proven {
            " None showed in the frames that were read."
        } else {
            ""
        };
        let lead = format!(
            "Known defects of {tools}{likely}: {}, of which {wrong} give wrong answers with no warning.{in_kernel}",
            unmet.len()
        );
        let worst = unmet.iter().take(named).map(|it| entry(&it.id, &it.summary));
        chain!([wrap("", &lead)], worst, [format!("{POINTER}\n")]).join("")
    }
}

fn paragraphs<const N: usize>(texts: [String; N]) -> String {
    texts.iter().filter(|it| !it.is_empty()).join("\n")
}

fn row(Row { name, status, detail }: &Row) -> String {
    let mark = match status {
        Status::Note => style("note").yellow(),
        Status::Fail => style("FAIL").red().bold(),
        _ => style("ok  ").green(),
    };
    // Scripts know the check by its name in the JSON.
    let name = if name == "back end" { "libcudadebugger" } else { name };
    format!("{mark}  {name:15} {}\n", detail.replace(char::is_control, ""))
}

fn note(text: &str) -> String {
    wrap("note: ", text)
}

fn met(defect: &KnownDefect) -> String {
    let KnownDefect { id, tool, met, workaround, .. } = defect;
    entry(
        &format!("{id} ({tool})"),
        &format!("{} {workaround}", met.as_deref().unwrap_or_default()),
    )
}

fn entry(title: &str, text: &str) -> String {
    wrap("    ", &format!("{title}: {text}")).split_off(2)
}

#[cfg(test)]
mod tests {
    use rstest::rstest;

    use super::super::check::Check;
    use super::super::known;
    use super::super::report::LiveStop;
    use super::*;

    /// A machine with cuda-gdb and nvcc 13.0 on driver 580, on which the live stop works.
    fn sound(notes: usize, met: usize) -> Report {
        let names = chain(MAIN_CHECKS, ["back end", "TMPDIR", "nvcc"]);
        let mut checks = names.map(|name| Check::new(name).found("fine")).collect_vec();
        checks[0].notes =
            (0..notes).map(|it| format!("Note {it}. {}", "word ".repeat(25))).collect();
        let [toolkit, driver] = ["13.0", "580.65.06"].map(|it| it.parse().unwrap());
        let debugger = Some(("/cuda-gdb".into(), Clone::clone(&toolkit)));
        let mut defects = known::installed(
            &known::facts(debugger, Some(&toolkit), Some(&driver)),
            &Default::default(),
        );
        defects[..met]
            .iter_mut()
            .for_each(|it| it.met = Some("`x` read as 6, and is 2. ".repeat(5)));
        Report { defects, has_program: met > 0, ..Report::new(checks, LiveStop::Stopped) }
    }

    #[rstest]
    fn a_sound_machine_fits_in_25_lines_and_verbose_hides_nothing(
        #[values(0, 2, 30)] notes: usize,
        #[values(0, 1, 6)] met: usize,
    ) {
        let report = sound(notes, met);
        let (brief, full) = (report.in_brief(), report.in_full());
        assert!(brief.lines().count() <= 25, "{brief}");
        assert!(brief.contains("wide-caller-values-wrong"), "{brief}");
        assert!(report.defects[..met].iter().all(|it| brief.contains(&it.id)), "{brief}");
        assert_eq!(brief.contains("Debugging works"), met == 0);
        assert!(notes != 30 || brief.contains(" notes\n"), "{brief}");
        assert!(report.defects.iter().all(|it| full.contains(&it.id)));
        assert_eq!(full.matches("note: Note").count(), notes);
        assert!(full.contains("libcudadebugger") && !full.contains("  back end"));
    }
}
