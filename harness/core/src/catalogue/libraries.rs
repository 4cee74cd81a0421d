//! The names of the libraries that belong to the driver, and of those that belong to the C library.

use crate::support::Version;

/// The sonames that libcuda and the back end open on demand, and that every driver has.
pub const COMPANIONS: [&str; 3] =
    ["libnvidia-ptxjitcompiler.so.1", "libnvidia-nvvm.so.4", "libnvidia-ml.so.1"];

/// The companions that only some drivers have. A soname that ends in `.so` is completed by the
/// driver's version.
pub const OPTIONAL_COMPANIONS: [&str; 5] = [
    "libnvidia-nvvm70.so.4",
    "libnvidia-gpucomp.so",
    "libnvidia-tileiras.so",
    "libnvidia-pkcs11.so",
    "libnvidia-pkcs11-openssl3.so",
];

/// The sonames of the GNU C library, without its loader. Later sonames of libnsl are another
/// project's.
#[rustfmt::skip]
pub const C_LIBRARY: [&str; 11] = [
    "libc.so.6", "libm.so.6", "libmvec.so.1", "libdl.so.2", "librt.so.1", "libpthread.so.0",
    "libutil.so.1", "libresolv.so.2", "libanl.so.1", "libnsl.so.1", "libthread_db.so.1",
];

/// The soname of each companion that a driver may have.
pub fn companion_sonames(driver: Option<&Version>) -> impl Iterator<Item = String> {
    COMPANIONS.iter().chain(&OPTIONAL_COMPANIONS).filter_map(move |name| {
        Some(if name.ends_with(".so") { format!("{name}.{}", driver?) } else { (*name).into() })
    })
}

pub fn is_c_library(soname: &str) -> bool {
    C_LIBRARY.contains(&soname) || ["ld-linux", "ld64.so"].iter().any(|it| soname.starts_with(it))
}
