//! Where something occurs in a log.

/// The first and the last position of something that a log may repeat.
#[derive(Clone, Debug)]
pub struct Occurrence {
    pub first: usize,
    pub last: usize,
    /// The line at `first`.
    pub quote: String,
}
