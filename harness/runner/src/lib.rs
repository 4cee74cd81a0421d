//! Puts the stages in order. [`run`] plans the cells, a worker for each GPU runs them, and one loop
//! collects the results. The decisions are in `policy`, `company`, `reuse` and `diagnose`; the rest
//! gathers what they need.

mod alone;
mod artifacts;
mod batch;
pub mod bench;
pub mod bisect;
mod bundle;
mod cell_try;
mod collector;
mod company;
mod conditions;
mod controls;
mod driver_identity;
mod facts;
mod fingerprint;
mod gpu_access;
mod host;
mod launch;
mod not_run;
mod open_stack;
mod own_code;
mod policy;
mod privacy;
mod project;
mod reuse;
mod run;
mod sandbox_tools;
mod sanitizer;
mod setup;
mod store;
mod subject;
mod visit;
mod worker;
mod wrap_up;

pub use bundle::bundle;
pub use host::RunHost;
pub use project::{Guide, Project, Sources};
pub use run::{Options, RunResult, prove_packages, run};
pub use visit::{Destination, visit};
