//! Holds the source to the architecture page: data moves one way, from file to file too.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::LazyLock;

use itertools::Itertools;
use regex::Regex;

use crate::common::checkout;

/// A module's path below the crate, such as `["session", "steps"]`.
type Module = Vec<String>;

/// Each module's code, without its comments and its tests.
fn sources() -> BTreeMap<Module, String> {
    let root = checkout("harness");
    let ignored = Regex::new(r"//.*|(?s:#\[cfg\(test\)\]\n[^\n]*mod \w+ \{.*)").unwrap();
    let declared = Regex::new(r"(?m)^(#\[cfg\(test\)\]\n)?(?:pub\S* )?mod (\w+);").unwrap();
    let (mut sources, mut unread) = (BTreeMap::new(), vec![Module::new()]);
    while let Some(module) = unread.pop() {
        let path = module.join("/");
        let files = [format!("{path}.rs"), format!("./{path}/mod.rs"), "lib.rs".into()];
        let text = files.iter().find_map(|file| fs_err::read_to_string(root.join(file)).ok());
        let code = ignored.replace_all(&text.unwrap(), "").into_owned();
        let children = declared.captures_iter(&code).filter(|found| found.get(1).is_none());
        unread.extend(children.map(|found| [module.clone(), vec![found[2].into()]].concat()));
        sources.insert(module, code);
    }
    sources
}

/// Each path that `code` names, with the lists of its `use` lines multiplied out.
fn paths(code: &str) -> Vec<Module> {
    static PATH: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r"((?:[[:word:]]+::)+)(?:\{([^;]*?)\};|([[:word:]]+))").unwrap()
    });
    let mut paths = Vec::new();
    for found in PATH.captures_iter(code) {
        for end in found.get(2).or(found.get(3)).unwrap().as_str().split(',') {
            let whole = format!("{}{}", &found[1], end.split_whitespace().next().unwrap_or("self"));
            paths.push(whole.split("::").map(String::from).collect());
        }
    }
    paths
}

/// The module that defines what `path` names in `from`, looking through `pub use` lines.
fn definer(sources: &BTreeMap<Module, String>, from: &Module, path: &[String]) -> Module {
    let mut module = from.clone();
    for (name, index) in path.iter().zip(0..) {
        let child = [module.clone(), vec![name.clone()]].concat();
        match name.as_str() {
            "crate" => module.clear(),
            "super" => drop(module.pop()),
            "self" => {}
            _ if sources.contains_key(&child) => module = child,
            _ if index == 0 => break,
            _ => {
                let statements = sources[&module].split_inclusive(';');
                let exports = statements.filter(|line| line.trim().starts_with("pub use")).join("");
                let export = paths(&exports).into_iter().find(|path| path.last() == Some(name));
                return export.map_or(module.clone(), |path| definer(sources, &module, &path));
            }
        }
    }
    module
}

/// The modules that each module uses. A `pub use` only hands a name on, so it does not count.
fn imports() -> BTreeMap<Module, BTreeSet<Module>> {
    let (sources, export) = (sources(), Regex::new(r"pub use [^;]*;").unwrap());
    let used_by = |(module, code): (&Module, &String)| {
        let named = paths(&export.replace_all(code, ""));
        let used = named.iter().map(|path| definer(&sources, module, path));
        (module.clone(), used.filter(|used| used != module).collect())
    };
    sources.iter().map(used_by).collect()
}

#[test]
fn a_module_imports_only_those_above_it_on_the_architecture_page() {
    let page = fs_err::read_to_string(checkout("docs/architecture.md")).unwrap();
    let rows = page.lines().filter_map(|line| line.strip_prefix("| `")?.split_once("` |"));
    let order = rows.map(|(name, _)| name).collect_vec();
    let rank = |module: &Module| {
        let rank = order.iter().position(|name| *name == module[0]);
        rank.unwrap_or_else(|| panic!("the page does not list `{}`", module[0]))
    };
    let mut backward = Vec::new();
    for (module, used) in imports().iter().filter(|(module, _)| !module.is_empty()) {
        let later = used.iter().filter(|used| !used.is_empty() && rank(used) > rank(module));
        backward.extend(later.map(|used| format!("{} uses {}", module.join("/"), used.join("/"))));
    }
    assert!(backward.is_empty(), "{}", backward.join("\n"));
}

#[test]
fn no_files_import_each_other_in_a_circle() {
    let imports = imports();
    assert!(imports.values().flatten().count() > imports.len(), "the imports were not found");
    let leads_to = |start: &Module, goal: &Module| {
        let (mut seen, mut unseen) = (BTreeSet::new(), vec![start]);
        while let Some(module) = unseen.pop() {
            unseen.extend(imports[module].iter().filter(|used| seen.insert(*used)));
        }
        seen.contains(goal)
    };
    let edges = imports.iter().flat_map(|(module, used)| used.iter().map(move |to| (module, to)));
    let circular = edges.filter(|(module, used)| leads_to(used, module));
    let lines = circular.map(|(from, to)| format!("{} uses {}", from.join("/"), to.join("/")));
    let report = { lines }.join("\n");
    assert!(report.is_empty(), "these imports lie on a circle:\n{report}");
}
