//! A run in two lines: what it comes to, and its counts.

use itertools::{Itertools, chain};
use warpcheck_core::model::{Cell, Outcome, Verdict};
use warpcheck_core::support::Exit;
use warpcheck_core::support::text::{self, count};

use super::ability::Ability;
use super::cell::is_unexpected;
use super::summary::Summary;

impl Summary<'_> {
    /// Such as `Nothing changed. 6 of 14 stacks can debug kernels.` It agrees with the exit code.
    pub fn headline(&self, allow_skips: bool) -> String {
        let names = text::some_of(self.odd_nodes.iter().map(|node| node.name), 3);
        let nodes = match self.odd_nodes.len() {
            0 => None,
            1 => Some(format!("{names} differs from its peers.")),
            _ => Some(format!("{names} differ from their peers.")),
        };
        chain!([self.result(allow_skips)], nodes, self.abilities()).join(" ")
    }

    fn result(&self, allow_skips: bool) -> String {
        let gaps = self.gaps(allow_skips).join(", ");
        match self.run.exit(allow_skips) {
            Exit::Found if gaps.is_empty() => format!("Failed: {}.", self.failures()),
            Exit::Found => format!("Failed: {}. Also incomplete: {gaps}.", self.failures()),
            Exit::Improved => {
                let fixed = self.amount(|cell| cell.verdict() == Verdict::Fixed);
                format!("Improved: {} fixed.", count(fixed, "known failure"))
            }
            Exit::Ok if self.amount(|cell| cell.baseline().is_some()) > 0 => {
                "Nothing changed.".into()
            }
            // With no baseline, there is nothing that could have changed.
            Exit::Ok => "No unexpected failure.".into(),
            // The headline goes on to say that nothing ran on a GPU.
            _ if gaps.is_empty() => "Incomplete.".into(),
            _ => format!("Incomplete: {gaps}."),
        }
    }

    fn amount(&self, is_counted: impl Fn(&Cell) -> bool) -> usize {
        self.run.cells.iter().filter(|cell| is_counted(cell)).count()
    }

    fn failures(&self) -> String {
        let kinds = [
            (Verdict::Regressed, "regression"),
            (Verdict::New, "new failure"),
            (Verdict::Changed, "changed result"),
            (Verdict::Flaky, "flaky result"),
        ];
        let counted = kinds.into_iter().filter_map(|(verdict, noun)| {
            let cells = self.amount(|cell| is_unexpected(cell) && cell.verdict() == verdict);
            (cells > 0).then(|| count(cells, noun))
        });
        counted.collect_vec().join(", ")
    }

    /// What keeps the run from being complete.
    fn gaps(&self, allow_skips: bool) -> Vec<String> {
        let with_exit = |exit| self.amount(|cell| cell.exit(allow_skips) == exit);
        let counted = [
            (with_exit(Exit::Trouble), "ended in an error"),
            (self.matrix.missing().count(), "missing"),
            (with_exit(Exit::Incomplete), "not tested"),
        ];
        let counted = counted.into_iter().filter(|(cells, _)| *cells > 0);
        let undelivered = text::some_of(&self.undelivered, 2);
        let undelivered = (!undelivered.is_empty()).then(|| format!("missing {undelivered}"));
        chain(counted.map(|(cells, how)| format!("{} {how}", count(cells, "cell"))), undelivered)
            .collect()
    }

    /// How many stacks can debug kernels. Stored stops say nothing of that, and are counted apart.
    fn abilities(&self) -> Vec<String> {
        let (stored, live): (Vec<_>, Vec<_>) =
            self.matrix.rows.iter().partition(|row| row.stack.is_stored());
        let mut sentences = Vec::new();
        if self.ran_on_gpu() {
            let abilities = live.iter().map(|row| Ability::of(row));
            sentences.extend(share(abilities.collect(), "debug kernels"));
        } else {
            sentences.push("Nothing ran on a GPU.".into());
        }
        let abilities = stored.iter().map(|row| Ability::of(row));
        sentences.extend(share(abilities.collect(), "read kernels in stored core dumps"));
        sentences
    }

    /// Such as `24 cells (6 stacks by 4 scenarios) in 31 s: 22 passed, 2 known failures`.
    pub fn size(&self) -> String {
        let shard = match self.run.shards.as_slice() {
            [only] if only.count > 1 => format!(", shard {}/{}", only.index, only.count),
            _ => String::new(),
        };
        let with = |outcome| self.amount(|cell| cell.outcome() == outcome);
        let failed =
            |is_red| self.amount(|it| it.outcome().is_failure() && is_unexpected(it) == is_red);
        let known = failed(false);
        let outcomes = listed([
            (with(Outcome::Pass), "passed"),
            (failed(true), "failed"),
            (known, if known == 1 { "known failure" } else { "known failures" }),
            (with(Outcome::Error), "with an error"),
            (with(Outcome::Skipped), "skipped"),
            (with(Outcome::Unsupported), "unsupported"),
        ]);
        let ways = listed([
            (self.amount(|cell| cell.reused.is_some()), "reused"),
            (self.amount(|cell| cell.shared_try.is_some()), "retried alone on the GPU"),
            (self.stored_cells().count(), "judged on stored core dumps"),
        ]);
        let after =
            |mark: &str, list: String| if list.is_empty() { list } else { mark.to_owned() + &list };
        format!(
            "{} ({} by {}{shard}) in {:.0} s{}{}",
            count(self.run.cells.len(), "cell"),
            count(self.matrix.rows.len(), "stack"),
            count(self.matrix.scenarios.len(), "scenario"),
            self.run.seconds,
            after(": ", outcomes),
            after("; ", ways),
        )
    }
}

