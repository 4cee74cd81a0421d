//! The Apptainer sandbox, with the real Apptainer and as a user who is not root.

mod site;

use std::path::PathBuf;

use itertools::Itertools;
use nix::sys::signal::Signal;
use nix::unistd::geteuid;
use rstest::rstest;
use serde_json::Value;
use site::{RUN, Site};

use super::engines::registry;
use super::sandboxes::minimal_image;
use super::{Running, docker, eventually, programs, signal, unique};
use crate::common::{Project, Ran, checkout};
use crate::report::cluster::Cluster;

/// Makes a.sif from the files of the `minimal` image.
fn sif(site: &Site) {
    let container = docker(&["create", &minimal_image(&Project::new()), "sh"]);
    let script = "mkdir files && tar -C files -x && apptainer build a.sif files";
    let export = duct::cmd!("docker", "export", &container);
    let built = Ran::of(&export.pipe(site.command(&["sh", "-c", script])));
    docker(&["rm", &container]);
    built.exits(0);
}

/// A registry on the loopback, and the address of its one image.
fn published_image(project: &Project) -> (Running, String) {
    let (server, address) = registry(project, Value::Null);
    let name = format!("{address}/base");
    docker(&["tag", &minimal_image(&Project::new()), &name]);
    docker(&["push", &name]);
    docker(&["rmi", &name]);
    (server, format!("docker://{name}"))
}

#[test]
fn the_scenarios_that_need_no_gpu_pass_in_each_kind_of_image() {
    let project = Project::new();
    let names = "['device-debug-info', 'host-gdbserver', 'host-python', 'host-stop']";
    project.write("warpcheck.toml", format!("[matrix]\nscenarios = {names}"));
    let site = Site::new(project, &["--toolkit=13.2"]);
    let project = &site.project;
    let (_registry, address) = published_image(project);
    let (file, folder) = ("A,b:c.sif", "./root,ro:fs");
    Ran::of(&site.command(&["apptainer", "pull", site.path(file).as_str(), &address])).exits(0);
    Ran::of(&site.command(&["apptainer", "build", "--sandbox", folder, &address])).exits(0);

    let run = |images: &[&str], more: &[&str]| {
        let images = images.iter().flat_map(|image| ["--image", image]);
        Ran::of(&site.run(&images.chain(more.iter().copied()).collect_vec()))
    };
    run(&["minimal", file, folder, &address], &[]).exits(0);
    let cells = project.cells();
    assert_eq!(cells.len(), 16);
    for cell in &cells {
        // This build of cuda-gdb has no Python.
        let lacks_python = cell["scenario"] == "host-python" && cell["outcome"] == "unsupported";
        assert!(cell["outcome"] == "pass" || lacks_python, "{cell}");
        assert_eq!(cell["stack"]["sandbox"], "apptainer");
        assert!(cell["facts"]["engine"].as_str().unwrap().starts_with("apptainer 1."));
    }
    let hash = duct::cmd!("sha256sum", site.path(file)).read().unwrap();
    let of_file = cells.iter().find(|cell| cell["stack"]["image"] == file).unwrap();
    assert_eq!(of_file["facts"]["image_digest"], format!("sha256:{}", &hash[..64]));

    // A result is taken over only as long as its image is the same.
    let again = ["--scenario=host-stop", "--reuse=warpcheck-out"];
    let reused = || project.each("reused").iter().map(|time| !time.is_empty()).collect_vec();
    project.write("root,ro:fs/etc/motd", "changed");
    run(&[file, folder], &again).exits(0);
    assert_eq!(reused(), [true, false]);
    let label = ["apptainer", "sif", "add", "--datatype=7", &format!("./{file}"), "warpcheck.toml"];
    Ran::of(&site.command(&label)).exits(0);
    run(&[file, folder], &again).exits(0);
    assert_eq!(reused(), [false, true]);

    // The image has no cuda-gdb, whatever this machine has.
    let doctor = Ran::of(&site.command(&["warpcheck", "doctor", "--json", "--image", file]));
    let findings = doctor.exits(1).json()["findings"].as_array().unwrap().clone();
    assert!(findings.iter().any(|finding| finding["cause"] == "debugger-not-found"));

    run(&[&address.replace("base", "absent")], &[]).exits(3).says("cannot pull docker://");
    site.assert_nothing_is_left();
}

