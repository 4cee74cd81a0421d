//! Cuts a built-in scenario's reproducer down to what its failure needs. A user's scenario stays
//! whole, since nothing is known of the form of its code.

use std::collections::BTreeMap;

use itertools::Itertools;
use regex::{Captures, Regex};
use warpcheck_core::model::{Cell, Mismatch, Outcome, Reproducer, StepResult};

use super::excerpt::{self, HostCode};

/// More failed reads than these add length, and no insight.
const SHOWN_READS: usize = 2;
/// The name of the cut program's source. It is not the whole one's, whose lines a core dump refers to.
const FILE: &str = "repro.cu";
const PROGRAM: &str = "repro";

pub struct Minimal {
    pub reproducer: Reproducer,
    /// Each failure in the reproducer's own commands and line numbers.
    pub observations: Vec<String>,
    /// Whether the script ends with the read that gave a wrong answer.
    pub ends_with_read: bool,
    is_excerpt: bool,
}

impl Minimal {
    pub fn remark(&self) -> Option<String> {
        let remark = "The output is that of a longer program with the same device functions, and \
                      the lines of repro.cu are put in place of its own.";
        self.is_excerpt.then(|| remark.into())
    }
}

pub fn describe(step: &str, Mismatch { expected, seen, .. }: &Mismatch) -> String {
    format!("step:     {step}\nexpected: {expected}\nseen:     {seen}")
}

/// `failures` holds the mismatches to show, each with its place among the cell's steps.
pub fn of(whole: &Reproducer, cell: &Cell, failures: &[(usize, &Mismatch)]) -> Minimal {
    let described = failures.iter().map(|(place, it)| describe(&cell.steps[*place].step, it));
    let mut minimal = Minimal {
        reproducer: whole.clone(),
        observations: described.collect(),
        ends_with_read: false,
        is_excerpt: false,
    };
    if whole.area.is_none() || cell.is_users_scenario {
        return minimal;
    }
    if cell.outcome() == Outcome::Fail {
        // A core dump holds one stop, and a second read may be at another.
        let most = if cell.stack.is_stored() { 1 } else { SHOWN_READS };
        // A wrong read may be followed by failures of other kinds, which only result from it.
        for shown in (1..=failures.len().min(most)).rev() {
            if !minimal.ends_with_read {
                minimal.cut_at_reads(&cell.steps, &failures[..shown]);
            }
        }
    }
    let ends_in_core_dump = cell.stack.is_stored()
        && (minimal.ends_with_read
            || failures.first().is_some_and(|(place, _)| minimal.cut_at_step(&cell.steps, *place)));
    if ends_in_core_dump {
        read_from_core_dump(&mut minimal.reproducer.script);
    }
    // The host's checks and output matter only to a script that lets the program end.
    let is_cut = ends_in_core_dump
        || minimal.ends_with_read
        || minimal.cut_before_end(&cell.steps, failures);
    let is_result = |(_, it): &(usize, &Mismatch)| {
        it.check == "finish-program: output" && it.seen.starts_with("`data[")
    };
    let ends_with_command = whole.script.last().is_some_and(|last| last.starts_with("printf "));
    let host_code = match failures {
        _ if is_cut || ends_with_command => HostCode::Least,
        [only] if is_result(only) => HostCode::Results,
        _ => HostCode::Whole,
    };
    minimal.excerpt(host_code).unwrap_or(minimal)
}

