//! A script that starts the debugger, its server or the sanitizer, and what that script names.

use std::collections::{BTreeMap, BTreeSet};

use itertools::Itertools;

use super::programs::{self, Tool};
use super::set::PackageSet;
use super::shell;
use super::tree::{Node, split};

/// The words that can stand before a command's own name.
const PREFIXES: [&str; 5] = ["exec", "command", "env", "nice", "nohup"];

pub struct Wrapper {
    pub tool: Tool,
    pub node: Node,
    /// Its own text, followed by that of each script of the set that it names.
    scripts: Vec<String>,
    /// The files of the set that those scripts name, by the path under which each is named.
    pub files: BTreeMap<String, Node>,
}

/// The first line of a script, as Linux reads it.
pub struct Shebang<'a> {
    pub path: &'a str,
    /// The rest of the line, which is passed as one argument.
    pub argument: &'a str,
}

impl<'a> Shebang<'a> {
    pub fn of(script: &'a str) -> Self {
        let line = script.split('\n').next().unwrap_or_default().trim_start_matches("#!");
        let line = line.trim_matches([' ', '\t']);
        let (path, argument) = line.split_once([' ', '\t']).unwrap_or((line, ""));
        Self { path, argument: argument.trim_start_matches([' ', '\t']) }
    }

    /// The name of the program that reads the script, which `env` may have to look up.
    pub fn language(&self) -> &'a str {
        match (split(self.path).1, self.argument.strip_prefix("-S")) {
            ("env", Some(words)) => words.split_whitespace().next().unwrap_or_default(),
            ("env", None) => self.argument,
            (name, _) => name,
        }
    }
}

impl Wrapper {
    /// `builds` are the programs that the script is known to choose from.
    pub fn new(set: &PackageSet, tool: Tool, node: &Node, text: &str, builds: Vec<Node>) -> Self {
        let mut files = BTreeMap::from([(node.path.clone(), node.clone())]);
        let mut unread = builds.into_iter().map(|it| (it.path.clone(), it)).collect_vec();
        unread.extend(named_files(set, text));
        let mut scripts = vec![text.to_owned()];
        while let Some((path, file)) = unread.pop() {
            let is_sourced = || file.entry.text().filter(|_| file.name().ends_with(".sh"));
            let script = programs::script(&file).or_else(is_sourced);
            if let (None, Some(script)) = (files.insert(path, file), script) {
                unread.extend(named_files(set, &script));
                scripts.push(script);
            }
        }
        Self { tool, node: node.clone(), scripts, files }
    }

    pub fn shebang(&self) -> Shebang<'_> {
        Shebang::of(&self.scripts[0])
    }

    pub fn words(&self) -> BTreeSet<String> {
        self.scripts.iter().flat_map(|script| words(script)).collect()
    }

    /// The name or path of each command that the scripts may run.
    pub fn commands(&self) -> BTreeSet<String> {
        let commands = self.scripts.iter().flat_map(|script| shell::commands(script, "$1"));
        let is_name = |word: &String| {
            !PREFIXES.contains(&word.as_str()) && !word.contains('=') && !word.starts_with('-')
        };
        commands.filter_map(|command| command.words.into_iter().find(is_name)).collect()
    }

    /// Whether it holds conda's placeholder, which the installation replaces with the prefix.
    pub fn has_placeholder(&self) -> bool {
        self.scripts.iter().any(|script| has_placeholder(script))
    }
}

pub fn has_placeholder(text: &str) -> bool {
    text.contains("_placehold") || text.contains("/opt/anaconda1anaconda2anaconda3")
}

/// The distinct words of a script's code, with no quotes or braces.
pub fn words(script: &str) -> Vec<String> {
    let code = script.lines().filter(|line| !line.trim_start().starts_with('#')).join("\n");
    // The slash in `${0%/*}` parts no folders.
    let code = code.replace("%/*}", "").replace(['"', '\'', '{', '}'], "");
    let words = code.split(|c: char| c.is_whitespace() || "();=|&,:`<>".contains(c));
    words.map(|word| word.trim_end_matches('.').to_owned()).unique().collect()
}

/// A script computes most of its folders, so a file counts if its name is written anywhere.
fn named_files(set: &PackageSet, script: &str) -> Vec<(String, Node)> {
    let words = words(script);
    let names: BTreeSet<_> = words.iter().map(|word| split(word).1).collect();
    let by_name = set.tree.named(|name| names.contains(name)).into_iter().map(|node| node.path);
    let is_kernels = |path: &str| path.starts_with("/proc/") || path.starts_with("/sys/");
    let is_path =
        |word: &&String| word.starts_with('/') && !word.contains("..") && !is_kernels(word);
    let by_path = words.iter().filter(is_path);
    let paths = by_name.chain(by_path.cloned());
    paths.filter_map(|path| Some((path.clone(), set.tree.file(&path)?))).collect()
}
