//! The keys of a scenario's file. The doc comments go into the JSON Schema, so editors show them.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::Deserialize;
use toml::Spanned;
use warpcheck_core::binary::Arch;
use warpcheck_core::support::Version;

use super::{Coordinates, Proof, Releases, Side};

/// The JSON Schema of a scenario's file.
pub fn schema() -> schemars::Schema {
    schemars::schema_for!(ScenarioFile)
}

/// A scripted cuda-gdb session, with the values that it must see.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, rename_all = "kebab-case")]
#[schemars(title = "warpcheck scenario")]
pub struct ScenarioFile {
    /// The version of this format: 1.
    #[serde(rename = "format")]
    _format: Option<u32>,
    /// What the scenario proves, in one line.
    #[serde(default)]
    pub about: String,
    /// The .cu file to compile: one beside this file, or one of warpcheck's own. If `program` is
    /// given too, this file only supplies the markers.
    #[schemars(with = "Option<String>")]
    pub kernel: Option<Spanned<String>>,
    /// The folder that is built in and run in, relative to this file. It is never written to.
    #[schemars(with = "Option<String>")]
    pub project: Option<Spanned<String>>,
    /// The folder of the project in which the program starts, if it is not the top one.
    #[schemars(with = "Option<String>")]
    pub working_folder: Option<Spanned<String>>,
    /// A Python script to debug, relative to the project.
    #[schemars(with = "Option<String>")]
    pub script: Option<Spanned<String>>,
    /// The interpreter of the script's environment. By default it is the sandbox's python3.
    #[schemars(with = "Option<String>")]
    pub python: Option<Spanned<String>>,
    /// Ignored files and folders of the project that the program reads, and that no argument names.
    #[serde(default)]
    #[schemars(with = "Vec<String>", !default)]
    pub inputs: Vec<Spanned<String>>,
    /// The program to debug, relative to the project, or else to this file.
    #[schemars(with = "Option<String>")]
    pub program: Option<Spanned<String>>,
    /// A folder that holds `program` and the files that it needs. All of it goes into the sandbox.
    pub folder: Option<String>,
    /// Tags by which `--tag` selects the scenario.
    #[serde(default)]
    pub tags: Vec<String>,
    /// The program's arguments.
    #[serde(default)]
    #[schemars(with = "Vec<String>", !default)]
    pub args: Vec<Spanned<String>>,
    /// The program's environment variables.
    #[serde(default)]
    #[schemars(with = "BTreeMap<String, String>", !default)]
    pub env: BTreeMap<String, Spanned<String>>,
    #[serde(default)]
    pub needs: Needs,
    /// Run the debugger and the program as a user other than root.
    #[serde(default)]
    pub unprivileged: bool,
    /// Let no other session use the GPU meanwhile, even under `--jobs`.
    #[serde(default)]
    pub exclusive: bool,
    /// What a pass proves about device code: "values" by default, or "lines" for optimised code.
    pub proof: Option<Proof>,
    /// Shell commands that run before the debugger, in the shell that starts it.
    pub setup: Option<String>,
    #[serde(default)]
    pub build: Build,
    /// The steps. Each has one action, and says what the debugger must answer.
    #[schemars(with = "Vec<StepFile>")]
    pub steps: Spanned<Vec<Spanned<StepFile>>>,
}

/// What the scenario needs. It does not run where these are not available.
#[derive(Default, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Needs {
    /// Whether it needs a GPU; true by default. With false, no GPU is visible to the program.
    pub gpu: Option<bool>,
    /// The oldest architecture that it can run on, such as "sm_70".
    #[schemars(with = "Option<String>")]
    pub arch: Option<Arch>,
    /// The oldest cuda-gdb that has what it tries, such as "12.9".
    #[schemars(with = "Option<String>")]
    pub debugger: Option<Version>,
    /// The oldest toolkit that can build it.
    #[schemars(with = "Option<String>")]
    pub toolkit: Option<Version>,
    /// The oldest driver that it can run on, such as "580".
    #[schemars(with = "Option<String>")]
    pub driver: Option<Version>,
    /// Whether it needs a cuda-gdb that has Python.
    #[serde(default)]
    pub python: bool,
    /// A library that the sandbox must have, such as "libnvrtc.so".
    pub library: Option<String>,
    /// Python modules that the sandbox's python3 must have for the script, such as "cupy".
    #[serde(default)]
    pub modules: Vec<String>,
}

