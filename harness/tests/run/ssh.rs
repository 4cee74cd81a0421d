//! The ssh sandbox, against a real sshd in a container.

use itertools::Itertools;
use nix::sys::signal::Signal;
use testcontainers::core::WaitFor;
use testcontainers::runners::SyncRunner;
use testcontainers::{Container, GenericImage, ImageExt};

use super::{QUICK, Running, eventually, programs, signal, unique};
use crate::common::{Project, Ran, cache};

const SERVER_FILES: [&str; 14] = [
    "/usr/sbin/sshd",
    "/bin/sh",
    "/bin/tar",
    "/bin/mkdir",
    "/bin/mktemp",
    "/bin/mv",
    "/bin/rm",
    "/bin/ls",
    "/bin/cat",
    "/bin/grep",
    "/usr/bin/cksum",
    "/bin/chmod",
    "/bin/uname",
    "/bin/sleep",
];

/// An image of this machine's own sshd and what the sandbox asks of a remote host.
fn import_image(project: &Project) {
    let listing = duct::cmd("ldd", SERVER_FILES).read().expect("these tests need sshd");
    let libraries =
        listing.split_whitespace().filter(|word| word.starts_with('/') && word.contains(".so"));
    let files = SERVER_FILES.into_iter().chain(libraries).unique().map(|path| &path[1..]);
    let archive = duct::cmd("tar", ["-C", "/", "-ch"].into_iter().chain(files));
    project.write("context/root.tar", archive.stdout_capture().run().unwrap().stdout);
    let users = r"root:*:0:0::/root:/bin/sh\nsshd:*:100:100::/run/sshd:/bin/sh\n";
    let set_up = format!("mkdir -p /root /run/sshd && printf '{users}' > /etc/passwd");
    let base = super::sandboxes::minimal_image(&Project::new());
    project.write("context/Dockerfile", format!("FROM {base}\nADD root.tar /\nRUN {set_up}\n"));
    let build = duct::cmd!(
        "docker",
        "build",
        "-q",
        "--network=none",
        "-t",
        "warpcheck-test-sshd:1",
        "context"
    );
    build.env("DOCKER_BUILDKIT", "0").dir(&project.root).stdout_null().run().unwrap();
}

/// Starts the server on loopback, and writes a client config that calls it `box`.
fn serve(project: &Project) -> Container<GenericImage> {
    import_image(project);
    for key in ["host", "user"] {
        duct::cmd!("ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", key)
            .dir(&project.root)
            .run()
            .unwrap();
    }
    let port = std::net::TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().port();
    let root = &project.root;
    let client = format!(
        "HostName 127.0.0.1\nPort {port}\nUser root\nIdentityFile {root}/user\nUserKnownHostsFile {root}/known"
    );
    project.write("ssh_config", format!("Host box\n{client}\n"));
    let settings = format!(
        "ListenAddress 127.0.0.1:{port}\nHostKey /host\nAuthorizedKeysFile /user.pub\nStrictModes no\n"
    );
    let start = "chmod 600 /host && exec /usr/sbin/sshd -D -e -f /sshd_config";
    let server = GenericImage::new("warpcheck-test-sshd", "1")
        .with_wait_for(WaitFor::message_on_stderr("Server listening"))
        .with_network("host")
        .with_copy_to("/sshd_config", settings.into_bytes())
        .with_copy_to("/host", project.read("host").into_bytes())
        .with_copy_to("/user.pub", project.read("user.pub").into_bytes())
        .with_cmd(["/bin/sh", "-c", start]);
    project.write("known.later", format!("[127.0.0.1]:{port} {}", project.read("host.pub")));
    server.start().unwrap()
}