#[test]
fn a_cell_is_closed_to_the_users_variables_and_a_killed_run_leaves_nothing() {
    let project = Project::with_own_scenarios("");
    // The program writes what looks like the debugger's answer to the output of process 1.
    project.behaving("forger", "forge", 42);
    let stubborn = unique("stubborn", &project);
    project.behaving("stubborn", &stubborn, 42);
    let site = Site::new(project, &[]);
    let project = &site.project;

    project.write("empty/file", "");
    let variables = [
        ("APPTAINER_BIND", "empty:/bin"),
        ("SINGULARITY_MOUNT", "source=absent,destination=/absent"),
        ("APPTAINERENV_CUDBG_USE_LEGACY_DEBUGGER", "1"),
        ("SINGULARITYENV_SHELL", "/absent"),
    ];
    let forger = site.run(&["--scenario=forger"]);
    Ran::of(&forger).exits(0);
    let plain = project.each("fingerprint");
    let set = variables.iter().fold(forger.clone(), |it, (name, value)| it.env(name, value));
    variables.iter().fold(Ran::of(&set).exits(0), |ran, (name, _)| ran.says(name));
    assert_eq!(
        (project.each("outcome"), project.each("fingerprint")),
        (vec!["pass".into()], plain)
    );

    // A SIF file needs the most: a FUSE driver beside the container. Where a machine keeps FUSE from
    // its users, the file is unpacked instead.
    sif(&site);
    let has_fuse = site.command(&["sh", "-c", ": <> /dev/fuse"]).stderr_null().run().is_ok();
    for (ending, freezes) in [(Signal::SIGINT, true), (Signal::SIGKILL, false)] {
        let running = Running::start(&site.run(&["--scenario=stubborn", "--image=a.sif"]));
        eventually("the program has forked", || programs(&stubborn).len() > 1);
        let is_fuse = |(_, program): &(u32, PathBuf)| program.ends_with("squashfuse_ll");
        let fuse = site.processes().into_iter().find(is_fuse);
        assert_eq!(fuse.is_some(), has_fuse);
        if let Some((fuse, _)) = fuse.filter(|_| freezes) {
            // Apptainer then cannot end by itself.
            signal(fuse, Signal::SIGSTOP);
        }
        signal(running.pid(), ending);
        running.finish();
        eventually("all ends", || programs(&stubborn).is_empty() && site.processes().is_empty());
    }
    // The next run removes the killed one's folder from the cache.
    project.write("broken.sif", "no image");
    let broken = Ran::of(&site.run(&["--scenario=forger", "--image=broken.sif"]));
    broken.exits(3).says("Apptainer cannot start").says("format not recognized");
    site.assert_nothing_is_left();
}

/// The stand-in driver runs no kernel, so each cell fails. The findings show what its sandbox had.
#[test]
fn a_stand_in_driver_arrives_as_the_library_list_and_the_conditions_say() {
    let project = Project::new();
    project.write("warpcheck.toml", "[limits]\ntries = 1\nlock = '1s'");
    let site = Site::new(project, &["--toolkit=12.4", "--scenario=backtrace"]);
    let project = &site.project;
    let script = checkout("harness/tests/run/apptainer/with-gpu.sh");
    let unshare = if geteuid().is_root() { "--mount" } else { "-rm" };
    let run_as = |user: &[&str], more: &[&str]| {
        Ran::of(&site.start(&[&["unshare", unshare, script.as_str()], user, RUN, more].concat()))
    };
    let run = |more: &[&str]| run_as(Site::as_user(), more);
    let finding = |cell: &Value, cause: &str| {
        cell["findings"].as_array().unwrap().iter().find(|it| it["cause"] == cause).cloned()
    };

    run(&["--gpu=auto", "--gpu=devices"]).exits(1);
    let cells = project.cells();
    assert_eq!(cells.iter().map(|it| &it["facts"]["gpu_way"]).collect_vec(), ["nv", "devices"]);
    for (cell, folder) in cells.iter().zip(["/.singularity.d/libs", "/driver"]) {
        let transcript = cell["transcript"].as_str().unwrap();
        let controls = project.read(&format!("warpcheck-out/{transcript}"));
        assert!(controls.contains(&format!("{folder}/libcudadebugger.so.1\"}}")), "{controls}");
        assert_eq!(finding(cell, "backend-missing"), None);
        // The control's program is copied in after the container's start.
        let control = "warpcheck's own kernel fails too (exit code 2): CUDA error";
        assert!(cell["findings"].to_string().contains(control), "{cell}");
    }

    let list = "tools/etc/apptainer/nvliblist.conf";
    project.write(list, project.read(list).replace("libcudadebugger.so\n", ""));
    run(&[]).exits(1);
    assert_ne!(project.cells()[0]["fingerprint"], cells[0]["fingerprint"]);
    // With no FUSE here, an ordinary user's SIF file has to be unpacked.
    sif(&site);
    run(&["--image=a.sif"]).exits(1);
    let missing = finding(&project.cells()[0], "backend-missing").unwrap();
    assert_eq!(missing["detail"], "not-injected");
    assert!(missing["fix"].as_str().unwrap().contains(list), "{missing}");

    let conditions = [
        ("noexec-tmpdir", "tmpdir-unusable", "is mounted noexec"),
        ("read-only-tmpdir", "tmpdir-unusable", "cannot be written"),
        ("closed-nodes", "device-permission", "/dev/nvidiactl"),
        ("no-backend", "backend-missing", "the loader finds no"),
    ];
    let flags = conditions.iter().flat_map(|it| ["--condition", it.0]).collect_vec();
    let check_conditions = |user: &[&str]| {
        run_as(user, &flags).exits(1);
        for (cell, (_, cause, evidence)) in project.cells().iter().zip_eq(conditions) {
            let found = finding(cell, cause).unwrap_or_default();
            assert!(found["evidence"].to_string().contains(evidence), "{cell}");
        }
    };
    check_conditions(Site::as_user());

    let locks = project.root.read_dir_utf8().unwrap().flatten().map(|it| it.into_path());
    let lock = locks.filter(|path| path.as_str().contains("warpcheck-gpu-")).exactly_one();
    let held = std::fs::File::open(lock.ok().unwrap()).unwrap();
    held.lock().unwrap();
    run(&[]).exits(3).says("another debug session has held the GPU");
    drop(held);

    // Root's containers have no user namespace. It comes last, since it leaves files of its own.
    check_conditions(&[]);
    site.assert_nothing_is_left();
}

