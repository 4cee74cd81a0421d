//! The processes that descend from the agent, as `/proc` shows them. No other is ever signalled.

use std::collections::BTreeMap;
use std::time::{Duration, Instant};

use camino::Utf8PathBuf;
use itertools::Itertools;
use nix::sys::signal::{Signal, kill};
use nix::sys::wait::{WaitPidFlag, waitpid};
use nix::unistd::Pid;
use warpcheck_core::binary::driver::{is_backend, is_libcuda};
use warpcheck_core::support::proc::{self, Stat, read};

/// The driver can take seconds to give up a killed program's context.
const PATIENCE: Duration = Duration::from_secs(10);

/// How many threads a hang report names.
const THREADS_SHOWN: usize = 6;

struct Task {
    id: u32,
    name: String,
    state: char,
    parent: u32,
    /// In hundredths of a second.
    time: u64,
}

impl Task {
    fn all_in(folder: &str) -> Vec<Self> {
        let task = |stat: Stat| Self {
            id: stat.pid.cast_unsigned(),
            name: stat.comm,
            state: stat.state,
            parent: stat.ppid.cast_unsigned(),
            time: stat.utime + stat.stime,
        };
        proc::tasks_in(folder).into_iter().map(task).collect()
    }

    fn pid(&self) -> Pid {
        Pid::from_raw(self.id.cast_signed())
    }
}

/// Parents come before their children. `spared` and its descendants are left out.
fn descendants(spared: Option<u32>) -> Vec<Task> {
    descendants_of(std::process::id(), spared)
}

fn descendants_of(ancestor: u32, spared: Option<u32>) -> Vec<Task> {
    let mut by_parent: BTreeMap<u32, Vec<Task>> = BTreeMap::new();
    for process in Task::all_in("/proc").into_iter().filter(|one| Some(one.id) != spared) {
        by_parent.entry(process.parent).or_default().push(process);
    }
    let mut found = by_parent.remove(&ancestor).unwrap_or_default();
    let mut next = 0;
    while let Some(process) = found.get(next) {
        found.extend(by_parent.remove(&process.id).unwrap_or_default());
        next += 1;
    }
    found
}

/// For the harness, before it kills a child: Apptainer's FUSE drivers would outlive their parent.
pub fn kill_descendants_of(child: u32) {
    for process in descendants_of(child, None).iter().rev() {
        kill(process.pid(), Signal::SIGKILL).ok();
    }
}

pub fn interrupt(pid: u32) {
    for process in descendants(None).iter().filter(|process| process.id == pid) {
        kill(process.pid(), Signal::SIGINT).ok();
    }
}

/// Returns the processes that could not be ended. Other threads collect the exits of `waited_for`.
pub fn kill_all(waited_for: &[u32], spared: Option<u32>) -> Vec<u32> {
    let deadline = Instant::now() + PATIENCE;
    loop {
        let left = descendants(spared);
        if left.is_empty() || Instant::now() > deadline {
            return left.iter().map(|process| process.id).collect();
        }
        // Children go first, so that no program runs on for a moment without its debugger.
        for process in left.iter().rev() {
            kill(process.pid(), Signal::SIGKILL).ok();
            if !waited_for.contains(&process.id) {
                waitpid(process.pid(), Some(WaitPidFlag::WNOHANG)).ok();
            }
        }
        std::thread::sleep(Duration::from_millis(1));
    }
}

pub fn driver_libraries(pid: u32) -> Vec<Utf8PathBuf> {
    let paths = proc::mapped_files(pid).into_iter().map(|file| file.path).unique();
    paths.filter(|path| is_libcuda(path.as_str()) || is_backend(path.as_str())).collect()
}

/// The files whose code is mapped by any process but `spared` and its descendants.
pub fn mapped_code(spared: Option<u32>) -> Vec<Utf8PathBuf> {
    let files = descendants(spared).into_iter().flat_map(|process| proc::mapped_files(process.id));
    files.filter(|file| file.is_code).map(|file| file.path).collect()
}

/// The driver's libraries in the descendants of `pid`.
pub fn libraries_below(pid: u32) -> Vec<Utf8PathBuf> {
    descendants_of(pid, None).iter().flat_map(|it| driver_libraries(it.id)).unique().collect()
}

/// The time of `debuggers`, and of the back end's own process. A program that spins while it
/// waits for a stuck kernel is no progress, so its time is left out.
pub fn debugging_time(debuggers: &[u32], program: Option<u32>) -> u64 {
    let is_backend_process = |process: &Task| {
        Some(process.id) != program
            && driver_libraries(process.id).iter().any(|path| is_backend(path.as_str()))
    };
    let working = |process: &Task| debuggers.contains(&process.id) || is_backend_process(process);
    descendants(None).into_iter().filter(working).map(|process| process.time).sum()
}

