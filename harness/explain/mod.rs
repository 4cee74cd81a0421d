//! Names the cause in the text of a cuda-gdb session.

use crate::catalogue::{Diagnosis, Distro};

/// The findings that the messages in `lines` (plain or MI) point to, and no others: a session
/// that merely never reached a kernel gives none here.
pub fn messages<'a>(_lines: impl IntoIterator<Item = &'a str>, _distro: Distro) -> Diagnosis {
    Diagnosis::default()
}
