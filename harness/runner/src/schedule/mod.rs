//! Decides which cell runs when and where, and how often it is tried.
//!
//! A `worker` takes each cell of a `batch` through one loop. With several jobs the first try is on
//! the `shared_gpu`, and every other try belongs to the `exclusive_run`. Both run their sessions in a
//! `job_slot`. The decisions are pure functions in `policy`, `sharing` and `reuse`.

pub mod batch;
mod exclusive_run;
mod job_slot;
pub mod policy;
pub mod reuse;
mod shared_gpu;
mod sharing;
pub mod worker;
