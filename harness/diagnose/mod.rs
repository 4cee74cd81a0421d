//! Decides a cell's outcome from what its session and the controls showed, and names the causes of
//! a failure. It is all pure functions, and they are never told which condition was set.

mod causes;
mod controls;
mod device_code;
mod driver;
mod matrix;
mod outcome;
#[cfg(test)]
mod recordings;

pub use causes::failure;
pub use controls::{Controls, UnderTest};
pub use device_code::device_code_findings;
pub use driver::{Certainty, DriverEvidence, LibraryEvidence};
pub use matrix::compare_stacks;
pub use outcome::{Conclusion, conclude, needs_controls};
