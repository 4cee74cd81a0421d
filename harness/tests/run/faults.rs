//! What happens at night: signals, kills, a lost engine, a full disk.

use std::os::unix::net::{UnixListener, UnixStream};
use std::sync::{Arc, Mutex};

use nix::sys::signal::Signal;
use rstest::rstest;

use super::{QUICK, Running, containers, docker, eventually, programs, signal, unique};
use crate::common::{Project, Ran};

const RUN: &[&str] = &["run", "--allow-skips"];

/// A run whose first cell has passed, and whose second is under way.
fn halfway(project: &Project, behaviour: &str, command: &duct::Expression) -> (Running, String) {
    let behaviour = unique(behaviour, project);
    project.behaving("a-first", "well", 42);
    project.behaving("b-second", &behaviour, 42);
    let running = Running::start(command);
    eventually("the second cell starts", || !programs(&behaviour).is_empty());
    (running, behaviour)
}

#[rstest]
#[case(Signal::SIGINT, "container")]
#[case(Signal::SIGTERM, "container")]
#[case(Signal::SIGTERM, "host")]
fn a_signal_leaves_a_valid_partial_run_and_nothing_else(
    #[case] sent: Signal,
    #[case] sandbox: &str,
) {
    let project = Project::with_own_scenarios("step = '10m'");
    let command = project.without_gpu(&[RUN, &["--sandbox", sandbox]].concat());
    let (running, stubborn) = halfway(&project, "stubborn", &command);
    signal(running.pid(), sent);
    running.finish().exits(4).says("--resume");
    assert_eq!(project.each("outcome"), ["pass"]);
    assert_eq!(project.result()["missing"][0]["scenario"], "b-second");
    assert_eq!((containers(running.pid()), programs(&stubborn)), (vec![], vec![]));
    project.run(&[&["report", "warpcheck-out", "--format", "junit"]]).says("b-second");
}

#[test]
fn an_images_health_check_does_not_run_beside_the_session() {
    let project = Project::with_own_scenarios("step = '10m'");
    let base = super::sandboxes::minimal_image(&Project::new());
    project.write("image/Dockerfile", format!("FROM {base}\nHEALTHCHECK CMD exit 0\n"));
    let command = project.without_gpu(&[RUN, &["--image", "./image/Dockerfile"]].concat());
    let (running, _) = halfway(&project, "stubborn", &command);
    let id = containers(running.pid()).remove(0);
    assert_eq!(docker(&["inspect", "-f", "{{.Config.Healthcheck.Test}}", &id]), "[NONE]");
}

#[test]
fn a_time_limit_ends_the_run_as_incomplete() {
    let project = Project::with_own_scenarios("step = '10m'");
    project.behaving("endless", "stubborn", 42);
    project.run(&[RUN, &["--time-limit", "2s"]]).exits(4).says("the time limit ran out");
}

#[test]
fn after_kill_9_resume_finishes_the_matrix_and_repeats_no_cell() {
    let project = Project::with_own_scenarios("");
    let (running, slow) = halfway(&project, "slow", &project.without_gpu(RUN));
    signal(running.pid(), Signal::SIGKILL);
    running.finish();
    eventually("its container goes", || {
        containers(running.pid()).is_empty() && programs(&slow).is_empty()
    });

    let report = project.run(&[&["report", "warpcheck-out", "--format", "markdown"]]);
    report.says("1 passed").says("the run was killed");
    project
        .run(&[RUN, &["--resume", "--scenario", "a-first"]])
        .exits(2)
        .says("the plan has changed");
    let resumed = project.run(&[RUN, &["--resume", "-v"]]).exits(0).says("[1/1] pass");
    assert!(!resumed.stderr.contains("a-first"));
    assert_eq!(project.each("outcome"), ["pass", "pass"]);
}

#[test]
fn a_finished_run_is_never_resumed_on_other_files() {
    let project = Project::with_own_scenarios("");
    project.behaving("mine", "well", 42);
    let resume = || project.run(&[RUN, &["--resume", "-v", "--driver", "package:driver.deb"]]);
    project.write("driver.deb", "never opened, with no GPU");
    resume().exits(0).says("[1/1] pass");
    resume().exits(0).says("this resumes the run that began at");

    let lock = project.read("warpcheck.lock");
    project.write("warpcheck.lock", lock.replacen("size = ", "size = 1", 1));
    resume().exits(2).says("a pinned version");
    project.write("warpcheck.lock", lock);
    resume().exits(0);

    project.write("driver.deb", "another");
    resume().exits(2).says("a file of the matrix has changed");
    std::fs::remove_file(project.root.join("warpcheck-out/journal.jsonl")).unwrap();
    resume().exits(2).says("journal.jsonl has gone");
}

