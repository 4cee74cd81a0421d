//! Checks that the debugger, its server and the sanitizer are whole: that each can be installed and
//! started, that a wrapper's choices exist, and that each binary's libraries are shipped or declared.

use std::collections::BTreeSet;

use warpcheck_core::catalogue::Cause;

use super::{dependencies, files, installable, interpreter};
use crate::package::installation::{Follow, Installation};
use crate::package::library::{self, architecture};
use crate::package::names;
use crate::package::programs::{self, Choice, MINIMAL_BUILD, Program, Tool};
use crate::package::set::{Format, PackageSet};
use crate::package::tree::Node;
use crate::package::wrapper::Wrapper;
use crate::package_check::report::Report;

/// The library that the sanitizer injects into the program. It is opened by name.
const INJECTED: &str = "libsanitizer-collection.so";
/// The wrapper picks a build with Python only on a machine that has these.
const OPTIONAL: [&str; 5] = ["libpython", "libncurses", "libtinfo", "libpanel", "libcrypt."];

/// A binary of the set.
pub struct Examined {
    pub tool: Tool,
    pub program: Program,
    /// Whether it has no fault so far, so that running it can reveal something new.
    pub is_sound: bool,
}

#[derive(Default)]
pub struct Programs {
    /// The debuggers come first.
    pub binaries: Vec<Examined>,
    /// The wrapper scripts that Linux can start.
    pub wrappers: Vec<Wrapper>,
}

struct Examiner<'a> {
    set: &'a PackageSet,
    report: &'a mut Report,
    seen: BTreeSet<String>,
    found: Programs,
}

pub fn check(set: &PackageSet, commands: &[(Tool, Node)], report: &mut Report) -> Programs {
    let mut examiner = Examiner { set, report, seen: BTreeSet::new(), found: Programs::default() };
    for (tool, command) in commands {
        match set.tree.file(&command.path) {
            Some(file) => examiner.check_file(*tool, &file, command.name()),
            None => examiner.absent(*tool, command, files::leads_nowhere(command)),
        }
    }
    examiner.check_packages();
    examiner.found
}

