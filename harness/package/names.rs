//! The libraries that CUDA debugging needs, by name.

use crate::binary::driver::{BACKEND, LIBCUDA};
use crate::support::Version;

/// What libcuda and the back end open when they need it.
pub const COMPANIONS: [&str; 3] =
    ["libnvidia-ptxjitcompiler.so.1", "libnvidia-nvvm.so.4", "libnvidia-ml.so.1"];

/// More of the same, which not every driver has and whose soname is their file's name.
const OPTIONAL: [&str; 5] = [
    "libnvidia-nvvm70",
    "libnvidia-gpucomp",
    "libnvidia-tileiras",
    "libnvidia-pkcs11",
    "libnvidia-pkcs11-openssl3",
];

/// The libraries of the GNU C library.
const C_LIBRARY: [&str; 8] =
    ["libc", "libm", "libdl", "libpthread", "librt", "libutil", "libresolv", "libanl"];

/// `libcuda` for `libcuda.so`, `libcuda.so.1` and `libcuda.so.580.65.06`. `None` for what is
/// not named as a library, such as `libcuda.so.1.debug`.
pub fn stem(name: &str) -> Option<&str> {
    let (stem, numbers) = name.rsplit_once(".so")?;
    numbers.chars().all(|c| c == '.' || c.is_ascii_digit()).then_some(stem)
}

/// Whether `name` is a file or link of the library with this soname.
pub fn is_of(name: &str, soname: &str) -> bool {
    stem(name).is_some_and(|own| Some(own) == stem(soname))
}

/// The soname of a library that every driver has.
pub fn soname_of(name: &str) -> Option<&'static str> {
    [LIBCUDA, BACKEND].into_iter().chain(COMPANIONS).find(|soname| is_of(name, soname))
}

pub fn is_cuda_library(name: &str) -> bool {
    soname_of(name).is_some() || stem(name).is_some_and(|stem| OPTIONAL.contains(&stem))
}

/// Whether a library or a package is named as a part of NVIDIA's driver.
pub fn is_of_the_driver(name: &str) -> bool {
    name.contains("nvidia") || name.contains("cuda")
}

pub fn is_c_library(soname: &str) -> bool {
    soname.starts_with("ld-linux")
        || soname.starts_with("ld64.so")
        || stem(soname).is_some_and(|stem| C_LIBRARY.contains(&stem))
}

/// The numbers that a package's version starts with: 550.163.01 for `1:550.163.01-2`.
pub fn upstream_version(text: &str) -> Option<Version> {
    let text = text.split_once(':').map_or(text, |(_epoch, rest)| rest);
    let numbers = text.split(|c: char| c != '.' && !c.is_ascii_digit()).next()?;
    numbers.trim_end_matches('.').parse().ok()
}

/// The same, if they can be a driver's version.
pub fn driver_version(text: &str) -> Option<Version> {
    upstream_version(text).filter(|it| (100..2000).contains(&it.major()) && it.parts().len() > 1)
}

/// Text from a package, with nothing in it that a terminal would obey.
pub fn printable(text: &str) -> String {
    text.replace(char::is_control, "\u{fffd}")
}
