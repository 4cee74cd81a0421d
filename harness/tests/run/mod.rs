//! `run` and the commands around it, with the real nvcc, cuda-gdb and engine. All but `gpu` need
//! no GPU, and hide any that there is.

mod apptainer;
mod baseline;
mod blame;
mod builds;
mod changes;
mod copies;
mod engines;
mod faults;
mod fingerprints;
mod folder;
mod gpu;
mod hostile;
mod hosts;
mod inputs;
mod jobs;
mod main_job;
mod nvidias_builds;
mod projects;
mod record;
mod reuse;
mod sandboxes;
mod sanitizer;
mod secrets;
mod snapshots;
mod ssh;
mod stored;

use std::time::{Duration, Instant};

use serde_json::Value;

use crate::common::{Project, Ran};

/// One toolkit, and two scenarios that need no GPU.
const QUICK: [&str; 6] = [
    "run",
    "--allow-skips",
    "--toolkit",
    "12.4",
    "--scenario=host-stop",
    "--scenario=device-debug-info",
];

/// A program with no kernel, whose argument says how it behaves before it reaches `@end`.
const PROGRAM: &str = include_str!("behave.cu");

impl Project {
    /// warpcheck with no GPU granted.
    fn without_gpu(&self, args: &[&str]) -> duct::Expression {
        self.command(args).env("CUDA_VISIBLE_DEVICES", "")
    }

    fn run(&self, args: &[&[&str]]) -> Ran {
        Ran::of(&self.without_gpu(&args.concat()))
    }

    fn result(&self) -> Value {
        serde_json::from_str(&self.read("warpcheck-out/run.json")).unwrap()
    }

    fn cells(&self) -> Vec<Value> {
        self.result()["cells"].as_array().unwrap().clone()
    }

    /// One field of every cell.
    fn each(&self, field: &str) -> Vec<String> {
        self.cells()
            .iter()
            .map(|cell| cell[field].as_str().unwrap_or_default().to_owned())
            .collect()
    }

    /// A project whose config selects only its own scenarios, in the order of their names.
    fn with_own_scenarios(limits: &str) -> Self {
        let project = Self::new();
        let matrix = "[matrix]\ntoolkits = ['12.4']\ntags = ['own']";
        project.write(
            "warpcheck.toml",
            format!("scenario-paths = ['own']\n{matrix}\n[limits]\n{limits}"),
        );
        project.write("own/behave.cu", PROGRAM);
        project
    }

    /// A scenario that runs the program to `@end`, and must read `answer` there.
    fn behaving(&self, name: &str, behaviour: &str, answer: u32) {
        let text = format!(
            "kernel = 'behave.cu'\ntags = ['own']\nneeds.gpu = false\nargs = ['{behaviour}']\n\
             steps = [{{ break = '@end' }}, {{ run = true, stops = {{ at = '@end' }} }}, \
             {{ print = 'answer', is = {answer} }}]"
        );
        self.write(&format!("own/{name}.toml"), text);
    }
}

/// Waits for something that must happen. The limit only keeps a broken test from hanging.
#[track_caller]
fn eventually(what: &str, mut has_happened: impl FnMut() -> bool) {
    let start = Instant::now();
    while !has_happened() {
        assert!(start.elapsed() < Duration::from_secs(240), "never: {what}");
        std::thread::sleep(Duration::from_millis(50));
    }
}

/// A behaviour that never ends, and by which its processes can be told from other tests'.
fn unique(behaviour: &str, project: &Project) -> String {
    format!("{behaviour}-{}", project.root.file_name().unwrap())
}

/// The programs, on the host or in a container, that were started with `argument`.
fn programs(argument: &str) -> Vec<u32> {
    let is_it = |pid: &u32| {
        let line = std::fs::read_to_string(format!("/proc/{pid}/cmdline")).unwrap_or_default();
        line.split('\0').nth(1) == Some(argument)
    };
    let pids = std::fs::read_dir("/proc").unwrap().flatten();
    pids.filter_map(|entry| entry.file_name().to_str()?.parse().ok()).filter(is_it).collect()
}

fn docker(args: &[&str]) -> String {
    duct::cmd("docker", args).read().expect("these tests need the docker command and an engine")
}

/// The containers, running or not, that the warpcheck with this process id has made.
fn containers(pid: u32) -> Vec<String> {
    let listing = docker(&["ps", "-a", "--format", r#"{{.ID}} {{.Label "warpcheck.owner"}}"#]);
    let own = listing.lines().filter(|line| line.contains(&format!("]/{pid}/")));
    own.filter_map(|line| Some(line.split_once(' ')?.0.to_owned())).collect()
}

/// warpcheck in the background. It is killed if its test fails.
struct Running(duct::Handle);

impl Running {
    fn start(command: &duct::Expression) -> Self {
        Self(command.stdin_null().stdout_capture().stderr_capture().unchecked().start().unwrap())
    }

    fn pid(&self) -> u32 {
        self.0.pids()[0]
    }

    fn finish(&self) -> Ran {
        Ran::from(self.0.wait().unwrap())
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        self.0.kill().ok();
    }
}

fn signal(pid: u32, signal: nix::sys::signal::Signal) {
    nix::sys::signal::kill(nix::unistd::Pid::from_raw(pid.cast_signed()), signal).unwrap();
}
