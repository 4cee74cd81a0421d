//! How Debian's, RPM's and Arch's package managers order versions.

use std::cmp::Ordering;

use super::set::Format;

/// How `version` compares with the `bound` of a requirement. A missing epoch is 0 in every format.
pub fn compare(format: Format, version: &str, bound: &str) -> Ordering {
    if format == Format::Deb {
        let [version, bound] = [version, bound].map(debian_parts);
        let orders = version.into_iter().zip(bound).map(|(own, other)| as_dpkg(own, other));
        return orders.fold(Ordering::Equal, Ordering::then);
    }
    // For rpm and pacman, the release counts only if both sides have one.
    let has_releases = version.contains('-') && bound.contains('-');
    let [version, bound] = [version, bound].map(|text| match text.rsplit_once('-') {
        Some((upstream, _)) if !has_releases => upstream,
        _ => text,
    });
    rpm_version::rpm_evr_compare(version, bound)
}

/// The epoch, the upstream version and the revision.
fn debian_parts(text: &str) -> [&str; 3] {
    let (epoch, rest) = text.split_once(':').unwrap_or(("", text));
    let (upstream, revision) = rest.rsplit_once('-').unwrap_or((rest, ""));
    [epoch, upstream, revision]
}

/// Runs of other characters and runs of digits are compared in turn, as deb-version(7) describes.
fn as_dpkg(mut left: &str, mut right: &str) -> Ordering {
    while !left.is_empty() || !right.is_empty() {
        let order = take_run(&mut left).cmp(&take_run(&mut right));
        if order.is_ne() {
            return order;
        }
    }
    Ordering::Equal
}

/// Takes some text and the number after it, and returns a key that sorts as they do.
fn take_run<'a>(rest: &mut &'a str) -> (Vec<i32>, usize, &'a str) {
    let (text, after) =
        rest.split_at(rest.find(|c: char| c.is_ascii_digit()).unwrap_or(rest.len()));
    let (number, after) =
        after.split_at(after.find(|c: char| !c.is_ascii_digit()).unwrap_or(after.len()));
    *rest = after;
    // A tilde comes before the end of the text, and letters before other characters.
    let rank = |byte: u8| match byte {
        b'~' => -1,
        _ if byte.is_ascii_alphabetic() => i32::from(byte),
        _ => i32::from(byte) + 256,
    };
    let number = number.trim_start_matches('0');
    (text.bytes().map(rank).chain([0]).collect(), number.len(), number)
}

#[cfg(test)]
mod tests {
    use itertools::Itertools;

    use super::*;

    #[test]
    fn debians_versions_are_ordered_as_by_dpkg() {
        let versions = "550 550.0 550.163.1 550.163.01-1 550.163.01-1~deb12u1 550.163.01-1+b1 \
            550.163.01-1ubuntu1 550.163.01-0 550.163.01-1.1 1:535 550~rc1 550a 550-1-2";
        for [left, right] in versions.split_whitespace().array_combinations() {
            let operator = match compare(Format::Deb, left, right) {
                Ordering::Less => "lt",
                Ordering::Equal => "eq",
                Ordering::Greater => "gt",
            };
            duct::cmd!("dpkg", "--compare-versions", left, operator, right).run().unwrap();
        }
    }
}