#[test]
fn slurm_runs_a_bundle_that_carries_its_sif_file() {
    let selection = ["--toolkit=12.4", "--scenario=host-stop", "--scenario=device-debug-info"];
    let site = Site::new(Project::new(), &selection);
    sif(&site);
    site.bundle(&[&selection[..], &["--image=a.sif"]].concat());
    fs_err::remove_file(site.path("a.sif")).unwrap();

    let cluster = Cluster::start();
    let night = ["tools/submit.sh", "--bundle", "warpcheck.bundle", "--out", "warpcheck-out"];
    let tasks = ["--feature", "r580", "--shards", "2", "--", "--sandbox", "apptainer"];
    let night = site.command(&[&night[..], &["--allow-skips"], &tasks].concat());
    Ran::of(&night.env("SLURM_CONF", &cluster.config)).exits(0);
    assert_eq!(site.project.each("outcome"), ["pass", "pass"]);
    for cell in site.project.cells() {
        assert_eq!([&cell["stack"]["sandbox"], &cell["stack"]["image"]], ["apptainer", "a.sif"]);
    }
    site.assert_nothing_is_left();
}

#[rstest]
#[case(&["run", "--image", "./a.sif"], "add `--sandbox apptainer`")]
#[case(&["plan", "--image", "./folder", "--sandbox", "container"], "add `--sandbox apptainer`")]
#[case(&["run", "--image", "docker://debian:12"], "name it `debian:12`")]
#[case(&["run", "--gpu", "nv"], "add `--sandbox apptainer`")]
#[case(&["run", "--sandbox", "apptainer", "--gpu", "cdi"], "auto, nv and devices")]
#[case(&["run", "--sandbox", "apptainer", "--image", "folder/Dockerfile"], "cannot build a Dockerfile")]
#[case(&["run", "--sandbox", "apptainer", "--image", "b.sif"], "there is no file or folder b.sif")]
#[case(&["run", "--sandbox", "apptainer", "--image", "docker://"], "not a valid image")]
fn what_does_not_fit_the_sandbox_is_refused_with_advice(#[case] args: &[&str], #[case] why: &str) {
    let project = Project::new();
    project.write("a.sif", "");
    project.write("folder/Dockerfile", "");
    project.run(&[args]).exits(2).says(why);
}

#[test]
fn without_apptainer_the_run_says_where_to_get_it() {
    let project = Project::new();
    project.write("warpcheck.toml", "sandbox = 'apptainer'");
    Ran::of(&project.without_gpu(&["run"]).env("PATH", "")).exits(3).says("no apptainer on PATH");
}
