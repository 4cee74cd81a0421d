//! Types, facts and utilities that every stage of warpcheck uses.

pub mod binary;
pub mod catalogue;
pub mod config;
pub mod logs;
pub mod mi;
pub mod model;
pub mod probe;
pub mod progress;
pub mod project;
pub mod results;
pub mod support;
