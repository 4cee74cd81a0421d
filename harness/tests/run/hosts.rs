//! Machines with several GPUs, MIG, a Tegra or WSL2, as a stand-in for their driver describes them.

use rstest::rstest;
use warpcheck_core::probe::KEEP_ALIVE_COMMAND;

use crate::common::{PROGRAM, Project, Ran, checkout};
use crate::doctor::machine::{SOUND_DRIVER, compat};

const KERNEL: [&str; 3] = ["--toolkit=12.4", "--scenario=break-in-kernel", "--allow-skips"];
const SECOND_GPU: &str = "GPU-00000002-0000-0000-0000-000000000000";

pub struct FakeMachine {
    pub project: Project,
    name: &'static str,
}

impl FakeMachine {
    /// One of the machines in `fake_driver.c`.
    pub fn new(name: &'static str) -> Self {
        Self::with_driver(name, SOUND_DRIVER)
    }

    fn with_driver(name: &'static str, driver: &str) -> Self {
        let machine = Self { project: Project::new(), name };
        machine.project.write("cuinit.log", "");
        machine.build("lib/libnvidia-ml.so.1", "-DNVML");
        machine.build(&format!("lib/libcuda.so.{driver}"), "-DCUDA");
        let link = machine.project.root.join("lib/libcuda.so.1");
        std::os::unix::fs::symlink(format!("libcuda.so.{driver}"), link).unwrap();
        machine
    }

    fn build(&self, library: &str, flag: &str) {
        let (source, library) =
            (checkout("harness/tests/run/fake_driver.c"), self.project.write(library, ""));
        duct::cmd!("gcc", "-shared", "-fPIC", flag, "-o", library, source).run().unwrap();
    }

    /// `variables` are such as `A=1 B=2`.
    pub fn run(&self, variables: &str, command: &[&[&str]]) -> Ran {
        let root = &self.project.root;
        let own = [
            format!("FAKE_MACHINE={}", self.name),
            format!("FAKE_LOG={root}/cuinit.log"),
            format!("LD_LIBRARY_PATH={root}/lib:{}", compat(SOUND_DRIVER)),
        ];
        let unset = ["-uCUDA_VISIBLE_DEVICES", "-uCUDA_DEVICE_ORDER", "-uSLURM_JOB_ID"];
        let words = unset.into_iter().chain(own.iter().map(String::as_str));
        let words = words.chain(variables.split_whitespace()).chain(command.concat());
        Ran::of(&self.project.start("env", &Vec::from_iter(words)))
    }

    fn planned_architectures(&self, variables: &str) -> Vec<String> {
        let plan =
            self.run(variables, &[&[PROGRAM, "plan", "--json"], &KERNEL[..2]]).exits(0).json();
        let arch = |cell: &serde_json::Value| cell["stack"]["arch"].as_str().unwrap().to_owned();
        plan["cells"].as_array().unwrap().iter().map(arch).collect()
    }
}

#[rstest]
#[case::one_gpu_needs_no_question("one", "CUDA_VISIBLE_DEVICES=0", "sm_90", false)]
#[case::the_fastest_is_first("mixed", "CUDA_VISIBLE_DEVICES=0", "sm_86", true)]
#[case::bus_order("mixed", "CUDA_VISIBLE_DEVICES=0 CUDA_DEVICE_ORDER=PCI_BUS_ID", "sm_75", false)]
#[case::slurm("mixed", "CUDA_VISIBLE_DEVICES=0 SLURM_JOB_ID=7", "sm_75", false)]
#[case::an_instance_of_the_second_card("mig", "CUDA_VISIBLE_DEVICES=MIG-00000003", "sm_80", false)]
#[case::an_instance_by_cudas_number("mig", "CUDA_VISIBLE_DEVICES=0", "sm_80", true)]
fn the_plan_is_for_the_gpu_that_a_cuda_program_would_get(
    #[case] machine: &'static str,
    #[case] variables: &str,
    #[case] arch: &str,
    #[case] starts_cuda: bool,
) {
    let machine = FakeMachine::new(machine);
    assert_eq!(machine.planned_architectures(variables), [arch]);
    assert_eq!(!machine.project.read("cuinit.log").is_empty(), starts_cuda);
}

