//! Reads and checks packages of NVIDIA drivers and of cuda-gdb, for warpcheck.

pub mod package;
pub mod package_check;
