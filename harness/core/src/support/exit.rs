//! The exit codes. Scripts depend on the numbers.

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Exit {
    /// Everything was as expected.
    Ok = 0,
    /// A regression, a new failure or a finding.
    Found = 1,
    BadInput = 2,
    /// The container engine, the network or the disk failed.
    Trouble = 3,
    /// Nothing was found to be wrong, but a part of the requested proof is missing.
    Incomplete = 4,
    /// The only differences are improvements, so the baseline is out of date.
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