/// The longest that the main thread of one of `debuggers` has been ready to run with no processor,
/// in milliseconds. It is 0 on a kernel that keeps no such account.
pub fn time_starved(debuggers: &[u32]) -> u64 {
    debuggers.iter().copied().filter_map(proc::run_delay).max().unwrap_or_default() / 1_000_000
}

/// A thread at the moment of a hang.
struct Thread {
    task: Task,
    process: u32,
    /// The kernel function that it waits in.
    channel: String,
}

impl Thread {
    /// How likely it is that the hang is here; lower is likelier. An idle worker has no rank.
    fn rank(&self) -> Option<u8> {
        let is_main = self.task.id == self.process;
        match self.task.state {
            'D' => Some(0),
            'R' => Some(1),
            // cuda-gdb waits for the program and the back end, so they come before it.
            _ if is_main => Some(2 + u8::from(self.task.name.starts_with("cuda-gdb"))),
            _ => None,
        }
    }

    fn line(&self) -> String {
        let Task { id, name, state, time, .. } = &self.task;
        let doing = match (state, self.channel.as_str()) {
            ('R', _) => "running".to_owned(),
            ('Z', _) => "has exited".to_owned(),
            (_, "" | "0") => "waits".to_owned(),
            (_, channel) => format!("waits in {channel}"),
        };
        let (process, busy) = (self.process, time * 10);
        format!(
            "process {process}, thread {id} ({name}): state {state}, {doing}; busy for {busy} ms"
        )
    }
}

/// The threads that may explain a hang, the likeliest first, and a count of the others.
pub fn describe(spared: Option<u32>) -> Vec<String> {
    let threads_of = |Task { id: process, .. }| {
        let folder = format!("/proc/{process}/task");
        Task::all_in(&folder).into_iter().map(move |task| Thread {
            channel: read(&format!("{folder}/{}/wchan", task.id)),
            task,
            process,
        })
    };
    let stack = |Thread { task, process, .. }: &Thread| {
        read(&format!("/proc/{process}/task/{}/stack", task.id))
    };
    summarise(descendants(spared).into_iter().flat_map(threads_of).collect(), stack)
}

/// Only the first thread gets its kernel stack, which only root can read.
fn summarise(threads: Vec<Thread>, stack: impl Fn(&Thread) -> String) -> Vec<String> {
    let ranked = threads.iter().filter(|thread| thread.rank().is_some());
    let shown = ranked.sorted_by_key(|thread| thread.rank()).take(THREADS_SHOWN).collect_vec();
    let mut lines = shown.iter().map(|thread| thread.line()).collect_vec();
    let stack = shown.first().map(|thread| stack(thread)).unwrap_or_default();
    let frames = stack.lines().filter_map(|line| line.split([' ', '+']).nth(1)).join(" < ");
    if !frames.is_empty() {
        lines.insert(1, format!("its kernel stack: {frames}"));
    }
    let others = threads.iter().filter(|one| shown.iter().all(|it| it.task.id != one.task.id));
    let counts = others.counts_by(|thread| &thread.task.state).into_iter().sorted();
    let counts = counts.map(|(state, count)| format!("{count} in state {state}")).join(", ");
    lines.extend((!counts.is_empty()).then(|| format!("other threads: {counts}")));
    lines
}

#[cfg(test)]
mod tests {
    use super::*;

    fn thread(process: u32, id: u32, name: &str, state: char) -> Thread {
        let task = Task { id, name: name.into(), state, parent: 1, time: 0 };
        Thread { task, process, channel: "poll".into() }
    }

    #[test]
    fn a_thread_stuck_in_the_kernel_leads_and_idle_workers_are_only_counted() {
        let mut threads = vec![thread(8, 8, "cuda-gdb", 'S')];
        threads.extend((9..69).map(|id| thread(8, id, "gdb worker", 'S')));
        threads.extend([thread(70, 70, "app", 'S'), thread(70, 71, "driver", 'D')]);
        let stack = |_: &Thread| "[<0>] os_wait+0x1/0x2\n[<0>] ioctl+0x3/0x4\n".to_owned();
        let expected = [
            "process 70, thread 71 (driver): state D, waits in poll; busy for 0 ms",
            "its kernel stack: os_wait < ioctl",
            "process 70, thread 70 (app): state S, waits in poll; busy for 0 ms",
            "process 8, thread 8 (cuda-gdb): state S, waits in poll; busy for 0 ms",
            "other threads: 60 in state S",
        ];
        assert_eq!(summarise(threads, stack), expected);
    }
}
