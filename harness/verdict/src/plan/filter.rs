//! The command line's selection of stacks and of a shard.

use std::str::FromStr;

use itertools::Itertools;
use warpcheck_core::config::glob_matches;
use warpcheck_core::model::{SHARD_LIMIT, StackKey};
use warpcheck_core::support::{Error, Result, unknown};

/// The part of the matrix that the command line asks for.
#[derive(Clone, Debug, Default)]
pub struct Filter {
    pub stacks: Vec<StackFilter>,
    pub part: Part,
    /// Whether each scenario is to run on one stack only.
    pub is_spread: bool,
    /// Whether stacks that differ only in their compiler are one, as they are for a prebuilt program.
    pub ignores_compiler: bool,
}

/// An `AXIS=GLOB` argument. On each axis that has filters, a stack must match one of them.
#[derive(Clone, Debug)]
pub struct StackFilter {
    pub axis: String,
    pub glob: String,
}

/// A `K/N` argument: the Kth of N shards.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Part {
    pub(super) index: u32,
    pub(super) count: u32,
}

impl Default for Part {
    fn default() -> Self {
        Self { index: 1, count: 1 }
    }
}

impl FromStr for Part {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let numbers = text.split_once('/').and_then(|(index, count)| {
            Some(Self { index: index.trim().parse().ok()?, count: count.trim().parse().ok()? })
        });
        numbers
            .filter(|part| (1..=part.count).contains(&part.index) && part.count <= SHARD_LIMIT)
            .ok_or_else(|| format!("a shard is K/N, with K from 1 to N and N up to {SHARD_LIMIT}"))
    }
}

impl FromStr for StackFilter {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let (axis, glob) = text.split_once('=').ok_or("write AXIS=GLOB, such as toolkit=13.*")?;
        let axes = StackKey::default().labels().map(|(axis, _)| axis);
        match axis.trim().to_lowercase() {
            axis if axes.contains(&axis.as_str()) => Ok(Self { axis, glob: glob.trim().into() }),
            _ => Err(unknown("axis", axis, axes)),
        }
    }
}

impl Filter {
    pub fn only(stack: &StackKey) -> Self {
        let exactly =
            |(axis, label): (&str, &str)| StackFilter { axis: axis.into(), glob: label.into() };
        Self { stacks: stack.labels().map(exactly).into(), ..Self::default() }
    }

    /// Whether the filter selects the whole matrix.
    pub fn is_open(&self) -> bool {
        self.stacks.is_empty() && self.part.count == 1 && !self.is_spread
    }

    /// Refuses a glob that matches none of `stacks`, which beside one that does would go unnoticed.
    /// One command line can serve several machines, so their runners and GPUs are not checked.
    pub(super) fn check<'a>(
        &self,
        stacks: impl Iterator<Item = &'a StackKey> + Clone,
    ) -> Result<()> {
        let checked = self.stacks.iter().filter(|it| it.axis != "runner" && it.axis != "arch");
        for StackFilter { axis, glob } in checked {
            let labels = stacks.clone().flat_map(StackKey::labels).filter(|(name, _)| name == axis);
            let labels = labels.map(|(_, label)| label).unique().collect_vec();
            if !labels.iter().any(|label| glob_matches(glob, label)) {
                let why = unknown(axis, glob, labels);
                return Err(Error::input(format!("no cell is selected by --stack: {why}")));
            }
        }
        Ok(())
    }

    pub fn admits(&self, stack: &StackKey) -> bool {
        stack.labels().into_iter().all(|(axis, label)| {
            let mut globs = self.stacks.iter().filter(|filter| filter.axis == axis).peekable();
            globs.peek().is_none() || globs.any(|filter| glob_matches(&filter.glob, label))
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_glob_that_matches_no_stack_is_refused_beside_one_that_does() {
        let stack = StackKey { toolkit: "13.2".into(), ..StackKey::default() };
        let check = |globs: [&str; 2]| {
            let stacks = globs.map(|glob| glob.parse().unwrap()).into();
            Filter { stacks, ..Filter::default() }.check([&stack].into_iter())
        };
        let error = check(["toolkit=13.*", "toolkit=12.4"]).unwrap_err().to_string();
        assert!(error.contains("there is no toolkit `12.4`"), "{error}");
        check(["toolkit=13.*", "arch=sm_80"]).unwrap();
    }
}