/// How `kernel` or the project is compiled, in addition to `nvcc -g -G`.
#[derive(Default, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, default, rename_all = "kebab-case")]
pub struct Build {
    /// The shell command that builds the project. It runs with your rights, in a copy.
    #[schemars(with = "Option<String>")]
    pub command: Option<Spanned<String>>,
    /// Packages of conda-forge that `command` needs, such as "cmake" or "libcublas-dev".
    #[schemars(with = "Vec<String>")]
    pub packages: Vec<Spanned<String>>,
    /// Further files to compile into the program. With `command`: ignored files that it needs.
    #[schemars(with = "Vec<String>")]
    pub sources: Vec<Spanned<String>>,
    /// Further arguments for nvcc.
    pub flags: Vec<String>,
    /// A file to compile into libNAME.so, beside the program.
    #[schemars(with = "Option<String>")]
    pub library: Option<Spanned<String>>,
    /// Embed PTX and no machine code.
    pub ptx_only: bool,
    /// Build with `-O3 -lineinfo` in place of `-G`.
    pub optimised: bool,
}

#[derive(Default, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, default, rename_all = "kebab-case")]
pub struct StepFile {
    /// Set a breakpoint at "@marker", "file:line" or a function.
    pub r#break: Option<String>,
    /// With `break`: the breakpoint's condition.
    pub r#if: Option<String>,
    /// With `break`: delete the breakpoint at its first stop.
    pub temporary: bool,
    /// With `break`: allow a breakpoint in code that is not loaded yet.
    pub pending: bool,
    /// Delete all breakpoints.
    pub delete_breakpoints: bool,
    /// A `set` command, without the word `set`.
    pub set: Option<String>,
    /// Start the program under the debugger.
    pub run: bool,
    /// Resume the program.
    pub r#continue: bool,
    /// Step one line, over calls.
    pub next: bool,
    /// Step one line, into calls.
    pub step: bool,
    pub step_instruction: bool,
    /// Run until the function returns.
    pub finish: bool,
    /// Delete the breakpoints, and run the program to its end.
    pub finish_program: bool,
    /// Switch to a device thread.
    pub focus: Option<FocusFile>,
    /// An expression to evaluate.
    pub print: Option<String>,
    /// With `print`: the expected value, as cuda-gdb writes it.
    pub is: Option<Scalar>,
    /// With `is`: by how much the number may differ.
    pub within: Option<f64>,
    /// With `print`, in place of `is`: a regular expression that the value must match.
    pub matches: Option<String>,
    /// The values of locals and arguments, by name.
    pub variables: Option<BTreeMap<String, VariableFile>>,
    /// The whole call stack, innermost first, each frame as "function" or "function @marker".
    pub backtrace: Option<Vec<String>>,
    /// Select a frame, as "function" or "function @marker".
    pub frame: Option<String>,
    /// One of cuda-gdb's tables: devices, kernels, blocks, warps, lanes and so on.
    pub list: Option<String>,
    /// With `list`: how many rows the table must have.
    pub rows: Option<usize>,
    /// With `list`: the values that one row must have, by column.
    pub row: Option<BTreeMap<String, Scalar>>,
    /// A console command. A word such as "@marker" becomes its file and line.
    pub console: Option<String>,
    /// A GDB/MI command. A word such as "@marker" becomes its file and line.
    pub mi: Option<String>,
    /// Start the program with no debugger.
    pub launch: bool,
    /// Wait for the launched program to end.
    pub wait_program: bool,
    /// The expected exit code, with `finish-program` (0 by default) or `wait-program`.
    pub exit_code: Option<i32>,
    /// Attach to the launched program.
    pub attach: bool,
    /// Detach from the program, and let it run on.
    pub detach: bool,
    /// Send the running program SIGINT.
    pub interrupt: bool,
    /// Start the program under cuda-gdbserver, and connect to it.
    pub serve: bool,
    /// Open a GPU core dump in the working folder.
    pub open_core: Option<String>,
    /// Run the program under compute-sanitizer: memcheck, racecheck, initcheck, synccheck or
    /// leak-check. Without `reports`, the run must be clean.
    pub sanitize: Option<String>,
    /// With `sanitize`: further arguments of the program, for this run.
    pub args: Option<Vec<String>>,
    /// With `sanitize`: the fault that it must report.
    pub reports: Option<ReportFile>,
    /// With `reports`: the file to which the sanitizer dumps a GPU core, for `open-core`.
    pub core: Option<String>,
    /// Check that the program's device code has debug information, which -G adds.
    pub device_debug_info: bool,
    pub stops: Option<StopFile>,
    /// Text that the program must have written by the end of this step.
    pub output: Option<String>,
    /// This step's time limit, in place of the usual one.
    pub seconds: Option<f64>,
    /// Never judge this step from a stored stop, since a core rightly gives another answer.
    pub live: bool,
    /// A regular expression that the step's console text must match, or the result of its `mi`.
    pub shows: Option<String>,
    /// A regular expression that the debugger's warnings during the step must match.
    pub warns: Option<String>,
    /// A regular expression that nothing which the debugger writes during the step may match.
    pub hides: Option<String>,
    /// The debugger must refuse the command, with an error that matches this regular expression.
    pub refused: Option<String>,
    /// Each record of the step must obey the grammar of GDB/MI.
    pub well_formed: bool,
    /// How many times to take the step.
    pub repeat: Option<usize>,
    /// Take the step only where each of these parts is at least this release.
    pub since: Option<Releases>,
    /// Take the step only where one of these parts is older than this release.
    pub before: Option<Releases>,
}

