//! The device code that nvcc embeds in a program.

use std::io;
use std::path::Path;

use super::Arch;

/// One cubin or PTX text.
#[derive(Clone, Debug, PartialEq)]
pub struct DeviceCode {
    pub arch: Arch,
    pub is_ptx: bool,
    /// Whether it holds any kernel or device function. nvcc adds images that hold none.
    pub has_code: bool,
    /// Whether it has the variables and types of `-G`. `-lineinfo` does not count.
    pub has_debug_info: bool,
}

/// Every image in a program or library; none if it has no device code.
pub fn read(_path: impl AsRef<Path>) -> io::Result<Vec<DeviceCode>> {
    unimplemented!()
}
