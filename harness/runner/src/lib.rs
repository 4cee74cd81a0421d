//! Puts the stages in order. [`run`] plans the cells of a `project`, `schedule` gives them to a
//! worker for each GPU, and `results` collects them. A worker opens each `stack`, and tries each
//! `cell` on it.

pub mod bench;
pub mod bisect;
mod cell;
mod host;
mod project;
mod results;
mod run;
mod save_stops;
mod schedule;
mod stack;

pub use host::RunHost;
pub use project::bundle::bundle;
pub use project::{Project, Sources};
pub use run::{Options, RunResult, prove_packages, run};
pub use stack::visit::{Destination, visit};