fn listed<'a>(counts: impl IntoIterator<Item = (usize, &'a str)>) -> String {
    let counts = counts.into_iter().filter(|(cells, _)| *cells > 0);
    counts.map(|(cells, what)| format!("{cells} {what}")).join(", ")
}

/// A stack that is unproven is never counted as one that cannot.
fn share(abilities: Vec<Ability>, verb: &str) -> Option<String> {
    let all = abilities.len();
    let cannot = abilities.iter().filter(|it| matches!(it, Ability::Cannot(_))).count();
    let unproven = abilities.iter().filter(|it| matches!(it, Ability::Unproven)).count();
    Some(match (all - cannot - unproven, cannot, unproven) {
        (0, 0, _) => return None,
        (1, 0, 0) => format!("The stack can {verb}."),
        (0, 1, 0) => format!("The stack cannot {verb}."),
        (2, 0, 0) => format!("Both stacks can {verb}."),
        (_, 0, 0) => format!("All {all} stacks can {verb}."),
        (0, _, 0) => format!("None of the {all} stacks can {verb}."),
        (can, _, 0) => format!("{can} of {all} stacks can {verb}."),
        (can, ..) => format!("{can} of {all} stacks can {verb}, and {unproven} went unproven."),
    })
}

#[cfg(test)]
mod tests {
    use rstest::rstest;
    use warpcheck_core::model::StoredCell;
    use warpcheck_session::scenario::CONTROL;

    use super::*;
    use crate::sample::{self, crashed, pass, skipped};

    fn on(debugger: &str) -> Cell {
        pass("host", debugger, CONTROL)
    }

    fn as_in_baseline(cell: Cell) -> Cell {
        let verdict = if cell.outcome().is_failure() { Verdict::Known } else { Verdict::Ok };
        StoredCell { verdict, baseline: Some(cell.outcome()), ..cell.into() }.into()
    }

    #[rstest]
    #[case(vec![on("13.2")], "No unexpected failure. The stack can debug kernels.")]
    #[case(
        vec![as_in_baseline(on("13.2")), as_in_baseline(crashed(on("12.2")))],
        "Nothing changed. 1 of 2 stacks can debug kernels."
    )]
    #[case(vec![crashed(on("13.2"))], "Failed: 1 regression. The stack cannot debug kernels.")]
    #[case(
        vec![on("13.2"), skipped(on("12.2"))],
        "Incomplete: 1 cell not tested. 1 of 2 stacks can debug kernels, and 1 went unproven."
    )]
    #[case(
        vec![StoredCell { needs_gpu: false, ..on("13.2").into() }.into()],
        "Incomplete. Nothing ran on a GPU."
    )]
    #[case(
        vec![StoredCell { needs_gpu: false, ..pass("stored", "13.2", CONTROL).into() }.into()],
        "No unexpected failure. Nothing ran on a GPU. The stack can read kernels in stored core dumps."
    )]
    fn the_headline_says_what_the_exit_code_stands_for(
        #[case] cells: Vec<Cell>,
        #[case] words: &str,
    ) {
        assert_eq!(Summary::of(&sample::run(cells)).headline(false), words);
    }
}
