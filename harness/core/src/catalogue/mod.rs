//! The causes of broken debugging, the messages that point to them and their fixes, and the facts
//! about drivers and toolkit releases.

mod banner;
mod cause;
pub mod codes;
mod damaged;
mod data;
mod describe;
mod distro;
mod fatal;
mod finding;
mod fixes;
pub mod libraries;
pub mod messages;
mod packages;
#[cfg(test)]
mod page;
mod place;
mod rank;
pub mod releases;
pub mod search;
mod setting;

pub use banner::{sanitizer_version, version_in_banner};
pub use cause::{Cause, Detail};
pub use damaged::DamagedFile;
pub use distro::Distro;
pub use fatal::fatal;
pub use finding::{Diagnosis, Finding};
pub use place::Place;
pub use rank::Rank;
pub use setting::Setting;
