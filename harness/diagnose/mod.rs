//! Decides a cell's outcome from what its session and the controls showed, and names the causes of
//! a failure. All of it is pure, and is never told which condition was set.

mod causes;
mod controls;
mod matrix;
mod outcome;
#[cfg(test)]
mod recordings;

pub use causes::failure;
pub use controls::{Controls, UnderTest};
pub use matrix::compare_stacks;
pub use outcome::{Conclusion, conclude, needs_controls};
