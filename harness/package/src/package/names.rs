//! Reads the names and version strings of a package's libraries.

use warpcheck_core::binary::driver::{BACKEND, LIBCUDA};
use warpcheck_core::catalogue::libraries::OPTIONAL_COMPANIONS;
pub use warpcheck_core::catalogue::libraries::{COMPANIONS, is_c_library};
use warpcheck_core::support::Version;

/// `libcuda` for `libcuda.so`, `libcuda.so.1` and `libcuda.so.580.65.06`. `None` for a file that is
/// not named like a library, such as `libcuda.so.1.debug`.
pub fn stem(name: &str) -> Option<&str> {
    let (stem, numbers) = name.rsplit_once(".so")?;
    numbers.chars().all(|c| c == '.' || c.is_ascii_digit()).then_some(stem)
}

/// Whether `name` is a file or link of the library with this soname.
pub fn is_of(name: &str, soname: &str) -> bool {
    stem(name).is_some_and(|own| Some(own) == stem(soname))
}

/// The soname of the file `name`, if it is one of the libraries that every driver has.
pub fn soname_of(name: &str) -> Option<&'static str> {
    [LIBCUDA, BACKEND].into_iter().chain(COMPANIONS).find(|soname| is_of(name, soname))
}

pub fn is_cuda_library(name: &str) -> bool {
    soname_of(name).is_some() || OPTIONAL_COMPANIONS.iter().any(|soname| is_of(name, soname))
}

/// Whether a library or a package is named as a part of NVIDIA's driver.
pub fn is_of_the_driver(name: &str) -> bool {
    name.contains("nvidia") || name.contains("cuda")
}

/// The numbers that a package's version starts with: 550.163.01 for `1:550.163.01-2`.
pub fn upstream_version(text: &str) -> Option<Version> {
    let text = text.split_once(':').map_or(text, |(_epoch, rest)| rest);
    let numbers = text.split(|c: char| c != '.' && !c.is_ascii_digit()).next()?;
    numbers.trim_end_matches('.').parse().ok()
}

/// The [`upstream_version`], if it has the form of a driver's version.
pub fn driver_version(text: &str) -> Option<Version> {
    upstream_version(text).filter(|it| (100..2000).contains(&it.major()) && it.parts().len() > 1)
}

/// Text from a package, with its control characters replaced.
pub fn printable(text: &str) -> String {
    text.replace(char::is_control, "\u{fffd}")
}
