//! The processes that descend from the agent, as `/proc` shows them. No other is ever signalled.

use std::collections::BTreeMap;
use std::time::{Duration, Instant};

use camino::Utf8PathBuf;
use itertools::Itertools;
use nix::sys::signal::{Signal, kill};
use nix::sys::wait::{WaitPidFlag, waitpid};
use nix::unistd::Pid;

use crate::binary::driver::{is_backend, is_libcuda};

/// The driver can take seconds to give up a killed program's context.
const PATIENCE: Duration = Duration::from_secs(10);

struct Task {
    id: u32,
    name: String,
    state: String,
    parent: u32,
    /// In hundredths of a second.
    time: u64,
}

impl Task {
    fn read(folder: &str, id: u32) -> Option<Self> {
        let stat = read(&format!("{folder}/{id}/stat"));
        let (name, rest) = stat.split_once('(')?.1.rsplit_once(')')?;
        let fields: Vec<_> = rest.split_whitespace().collect();
        let number = |place: usize| fields.get(place)?.parse::<u64>().ok();
        Some(Self {
            id,
            name: name.to_owned(),
            state: (*fields.first()?).to_owned(),
            parent: fields.get(1)?.parse().ok()?,
            time: number(11)? + number(12)?,
        })
    }

    fn all_in(folder: &str) -> Vec<Self> {
        let entries = std::fs::read_dir(folder).into_iter().flatten().flatten();
        let ids = entries.filter_map(|entry| entry.file_name().to_str()?.parse().ok());
        ids.filter_map(|id| Self::read(folder, id)).collect()
    }

    fn pid(&self) -> Pid {
        Pid::from_raw(self.id.cast_signed())
    }
}

/// A file of a process that may be gone by now.
fn read(path: &str) -> String {
    String::from_utf8_lossy(&std::fs::read(path).unwrap_or_default()).into_owned()
}

/// Parents come before their children. `spared` and its descendants are left out.
fn descendants(spared: Option<u32>) -> Vec<Task> {
    let mut by_parent: BTreeMap<u32, Vec<Task>> = BTreeMap::new();
    for process in Task::all_in("/proc").into_iter().filter(|one| Some(one.id) != spared) {
        by_parent.entry(process.parent).or_default().push(process);
    }
    let mut found = by_parent.remove(&std::process::id()).unwrap_or_default();
    let mut next = 0;
    while let Some(process) = found.get(next) {
        found.extend(by_parent.remove(&process.id).unwrap_or_default());
        next += 1;
    }
    found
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
    let maps = read(&format!("/proc/{pid}/maps"));
    let paths = maps.lines().filter_map(|line| Some(&line[line.find('/')?..])).unique();
    paths.filter(|path| is_libcuda(path) || is_backend(path)).map(Into::into).collect()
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

/// Each thread's state and wait channel, and its kernel stack where that can be read.
pub fn describe(spared: Option<u32>) -> Vec<String> {
    let mut lines = Vec::new();
    for process in descendants(spared).iter().take(32) {
        let Task { id, name, parent, time, .. } = process;
        lines.push(format!("process {id} ({name}), parent {parent}, busy for {} ms", time * 10));
        let folder = format!("/proc/{id}/task");
        for Task { id, name, state, .. } in Task::all_in(&folder).iter().take(32) {
            let channel = read(&format!("{folder}/{id}/wchan"));
            let channel = if matches!(channel.as_str(), "" | "0") { "nothing" } else { &channel };
            lines.push(format!("  thread {id} ({name}): state {state}, waits in {channel}"));
            let stack = read(&format!("{folder}/{id}/stack"));
            let frames = stack.lines().filter_map(|line| line.split([' ', '+']).nth(1)).join(" < ");
            lines.extend((!frames.is_empty()).then(|| format!("    {frames}")));
        }
    }
    lines
}
