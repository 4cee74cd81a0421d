//! Gets releases from a conda channel, from NVIDIA's wheels and from NVIDIA's archives. The main
//! type is [`Fetcher`].

mod archives;
mod client;
mod conda;
mod cuda_libraries;
mod download;
mod installer;
mod lock_file;
mod manifest;
mod mirror;
mod release;
mod unpack;
mod wheels;

pub use client::{Fetcher, Servers};
pub use release::{Release, platform, same_toolkit};
