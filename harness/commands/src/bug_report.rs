//! Writes the bug report of `report`, `bisect` and `explore`. For a compiler's fault it builds the
//! report's own program, to quote its debug information.

use std::fmt::Display;
use std::time::Duration;

use itertools::Itertools;
use warpcheck_core::config::{DebuggerSpec, Labelled, ToolkitSpec};
use warpcheck_core::model::{Cell, Reproducer};
use warpcheck_core::progress;
use warpcheck_core::support::files::Scratch;
use warpcheck_core::support::tool;
use warpcheck_provision::provision::{ProvisionError, Provisioner, Unavailable};
use warpcheck_report::issue::{self, Attachments, Case, CoreDump, DebugInfo, Question};
use warpcheck_runner::Project;
use warpcheck_session::scenario::{Code, Recipe, Source};
use warpcheck_verdict::defects::Part;

const DUMP_LIMIT: Duration = Duration::from_secs(60);

/// What the program is built and read with. What is absent is fetched from the default channel.
#[derive(Clone, Copy, Default)]
struct Tools<'a> {
    provisioner: Option<&'a Provisioner>,
    toolkit: Option<&'a Labelled<ToolkitSpec>>,
    debugger: Option<&'a Labelled<DebuggerSpec>>,
}

/// With no `provisioner`, the default cache and channel are used if they are needed.
pub fn write(case: &Case, core: Option<CoreDump>, provisioner: Option<&Provisioner>) -> String {
    write_with(case, core, Tools { provisioner, ..Tools::default() })
}

/// For a case that has just run in `project`, whose own compiler may be in no channel. A debugger that
/// the user has installed brings its cuobjdump, so that nothing has to be fetched.
pub fn write_for(case: &Case, project: &Project) -> String {
    let (matrix, stack) = (&project.config.matrix, &case.cell.stack);
    let mut toolkits = matrix.toolkits.iter().filter(|it| it.spec != ToolkitSpec::Image);
    let mut installed =
        matrix.debuggers.iter().filter(|it| matches!(it.spec, DebuggerSpec::Path(_)));
    let tools = Tools {
        provisioner: Some(&project.provisioner),
        toolkit: toolkits.find(|it| it.label == stack.toolkit),
        debugger: installed.find(|it| it.label == stack.debugger),
    };
    write_with(case, None, tools)
}

fn write_with(case: &Case, core: Option<CoreDump>, tools: Tools) -> String {
    let is_compilers = case.part == Some(Part::Compiler) && case.cell.needs_gpu;
    let debug_info = case.reproducer.as_ref().filter(|_| is_compilers).map(|reproducer| {
        debug_info(case, reproducer, tools).unwrap_or_else(|why| {
            progress::notice(format_args!(
                "warning: the report lacks the debug information: {why}"
            ));
            DebugInfo::Unavailable(why)
        })
    });
    issue::render(case, &Attachments { core, debug_info })
}

fn reason(error: impl Display) -> String {
    error.to_string().lines().next().unwrap_or_default().to_owned()
}

fn lack(error: ProvisionError) -> String {
    match error {
        ProvisionError::Error(error) => reason(error),
        ProvisionError::Unavailable(Unavailable::Absent(why) | Unavailable::Architecture(why)) => {
            reason(why)
        }
        ProvisionError::Unavailable(_) => "the program does not build here".into(),
    }
}

/// How the label begins that fetches the cell's compiler again. conda-forge lacks the newest ones.
fn source_of_toolkit(cell: &Cell) -> &'static str {
    let sources = ["pypi:", "nvidia:"];
    sources.into_iter().find(|source| cell.stack.toolkit.starts_with(source)).unwrap_or_default()
}

fn debug_info(case: &Case, reproducer: &Reproducer, tools: Tools) -> Result<DebugInfo, String> {
    let question = Question::of(reproducer).ok_or("the script stops at no line of the source")?;
    let recipe = recipe(reproducer, &question.file).ok_or("the program has a build of its own")?;
    let version = case.cell.facts.toolkit_version.as_ref().ok_or("nvcc's version is not known")?;
    let opened;
    let provisioner = match tools.provisioner {
        Some(provisioner) => provisioner,
        None => {
            opened = Provisioner::open(None, false).map_err(reason)?;
            &opened
        }
    };
    let label = format!("{}{version}", source_of_toolkit(case.cell));
    let toolkit = tools.toolkit.cloned().map_or_else(|| Labelled::parse(&label, "".into()), Ok)?;
    let architecture = case.architecture().parse().map_err(reason)?;
    let program = provisioner.program(&toolkit, &recipe, None, &[architecture]).map_err(lack)?;

    let cuobjdump = match provisioner.cuobjdump(&toolkit).map_err(lack)? {
        Some(own) => own,
        // Otherwise it comes with the debugger, and reads what any earlier compiler wrote.
        None => {
            let latest = || Labelled::parse("latest", "".into());
            let debugger = tools.debugger.cloned().map_or_else(latest, Ok)?;
            provisioner.debugger(&debugger).map_err(lack)?.tree.root.join("bin/cuobjdump")
        }
    };
    let scratch = Scratch::new().map_err(reason)?;
    let dump = scratch.path.join("dump");
    let command =
        duct::cmd!(cuobjdump.as_std_path(), "-elf", program.tree.root.join(recipe.program()));
    let ran = tool::run(&command.stdout_path(&dump), DUMP_LIMIT).map_err(reason)?;
    if !ran.status.is_some_and(|status| status.success()) {
        return Err(format!("cuobjdump failed: {}", reason(ran.output)));
    }
    let dump = String::from_utf8_lossy(&fs_err::read(dump).map_err(reason)?).into_owned();
    let lines = question.answer(&dump).ok_or("the device code does not have the script's line")?;
    let compiler = program.origin.version.map_or_else(|| version.clone(), String::from);
    Ok(DebugInfo::Read { compiler, lines })
}

/// The build of a reproducer that is one run of nvcc on `file`. A stored run is not trusted, and
/// nvcc's flags can start programs, so only a few are passed on.
fn recipe(reproducer: &Reproducer, file: &str) -> Option<Recipe> {
    let [build] = &reproducer.build[..] else { return None };
    let (start, flags) = build.strip_prefix("nvcc ")?.split_once(&format!(" {file}"))?;
    let flags =
        flags.split_whitespace().map(|flag| flag.trim_matches('\'').to_owned()).collect_vec();
    let is_harmless = |flag: &String| {
        [
            "-lineinfo",
            "-O1",
            "-O2",
            "-O3",
            "-rdc=true",
            "-std=c++17",
            "-std=c++20",
            "--extended-lambda",
        ]
        .contains(&&**flag)
    };
    let sources = reproducer.sources.iter().sorted_by_key(|(name, _)| *name != file);
    let sources = sources.map(|(name, text)| Source { name: name.clone(), text: text.clone() });
    flags.iter().all(is_harmless).then(|| Recipe {
        sources: sources.collect(),
        library: None,
        flags,
        code: Code::Native,
        device_debug: start.split(' ').any(|flag| flag == "-G"),
    })
}
