//! The known defects of released debuggers, compilers, drivers and packages, and the cells that show
//! them. Each has a file in this crate's `defects` folder. `docs/defects.md` describes the rules.

mod defect;
mod in_log;
mod list;
mod mark;
#[cfg(test)]
mod page;
#[cfg(test)]
mod reference;
mod seen;
mod show;
mod symptom;
#[cfg(test)]
mod tests;
mod trigger;

pub use defect::{AtFault, Coverage, Defect, Part, Severity};
pub use in_log::note_in_log;
pub use list::{Fate, Retired, all, covering, current_id, find, find_retired, retired};
pub use mark::{
    Marks, SESSION_CAUSES, best_matches, can_show_defects, explaining, left_over, mark,
    needs_plain_kernel,
};
pub use seen::Seen;
pub use show::{count_by_severity, table_by_release};
pub use symptom::Symptom;
pub use trigger::{Condition, Fit, Sign, Trigger, fitting};