impl Minimal {
    /// If all the `failures` are reads, ends the script with them and drops the values that were right.
    fn cut_at_reads(&mut self, steps: &[StepResult], failures: &[(usize, &Mismatch)]) {
        let script = &self.reproducer.script;
        let places = failures.iter().map(|(place, it)| line_of_read(script, steps, *place, it));
        let Some(failed) = places.collect::<Option<Vec<_>>>() else { return };
        let Some(&last) = failed.iter().max() else { return };

        let describe_read = |(line, (_, mismatch)): (&usize, &(usize, &Mismatch))| {
            let name = format!("{} = ", script[*line].trim_start_matches("print "));
            let bare = |text: &str| text.strip_prefix(&name).unwrap_or(text).to_owned();
            let (expected, seen) = (bare(&mismatch.expected), bare(&mismatch.seen));
            describe(&script[*line], &Mismatch { expected, seen, ..(*mismatch).clone() })
        };
        self.observations = failed.iter().zip(failures).map(describe_read).collect();

        // gdb numbers the values that it prints, and an expression can assign or call.
        let has_history = script[..=last].iter().any(|line| line.contains('$'));
        let is_plain_read =
            |line: &str| line.starts_with("print ") && !line.contains(['=', '(']) && !has_history;
        let is_needed = |(place, line): &(usize, &String)| {
            failed.contains(place) || !(line.starts_with("# Expect: ") || is_plain_read(line))
        };
        let kept = script[..=last].iter().enumerate().filter(is_needed);
        self.reproducer.script = kept.map(|(_, line)| line.clone()).collect();
        self.ends_with_read = true;
    }

    /// Ends the script with the command of the step at `place`, which has the first failure.
    fn cut_at_step(&mut self, steps: &[StepResult], place: usize) -> bool {
        let (title, script) = (&steps[place].step, &mut self.reproducer.script);
        let earlier = steps[..place].iter().filter(|it| it.step == *title).count();
        let is_command = |line: &String| line.trim_end_matches('"').ends_with(title.as_str());
        let Some(line) = script.iter().positions(is_command).nth(earlier) else { return false };
        script.truncate(line + 1);
        self.observations.truncate(1);
        true
    }

    /// Drops the last step if it only lets the program finish, and is none of the `failures`.
    fn cut_before_end(&mut self, steps: &[StepResult], failures: &[(usize, &Mismatch)]) -> bool {
        let is_earlier = |(place, _): &(usize, _)| steps[*place].step != "finish-program";
        let script = &mut self.reproducer.script;
        let has_end = matches!(
            &script[..],
            [.., comment, delete, resume]
                if comment.starts_with('#') && delete == "delete" && resume == "continue"
        );
        let is_cut = has_end && !failures.is_empty() && failures.iter().all(is_earlier);
        if is_cut {
            script.truncate(script.len() - 3);
        }
        is_cut
    }

    /// The same with only the code that runs. `None` if anything refers to a line that is gone.
    fn excerpt(&self, host_code: HostCode) -> Option<Self> {
        let Reproducer { sources, build, script, debug, .. } = &self.reproducer;
        let file = sources.keys().filter(|name| name.ends_with(".cu")).exactly_one().ok()?;
        let program = file.strip_suffix(".cu")?;
        let (debugger, arguments) = debug.split_once(&format!(" ./{program}"))?;
        let [build] = &build[..] else { return None };
        let (compiler, flags) = build.split_once(&format!(" -o {program} {file}"))?;
        let commands = script.join("\n");
        let names_more = Regex::new(r"(?m)^(advance|until|jump|list|t?break|info line) +\d|\.h:\d");
        // A script that starts the program by itself may do so in another mode.
        let start = format!("./{program}");
        let has_other_mode = commands.contains(&start) && sources.contains_key("mode.h");
        if has_other_mode || names_more.ok()?.is_match(&commands) {
            return None;
        }

        let excerpt = excerpt::of(sources, file, arguments.trim(), &commands, host_code)?;
        let renumber = |text: &String| {
            renumbered(&text.replace(&start, &format!("./{PROGRAM}")), file, &excerpt.new_lines)
        };
        let arguments = if excerpt.takes_arguments { arguments } else { "" };
        // These only keep warnings away, and libraries that a small image lacks.
        let compiler = compiler.replace(" -Wno-deprecated-gpu-targets '-Xlinker=--as-needed'", "");
        let reproducer = Reproducer {
            sources: [(FILE.to_owned(), excerpt.text.clone())].into(),
            build: vec![format!("{compiler} -o {PROGRAM} {FILE}{flags}")],
            script: script.iter().map(renumber).collect::<Option<_>>()?,
            debug: format!("{debugger} ./{PROGRAM}{arguments}"),
            ..self.reproducer.clone()
        };
        let observations = self.observations.iter().map(renumber).collect::<Option<_>>()?;
        Some(Self { reproducer, observations, is_excerpt: true, ..*self })
    }
}

