//! Compiles kernels with `nvcc -g -G`.

use serde::{Deserialize, Serialize};

use crate::binary::Arch;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Source {
    /// A file name with no folder. The debug information holds it as written.
    pub name: String,
    pub text: String,
}

/// Which device code a program gets.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub enum Code {
    /// Machine code for the target architectures, and no PTX.
    Native,
    /// PTX alone, for the oldest target architecture, which the driver compiles.
    Ptx,
    /// Machine code for only the oldest architecture that nvcc knows, whatever the targets.
    Oldest,
    /// The same for the newest. One of the two is wrong for any GPU.
    Newest,
}

/// Everything that decides what a program is, but for the compiler and the targets.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Recipe {
    /// The program is named after the first. Headers are laid beside the others, and not compiled.
    pub sources: Vec<Source>,
    /// Built apart, as `libSTEM.so` beside the program.
    pub library: Option<Source>,
    /// Further arguments for nvcc, such as `-rdc=true`.
    pub flags: Vec<String>,
    pub code: Code,
    /// Whether to pass `-G`.
    pub device_debug: bool,
}

impl Recipe {
    /// The program's file name.
    pub fn program(&self) -> &str {
        unimplemented!()
    }

    /// nvcc's arguments for each of its runs, in a folder that holds the sources. `targets` are
    /// names such as `sm_90`, oldest first; the caller has applied `Oldest` and `Newest`.
    pub fn nvcc_arguments(&self, _targets: &[String]) -> Vec<Vec<String>> {
        unimplemented!()
    }

    /// The architectures to build for, of those that nvcc `knows`. None wanted means all.
    pub fn targets(&self, _wanted: &[Arch], _knows: &[Arch]) -> Vec<Arch> {
        unimplemented!()
    }
}
