//! Tells whether a known defect or the user's scenario is behind a failed check.
//!
//! - `survey` asks the debugger for the circumstances of a read, with the help of `types` and
//!   `listing`. `course` keeps those that only the earlier steps can tell.
//! - A defect whose trigger fits is a suspect, and its `workaround` is the control. `reread` applies
//!   those that need no other session, `earlier` those that read before the stop, and `steer` those
//!   that change how the steps are taken.
//! - `watch` does all that for one session, and `tries` runs as many sessions as the controls need.

mod case;
mod course;
mod earlier;
mod listing;
mod reread;
mod steer;
mod survey;
mod tries;
mod watch;
mod workaround;

use warpcheck_core::mi::types;

pub use reread::Reading;
pub use survey::{Callee, FrameSurvey, VariableType, with_callees};
pub use tries::{Suspects, run_with_controls};
pub(super) use watch::Watch;
pub use workaround::{Reach, Rewrite, Suspicion, Triggers, Workaround};
