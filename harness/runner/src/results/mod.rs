//! Takes in finished cells, and keeps the folder of a run.

pub mod collector;
pub mod setup;
pub mod store;
pub mod wrap_up;
