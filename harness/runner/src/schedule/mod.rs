//! Decides which cell runs when and where, and how often it is tried.

pub mod alone;
pub mod batch;
pub mod company;
pub mod policy;
pub mod reuse;
pub mod worker;
