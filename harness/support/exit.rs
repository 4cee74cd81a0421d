//! The exit codes. Scripts depend on the numbers.

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Exit {
    /// All as expected.
    Ok = 0,
    /// A regression, a new failure or a finding.
    Found = 1,
    BadInput = 2,
    /// The engine, the network or the disk got in the way.
    Trouble = 3,
    /// Nothing was found wrong, but the proof that was asked for could not be had.
    Incomplete = 4,
    /// Only improvements: the baseline is out of date.
    Improved = 5,
}

impl Exit {
    /// The code that wins when several apply.
    pub fn worst(codes: impl IntoIterator<Item = Exit>) -> Exit {
        let rank = |code: &Exit| match code {
            Exit::BadInput => 0,
            Exit::Found => 1,
            Exit::Trouble => 2,
            Exit::Incomplete => 3,
            Exit::Improved => 4,
            Exit::Ok => 5,
        };
        codes.into_iter().min_by_key(rank).unwrap_or(Exit::Ok)
    }
}
