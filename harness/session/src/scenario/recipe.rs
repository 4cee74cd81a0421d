//! How a scenario's program is made from its sources.

use camino::Utf8Path;
use itertools::Itertools;
use serde::{Deserialize, Serialize};
use warpcheck_core::binary::Arch;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Source {
    /// A file name with no folder. The debug information holds it as written.
    pub name: String,
    pub text: String,
}

/// Which device code a program gets.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub enum Code {
    /// Machine code for the target architectures, and no PTX.
    Native,
    /// PTX alone, for the oldest target architecture, which the driver compiles.
    Ptx,
    /// Machine code for only the oldest architecture that nvcc knows, whatever the targets.
    Oldest,
    /// Machine code for only the newest one. For any GPU, this or `Oldest` is the wrong code.
    Newest,
}

/// Everything that decides what a program is, except the compiler and the target architectures.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Recipe {
    /// The program is named after the first. Headers are laid beside the others, and not compiled.
    pub sources: Vec<Source>,
    /// A source that is built by itself, as `libSTEM.so` beside the program.
    pub library: Option<Source>,
    /// Further arguments for nvcc, such as `-rdc=true`.
    pub flags: Vec<String>,
    pub code: Code,
    /// Whether to pass `-G`.
    pub device_debug: bool,
}

impl Source {
    fn stem(&self) -> &str {
        Utf8Path::new(&self.name).file_stem().unwrap_or(&self.name)
    }

    fn as_library(&self) -> String {
        format!("lib{}.so", self.stem())
    }

    fn is_header(&self) -> bool {
        let extension = Utf8Path::new(&self.name).extension().unwrap_or_default().to_lowercase();
        !["cu", "c", "cc", "cpp", "cxx"].contains(&extension.as_str())
    }
}

impl Recipe {
    /// What an optimised build gets in place of `-G`.
    pub fn optimising_flags(is_optimised: bool) -> impl Iterator<Item = String> {
        ["-O3", "-lineinfo"].into_iter().filter(move |_| is_optimised).map(String::from)
    }

    /// The program's file name.
    pub fn program(&self) -> &str {
        self.sources.first().map_or("program", Source::stem)
    }

    /// Every file that nvcc needs in its folder.
    pub fn files(&self) -> impl Iterator<Item = &Source> {
        self.sources.iter().chain(&self.library)
    }

    /// The names of the files that nvcc makes.
    pub fn outputs(&self) -> impl Iterator<Item = String> {
        self.library.iter().map(Source::as_library).chain([self.program().to_owned()])
    }

    /// nvcc's arguments for each of its runs, in a folder that holds the sources. `targets` are
    /// names such as `sm_90`, oldest first; the caller has applied `Oldest` and `Newest`.
    pub fn nvcc_arguments(&self, targets: &[String]) -> Vec<Vec<String>> {
        self.nvcc_arguments_into("".into(), targets)
    }

    /// The same, for runs that put what they make into the folder `out`.
    pub fn nvcc_arguments_into(&self, out: &Utf8Path, targets: &[String]) -> Vec<Vec<String>> {
        let mut runs = Vec::new();
        if let Some(library) = &self.library {
            let inputs = ["-shared", "-Xcompiler=-fPIC", &library.name];
            runs.push(self.one_run(targets, out.join(library.as_library()).as_str(), &inputs));
        }
        let compiled = self.sources.iter().filter(|source| !source.is_header());
        let mut inputs = compiled.map(|source| source.name.as_str()).collect_vec();
        if self.library.is_some() {
            inputs.push("-ldl");
        }
        runs.push(self.one_run(targets, out.join(self.program()).as_str(), &inputs));
        runs
    }

    fn one_run(&self, targets: &[String], output: &str, inputs: &[&str]) -> Vec<String> {
        let mut arguments = vec!["-g".to_owned()];
        arguments.extend(self.device_debug.then(|| "-G".to_owned()));
        let is_ptx = self.code == Code::Ptx;
        for target in targets.iter().take(if is_ptx { 1 } else { targets.len() }) {
            let compute = target.replace("sm_", "compute_");
            let code = if is_ptx { &compute } else { target };
            arguments.push(format!("-gencode=arch={compute},code={code}"));
        }
        // A small image has no libstdc++, which most kernels' programs do not use.
        let fixed = ["-Wno-deprecated-gpu-targets", "-Xlinker=--as-needed", "-o", output];
        arguments.extend(fixed.iter().chain(inputs).map(|word| word.to_string()));
        arguments.extend(self.flags.iter().cloned());
        arguments
    }

    /// The architectures to build for, out of those that nvcc `knows`. If none is `wanted`, all are.
    pub fn targets(&self, wanted: &[Arch], knows: &[Arch]) -> Vec<Arch> {
        let known = || knows.iter().copied();
        let best_for = |gpu: &Arch| known().filter(|target| self.suits(*target, *gpu)).max();
        let suitable = match wanted {
            [] => knows.to_vec(),
            _ => wanted.iter().filter_map(best_for).collect(),
        };
        match self.code {
            Code::Native => suitable.into_iter().sorted().dedup().collect(),
            Code::Ptx => suitable.into_iter().min().into_iter().collect(),
            Code::Oldest => known().min().into_iter().collect(),
            Code::Newest => known().max().into_iter().collect(),
        }
    }

    /// Whether a build for `target` is what this recipe asks for on `gpu`.
    pub fn suits(&self, target: Arch, gpu: Arch) -> bool {
        match self.code {
            Code::Native => target.runs_on(gpu),
            Code::Ptx => target <= gpu && (!target.is_tegra() || target.runs_on(gpu)),
            Code::Oldest | Code::Newest => true,
        }
    }
}

#[cfg(test)]
mod tests {
    use rstest::rstest;

    use super::*;

    fn recipe(code: Code) -> Recipe {
        let source = |name: &str| Source { name: name.into(), text: String::new() };
        let sources = ["main.cu", "common.h", "more.cu"].map(source).into();
        Recipe { sources, library: None, flags: Vec::new(), code, device_debug: true }
    }

    #[rstest]
    #[case::exact(Code::Native, &[90, 80, 90], &[80, 90])]
    #[case::all(Code::Native, &[], &[50, 80, 86, 90])]
    #[case::same_generation(Code::Native, &[89], &[86])]
    #[case::too_new(Code::Native, &[120], &[])]
    #[case::ptx_for_a_newer_gpu(Code::Ptx, &[120], &[90])]
    #[case::ptx_for_the_oldest(Code::Ptx, &[90, 80], &[80])]
    #[case::too_old_for_ptx(Code::Ptx, &[35], &[])]
    #[case::oldest(Code::Oldest, &[90], &[50])]
    #[case::newest(Code::Newest, &[120], &[90])]
    fn chooses_targets(#[case] code: Code, #[case] wanted: &[u32], #[case] expected: &[u32]) {
        let all = |numbers: &[u32]| numbers.iter().copied().map(Arch).collect_vec();
        assert_eq!(recipe(code).targets(&all(wanted), &all(&[50, 90, 80, 86])), all(expected));
    }

    #[test]
    fn ptx_has_one_target_and_headers_are_not_compiled() {
        let runs = recipe(Code::Ptx).nvcc_arguments(&["sm_80".into(), "sm_90".into()]);
        let line = runs.concat().join(" ");
        assert!(line.starts_with("-g -G -gencode=arch=compute_80,code=compute_80 -W"), "{line}");
        assert!(line.ends_with("-o main main.cu more.cu"), "{line}");
    }
}
