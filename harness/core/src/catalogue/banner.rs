//! Reads the version that a tool of the toolkit prints for `--version`.

use std::sync::LazyLock;

use regex::Regex;

use crate::support::Version;

/// The version in the output of `nvcc --version` or `cuda-gdb --version`. nvcc gives three
/// numbers, and cuda-gdb gives two.
pub fn version_in_banner(text: &str) -> Option<Version> {
    static VERSION: LazyLock<Regex> = LazyLock::new(|| {
        let number = r"([0-9]+(?:\.[0-9]+)+)";
        let forms = [
            format!(r"(?:^| )V{number}"),
            format!(r"(?:^|\(R\) )cuda-gdb {number}"),
            format!(r"^(?:CUDA Toolkit )?{number} release"),
        ];
        Regex::new(&format!("(?m){}", forms.join("|"))).expect("a constant pattern")
    });
    VERSION.captures(text)?.extract::<1>().1[0].parse().ok()
}

/// The version in the output of `compute-sanitizer --version`. It begins with a year, and is not
/// that of the toolkit.
pub fn sanitizer_version(lines: &[String]) -> Option<String> {
    let rest = lines.iter().find_map(|line| line.strip_prefix("Version "))?;
    rest.split_whitespace().next()?.parse::<Version>().ok().map(String::from)
}

#[cfg(test)]
mod tests {
    use rstest::rstest;

    use super::*;

    #[rstest]
    #[case("Built on Thu_Mar_28\nCuda compilation tools, release 12.4, V12.4.131\n", "12.4.131")]
    #[case("NVIDIA (R) cuda-gdb 12.4\r\nBased on GNU gdb 13.1\r\n", "12.4")]
    #[case("NVIDIA (R) CUDA Debugger\nCUDA Toolkit 12.1 release\nGNU gdb (GDB) 12.1", "12.1")]
    #[case("NVIDIA (R) CUDA Debugger\n11.8 release\nGNU gdb (GDB) 12.1", "11.8")]
    #[case("warning: no Python 3.11\nNVIDIA (R) cuda-gdb 13.2", "13.2")]
    #[case::plain_gdb("GNU gdb (Debian 13.1-3) 13.1", "")]
    #[case::does_not_start("/opt/V12.4/cuda-gdb: libpython3.11.so.1.0: cannot open", "")]
    fn reads_each_form_of_banner(#[case] banner: &str, #[case] version: &str) {
        assert_eq!(version_in_banner(banner), version.parse().ok());
    }
}
