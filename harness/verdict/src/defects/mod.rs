//! The known defects of released debuggers, compilers and drivers, and the cells that show them.
//! The data is in `defects.toml`. `docs/defects.md` describes the rules.

mod defect;
mod in_log;
mod mark;
#[cfg(test)]
mod page;
mod show;
#[cfg(test)]
mod tests;

pub use defect::{Coverage, Defect, Part, all};
pub use in_log::note_in_log;
pub use mark::{Marks, SESSION_CAUSES, best_matches, explaining, left_over, mark};
pub use show::table_by_release;
