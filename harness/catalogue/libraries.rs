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

/// How the sonames of the GNU C library start. Later sonames of libnsl are another project's.
#[rustfmt::skip]
const C_LIBRARY: [&str; 13] = [
    "ld-linux", "ld64.so", "libc.so", "libm.so", "libmvec.so", "libdl.so", "librt.so",
    "libpthread.so", "libutil.so", "libresolv.so", "libanl.so", "libnsl.so.1", "libthread_db.so",
];

/// The soname of each companion that a driver may have.
pub fn companion_sonames(driver: Option<&Version>) -> impl Iterator<Item = String> {
    COMPANIONS.iter().chain(&OPTIONAL_COMPANIONS).filter_map(move |name| {
        Some(if name.ends_with(".so") { format!("{name}.{}", driver?) } else { (*name).into() })
    })
}

pub fn is_c_library(soname: &str) -> bool {
    C_LIBRARY.iter().any(|start| soname.starts_with(start))
}
