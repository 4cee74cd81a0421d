//! A bundle holds what a run needs on a machine with no network. It holds built programs, and no
//! compilers.
//!
//! It is a tar archive compressed with zstd. The first member is the index, in JSON, which
//! describes every tree. Each other member is the content of a file, named by its SHA-256.

mod check;
mod contents;
mod home;
mod index;
mod open;
mod pack;

pub use contents::BundleContents;
pub use open::open;
pub use pack::pack;
