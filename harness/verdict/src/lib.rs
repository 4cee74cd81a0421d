//! Plans warpcheck's cells, and holds their outcomes against known defects and the baseline.

pub mod defects;
pub mod plan;
pub mod verdict;
