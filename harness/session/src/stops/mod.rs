//! Stored stops: GPU core dumps that were saved where a scenario stops. cuda-gdb opens one with no
//! GPU and no driver, and reads it with the code that it uses live.
//!
//! `plan` finds a scenario's stops, by the `role` of each step, and gives each its `key`. From
//! those, a [`SavingSession`] derives the steps that save them, and a [`StoredSession`] the steps
//! that open and read them. Both run as any other steps do. `scrub` and `packed` make a core fit to
//! be stored, and `set` and `write` are the file that holds the cores.

mod judge;
mod key;
mod packed;
mod plan;
mod role;
pub mod sample;
mod save;
mod scrub;
mod set;
mod shipped;
#[cfg(test)]
mod tests;
mod write;

pub use judge::{CORE_FILE, NotStored, OpenStop, StoredSession, StoredSteps};
pub use packed::PackedCore;
pub(crate) use role::controls_stops;
pub use save::{GCORE_SINCE, SaveStop, SavingSession};
pub use set::{EXTENSION, Origin, SavedFocus, SetTarget, StopSet, StoredStop};
pub use shipped::shipped_sets;
pub use write::{SavedScenario, add_to_set};
