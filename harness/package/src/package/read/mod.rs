//! Streams packages of every format into a set. A format is recognised by content, never by name.

mod conda;
mod deb;
mod detect;
mod folder;
mod installer;
mod pacman;
mod rpm;
mod sink;
mod stream;
mod tar;

pub use detect::set;
pub use folder::is_installed_system;
pub use sink::Keep;
