//! Reads warpcheck's scenarios, drives cuda-gdb through them, and decides their outcomes.

pub mod agent;
pub mod diagnose;
pub mod scenario;
pub mod session;
pub mod stops;
