//! Paths inside a user's project.

use camino::{Utf8Component, Utf8Path, Utf8PathBuf};

/// `path` with no `.` or `..`, unless it leads out of the folder that it is relative to.
pub fn inside(path: &str) -> Option<Utf8PathBuf> {
    let mut plain = Utf8PathBuf::new();
    for part in Utf8Path::new(path).components() {
        match part {
            Utf8Component::Normal(name) => plain.push(name),
            Utf8Component::CurDir => {}
            Utf8Component::ParentDir if plain.pop() => {}
            _ => return None,
        }
    }
    Some(plain)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_path_stays_inside_or_is_refused() {
        assert_eq!(inside("./a/../b/c"), Some("b/c".into()));
        assert_eq!(["../a", "a/../..", "/a"].map(inside), [None, None, None]);
    }
}
