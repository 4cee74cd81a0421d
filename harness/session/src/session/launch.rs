//! The command lines of the debugger, of cuda-gdbserver, of compute-sanitizer and of the program.

use std::collections::BTreeMap;

use camino::Utf8PathBuf;

use crate::agent::{Spawn, TERMINAL, User};
use crate::scenario::Sanitize;

/// The exit code of the shell that was to start the debugger, if the scenario's `setup` fails.
pub const SETUP_FAILED: i32 = 125;

/// What a session starts. All paths are those inside the sandbox.
#[derive(Clone, Debug, Default)]
pub struct Launch {
    pub debugger: String,
    /// cuda-gdbserver.
    pub server: String,
    /// compute-sanitizer, if a step needs it.
    pub sanitizer: String,
    pub debugger_env: BTreeMap<String, String>,
    /// It is empty for a session that only opens stored stops.
    pub program: Utf8PathBuf,
    /// The program's libraries that hold device code.
    pub libraries: Vec<Utf8PathBuf>,
    /// Where the sandbox has the library that the scenario needs.
    pub needed_library: Option<Utf8PathBuf>,
    pub args: Vec<String>,
    pub program_env: BTreeMap<String, String>,
    pub user: Option<User>,
    /// Shell commands that run before the debugger, in the shell that starts it.
    pub setup: Option<String>,
    /// The working folder. By default it is a new, empty one.
    pub folder: Option<Utf8PathBuf>,
    /// Folders whose files the new working folder starts with.
    pub working_files: Vec<Utf8PathBuf>,
    /// Where copies of those files are kept from run to run.
    pub copies_folder: Option<Utf8PathBuf>,
    /// Where the debugger finds the sources of a project that warpcheck has built.
    pub source_folder: Option<Utf8PathBuf>,
    /// Whether the steps must tell files of one name apart. The debugger then gets no folder to look
    /// for sources in, since it would take a file there for any other of that name.
    pub has_namesakes: bool,
    /// Commands that the debugger takes before it reads the program.
    pub settings: Vec<String>,
    /// The next session. Its debugger starts early, and reads its symbols while this session runs.
    pub next: Option<Box<Launch>>,
}

impl Launch {
    pub(super) fn debugger(&self) -> Spawn {
        let mut argv = vec![self.debugger.clone(), format!("--tty={TERMINAL}")];
        argv.extend(["-q", "-nx", "--interpreter=mi2"].map(String::from));
        // The sources are beside the program. `set directories` would split the path at spaces.
        let sources = self.program.parent().filter(|_| !self.has_namesakes);
        argv.extend(sources.map(|folder| format!("--directory={folder}")));
        // Docker's default seccomp profile forbids turning off address randomisation, and gdb
        // would print a warning if it tried.
        let mut settings = vec!["set disable-randomization off".to_owned()];
        settings.extend(self.program_env.iter().map(|(name, value)| match value.as_str() {
            "" if name == "LD_LIBRARY_PATH" || name == "PYTHONHOME" => {
                format!("unset environment {name}")
            }
            _ => format!("set environment {name}={value}"),
        }));
        settings.extend(self.settings.clone());
        argv.extend(settings.into_iter().flat_map(|setting| ["-iex".to_owned(), setting]));
        if self.has_program() {
            argv.push("--args".into());
            argv.extend(self.program().argv);
        }
        if let Some(setup) = &self.setup {
            // The commands must not read the debugger's input, or write among its records.
            let script = format!(
                "set -e\ntrap 'exit {SETUP_FAILED}' EXIT\n{{\n{setup}\n}} </dev/null >&2\nexec \"$@\""
            );
            argv.splice(..0, ["/bin/sh", "-c", &script, "setup"].map(String::from));
        }
        let mut env = self.debugger_env.clone();
        // gdb must download no symbols, and its shell must read none of the user's start-up files.
        env.extend([("DEBUGINFOD_URLS".into(), String::new()), ("SHELL".into(), "/bin/sh".into())]);
        Spawn { argv, env, ..self.program() }
    }

    /// The program inherits the server's environment, so the server gets both library paths.
    pub(super) fn server(&self) -> Spawn {
        let mut spawn = self.program();
        spawn.argv.splice(..0, [self.server.clone(), "127.0.0.1:0".into()]);
        let library_path = |env: &BTreeMap<String, String>| env.get("LD_LIBRARY_PATH").cloned();
        let paths = [&self.program_env, &self.debugger_env].into_iter().filter_map(library_path);
        let paths: Vec<_> = paths.filter(|path| !path.is_empty()).collect();
        spawn.env.extend((!paths.is_empty()).then(|| ("LD_LIBRARY_PATH".into(), paths.join(":"))));
        spawn.env.insert("SHELL".into(), "/bin/sh".into());
        // The server lies beside the debugger, so it is looked for on the debugger's path.
        if let Some(path) = self.debugger_env.get("PATH") {
            spawn.env.entry("PATH".into()).or_insert_with(|| path.clone());
        }
        spawn
    }

    pub(super) fn sanitizer(&self, run: &Sanitize) -> Spawn {
        let mut spawn = self.program();
        spawn.argv.splice(..0, [self.sanitizer.clone()].into_iter().chain(run.options()));
        spawn.argv.extend(run.args.clone());
        spawn
    }

    pub fn has_program(&self) -> bool {
        self.program != ""
    }

    /// The program on its own, with no debugger.
    pub fn program(&self) -> Spawn {
        let argv = [self.program.to_string()].into_iter().chain(self.args.clone()).collect();
        let (user, folder) = (self.user.clone(), self.folder.clone());
        let (working_files, copies_folder) =
            (self.working_files.clone(), self.copies_folder.clone());
        Spawn { argv, env: self.program_env.clone(), user, folder, working_files, copies_folder }
    }

    /// The files that hold the program's device code.
    pub fn binaries(&self) -> Vec<Utf8PathBuf> {
        [self.program.clone()].into_iter().chain(self.libraries.clone()).collect()
    }
}
