//! Gets releases from a conda channel. The main type is [`Conda`].

mod client;
mod download;
mod index;
mod lock_file;
mod mirror;
mod release;

pub use client::{Conda, channel};
pub use release::{Release, platform, same_toolkit};
