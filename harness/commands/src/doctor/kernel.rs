//! The program of the live stop: a kernel from embedded PTX, so that no compiler is needed.

use std::ffi::{CStr, c_char, c_int, c_uint, c_void};
use std::ptr::null_mut;

use libloading::Library;
use warpcheck_core::binary::driver::LIBCUDA;

/// The arguments that make warpcheck act as this program.
pub const ARGUMENTS: [&str; 2] = ["doctor", "--launch-kernel"];
/// The further argument with which the last thread writes just past the allocation.
pub const OVERRUN: &str = "--overrun";

const SOURCE: &str = include_str!("../../../../kernels/doctor.cu");
const PTX: &str = concat!(include_str!("../../../../kernels/doctor.ptx"), "\0");
const NAME: &CStr = c"warpcheck_doctor";

const THREADS: usize = 32;
const FACTOR: i32 = 7;
/// The thread whose values are checked.
pub const THREAD: u32 = 6;
/// The value of that thread's variable `product`.
pub const PRODUCT: i32 = FACTOR * THREAD as i32;

const CU_JIT_GENERATE_DEBUG_INFO: c_uint = 11;

type Handle = *mut c_void;

/// Why the kernel did not run.
#[derive(Debug, thiserror::Error)]
pub enum Failure {
    #[error("{0}")]
    Library(#[from] libloading::Error),
    #[error("CUDA error {code}, in {call}")]
    Call { call: &'static str, code: c_int },
}

/// The line of `doctor.cu` at which `product` has its value.
pub fn store_line() -> usize {
    SOURCE.lines().take_while(|line| !line.ends_with("// @store")).count() + 1
}

/// What the program prints when `result` is that of [`THREAD`].
pub fn report(result: i32) -> String {
    format!("results[{THREAD}]={result}")
}

/// Calls a function of the driver API, whose parameters have the types given.
macro_rules! call {
    ($driver:expr, $name:ident($($argument:expr => $kind:ty),*)) => {{
        let name = stringify!($name);
        let function = $driver.get::<unsafe extern "C" fn($($kind),*) -> c_int>(name.as_bytes())?;
        match function($($argument),*) {
            0 => {}
            code => return Err(Failure::Call { call: name, code }),
        }
    }};
}

/// Runs the kernel on the first GPU, and returns the result of [`THREAD`].
pub fn launch(overruns: bool) -> Result<i32, Failure> {
    let (mut context, mut module, mut kernel) = (null_mut(), null_mut(), null_mut());
    let (mut device, mut memory, mut factor) = (0, 0, FACTOR);
    let mut results = [0; THREADS];
    let size = size_of_val(&results[usize::from(overruns)..]);
    let (mut option, mut on) = (CU_JIT_GENERATE_DEBUG_INFO, 1);
    // SAFETY: each signature is that of cuda.h, and each pointer is to a local that outlives the
    // call and has the size that the call is told. The library is never unloaded.
    unsafe {
        let driver = Box::leak(Box::new(Library::new(LIBCUDA)?));
        call!(driver, cuInit(0 => c_uint));
        call!(driver, cuDeviceGet(&mut device => *mut c_int, 0 => c_int));
        call!(driver, cuDevicePrimaryCtxRetain(&mut context => *mut Handle, device => c_int));
        call!(driver, cuCtxSetCurrent(context => Handle));
        call!(driver, cuModuleLoadDataEx(
            &mut module => *mut Handle, PTX.as_ptr() => *const u8,
            1 => c_uint, &mut option => *mut c_uint, &mut on => *mut usize
        ));
        call!(driver, cuModuleGetFunction(
            &mut kernel => *mut Handle, module => Handle, NAME.as_ptr() => *const c_char
        ));
        call!(driver, cuMemAlloc_v2(&mut memory => *mut u64, size => usize));
        let mut arguments: [Handle; 2] = [(&raw mut memory).cast(), (&raw mut factor).cast()];
        call!(driver, cuLaunchKernel(
            kernel => Handle,
            1 => c_uint, 1 => c_uint, 1 => c_uint,
            THREADS as c_uint => c_uint, 1 => c_uint, 1 => c_uint,
            0 => c_uint, null_mut() => Handle,
            arguments.as_mut_ptr() => *mut Handle, null_mut() => *mut Handle
        ));
        call!(driver, cuCtxSynchronize());
        call!(driver, cuMemcpyDtoH_v2(
            results.as_mut_ptr() => *mut i32, memory => u64, size => usize
        ));
    }
    Ok(results[THREAD as usize])
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_ptx_is_that_of_the_source() {
        let code = PTX.split_once(".entry warpcheck_doctor(").unwrap().1;
        let lines = code.lines().filter_map(|line| line.trim().strip_prefix(".loc\t1 "));
        let last = lines.filter_map(|place| place.split(' ').next()?.parse().ok()).max();
        assert_eq!(last, Some(SOURCE.lines().count()), "run kernels/doctor.sh");
        assert!(code.contains(&format!(".loc\t1 {} ", store_line())));
        assert!(PTX.contains(".target sm_50, debug"));
    }
}
