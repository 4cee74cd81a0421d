//! Cargo's build script. It takes digests of the code that makes the cache's entries, so that no
//! build of warpcheck uses an entry that other code has laid out.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::Path;
use std::{fs, io};

/// The code that unpacks a toolkit. It has a digest of its own, because a toolkit takes a gigabyte.
const UNPACKING: [&str; 3] =
    ["src/provision/cache", "src/provision/fetch", "src/provision/toolkit.rs"];

fn main() -> io::Result<()> {
    println!("cargo::rerun-if-changed=src");
    println!("cargo::rustc-env=SOURCES_DIGEST={:x}", digest(&["src"])?);
    println!("cargo::rustc-env=UNPACKING_DIGEST={:x}", digest(&UNPACKING)?);
    Ok(())
}

fn digest(paths: &[&str]) -> io::Result<u64> {
    let mut hasher = DefaultHasher::new();
    paths.iter().try_for_each(|path| add(Path::new(path), &mut hasher))?;
    Ok(hasher.finish())
}

fn add(path: &Path, hasher: &mut DefaultHasher) -> io::Result<()> {
    if path.is_file() {
        (path, fs::read(path)?).hash(hasher);
    } else if !path.ends_with("tests") {
        let children = fs::read_dir(path)?.map(|child| child.map(|child| child.path()));
        let mut children = children.collect::<io::Result<Vec<_>>>()?;
        children.sort();
        children.iter().try_for_each(|child| add(child, hasher))?;
    }
    Ok(())
}
