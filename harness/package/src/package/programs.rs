//! The debugger, its server and the sanitizer in a set of packages, and the binaries behind their
//! wrapper scripts.

use itertools::Itertools;
use warpcheck_core::binary::Elf;

use super::driver::{self, Closure, Found};
use super::library::Library;
use super::loader_path;
use super::set::PackageSet;
use super::tree::{Kind, Node, split};
use super::wrapper;

/// NVIDIA's wrapper falls back to this build, which needs neither Python nor curses.
pub const MINIMAL_BUILD: &str = "cuda-gdb-minimal";
/// The programs that cuda-gdb runs to disassemble device code.
pub const DISASSEMBLERS: [&str; 2] = ["cuobjdump", "nvdisasm"];
/// Where an installed system has these programs.
pub const SYSTEM_FOLDERS: [&str; 4] =
    ["/usr/bin", "/usr/local/bin", "/usr/local/cuda/bin", "/opt/cuda/bin"];

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Tool {
    Debugger,
    Server,
    Sanitizer,
}

impl Tool {
    pub fn named(name: &str) -> Option<Self> {
        match name {
            "cuda-gdb" | MINIMAL_BUILD => Some(Self::Debugger),
            "cuda-gdbserver" => Some(Self::Server),
            "compute-sanitizer" => Some(Self::Sanitizer),
            _ => None,
        }
    }
}

/// The files and links that a user would start, with debuggers first.
pub fn commands(set: &PackageSet) -> Vec<(Tool, Node)> {
    // Documentation and shell completions are named after the programs too.
    let is_command = |node: &Node| {
        !["/share/", "/etc/", "/include/"].iter().any(|folder| node.path.contains(folder))
            && set.tree.resolve(&node.path).is_none_or(|end| end.entry.kind != Kind::Folder)
    };
    let named = set.tree.named(|name| Tool::named(name).is_some()).into_iter().filter(is_command);
    named
        .filter_map(|node| Some((Tool::named(node.name())?, node)))
        .sorted_by_key(|it| it.0)
        .collect()
}

/// A program that a wrapper script names.
pub struct Choice {
    /// As the script writes it.
    pub text: String,
    /// The files that it can stand for. There can be several if the script computes the name.
    pub files: Vec<Node>,
}

/// The text of `file`, if it is a script.
pub fn script(file: &Node) -> Option<String> {
    let is_binary = file.entry.content().is_some_and(|content| Elf::read(content).is_ok());
    (!is_binary).then(|| file.entry.text())?.filter(|text| text.starts_with("#!"))
}

/// The builds of the program `name` that the script in `wrapper` names.
pub fn choices(set: &PackageSet, wrapper: &Node, text: &str, name: &str) -> Vec<Choice> {
    let is_build = |word: &&str| {
        let Some(rest) = split(word).1.trim_start_matches('.').strip_prefix(name) else {
            return false;
        };
        let variants = ["-minimal", "-python", "-tui", "-wrapped", "-$", ".real", ".bin"];
        rest.is_empty() && word.contains('/') || variants.iter().any(|it| rest.starts_with(it))
    };
    let words = wrapper::words(text);
    let words = words.iter().map(String::as_str).filter(is_build);
    let choice =
        |word: &str| Choice { text: word.to_owned(), files: files_for(set, wrapper, word) };
    // A script can name itself in a message, or to find its folder.
    let is_itself =
        |choice: &Choice| matches!(&choice.files[..], [only] if only.path == wrapper.path);
    words.map(choice).filter(|choice| !is_itself(choice)).collect()
}

fn files_for(set: &PackageSet, wrapper: &Node, word: &str) -> Vec<Node> {
    let (folder, name) = split(word);
    if let Some((start, _)) = name.split_once('$') {
        let names =
            set.tree.names_in(wrapper.folder()).into_iter().filter(|it| it.starts_with(start));
        return names
            .filter_map(|name| set.tree.file(&format!("{}/{name}", wrapper.folder())))
            .collect();
    }
    // A folder that the script computes is nearly always its own.
    let below =
        folder.rsplit_once('$').map_or(folder, |(_, it)| it.split_once('/').unwrap_or_default().1);
    let places = [word.to_owned(), format!("{}/{below}/{name}", wrapper.folder())];
    let found = places.iter().filter(|it| it.starts_with('/')).find_map(|it| set.tree.file(it));
    let is_unsure = folder.contains('$') && below.contains(char::is_alphabetic)
        || word.starts_with('/') && !set.owner(&wrapper.entry).format.has_metadata();
    let elsewhere = || {
        let others = set.tree.named(|other| other == name).into_iter();
        others
            .filter_map(|it| set.tree.file(&it.path))
            .find(|it| is_unsure && it.path != wrapper.path)
    };
    found.or_else(elsewhere).into_iter().collect()
}

/// A binary, and the libraries that the loader would load with it.
pub struct Program {
    pub binary: Library,
    pub closure: Closure,
}

impl Program {
    /// The error says what is wrong with the file, in words that can follow the file's name.
    pub fn read(set: &PackageSet, file: &Node) -> Result<Self, String> {
        let content = file.entry.content().ok_or("is not a program")?;
        let elf = Elf::read(content).map_err(|_| "is not a program, or is cut short")?;
        let binary = match Library::read(file) {
            Err(_) if elf.interpreter.is_none() && elf.needed.is_empty() => {
                Library { node: file.clone(), content: content.to_owned(), elf, exports: None }
            }
            dynamic => dynamic?,
        };
        let mut folders = driver::run_path(&set.tree, &binary);
        folders.extend(loader_path::of_program(set, file, &binary.elf));
        let closure = driver::closure(&binary, |dependent, soname| {
            let own = driver::run_path(&set.tree, dependent);
            own.iter().chain(&folders).find_map(|folder| {
                let path = format!("{folder}/{soname}");
                let node = set.tree.file(&path)?;
                let library = Library::read(&node);
                let is_foreign = library.as_ref().is_ok_and(|it| !it.elf.fits(&binary.elf));
                (!is_foreign).then_some(Found { path, node, library })
            })
        });
        Ok(Self { binary, closure })
    }

    pub fn path(&self) -> &str {
        &self.binary.node.path
    }

    /// The folder above the program's own, such as `/usr`.
    pub fn prefix(&self) -> &str {
        split(self.binary.node.folder()).0
    }

    /// The soname of the libpython that it is linked with, and the name of that Python's standard
    /// library, such as `python3.11`.
    pub fn python(&self) -> Option<(&str, &str)> {
        let soname = self.binary.elf.needed.iter().find(|it| it.starts_with("libpython"))?;
        Some((soname, soname["lib".len()..].split(".so").next()?.trim_end_matches('m')))
    }
}
