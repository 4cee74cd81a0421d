//! Recognises the lines after which a live session cannot succeed, so that it ends at once.

use super::Cause;
use super::messages::{Meaning, PrintedBy, Source};
use super::search::{Hit, Normalized};

/// A line after which a session cannot go on.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Fatal {
    /// The likeliest cause, or `Unknown`.
    pub cause: Cause,
    /// Whether the driver prints it from inside the program, so that it comes as program output.
    pub from_driver: bool,
}

/// Whether `line` (plain text, not an MI record) ends a session.
pub fn fatal(line: &str) -> Option<Fatal> {
    let text = Normalized::of(line.as_bytes());
    let ending = text.hits(Source::Live).filter_map(|hit| {
        let from_driver = hit.message.ends_session? == PrintedBy::Driver;
        // One release of cuda-gdb may give up with a message that the next prints as a warning.
        let warning = !from_driver && hit.before(8) == b"warning:";
        let harmless = warning || hit.is_shown_by_the_debugger();
        (!harmless).then(|| Fatal { cause: likeliest(&hit), from_driver })
    });
    ending.min_by_key(|fatal| fatal.cause == Cause::Unknown)
}

fn likeliest(hit: &Hit) -> Cause {
    let causes = match hit.message.meaning {
        Meaning::PointsTo(_, causes) => causes,
        _ => hit.debugger_error().map_or(&[][..], |error| error.causes()),
    };
    causes.first().copied().unwrap_or(Cause::Unknown)
}

#[cfg(test)]
mod tests {
    use rstest::rstest;

    use super::*;

    #[rstest]
    #[case("Could not find CUDA Debugger back-end. Please try", Cause::BackendMissing, true)]
    #[case("[libprotobuf FATAL /dvs/p4/build/sw/devtools/Agora/x.cc:1]", Cause::BackendCrash, true)]
    #[case("Debug Agent failed to initialize in the allotted time.", Cause::TmpdirUnusable, true)]
    #[case(
        "Using legacy debugging backend (CUDBG_USE_LEGACY_DEBUGGER) with CUDA Toolkit 13.0+ \
         debuggers is unsupported.",
        Cause::LegacyBackendUnsupported,
        true
    )]
    #[case("CUDA ELF Image contains unknown ABI version\n", Cause::DebuggerTooOld, false)]
    #[case("fatal: CUDBG_ERROR_NO_DEVICE_AVAILABLE (39): No CUDA", Cause::NoDevice, false)]
    #[case("The CUDA driver has hit an internal error.\nCUresult=", Cause::Unknown, false)]
    #[case("Error creating temporary directory /tmp/cuda-dbg", Cause::TmpdirUnusable, false)]
    #[case("gdb/block.c:456: internal-error: set_block", Cause::DebuggerCrash, false)]
    #[case(
        "fatal:  The CUDA driver initialization failed. (error code = \
         CUDBG_ERROR_ALL_DEVICES_WATCHDOGGED(0x18)",
        Cause::DisplayWatchdog,
        false
    )]
    fn ends_a_session(#[case] line: &str, #[case] cause: Cause, #[case] from_driver: bool) {
        assert_eq!(fatal(line), Some(Fatal { cause, from_driver }));
    }

    #[rstest]
    #[case("warning: CUDA ELF Image contains unknown ABI version: 8")]
    #[case("CUDA ELF Image contains unknown ABI version: 8")]
    #[case("bin/cuda-gdb: warning: Error creating temporary directory /x/cuda-dbg/7. Set TMPDIR")]
    #[case("warning: Error disabling address space randomization: Operation not permitted")]
    #[case("warning: Cuda API error detected: cudaMalloc returned (0x64)")]
    #[case("Thread 1 \"saxpy\" received signal CUDA_EXCEPTION_14, Warp Illegal Address.")]
    #[case("Error: Failed to read memory, error=CUDBG_ERROR_INVALID_MEMORY_SEGMENT(0x7).")]
    #[case("Unable to determine python3 interpreter version. Python integration disabled.")]
    #[case("[libprotobuf FATAL google/protobuf/message_lite.cc:71] CHECK failed")]
    #[case("12\t  puts(\"Could not find CUDA Debugger back-end\")")]
    #[case("$1 = \"No CUDA capable device was found.\"")]
    #[case("status=cudaErrorNoKernelImageForDevice y[70]=0")]
    fn lets_a_session_go_on(#[case] line: &str) {
        assert_eq!(fatal(line), None);
    }
}
