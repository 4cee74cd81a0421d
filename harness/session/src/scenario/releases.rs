//! The releases that a scenario needs, or for which one of its steps is stated.

use std::fmt;

use itertools::Itertools;
use schemars::JsonSchema;
use serde::Deserialize;
use warpcheck_core::support::Version;

/// A release of each part of a stack, such as "12.9".
#[derive(Clone, Debug, Default, PartialEq, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Releases {
    #[schemars(with = "Option<String>")]
    pub debugger: Option<Version>,
    #[schemars(with = "Option<String>")]
    pub toolkit: Option<Version>,
    #[schemars(with = "Option<String>")]
    pub driver: Option<Version>,
}

impl Releases {
    fn parts(&self) -> [(&'static str, Option<&Version>); 3] {
        let Self { debugger, toolkit, driver } = self;
        [("debugger", debugger), ("toolkit", toolkit), ("driver", driver)]
            .map(|(part, version)| (part, version.as_ref()))
    }

    /// The first part that is known to be older than `oldest` asks. A series such as 12 is not
    /// older than 12.9.
    pub fn shortfall(&self, oldest: &Self) -> Option<String> {
        self.parts().into_iter().zip(oldest.parts()).find_map(|((part, own), (_, oldest))| {
            let (own, oldest) = (own?, oldest?);
            (own < oldest && !oldest.is_in(own))
                .then(|| format!("it needs {part} {oldest} or later, not {own}"))
        })
    }

    /// Whether each part is at least as new as `oldest` asks. It fails if that cannot be told.
    fn reach(&self, oldest: &Self) -> Result<bool, String> {
        let mut parts = self.parts().into_iter().zip(oldest.parts());
        match parts.find(|((_, own), (_, oldest))| own.is_none() && oldest.is_some()) {
            _ if self.shortfall(oldest).is_some() => Ok(false),
            Some(((part, _), _)) => {
                Err(format!("a step depends on the {part}'s release, which is not known"))
            }
            None => Ok(true),
        }
    }
}

/// Such as `debugger 13.2 and driver 590`.
impl fmt::Display for Releases {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let named = |(part, version): (_, Option<_>)| Some(format!("{part} {}", version?));
        f.write_str(&self.parts().into_iter().filter_map(named).join(" and "))
    }
}

/// The stacks that a step is for. `before` is the exact opposite of `since`.
#[derive(Clone, Debug, Default)]
pub struct ReleaseRange {
    pub since: Option<Releases>,
    pub before: Option<Releases>,
}

impl ReleaseRange {
    pub fn contains(&self, stack: &Releases) -> Result<bool, String> {
        let reaches =
            |bound: &Option<Releases>| bound.as_ref().map(|it| stack.reach(it)).transpose();
        Ok(reaches(&self.since)? != Some(false) && reaches(&self.before)? != Some(true))
    }
}

#[cfg(test)]
mod tests {
    use rstest::rstest;

    use super::*;

    fn releases(debugger: &str, driver: &str) -> Releases {
        Releases { debugger: debugger.parse().ok(), toolkit: None, driver: driver.parse().ok() }
    }

    #[rstest]
    #[case("13.2.20", "590.48.01", Some(true))]
    #[case("13.10", "610", Some(true))]
    #[case("13.2.20", "580.178.04", Some(false))]
    #[case("12.9", "590", Some(false))]
    #[case("12.9", "unknown", Some(false))]
    #[case("13.2", "unknown", None)]
    fn just_one_step_of_a_pair_is_for_a_stack(
        #[case] debugger: &str,
        #[case] driver: &str,
        #[case] is_since: Option<bool>,
    ) {
        let (stack, bound) = (releases(debugger, driver), Some(releases("13.2", "590")));
        let since = ReleaseRange { since: bound.clone(), before: None };
        let before = ReleaseRange { since: None, before: bound };
        assert_eq!(since.contains(&stack).ok(), is_since);
        assert_eq!(before.contains(&stack).ok(), is_since.map(|is_since| !is_since));
    }
}
