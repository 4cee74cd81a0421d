//! Where a session ran. `fixes.toml` has the fixes that apply there.

use serde::Deserialize;

/// A kind of machine, a limit of the user's account, or the framework that builds the kernels.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Place {
    Pod,
    Apptainer,
    Container,
    Jetson,
    Wsl,
    Scheduler,
    #[serde(rename = "no-sudo")]
    NoSudo,
    Root,
    PyTorch,
    CuPy,
    Numba,
    Triton,
    Warp,
    Julia,
    Nvrtc,
    Clang,
    CMake,
}

/// The parts of paths by which a loaded library shows who builds the kernels. The first that fits
/// counts, because Triton loads PyTorch, and all of them may load NVRTC.
const FRONT_ENDS: [(&str, Place); 7] = [
    ("/libtriton.so", Place::Triton),
    ("/numba/", Place::Numba),
    ("/warp/bin/", Place::Warp),
    ("/cupy/", Place::CuPy),
    ("/libtorch_cuda.so", Place::PyTorch),
    ("/libjulia", Place::Julia),
    ("/libnvrtc.so", Place::Nvrtc),
];

impl Place {
    /// The front end of a program that has loaded the libraries at `paths`.
    pub fn of_libraries(paths: &[impl AsRef<str>]) -> Option<Self> {
        let is_loaded = |part| paths.iter().any(|path| path.as_ref().contains(part));
        FRONT_ENDS.into_iter().find(|(part, _)| is_loaded(*part)).map(|(_, place)| place)
    }
}
