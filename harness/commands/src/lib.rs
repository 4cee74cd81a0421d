//! warpcheck proves whether CUDA debugging works. Its interface is the command line and the
//! files that it writes; the stages are described in `docs/architecture.md`.

mod bug_report;
mod cli;
mod doctor;
mod explore;
mod manual;
mod record;
mod source_line;

/// Runs the command line of this process.
pub fn main() -> std::process::ExitCode {
    // glibc makes up to eight heaps for each core, and each keeps what its threads once needed. Over
    // a long run on a large machine, that comes to several times the memory that is in use.
    #[cfg(target_env = "gnu")]
    // SAFETY: It only sets a limit of the allocator, and takes no pointer.
    unsafe {
        nix::libc::mallopt(nix::libc::M_ARENA_MAX, 2)
    };
    (cli::main() as u8).into()
}
