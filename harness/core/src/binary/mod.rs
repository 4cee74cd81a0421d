//! Reads facts from programs and libraries without running them.

mod arch;
mod damage;
pub mod driver;
mod elf;
pub mod fatbin;

pub use arch::Arch;
pub use damage::Damage;
pub use elf::{Elf, follow_needed};
