//! Small things that every stage uses.

mod build_context;
pub mod digest;
mod document;
mod error;
mod exit;
pub mod files;
pub mod interrupt;
pub mod text;
pub mod tool;
mod version;

pub use build_context::BuildContext;
pub use document::{Document, OneOrMany, unknown};
pub use error::{Error, Result, causes, chain};
pub use exit::Exit;
pub use version::Version;

/// `words` as a shell reads them back. A NUL, which no argument can hold, is left out.
pub fn shell_line<T: AsRef<str>>(words: impl IntoIterator<Item = T>) -> String {
    let words: Vec<_> = words.into_iter().map(|word| word.as_ref().replace('\0', "")).collect();
    shlex::try_join(words.iter().map(String::as_str)).expect("no word holds a NUL")
}

/// A time as results hold it: in seconds, to the millisecond.
pub fn seconds(time: std::time::Duration) -> f64 {
    time.as_millis() as f64 / 1000.0
}

/// Settings for property tests: the same cases every time. `PROPTEST_CASES` makes a fuzz run.
#[cfg(test)]
pub fn seeded() -> proptest::test_runner::Config {
    proptest::test_runner::Config {
        rng_seed: proptest::test_runner::RngSeed::Fixed(0x5eed),
        failure_persistence: None,
        ..Default::default()
    }
}