#[test]
fn a_remote_host_must_be_known_and_a_dropped_link_is_an_error() {
    let project = Project::with_own_scenarios(
        "tries = 1\nstep = '10m'\n[ssh]\nhost = 'box'\noptions = ['-F', 'ssh_config']",
    );
    let _server = serve(&project);
    let run = ["run", "--allow-skips"];
    project.behaving("a-first", "well", 42);
    project.run(&[&run]).exits(3).says("Host key verification failed");

    project.write("known", project.read("known.later"));
    let stubborn = unique("stubborn", &project);
    project.behaving("b-second", &stubborn, 42);
    project.behaving("c-third", "well", 42);
    let running = Running::start(&project.without_gpu(&run));
    eventually("the second cell starts", || !programs(&stubborn).is_empty());
    let threads = std::fs::read_dir(format!("/proc/{}/task", running.pid())).unwrap().flatten();
    let children = threads
        .flat_map(|thread| std::fs::read_to_string(thread.path().join("children")))
        .join(" ");
    signal(children.split_whitespace().exactly_one().unwrap().parse().unwrap(), Signal::SIGKILL);

    running.finish().exits(3).says("lost the sandbox");
    assert_eq!(project.each("outcome"), ["pass", "error", "pass"]);
    assert_eq!(project.cells()[0]["stack"]["sandbox"], "ssh");
    eventually("the remote processes end", || programs(&stubborn).is_empty());
}

/// The client here is a stand-in that runs the command on this machine, with a toolkit on `PATH`.
#[test]
fn a_remote_hosts_own_nvcc_and_debugger_are_used_there() {
    let project = Project::new();
    project.run(&[&QUICK]).exits(0);
    let folder_of = |tool: &str| {
        let files = walkdir::WalkDir::new(cache()).into_iter().flatten().map(|one| one.into_path());
        let mut tools = files.filter(|path| path.ends_with(format!("tree/bin/{tool}")));
        tools
            .find(|path| crate::common::is_real_12_4(path))
            .unwrap()
            .parent()
            .unwrap()
            .display()
            .to_string()
    };
    let (nvcc, debugger) = (folder_of("nvcc"), folder_of("cuda-gdb"));
    let remote = format!("PATH={nvcc}:{debugger}:$PATH  XDG_CACHE_HOME={}", project.root);
    let client = project.write(
        "bin/ssh",
        format!("#!/bin/sh\nfor last; do :; done\n{remote} exec sh -c \"$last\""),
    );
    duct::cmd!("chmod", "+x", &client).run().unwrap();

    let command = project.without_gpu(&[
        "run",
        "--allow-skips",
        "--ssh",
        "box",
        "--toolkit",
        "host",
        "--scenario=host-stop",
        "--scenario=device-debug-info",
    ]);
    Ran::of(
        &command.env("PATH", format!("{}/bin:{}", project.root, std::env::var("PATH").unwrap())),
    )
    .exits(0);
    assert_eq!(project.each("outcome"), ["pass", "pass"]);
    let facts = &project.cells()[0]["facts"];
    assert_eq!(
        (&facts["toolkit_source"], &facts["debugger_version"]),
        (&"host".into(), &"12.4".into())
    );

    let path = format!("{}/bin:{}", project.root, std::env::var("PATH").unwrap());
    let there = |args: &[&str]| Ran::of(&project.without_gpu(args).env("PATH", &path));
    let shown = debugger.replacen(&std::env::var("HOME").unwrap(), "~", 1);
    there(&["doctor", "--ssh", "box"]).says(&format!("12.4, {shown}/cuda-gdb"));
    project.write("own/k.cu", "__global__ void k(int *n) { ++*n; }\nint main() {}\n");
    let keys = "build.command = 'nvcc k.cu'\nprogram = 'a.out'\nneeds.gpu = false";
    project.write("own/mine.toml", format!("{keys}\nsteps = [{{ device-debug-info = true }}]"));
    let own = ["--scenario-path", "own", "--scenario", "mine", "--toolkit", "host"];
    there(&[&["run", "--allow-skips", "--ssh", "box"], &own[..]].concat()).exits(0);
    assert_eq!(project.each("outcome"), ["pass"]);
}