impl Examiner<'_> {
    fn broken(&mut self, tool: Tool, node: &Node, evidence: String) {
        let cause =
            if tool == Tool::Sanitizer { Cause::SanitizerBroken } else { Cause::DebuggerNotFound };
        self.report.fault(cause, self.set.owner(&node.entry).distro(), evidence);
    }

    /// Reports a file that `node` needs and that the set lacks, unless another package may have it.
    fn absent(&mut self, tool: Tool, node: &Node, evidence: String) {
        let installed =
            Installation::of(self.set, node.entry.package.unwrap_or_default(), Follow::Required);
        let part = if tool == Tool::Sanitizer { "sanitizer" } else { "cuda-gdb" };
        match installed.external.iter().find(|name| name.contains(part)) {
            Some(name) => self.report.skip(format!("{evidence}, but {name} is not in the set")),
            None => self.broken(tool, node, evidence),
        }
    }

    fn check_file(&mut self, tool: Tool, file: &Node, name: &str) {
        if !self.seen.insert(file.path.clone()) {
            return;
        }
        // A user's own folder need not be open to others.
        let needed = if self.set.owner(&file.entry).format.has_metadata() { 0o555 } else { 0o500 };
        if file.entry.mode & needed != needed {
            let mode = file.entry.mode;
            self.broken(
                tool,
                file,
                format!("{} has mode {mode:04o}: not all can run it", file.path),
            );
        }
        if let Some(text) = programs::script(file) {
            return self.check_wrapper(tool, file, &text, name);
        }
        match Program::read(self.set, file) {
            Ok(program) => {
                let loader = program.binary.elf.interpreter.as_ref();
                let obstacle =
                    loader.and_then(|it| interpreter::of_binary(self.set, file, it, self.report));
                let is_sound = self.check_libraries(tool, &program) && obstacle.is_none();
                if let Some(why) = obstacle {
                    self.broken(tool, file, format!("{} {why}", file.path));
                }
                if tool == Tool::Sanitizer {
                    self.check_injected(file);
                }
                self.found.binaries.push(Examined { tool, program, is_sound });
            }
            Err(why) => self.broken(tool, file, format!("{} {why}", file.path)),
        }
    }

    fn check_wrapper(&mut self, tool: Tool, wrapper: &Node, script: &str, name: &str) {
        let (path, choices) = (&wrapper.path, programs::choices(self.set, wrapper, script, name));
        match interpreter::of_script(self.set, wrapper, script, self.report) {
            Some(why) => self.broken(tool, wrapper, format!("{path} {why}")),
            // A choice that does not exist is reported below, and a run would only repeat that.
            None if !choices.is_empty() && choices.iter().all(|it| it.files.is_empty()) => {}
            None => {
                let builds = choices.iter().flat_map(|choice| choice.files.clone()).collect();
                self.found.wrappers.push(Wrapper::new(self.set, tool, wrapper, script, builds));
            }
        }
        if choices.is_empty() {
            self.report.skip(format!("what {path} starts: the script names no build of {name}"));
        }
        let looks_first =
            ["[ -x ", "[ -f ", "[ -e ", "test -x "].iter().any(|it| script.contains(it));
        let has_other = choices.iter().any(|choice| !choice.files.is_empty());
        for Choice { text, files } in &choices {
            let evidence = format!("{path} can start {text}, which does not exist");
            if files.is_empty() && looks_first && has_other && !text.ends_with(MINIMAL_BUILD) {
                self.report.skip(format!("{evidence}, but the script may test for it first"));
            } else if files.is_empty() {
                self.absent(tool, wrapper, evidence);
            } else if text.rsplit('/').next().is_some_and(|name| name.contains('$')) {
                self.report.skip(format!("whether every {text} that {path} computes exists"));
            }
            files.iter().for_each(|file| self.check_file(tool, file, name));
        }
    }

    /// Checks that each program's package can be installed on a machine that runs the program.
    fn check_packages(&mut self) {
        let (set, binaries) = (self.set, &self.found.binaries);
        for Examined { tool, program, .. } in binaries {
            let (node, elf) = (&program.binary.node, &program.binary.elf);
            let package = set.owner(&node.entry);
            // A package can carry builds for other machines beside its own, such as a remote server.
            let is_own_build = |other: &Examined| {
                let other_binary = &other.program.binary;
                other.tool == *tool
                    && other_binary.node.entry.package == node.entry.package
                    && library::is_for(&package.architecture, &other_binary.elf)
            };
            let obstacle = if library::is_for(&package.architecture, elf) {
                installable::obstacle(set, node.entry.package.as_slice(), elf)
            } else {
                let (path, declared) = (&node.path, &package.architecture);
                let evidence =
                    format!("{path} is for {}, in a package for {declared}", architecture(elf));
                (!binaries.iter().any(is_own_build)).then_some(evidence)
            };
            if let Some(evidence) = obstacle {
                self.report.fault(Cause::PackageBroken, package.distro(), evidence);
            }
        }
    }

    /// Returns `false` if the program would not start because a library is missing.
    fn check_libraries(&mut self, tool: Tool, program: &Program) -> bool {
        let (set, node, closure) = (self.set, &program.binary.node, &program.closure);
        let package = set.owner(&node.entry);
        let installed =
            Installation::of(set, node.entry.package.unwrap_or_default(), Follow::Required);
        // A library from a package that this one does not require may not be installed with it.
        let unrelated = closure.shipped.iter().filter(|(_, library)| {
            let owner = library.node.entry.package.unwrap_or_default();
            package.format.has_metadata()
                && set.packages[owner].format.has_metadata()
                && !installed.packages.contains(&owner)
        });
        let unrelated = unrelated.filter(|(soname, _)| program.binary.elf.needed.contains(soname));
        let mut problems = closure.broken.clone();
        for (soname, dependent) in
            closure.others.iter().chain(unrelated.map(|(soname, _)| (soname, node)))
        {
            let is_optional =
                node.name().contains("-python") && OPTIONAL.iter().any(|it| soname.starts_with(it));
            let why = match package.format {
                _ if is_optional || names::is_c_library(soname) => None,
                Format::System if !closure.c_library.is_empty() => {
                    Some("which is not installed".into())
                }
                _ => dependencies::undeclared(set, soname, dependent, self.report),
            };
            problems.extend(why.map(|why| format!("{} needs {soname}, {why}", dependent.path)));
        }
        let cause = if tool == Tool::Sanitizer {
            Cause::SanitizerBroken
        } else {
            Cause::DebuggerMissingLibrary
        };
        problems.iter().for_each(|evidence| self.report.fault(cause, package.distro(), evidence));
        problems.is_empty()
    }

    fn check_injected(&mut self, sanitizer: &Node) {
        let (set, path) = (self.set, &sanitizer.path);
        if let Some(library) = set.tree.file(&format!("{}/{INJECTED}", sanitizer.folder())) {
            match Program::read(set, &library) {
                Ok(library) => _ = self.check_libraries(Tool::Sanitizer, &library),
                Err(why) => {
                    self.broken(Tool::Sanitizer, &library, format!("{} {why}", library.path))
                }
            }
        } else if set.owner(&sanitizer.entry).format == Format::System
            || !set.tree.named(|it| it == INJECTED).is_empty()
        {
            self.report
                .skip(format!("whether {path} finds {INJECTED}: it is not in the same folder"));
        } else {
            self.absent(
                Tool::Sanitizer,
                sanitizer,
                format!("{path} needs {INJECTED}, which is not shipped"),
            );
        }
    }
}
