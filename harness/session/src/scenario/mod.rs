//! Scenarios: scripted cuda-gdb sessions, with the stops and values that they must see. A
//! [`Scenario`] is loaded from a TOML file and its sources, and has a list of [`Step`]s.

mod check;
mod definition;
mod embedded;
mod expected;
mod expression;
mod file;
mod gpu_use;
mod library;
mod load;
mod markers;
mod own_code;
mod proof;
mod recipe;
mod releases;
mod reproducer;
mod resolve;
mod sanitize;
mod step;
mod value;

pub use check::{Check, Expectation, checks};
pub use definition::{Files, Scenario, Target};
pub use embedded::{built_in_source, shipped_snapshots, template};
pub use expression::{BUILT_IN, names_read};
pub use file::schema;
pub use gpu_use::ONE_CONNECTION;
pub use library::{built_in, built_in_where, from_paths, names_on_request};
pub(crate) use markers::Markers;
pub use own_code::{Interpreter, OwnCode, ProjectBuild};
pub use recipe::{Code, Recipe, Source};
pub use releases::{ReleaseRange, Releases};
pub use step::{
    Action, Coordinates, ExpectedReply, ExpectedReport, ExpectedStop, Frame, Proof, Resume,
    Sanitize, SanitizerTool, Side, SourceLine, Step, Table, is_function, without_abi_tags,
};
pub use value::ExpectedValue;

/// The name of the plain scenario, which passes on every stack on which anything can be debugged.
pub const CONTROL: &str = "break-in-kernel";

/// The tag of the few scenarios that tell a working stack from a dead one.
pub const SMOKE: &str = "smoke";

/// The areas whose scenarios run only when they are asked for. Few machines can run the first, the
/// second needs another tool, and the third often hangs.
const ON_REQUEST: [&str; 3] = ["front-ends", "sanitizer", "shared-gpu"];