#[test]
fn a_dead_runs_container_is_removed_and_a_live_runs_never_is() {
    let live = Project::with_own_scenarios("step = '10m'");
    let (running, _) = halfway(&live, "stubborn", &live.without_gpu(RUN));
    let id = containers(running.pid()).remove(0);
    let described = docker(&[
        "inspect",
        "-f",
        r#"{{.Image}}|{{index .Config.Labels "warpcheck.owner"}}|{{.HostConfig.NetworkMode}} {{.HostConfig.Privileged}} {{.Config.StopSignal}}"#,
        &id,
    ]);
    let [image, owner, confinement] = described.split('|').collect::<Vec<_>>()[..] else {
        panic!("{described}")
    };
    assert_eq!(confinement, "none false SIGKILL");
    // As a run leaves one that is killed between making and starting it: the same process id, and
    // another start time.
    docker(&["create", "--label", &format!("warpcheck.owner={owner}0"), image, "/bin/sh"]);

    live.run(&[RUN]).exits(2).says("another run is writing");
    Project::new().run(&[&QUICK]).exits(0);
    assert_eq!(containers(running.pid()), [id]);
}

#[rstest]
#[case::once("tries = 1", "error", 3)]
#[case::repaired_by_a_second_try("", "pass", 0)]
fn a_container_that_is_killed_is_no_stacks_failure(
    #[case] limits: &str,
    #[case] outcome: &str,
    #[case] exit: i32,
) {
    let project = Project::with_own_scenarios(limits);
    project.behaving("c-third", "well", 42);
    let (running, slow) = halfway(&project, "slow", &project.without_gpu(RUN));
    // Held still, so that the cell cannot end first.
    signal(running.pid(), Signal::SIGSTOP);
    docker(&["kill", &containers(running.pid())[0]]);
    eventually("the program dies", || programs(&slow).is_empty());
    signal(running.pid(), Signal::SIGCONT);
    running.finish().exits(exit);
    assert_eq!(project.each("outcome"), ["pass", outcome, "pass"]);
}

/// The real engine behind a socket of the test's own, which can stop as an engine does.
struct Relay(Arc<Mutex<Vec<UnixStream>>>);

impl Relay {
    fn start(socket: &camino::Utf8Path) -> Self {
        let engine = std::env::var("DOCKER_HOST").unwrap_or("unix:///var/run/docker.sock".into());
        let (listener, open) =
            (UnixListener::bind(socket).unwrap(), Arc::<Mutex<Vec<_>>>::default());
        let relay = Self(Arc::clone(&open));
        std::thread::spawn(move || {
            for client in listener.incoming().flatten() {
                let server = UnixStream::connect(engine.trim_start_matches("unix://")).unwrap();
                open.lock().unwrap().push(client.try_clone().unwrap());
                for (from, to) in [(&client, &server), (&server, &client)] {
                    let (mut from, mut to) = (from.try_clone().unwrap(), to.try_clone().unwrap());
                    std::thread::spawn(move || {
                        std::io::copy(&mut from, &mut to).ok();
                        to.shutdown(std::net::Shutdown::Both).ok();
                    });
                }
            }
        });
        relay
    }

    fn stop(&self, socket: &camino::Utf8Path) {
        std::fs::remove_file(socket).unwrap();
        for stream in self.0.lock().unwrap().iter() {
            stream.shutdown(std::net::Shutdown::Both).ok();
        }
    }
}

#[test]
fn an_engine_that_stops_makes_errors_and_loses_no_finished_cell() {
    let project = Project::with_own_scenarios("step = '10m'");
    project.behaving("c-third", "well", 42);
    let socket = project.root.join("engine.sock");
    let relay = Relay::start(&socket);
    let command = project.without_gpu(RUN).env("DOCKER_HOST", format!("unix://{socket}"));
    let (running, _) = halfway(&project, "stubborn", &command);
    relay.stop(&socket);
    running.finish().exits(3).says("docker info");
    assert_eq!(project.each("outcome"), ["pass", "error", "error"]);
    eventually("its container goes by itself", || containers(running.pid()).is_empty());

    // It is still named, so there is no falling back to the host.
    Ran::of(&command).exits(3).says("cannot reach the container engine");
    drop(UnixListener::bind(&socket));
    Ran::of(&command).exits(3).says("Connection refused");
    let kept = project.run(&[&["report", "warpcheck-out/previous", "--format", "json"]]).json();
    assert_eq!(
        [0, 1, 2].map(|at| kept["cells"][at]["outcome"].clone()),
        ["pass", "error", "error"]
    );
    project.run(&[&["merge", "warpcheck-out", "--allow-skips", "--out", "night"]]).exits(4);
}

