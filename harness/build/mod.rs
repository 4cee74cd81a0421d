//! Compiles kernels with `nvcc -g -G`.

mod nvcc;

pub use nvcc::{HostCompiler, Nvcc, installed_host_compilers};

/// The folder that a build runs in, under a name that is the same for every build.
const HERE: &str = "/proc/self/cwd";

/// Variables for nvcc. The first keeps the build's folder out of the debug information. The second
/// lets a program open the library beside it: as an argument, each nvcc would quote it its own way.
pub const ENVIRONMENT: [(&str, &str); 2] = [("PWD", HERE), ("LD_RUN_PATH", "$ORIGIN")];
