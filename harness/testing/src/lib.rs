//! Helpers that the tests of several crates share.

use camino::{Utf8Path, Utf8PathBuf};
use proptest::test_runner::{Config, RngSeed};

/// A file of the checkout, by its path from the top.
pub fn checkout(path: &str) -> Utf8PathBuf {
    let top = Utf8Path::new(env!("CARGO_MANIFEST_DIR")).ancestors().nth(2);
    top.expect("this crate lies two folders down").join(path)
}

/// Settings that give a property test the same cases every time. Set `PROPTEST_CASES` for more
/// cases.
pub fn seeded() -> Config {
    Config { rng_seed: RngSeed::Fixed(0x5eed), failure_persistence: None, ..Default::default() }
}

/// Writes `count` scenarios that need a GPU into `folder`. They are named `s0`, `s1` and so on.
pub fn write_gpu_scenarios(folder: &Utf8Path, count: usize) {
    let write = |name: &str, text: &str| {
        fs_err::write(folder.join(name), text).expect("the folder is writable");
    };
    write("k.cu", "__global__ void k(int i) {}");
    let text = "kernel = 'k.cu'\nsteps = [{ break = 'k' }, \
                { run = true, stops = { on = 'device', in = 'k' } }, { print = 'i', is = 1 }]";
    for number in 0..count {
        write(&format!("s{number}.toml"), text);
    }
}
