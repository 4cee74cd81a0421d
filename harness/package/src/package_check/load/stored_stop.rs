//! Has the set's debugger read device code, on a stop that ships in the binary. That needs no GPU.

use itertools::{Itertools, chain};
use warpcheck_core::catalogue::Cause;
use warpcheck_core::support::{Result, Version};
use warpcheck_session::session::{self, Limits};
use warpcheck_session::stops::sample::{self, SampleFailure};

use super::programs::Trial;
use super::runner::Runner;
use super::stage::place;
use crate::package::installation::{Follow, Installation};
use crate::package::programs::{DISASSEMBLERS, Program};
use crate::package::set::{Format, PackageSet};
use crate::package::tree::Node;

/// The words in the names of packages that may bring a disassembler with the rest of a toolkit.
const TOOLKITS: [&str; 3] = ["cuda-toolkit", "cuda-command-line-tools", "cuda-tools"];

/// The set's cuobjdump and nvdisasm, as far as they are installed with `debugger`.
pub fn disassemblers(set: &PackageSet, debugger: &Node) -> Vec<Program> {
    let find = |name: &str| {
        let named = set.tree.named(|other| other == name).into_iter();
        let nearest = named.sorted_by_key(|node| node.folder() != debugger.folder());
        let mut files = nearest.filter_map(|node| set.tree.file(&node.path));
        files.find_map(|file| Program::read(set, &file).ok().filter(|_| file.name() == name))
    };
    DISASSEMBLERS.into_iter().filter_map(find).collect()
}

impl Trial<'_> {
    /// Returns whether the debugger was seen to read device code. `tools` are in `runner`'s stage.
    pub fn reads_stored_stop(
        &mut self,
        runner: &mut Runner,
        tools: &[Program],
        version: Option<&Version>,
    ) -> Result<bool> {
        let path = &self.file.path;
        if let Some(version) = version.filter(|it| sample::is_too_new_for(it)) {
            let why = format!("cuda-gdb {version} is too old for the stored stop");
            self.report.skip(format!("whether {path} reads device code: {why}"));
            return Ok(false);
        }
        let folder = |tool: &Program| place(self.set, &tool.binary.node, tool.binary.node.folder());
        let folders = tools.iter().map(folder).collect_vec();
        let launch = runner.launch_alone(&place(self.set, self.file, path), &folders);
        let limits = Limits { step: self.deadline, hard: self.deadline };
        let seen = session::run(&mut runner.agent, &launch, &sample::steps(), limits)?;
        let seen = seen.undisturbed()?;
        let reason = seen.reason().unwrap_or_default();
        Ok(match sample::failure(&seen) {
            None => true,
            Some(SampleFailure::Disassembly) => {
                self.cannot_disassemble(tools, &reason);
                true
            }
            Some(SampleFailure::Reading(cause)) => {
                self.fault(cause, &format!("fails on a stored stop: {reason}"))
            }
        })
    }

    fn cannot_disassemble(&mut self, tools: &[Program], reason: &str) {
        let is_absent = |name: &&str| tools.iter().all(|tool| tool.binary.node.name() != *name);
        let absent = DISASSEMBLERS.into_iter().filter(is_absent).collect_vec();
        let names = absent.join(" and ");
        let package = self.set.owner(&self.file.entry);
        let index = self.file.entry.package.unwrap_or_default();
        let external = Installation::of(self.set, index, Follow::Recommended).external;
        let is_declared = |tool: &&str| {
            external.iter().any(|name| chain([tool], &TOOLKITS).any(|word| name.contains(word)))
        };
        // A staging root can declare nothing. One that has either tool was meant to have both.
        let cannot_declare = !package.format.has_metadata() && package.format != Format::System;
        let doubt = if absent.is_empty() {
            None
        } else if absent.iter().all(is_declared) {
            Some(format!("the packages that bring {names} are not in the set"))
        } else {
            let why = format!("{} lacks {names}, and cannot declare them", package.name);
            (cannot_declare && tools.is_empty()).then_some(why)
        };
        if let Some(why) = doubt {
            return self.report.skip(format!("whether {} disassembles: {why}", self.file.path));
        }
        let what = match absent.is_empty() {
            true => format!("cannot disassemble with the set's own tools: {reason}"),
            false => format!("cannot disassemble, since nothing ships or declares {names}"),
        };
        self.fault(Cause::DisassemblerMissing, &what);
    }
}
