//! Reads facts from programs and libraries without running them.

mod arch;
pub mod driver;
mod elf;
pub mod fatbin;

pub use arch::Arch;
pub use elf::{Elf, follow_needed};
