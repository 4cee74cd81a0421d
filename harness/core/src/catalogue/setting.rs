//! Fits a finding's fix to what a log shows of its machine and of its user's earlier tries.

use itertools::Itertools;

use super::fixes::{FIXES, InPlace};
use super::{Cause, Distro, Finding, Place, fixes, packages};

#[derive(Default)]
pub struct Setting {
    pub distro: Distro,
    pub places: Vec<Place>,
    /// The words by which the fixes name each thing that was tried.
    pub tried: Vec<&'static str>,
}

impl Setting {
    pub fn fit(&self, finding: &mut Finding) {
        if finding.fix == fixes::of_cause(finding.cause, self.distro)
            && let Some(fix) = self.own_fix(finding)
        {
            finding.fix = fix;
        }
        let untried = |sentence: &&str| !self.tried.iter().any(|words| sentence.contains(words));
        let fix = finding.fix.split_inclusive(". ").filter(untried).join("");
        finding.fix = match fix.trim_end() {
            "" => {
                format!("The usual fix was tried. {}", fixes::of_cause(Cause::Unknown, self.distro))
            }
            rest => rest.to_owned(),
        };
        if self.is_in(Place::Root) {
            finding.fix = finding.fix.replace("`sudo ", "`");
        } else if self.is_in(Place::NoSudo) && finding.fix.contains("`sudo ") {
            finding.fix = finding.fix.replace("`sudo ", "`") + " That takes an administrator here.";
        }
    }

    fn own_fix(&self, finding: &Finding) -> Option<String> {
        if finding.cause == Cause::DebuggerMissingLibrary {
            let has_root = self.is_in(Place::Root) || !self.is_in(Place::NoSudo);
            return packages::fix_for_library(&finding.evidence.join("\n"), self.distro, has_root);
        }
        let fits = |it: &&InPlace| it.causes.contains(&finding.cause) && self.is_in(it.place);
        FIXES.in_place.iter().find(fits).map(|it| it.fix.clone())
    }

    fn is_in(&self, place: Place) -> bool {
        // A scheduler's users have no root on its nodes.
        self.places.contains(&place) || place == Place::NoSudo && self.is_in(Place::Scheduler)
    }
}

#[cfg(test)]
mod tests {
    use strum::IntoEnumIterator;

    use super::*;
    use crate::catalogue::messages::{self, Indicator, Meaning};

    #[test]
    fn whatever_can_be_tried_is_advised_by_some_fix() {
        let general = Cause::iter().map(|cause| fixes::of_cause(cause, Distro::Debian)).join(" ");
        let special = messages::all().filter_map(|message| message.fix);
        let all = general + &special.chain(FIXES.in_place.iter().map(|it| &*it.fix)).join(" ");
        for message in messages::all() {
            if let Meaning::Shows(Indicator::Tried(words)) = message.meaning {
                assert!(all.contains(words), "{words}");
            }
        }
    }
}
