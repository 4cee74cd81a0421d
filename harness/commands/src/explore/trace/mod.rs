//! Judges debuggers on a real kernel, which records no truth of its own. `docs/explore-programs.md`
//! gives the rules.
//!
//! - A `session` makes a `record` of one thread's way through the kernel. The `tracer` leads the
//!   thread by its `route` and the table of `lines`, the `reader` reads each stop, and `core_dumps`
//!   reads some of them again.
//! - The judges are pure functions of such traces: `steps`, and `values` with the help of `calls`.
//!   Their verdicts become `faults`, and `cells` puts those into the run.
//! - `search` runs it all, for a user's `program` or for the `library` kernels. The first gets a short
//!   `answer`, and the second `reproducers`.

mod answer;
mod calls;
mod cells;
mod core_dumps;
mod faults;
mod library;
mod lines;
mod program;
mod reader;
mod record;
mod reproducers;
mod route;
mod search;
mod session;
mod steps;
#[cfg(test)]
mod tests;
mod tracer;
mod values;

pub use answer::Answer;
pub use search::{Subject, TraceSearch, Traced};
