//! The key of a stop: a hash of all that shapes it, and of nothing else. A stop is stale once its
//! key has changed. Stored sets hold these keys, so what goes into them must not change.

use std::sync::LazyLock;

use itertools::Itertools;
use regex::{Captures, Regex};
use serde_json::{Value, json};
use warpcheck_core::support::{Error, Result, digest};

use crate::scenario::{Action, Scenario, Source, Target};

/// Makes the keys of one scenario's stops.
#[derive(Debug)]
pub struct StopKeys {
    /// The first part of each key, which is the same for all the stops in one program.
    program: String,
    /// How the program is started.
    start: Value,
}

impl StopKeys {
    pub fn new(scenario: &Scenario) -> Result<Self> {
        let start = json!([scenario.args, scenario.env, scenario.setup]);
        let program = digest::of_value(&program(&scenario.target)?);
        Ok(Self { program: digest::short(&program).to_owned(), start })
    }

    /// The route of a program that has yet to start.
    pub fn route(&self) -> Route<'_> {
        let mut json = digest::Growing::default();
        json.push(&format!("[{},[", self.start));
        Route { program: &self.program, actions: Vec::new(), json }
    }
}

/// The steps that have shaped the program's way to a stop.
pub struct Route<'a> {
    program: &'a str,
    actions: Vec<&'a Action>,
    /// The JSON `[start,[command,...]]` without its closing brackets. It is hashed as it grows,
    /// since a scenario may have thousands of stops.
    json: digest::Growing,
}

impl<'a> Route<'a> {
    pub fn push(&mut self, action: &'a Action) {
        let comma = if self.actions.is_empty() { "" } else { "," };
        self.json.push(&format!("{comma}{}", command(action)));
        self.actions.push(action);
    }

    pub fn actions(&self) -> &[&'a Action] {
        &self.actions
    }

    /// The key of the stop at which the route ends.
    pub fn key(&self) -> String {
        format!("{}-{}", self.program, digest::short(&self.json.ended_by("]]")))
    }
}

fn program(target: &Target) -> Result<Value> {
    Ok(match target {
        Target::Compiled(recipe) => {
            let sources = recipe.files().map(without_comments).collect_vec();
            json!([sources, recipe.flags, recipe.code, recipe.device_debug])
        }
        Target::Prebuilt { copy, program } => {
            let path = if copy.is_dir() { copy.join(program) } else { copy.clone() };
            json!(digest::of_file(path).map_err(Error::input_from)?)
        }
        Target::Project(own) => {
            let build = own.build.as_ref();
            let build = build.map(|it| json!([it.command.get_ref(), it.flags, it.device_debug]));
            let mut sources = Vec::new();
            own.visit_sources(|source| sources.push(digest::of_value(&without_comments(source))))?;
            json!([own.entry.get_ref(), build, sources])
        }
    })
}

pub fn program_part(key: &str) -> Option<&str> {
    key.split('-').next()
}

/// What `action` does, without what it expects.
fn command(action: &Action) -> Value {
    match action {
        Action::Break { location, condition, temporary, .. } => {
            json!(["break", location, condition, temporary])
        }
        Action::Focus { kernel, block, thread } => json!(["focus", kernel, block.0, thread.0]),
        Action::Frame(frame) => json!(["frame", frame.function]),
        Action::Print { expression, .. } => json!(["print", expression]),
        Action::Set(text) => json!(["set", text]),
        Action::Console(text) | Action::Mi(text) => json!(["command", text]),
        Action::OpenCore(file) => json!(["open-core", file]),
        Action::Sanitize(run) => json!(["sanitize", run.tool.to_string(), run.args]),
        Action::Resume(how) => json!(how.to_string()),
        Action::DeleteBreakpoints => json!("delete-breakpoints"),
        Action::FinishProgram { .. } => json!("finish-program"),
        Action::Launch => json!("launch"),
        Action::WaitProgram { .. } => json!("wait-program"),
        Action::Attach => json!("attach"),
        Action::Detach => json!("detach"),
        Action::Interrupt => json!("interrupt"),
        Action::Serve => json!("serve"),
        Action::Variables(_)
        | Action::Backtrace(_)
        | Action::List { .. }
        | Action::DeviceDebugInfo
        | Action::RequirePython
        | Action::OpenStop(_)
        | Action::SaveStop(_) => Value::Null,
    }
}

/// The name and the code of a source. Every line of code keeps its number, since a core holds those.
fn without_comments(source: &Source) -> (&str, String) {
    const LITERAL: &str = r#""(?:\\.|[^"\\\n])*"|'(?:\\.|[^'\\\n])'"#;
    static OF_C: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(&format!(r"{LITERAL}|//.*|(?s:/\*.*?\*/)")).expect("a constant pattern")
    });
    static OF_PYTHON: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(&format!(r"{LITERAL}|(?m:(?:^|[ \t])#[ \t].*)")).expect("a constant pattern")
    });
    let comments = if source.name.ends_with(".py") { &OF_PYTHON } else { &OF_C };
    // A pattern with a group would be searched by a far slower engine.
    let code = comments.replace_all(&source.text, |found: &Captures| match &found[0] {
        literal if literal.starts_with(['"', '\'']) => literal.to_owned(),
        comment => comment.matches('\n').collect(),
    });
    (&source.name, code.trim_end().lines().map(str::trim_end).join("\n"))
}
