//! Decides a cell's outcome from what its session and the controls showed, and names the causes of
//! a failure. It is all pure functions, and they are never told which condition was set.

mod blame;
mod causes;
mod controls;
mod device_code;
mod driver;
mod front_end;
mod identity;
mod matrix;
mod outcome;
#[cfg(test)]
mod recordings;
pub mod suspicion;

pub use blame::{Script, needs_program_alone};
pub use causes::{failure, is_explained_by_stack};
pub use controls::{Controls, DamagedFiles, Nv, UnderTest, printed_cause};
pub use device_code::device_code_findings;
pub use driver::{Certainty, DriverEvidence, LibraryEvidence};
pub use identity::unhashable;
pub use matrix::{compare_stacks, weigh_suspicions};
pub use outcome::{Conclusion, conclude, needs_controls};
