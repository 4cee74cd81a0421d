//! The known defects of released debuggers, compilers and drivers, and the cells that show them.
//! The data is in `defects.toml`. `docs/defects.md` describes the rules.

mod defect;
mod mark;
#[cfg(test)]
mod page;
mod show;
#[cfg(test)]
mod tests;

pub use defect::{Coverage, Defect, Part, all};
pub use mark::{mark, unmark};
pub use show::table_by_release;
