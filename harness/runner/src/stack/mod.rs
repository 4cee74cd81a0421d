//! One stack: its tools and programs, the sandbox that they are put into, and their facts.

pub mod artifacts;
pub mod conditions;
pub mod driver_identity;
pub mod facts;
pub mod fingerprint;
pub mod gpu_access;
pub mod launch;
pub mod loaded_code;
pub mod not_run;
pub mod nvrtc;
pub mod open_stack;
pub mod program;
pub(crate) mod revision;
pub mod sandbox_tools;
pub mod sanitizer;
pub mod subject;
pub mod visit;