#[rstest]
#[case("t4", "535.261.03", 12020, &["12.4"], &["ptx-only", "core-without-memory"])]
#[case("4090", "550.163.01", 12040, &["12.4"], &[])]
#[case("b200", "570.172.08", 12080, &["12.9"], &["ptx-only"])]
#[case("b200", "580.95.05", 13000, &["13.2"], &["ptx-only"])]
fn the_default_plan_has_a_toolkit_that_fits(
    #[case] gpu: &'static str,
    #[case] driver: &str,
    #[case] cuda: u32,
    #[case] toolkits: &[&str],
    #[case] cannot_run: &[&str],
) {
    let machine = FakeMachine::with_driver(gpu, driver);
    let variables = format!("FAKE_MODULE={driver} FAKE_CUDA={cuda}");
    let running = || {
        let plan = machine.run(&variables, &[&[PROGRAM, "plan", "--json"]]).exits(0).json();
        let cells = plan["cells"].as_array().unwrap().iter().filter(|cell| cell["runs"] == true);
        let text = |value: &serde_json::Value| value.as_str().unwrap().to_owned();
        let cells = cells.map(|cell| (text(&cell["scenario"]), text(&cell["stack"]["toolkit"])));
        Vec::from_iter(cells.filter(|(_, toolkit)| toolkit != "host"))
    };
    let by_default = running();
    let toolkits_of = |name: &str| {
        let own = by_default.iter().filter(|(scenario, _)| scenario == name);
        Vec::from_iter(own.map(|(_, toolkit)| toolkit.as_str()))
    };
    assert_eq!(toolkits_of("break-in-kernel"), toolkits);
    for scenario in ["ptx-only", "core-without-memory"] {
        assert_eq!(toolkits_of(scenario).is_empty(), cannot_run.contains(&scenario), "{scenario}");
    }

    machine.run(&variables, &[&[PROGRAM, "init"]]).exits(0);
    assert_eq!(running(), by_default);
}

#[test]
fn doctor_debugs_the_gpu_that_it_judges() {
    let machine = FakeMachine::new("mixed");
    machine.run("", &[&[PROGRAM, "doctor", "--debugger=12.4"]]).exits(1).says("RTX A6000, sm_86");
    let log = machine.project.read("cuinit.log");
    assert!(log.lines().last().unwrap().starts_with(SECOND_GPU), "{log}");
}

#[rstest]
#[case("only-mig", "a MIG instance needs CDI")]
#[case("empty-mig", "MIG mode is on, with no instance")]
#[case("orin", "a Tegra needs CDI")]
fn a_gpu_that_cannot_be_asked_for_is_skipped(#[case] machine: &'static str, #[case] reason: &str) {
    let machine = FakeMachine::new(machine);
    machine
        .run("", &[&[PROGRAM, "run", "--gpu=devices", "--driver=host"], &KERNEL])
        .exits(0)
        .says(reason);
    assert_eq!(machine.project.each("outcome"), ["skipped"]);
}

#[test]
fn a_run_keeps_nvml_out_of_its_own_process() {
    let ran = FakeMachine::new("one")
        .run("FAKE_CRASH=1", &[&[PROGRAM, "run", "--sandbox=host"], &KERNEL]);
    ran.exits(3).says("Check that nvidia-smi works");
}

#[rstest]
#[case::until_its_input_closes("0", 124)]
#[case::not_where_cuda_does_not_start("7", 0)]
fn the_keep_alive_process_lives(#[case] gpu: &str, #[case] exit: i32) {
    let machine = FakeMachine::new("one");
    let variables = format!("CUDA_VISIBLE_DEVICES={gpu}");
    let with_input_for = |input: &str, limit: &str| {
        let script = format!(r#"sleep {input} | timeout {limit} "$0" {KEEP_ALIVE_COMMAND}"#);
        machine.run(&variables, &[&["sh", "-c", &script, PROGRAM]])
    };
    with_input_for("0", "60").exits(0);
    assert_eq!(machine.project.read("cuinit.log"), format!("{gpu}\n"));
    with_input_for("4", "3").exits(exit);
}

#[test]
fn a_program_on_orin_gets_its_gpu_by_number() {
    let machine = FakeMachine::new("orin");
    machine.run("", &[&[PROGRAM, "run", "--sandbox=host"], &KERNEL]).exits(1);
    let transcript = machine.project.cells()[0]["transcript"].as_str().unwrap().to_owned();
    let transcript = machine.project.read(&format!("warpcheck-out/{transcript}"));
    assert!(transcript.contains("| libcuda sees [0]"), "{transcript}");
}

#[test]
fn on_wsl_the_driver_store_holds_the_hosts_driver() {
    let machine = FakeMachine::new("one");
    let store = "wsl/drivers/nvlti.inf_amd64_0/libcuda.so.1.1";
    machine.build(&format!("added/{store}"), "-O1");
    machine.build("other/libcuda.so.1.1", "-O2");
    // Only these commands see /usr/lib/wsl.
    let script =
        r#"mount -t overlay overlay -o lowerdir=added:/usr/lib /usr/lib && exec "$0" "$@""#;
    let on_wsl = ["unshare", "--map-root-user", "--mount", "sh", "-c", script, PROGRAM, "run"];
    let is_foreign = |driver: &str| {
        machine.build("lib/libcuda.so.1", &format!("-DLOADS=\"{driver}\""));
        machine.run("", &[&on_wsl, &["--sandbox=host"], &KERNEL]).exits(1);
        machine.project.cells()[0]["findings"].to_string().contains("not the driver under test")
    };
    assert!(!is_foreign(&format!("/usr/lib/{store}")));
    assert!(is_foreign(machine.project.root.join("other/libcuda.so.1.1").as_str()));
    machine.run("", &[&on_wsl, &["--gpu=devices"], &KERNEL]).exits(0).says("WSL2 needs CDI");
}
