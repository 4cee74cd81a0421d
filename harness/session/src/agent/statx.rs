//! Takes the place of the C library's `statx` in this program, and never asks for a birth time.
//!
//! Rust's standard library asks for it with every `stat`. From Linux 6.6 on, that becomes a request
//! of its own to a FUSE driver, which conda-forge's libfuse 3.18.2 never answers. Apptainer mounts
//! a SIF file with that library, so the agent would wait for ever at the first file of the image.

use nix::libc::{STATX_BTIME, SYS_statx, c_char, c_int, c_uint, c_void, syscall};

#[unsafe(no_mangle)]
unsafe extern "C" fn statx(
    folder: c_int,
    path: *const c_char,
    flags: c_int,
    mask: c_uint,
    answer: *mut c_void,
) -> c_int {
    // SAFETY: the caller's pointers go to the kernel as they are, which is all that glibc does.
    unsafe { syscall(SYS_statx, folder, path, flags, mask & !STATX_BTIME, answer) as c_int }
}
