//! Where a sandbox has its stack's compute-sanitizer, and which one that is.

use warpcheck_core::catalogue::sanitizer_version;
use warpcheck_core::support::tool::QUESTION_TIME;
use warpcheck_provision::provision::Sanitizer;
use warpcheck_provision::sandbox::{Mount, Sandbox};
use warpcheck_session::agent::Spawn;
use warpcheck_session::session::Launch;

use super::not_run::NotRun;
use super::subject::Subject;

#[derive(Clone)]
pub struct SandboxSanitizer {
    pub program: String,
    /// One that does not start has none. Its session then shows why.
    pub version: Option<String>,
    pub source: String,
    /// A digest of its files, unless the sandbox brings them.
    pub digest: Option<String>,
}

impl SandboxSanitizer {
    pub fn find(subject: Subject, sandbox: &mut Sandbox, tools: &Launch) -> Result<Self, NotRun> {
        let provided = subject.preparer.sanitizer()?;
        let program = match &provided {
            // It is started as the user would start it, so that its wrapper script is tested too.
            Some(Sanitizer { installed: Some(path), .. })
                if subject.host.capabilities.shares_files =>
            {
                path.to_string()
            }
            Some(it) => sandbox.path_of(&Mount::tree(&it.tree))?.join(Sanitizer::PROGRAM).into(),
            None => {
                let argv = ["/bin/sh", "-c", r#"command -v "$0""#, Sanitizer::PROGRAM];
                let env = tools.debugger_env.clone();
                let spawn = Spawn { argv: argv.map(String::from).into(), env, ..Spawn::default() };
                let mut ran = sandbox.agent.run(spawn, QUESTION_TIME)?;
                let found = ran.output.pop().filter(|_| ran.succeeded());
                found.ok_or_else(|| NotRun::skipped("the sandbox has no compute-sanitizer"))?
            }
        };
        let spawn = Spawn { argv: vec![program.clone(), "--version".into()], ..Spawn::default() };
        let version = sanitizer_version(&sandbox.agent.run(spawn, QUESTION_TIME)?.output);
        let source =
            provided.as_ref().map_or(&subject.stack.debugger.label, |it| &it.origin.source);
        let source = source.clone();
        Ok(Self { program, version, source, digest: provided.map(|it| it.tree.digest) })
    }
}
