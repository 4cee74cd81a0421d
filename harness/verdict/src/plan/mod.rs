//! Lists the cells of a run, and says why some of them will not run. Planning starts no process and
//! downloads nothing. The main type is [`Plan`].

mod cells;
mod excluded;
mod filter;
pub mod rules;
mod stack;
mod stored;

pub use cells::{Plan, Planned, Row};
pub use excluded::{Excluded, missing_feature, unsupported};
pub use filter::{Filter, Part, StackFilter};
pub use stack::Stack;
pub use stored::{too_old_for_stops, versions_at_saving};