#[test]
fn a_full_disk_is_trouble_and_what_was_written_stays_valid() {
    let project = Project::with_own_scenarios("");
    project.behaving("a-first", "well", 42);
    project.behaving("b-long-transcript", "chatty", 42);
    // A small file system that only this command sees.
    let script = r#"mkdir small && mount -t tmpfs -o size=100k tmpfs small && "$0" run --allow-skips --out small
                    code=$?; cp -r small warpcheck-out; exit $code"#;
    let command = duct::cmd!(
        "unshare",
        "--map-root-user",
        "--mount",
        "sh",
        "-c",
        script,
        crate::common::PROGRAM
    );
    Ran::of(&command.dir(&project.root).env("CUDA_VISIBLE_DEVICES", ""))
        .exits(3)
        .says("Free some disk space");
    assert_eq!(project.each("scenario")[0], "a-first");
    project.run(&[RUN, &["--resume"]]).exits(0);
    assert_eq!(project.each("outcome"), ["pass", "pass"]);
}

#[test]
fn two_runs_share_a_cache_and_an_engine() {
    let projects = [Project::with_own_scenarios(""), Project::with_own_scenarios("")];
    // A source that the cache has never seen, so that both set out to build it.
    let source = format!("{}// {}\n", super::PROGRAM, projects[0].root);
    let runs = projects.each_ref().map(|project| {
        project.write("own/behave.cu", &source);
        project.behaving("mine", "well", 42);
        // Sources are built where they lie, so only the same folder gives the same program.
        let same = projects[0].root.join("own");
        Running::start(
            &project.without_gpu(&[RUN, &["-v", "--scenario-path", same.as_str()]].concat()),
        )
    });
    let builds =
        runs.map(|running| running.finish().exits(0).stderr.matches("Building behave").count());
    assert_eq!(builds.iter().sum::<usize>(), 1);
}

/// Agents take turns with a GPU's lock, whoever started them.
#[test]
fn a_gpus_lock_is_held_until_its_holder_is_gone() {
    use std::io::{BufRead, BufReader, Write};
    use std::process::{Command, Stdio};

    let project = Project::new();
    let lock = project.root.join("gpu.lock");
    let [(mut first, mut first_says), (mut second, mut second_says)] = [(), ()].map(|()| {
        let mut command = Command::new(crate::common::PROGRAM);
        let mut agent =
            command.arg("__agent").stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
        let says = BufReader::new(agent.stdout.take().unwrap()).lines().map(Result::unwrap);
        (agent, says)
    });
    writeln!(first.stdin.as_ref().unwrap(), r#"{{"Lock":"{lock}"}}"#).unwrap();
    assert_eq!(first_says.next().unwrap(), r#"{"Done":null}"#);
    writeln!(second.stdin.as_ref().unwrap(), r#"{{"Lock":"{lock}"}}"#).unwrap();
    let waiting = format!("-> FLOCK  ADVISORY  WRITE {} ", second.id());
    eventually("the second waits", || {
        std::fs::read_to_string("/proc/locks").unwrap().contains(&waiting)
    });
    first.wait().unwrap();
    assert_eq!(second_says.next().unwrap(), r#"{"Done":null}"#);
    second.wait().unwrap();
}

#[test]
fn a_server_that_is_absent_is_skipped_and_one_that_cannot_start_fails() {
    use std::os::unix::fs::{PermissionsExt, symlink};

    let project = Project::new();
    let debugger = crate::doctor::machine::installed(&["cuda-gdb=13.2.20"]).join("bin/cuda-gdb");
    fs_err::create_dir(project.root.join("tools")).unwrap();
    symlink(debugger, project.root.join("tools/cuda-gdb")).unwrap();
    let flags = ["--sandbox=host", "--toolkit=13.2", "--debugger=./tools/cuda-gdb"];
    let outcome = || {
        project.run(&[RUN, &flags, &["--scenario=host-gdbserver"]]);
        project.each("outcome")
    };
    assert_eq!(outcome(), ["skipped"]);
    let server = project.write("tools/cuda-gdbserver", "#!/no/such/interpreter\n");
    fs_err::set_permissions(server, PermissionsExt::from_mode(0o755)).unwrap();
    assert_eq!(outcome(), ["fail"]);
}