/// Makes the script dump the GPU at its last stop and go on in that dump, since what was seen in a
/// core dump need not show in a live program.
fn read_from_core_dump(script: &mut Vec<String>) {
    const COMMANDS: [&str; 3] =
        ["gcore --no-cpu --cuda-core-file gpu.core", "kill", "target cudacore gpu.core"];
    let resumes = |line: &String| {
        ["run", "continue", "next", "step", "stepi", "finish"].contains(&line.as_str())
    };
    let has_core_dump = script.iter().any(|line| line.starts_with("target cudacore"));
    if let Some(last) = script.iter().rposition(resumes).filter(|_| !has_core_dump) {
        script.splice(last + 1..last + 1, COMMANDS.map(String::from));
    }
}

/// The commands of a step that only reads, as its script has them.
fn reads_of(step: &str) -> Vec<String> {
    match step.split_once(' ').unwrap_or((step, "")) {
        ("variables", names) => names.split(", ").map(|name| format!("print {name}")).collect(),
        ("print" | "backtrace", _) => vec![step.to_owned()],
        _ => Vec::new(),
    }
}

/// The line of the script that makes the read which failed in the step at `place`.
fn line_of_read(
    script: &[String],
    steps: &[StepResult],
    place: usize,
    mismatch: &Mismatch,
) -> Option<usize> {
    let check = mismatch.check.rsplit_once(" #").map_or(&*mismatch.check, |(check, _)| check);
    let command =
        reads_of(check).into_iter().find(|it| reads_of(&steps[place].step).contains(it))?;
    // A step with several failed checks has an entry for each.
    let begun = steps[..=place].iter().dedup_by(|one, next| {
        one.step == next.step && one.failure.is_some() && next.failure.is_some()
    });
    let count = begun.filter(|step| reads_of(&step.step).contains(&command)).count();
    script.iter().positions(|line| *line == command).nth(count.checked_sub(1)?)
}

fn renumbered(text: &str, file: &str, new_lines: &BTreeMap<usize, usize>) -> Option<String> {
    let place = Regex::new(&format!(r"\b{}(?::(\d+))?", regex::escape(file))).ok()?;
    let mut is_whole = true;
    let replaced = place.replace_all(text, |found: &Captures| {
        let Some(line) = found.get(1) else { return FILE.to_owned() };
        let new = line.as_str().parse().ok().and_then(|line| new_lines.get(&line));
        is_whole &= new.is_some();
        format!("{FILE}:{}", new.unwrap_or(&0))
    });
    is_whole.then(|| replaced.into_owned())
}

#[cfg(test)]
mod tests {
    use rstest::rstest;

    use super::*;

    #[rstest]
    #[case::at_the_last_stop(
        "run;next;cuda thread 3;print x",
        "run;next;gcore --no-cpu --cuda-core-file gpu.core;kill;target cudacore gpu.core;cuda thread 3;print x"
    )]
    #[case::it_opens_one_already("run;target cudacore a;print x", "run;target cudacore a;print x")]
    fn a_fault_of_a_core_dump_is_reproduced_in_one(#[case] live: &str, #[case] expected: &str) {
        let mut script = live.split(';').map(String::from).collect();
        read_from_core_dump(&mut script);
        assert_eq!(script.join(";"), expected);
    }
}
