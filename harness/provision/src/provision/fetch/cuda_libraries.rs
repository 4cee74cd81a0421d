//! What the conda packages in `build.packages` are called among NVIDIA's wheels and archives.

use warpcheck_core::config::Repository;

pub struct CudaLibrary {
    /// The conda package, without `-dev` or `-static`.
    package: &'static str,
    /// The extra of the `cuda-toolkit` wheel, if there is one.
    pub extra: Option<&'static str>,
    /// Its component in a manifest, followed by those that it needs in some releases. A slash
    /// separates the names that one component has had.
    pub components: &'static [&'static str],
}

pub const CCCL: &str = "cccl/cuda_cccl";
const NVJITLINK: &str = "libnvjitlink";

const LIBRARIES: &[CudaLibrary] = &[
    library("cuda-cccl", "cccl", &[CCCL]),
    library("cuda-cudart", "cudart", &["cuda_cudart"]),
    library("cuda-culibos", "culibos", &["cuda_culibos"]),
    library("cuda-cuobjdump", "cuobjdump", &["cuda_cuobjdump"]),
    library("cuda-cupti", "cupti", &["cuda_cupti"]),
    library("cuda-cuxxfilt", "cuxxfilt", &["cuda_cuxxfilt"]),
    library("cuda-nvdisasm", "nvdisasm", &["cuda_nvdisasm"]),
    library("cuda-nvml", "nvml", &["cuda_nvml_dev"]),
    library("cuda-nvrtc", "nvrtc", &["cuda_nvrtc"]),
    library("cuda-nvtx", "nvtx", &["cuda_nvtx"]),
    library("cuda-opencl", "opencl", &["cuda_opencl"]),
    library("cuda-profiler-api", "profiler", &["cuda_profiler_api"]),
    library("libcublas", "cublas", &["libcublas"]),
    library("libcufft", "cufft", &["libcufft", NVJITLINK]),
    library("libcufile", "cufile", &["libcufile"]),
    library("libcurand", "curand", &["libcurand"]),
    library("libcusolver", "cusolver", &["libcusolver", "libcublas", "libcusparse", NVJITLINK]),
    library("libcusparse", "cusparse", &["libcusparse", NVJITLINK]),
    library("libnpp", "npp", &["libnpp"]),
    library("libnvfatbin", "nvfatbin", &["libnvfatbin"]),
    library("libnvjitlink", "nvjitlink", &[NVJITLINK]),
    library("libnvjpeg", "nvjpeg", &["libnvjpeg"]),
    library("libnvptxcompiler", "nvptxcompiler", &["libnvptxcompiler"]),
    // No wheel has the stub of libcuda that programs are linked with.
    CudaLibrary { package: "cuda-driver", extra: None, components: &["cuda_cudart"] },
];

const fn library(
    package: &'static str,
    extra: &'static str,
    components: &'static [&'static str],
) -> CudaLibrary {
    CudaLibrary { package, extra: Some(extra), components }
}

impl CudaLibrary {
    /// The library that a conda package stands for, if `repository` has it under another name. A
    /// package with a version of its own is left to conda, whose version that is.
    pub fn named(package: &str, repository: Repository) -> Option<&'static Self> {
        let stem = package.trim_end_matches("-dev").trim_end_matches("-static");
        let library = LIBRARIES.iter().find(|library| library.package == stem)?;
        let is_there = match repository {
            Repository::CondaForge => false,
            // The wheels of the large libraries hold no static builds.
            Repository::Pypi => {
                let is_static = package.ends_with("-static") && package.starts_with("lib");
                library.extra.is_some() && !is_static
            }
            Repository::Nvidia => true,
        };
        is_there.then_some(library)
    }
}
