//! The order in which CUDA numbers the GPUs, which only libcuda knows.

use std::ffi::{c_int, c_uint};

use libloading::Library;

use crate::binary::driver::LIBCUDA;
use crate::support::tool::{self, QUESTION_TIME};

/// The hidden command that prints [`visible_uuids`], one on each line.
pub const LIST_COMMAND: &str = "list-cuda-devices";

/// The [`visible_uuids`] according to a child process, since a broken driver can crash or hang
/// whatever loads it.
pub fn ask_child() -> Vec<String> {
    let listing = tool::own_command().and_then(|mut words| {
        words.push(LIST_COMMAND.into());
        tool::run(&duct::cmd(&words[0], &words[1..]), QUESTION_TIME)
    });
    let output = listing.map(|finished| finished.output).unwrap_or_default();
    let is_uuid = |line: &&str| hex::decode(line).is_ok_and(|bytes| bytes.len() == 16);
    output.lines().filter(is_uuid).map(str::to_owned).collect()
}

/// The UUID of each device that a CUDA program would have, from device 0 on, as 32 hex digits.
pub fn visible_uuids() -> Option<Vec<String>> {
    type Init = unsafe extern "C" fn(c_uint) -> c_int;
    type Count = unsafe extern "C" fn(*mut c_int) -> c_int;
    type Device = unsafe extern "C" fn(*mut c_int, c_int) -> c_int;
    type Uuid = unsafe extern "C" fn(*mut [u8; 16], c_int) -> c_int;

    let succeeds = |code: c_int| (code == 0).then_some(());
    // SAFETY: each signature is that of cuda.h, and each pointer is to a local of the size that
    // the call writes. The library is never unloaded.
    unsafe {
        let driver = Box::leak(Box::new(Library::new(LIBCUDA).ok()?));
        let device_at = driver.get::<Device>(b"cuDeviceGet").ok()?;
        // Only the later call tells a MIG instance from its card.
        let uuid_of = driver.get::<Uuid>(b"cuDeviceGetUuid_v2");
        let uuid_of = uuid_of.or_else(|_| driver.get(b"cuDeviceGetUuid")).ok()?;
        let mut count = 0;
        succeeds(driver.get::<Init>(b"cuInit").ok()?(0))?;
        succeeds(driver.get::<Count>(b"cuDeviceGetCount").ok()?(&mut count))?;
        let describe = |ordinal| {
            let (mut device, mut uuid) = (0, [0; 16]);
            succeeds(device_at(&mut device, ordinal))?;
            succeeds(uuid_of(&mut uuid, device)).map(|()| hex::encode(uuid))
        };
        (0..count).map(describe).collect()
    }
}