/// Where and how the program must stop.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct StopFile {
    /// The function.
    pub r#in: Option<String>,
    /// "@marker" or "file:line".
    pub at: Option<String>,
    pub on: Option<Side>,
    /// GDB's reason, such as "breakpoint-hit".
    pub reason: Option<String>,
    /// Such as "CUDA_EXCEPTION_14", or several joined by "|", of which one may be "none". Without it,
    /// a stop on a signal fails.
    pub signal: Option<String>,
    pub block: Option<CoordinatesFile>,
    pub thread: Option<CoordinatesFile>,
    /// With `finish`: the value that the function must return.
    pub returns: Option<Scalar>,
    /// The number of the breakpoint that the stop must name.
    pub breakpoint: Option<u32>,
}

/// A fault that compute-sanitizer must report.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct ReportFile {
    /// Text of the report's first line, such as "Invalid __global__ write".
    pub error: String,
    /// "@marker" or "file:line". For a race, a list of both lines.
    pub at: LinesFile,
    pub thread: Option<CoordinatesFile>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(untagged, expecting = "`at` is \"@marker\" or \"file:line\", or a list of them")]
pub enum LinesFile {
    One(String),
    Several(Vec<String>),
}

impl From<LinesFile> for Vec<String> {
    fn from(written: LinesFile) -> Self {
        match written {
            LinesFile::One(line) => vec![line],
            LinesFile::Several(lines) => lines,
        }
    }
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct FocusFile {
    /// The kernel's number. It is needed when the focus is on the host.
    pub kernel: Option<u32>,
    /// 0 by default.
    pub block: Option<CoordinatesFile>,
    pub thread: CoordinatesFile,
}

/// A block or a thread, as x or [x, y, z].
#[derive(Clone, Copy, Deserialize, JsonSchema)]
#[serde(untagged, expecting = "a block or thread is a number, or a list of three")]
pub enum CoordinatesFile {
    X(u32),
    All([u32; 3]),
}

impl From<CoordinatesFile> for Coordinates {
    fn from(written: CoordinatesFile) -> Self {
        match written {
            CoordinatesFile::X(x) => Self([x, 0, 0]),
            CoordinatesFile::All(all) => Self(all),
        }
    }
}

#[derive(Deserialize, JsonSchema)]
#[serde(
    untagged,
    expecting = "a variable has a value, or a table with `is` and `within` or with `matches`"
)]
pub enum VariableFile {
    Plain(Scalar),
    Table(ValueFile),
}

#[derive(Default, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct ValueFile {
    pub is: Option<Scalar>,
    /// By how much the number may differ.
    pub within: Option<f64>,
    /// In place of `is`: a regular expression that the value must match.
    pub matches: Option<String>,
}

/// A value as cuda-gdb writes it. Numbers, true and false need no quotes.
#[derive(Deserialize, JsonSchema)]
#[serde(untagged, expecting = "put the value in quotes, as cuda-gdb writes it")]
pub enum Scalar {
    Text(String),
    Number(i64),
    Float(f64),
    Boolean(bool),
}

impl From<Scalar> for String {
    fn from(value: Scalar) -> String {
        match value {
            Scalar::Text(text) => text,
            Scalar::Number(number) => number.to_string(),
            Scalar::Float(number) => number.to_string(),
            Scalar::Boolean(boolean) => boolean.to_string(),
        }
    }
}
