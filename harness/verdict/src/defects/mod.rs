//! The known defects of released debuggers, compilers, drivers and packages, and the cells that show
//! them. Each has a file in this crate's `defects` folder. `docs/defects.md` describes the rules.

mod choice;
mod defect;
mod in_log;
mod list;
mod listing;
mod lookup;
mod mark;
#[cfg(test)]
mod page;
#[cfg(test)]
mod reference;
mod releases;
#[cfg(test)]
mod sample;
mod seen;
mod show;
mod symptom;
#[cfg(test)]
mod tests;
mod trigger;
mod upgrade;

pub use choice::DebuggerChoice;
pub use defect::{AtFault, Coverage, Defect, Part, Severity};
pub use in_log::{LogReport, explain};
pub use list::{Fate, Retired, all, covering, current_id, find, find_retired, retired};
pub use listing::Listing;
pub use lookup::by_words;
pub use mark::{
    Marks, SESSION_CAUSES, best_matches, can_show_defects, explaining, left_over, mark,
    needs_plain_kernel,
};
pub use releases::Releases;
pub use seen::Seen;
pub use show::count_by_severity;
pub use symptom::Symptom;
pub use trigger::{Condition, Covering, Fit, Sign, Trigger, fitting};
pub use upgrade::{Upgrade, UpgradeEntry};
