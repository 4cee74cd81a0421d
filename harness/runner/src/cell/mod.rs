//! One try at one cell: its session, and the controls that follow a failure.

pub mod cell_try;
pub mod controls;
mod sources;
