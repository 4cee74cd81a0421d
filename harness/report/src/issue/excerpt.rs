//! Takes from a built-in program only the code that one of its modes runs, as a single file.
//!
//! It relies on the plain layout of `kernels/`, and is no parser of C++. Only whole functions,
//! types and namespaces are left out of the device code, so the code that remains is compiled as before.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::LazyLock;

use itertools::Itertools;
use regex::Regex;

/// The headers that the built-in programs share.
const HEADERS: [&str; 2] = ["common.h", "mode.h"];

fn pattern(text: &str) -> Regex {
    Regex::new(text).expect("a constant pattern")
}

static COMMENT: LazyLock<Regex> =
    LazyLock::new(|| pattern(r#"^((?:[^"]|"(?:[^"\\]|\\.)*")*?)\s*//.*"#));
static WORD: LazyLock<Regex> = LazyLock::new(|| pattern(r"[A-Za-z_]\w*"));
static MODE: LazyLock<Regex> =
    LazyLock::new(|| pattern(r#"^  if \(mode\.is\("([\w-]+)"\)\) (.*[;{])$"#));
static CHECKED: LazyLock<Regex> = LazyLock::new(|| pattern(r"^(\s*)check\((.*)\);$"));
static COUNTING: LazyLock<Regex> =
    LazyLock::new(|| pattern(r"^  int \*(\w+) = counting\((\d+)\);$"));
static SHOWN: LazyLock<Regex> = LazyLock::new(|| pattern(r#"^  show\("(\w+)", (\w+), (\d+)\);$"#));
static NAMESPACE: LazyLock<Regex> = LazyLock::new(|| pattern(r"^namespace (?:(\w+) )?\{$"));
/// Such a pointer would keep what it points to, although nothing uses either.
static GLOBAL_POINTER: LazyLock<Regex> =
    LazyLock::new(|| pattern(r"^__device__ \w+ \*(\w+) = &[\w:]+;$"));
/// The start of a type, or of a function whose name is the first word before a parenthesis.
static DEFINITION: LazyLock<Regex> = LazyLock::new(|| {
    pattern(
        r"^(?:template <.*>\s+)?(?:(?:struct|class|union) (\w+)[^(=;]*\{|(?:[^(={;]|__\(\w+\))*\b([a-z]\w*)\()",
    )
});

#[derive(Clone, Copy, PartialEq)]
pub enum HostCode {
    Whole,
    /// Without the checks of errors and the printing of results.
    Least,
    /// Without the checks of errors.
    Results,
}

pub struct Excerpt {
    pub text: String,
    /// The number in `text` of each line that was kept, by its number in the whole program.
    pub new_lines: BTreeMap<usize, usize>,
    /// Whether it still reads its command line.
    pub takes_arguments: bool,
}

#[derive(Clone)]
struct Line {
    text: String,
    /// Its number in the program's own file, if it comes from there.
    number: Option<usize>,
}

/// A definition, a declaration or a directive at the top level.
type Item = Vec<Line>;

/// `commands` is the debugger's script, and what it names is kept too. `None` for a program with
/// other files of its own.
pub fn of(
    sources: &BTreeMap<String, String>,
    file: &str,
    arguments: &str,
    commands: &str,
    host_code: HostCode,
) -> Option<Excerpt> {
    if sources.keys().any(|name| name != file && !HEADERS.contains(&name.as_str())) {
        return None;
    }
    let mut items = items(with_headers(sources, file));
    let main = items.iter_mut().find(|item| name(item).as_deref() == Some("main"))?;
    *main = in_mode(main, arguments.split(' ').next().unwrap_or_default());
    if host_code != HostCode::Whole {
        *main = without_helpers(main, host_code);
    }
    let takes_arguments = drop_unused_arguments(main);

    let mut lines = reachable(items, commands).concat();
    // nvcc declares everything else that the shared headers include.
    let words = words(&lines);
    let uses_stdio = words.iter().any(|word| {
        word.ends_with("printf") || word == "puts" || word.starts_with("std") || word == "FILE"
    });
    let is_needed = |line: &Line| match line.text.strip_prefix("#include ") {
        Some(header) if line.number.is_none() => {
            uses_stdio && (host_code == HostCode::Whole || header == "<cstdio>")
        }
        _ => true,
    };
    lines.retain(is_needed);
    let numbered = lines.iter().zip(1..).filter_map(|(line, new)| Some((line.number?, new)));
    Some(Excerpt {
        text: lines.iter().map(|line| format!("{}\n", line.text)).collect(),
        new_lines: numbered.collect(),
        takes_arguments,
    })
}

/// The lines that hold code, with the shared headers in the place of their directives.
fn with_headers(sources: &BTreeMap<String, String>, file: &str) -> Vec<Line> {
    let code = |text: &str, number| Line { text: COMMENT.replace(text, "$1").into_owned(), number };
    let expand = |(text, number): (&str, usize)| {
        let header =
            text.strip_prefix("#include \"").and_then(|it| sources.get(it.strip_suffix('"')?));
        match header {
            Some(header) => header.lines().map(|text| code(text, None)).collect(),
            None => vec![code(text, Some(number))],
        }
    };
    let lines = sources[file].lines().zip(1..).flat_map(expand);
    lines.filter(|line| !["", "#pragma once"].contains(&line.text.trim())).collect()
}

fn depth_change(line: &Line) -> isize {
    line.text.matches('{').count().cast_signed() - line.text.matches('}').count().cast_signed()
}

fn items(lines: Vec<Line>) -> Vec<Item> {
    let (mut items, mut item, mut depth) = (Vec::new(), Vec::new(), 0);
    for line in lines {
        depth += depth_change(&line);
        let is_directive = item.first().unwrap_or(&line).text.starts_with('#');
        let ends =
            if is_directive { !line.text.ends_with('\\') } else { line.text.ends_with([';', '}']) };
        let is_last = depth == 0 && ends;
        item.push(line);
        if is_last {
            items.push(std::mem::take(&mut item));
        }
    }
    items.extend((!item.is_empty()).then_some(item));
    items
}

/// The name of a function, a type, a namespace, a global pointer or a macro with arguments. An unnamed
/// namespace has that of its one definition. Anything else has none, and is always kept.
fn name(item: &Item) -> Option<String> {
    if let Some(namespace) = NAMESPACE.captures(&item[0].text) {
        let inner = || items(item[1..item.len() - 1].to_vec()).into_iter().exactly_one().ok();
        return namespace.get(1).map(|it| it.as_str().to_owned()).or_else(|| name(&inner()?));
    }
    if let Some((name, _)) = item[0].text.strip_prefix("#define ").and_then(|it| it.split_once('('))
    {
        return (!name.contains(' ')).then(|| name.to_owned());
    }
    if let Some(pointer) = GLOBAL_POINTER.captures(&item[0].text) {
        return Some(pointer[1].to_owned());
    }
    let text = item.iter().map(|line| &line.text).join("\n");
    let found = DEFINITION.captures(&text).filter(|_| !text.starts_with('#'))?;
    let is_type = found.get(1).is_some() && text.ends_with("};");
    let is_function = found.get(2).is_some() && text.ends_with('}');
    Some(found.get(1).or(found.get(2)).filter(|_| is_type || is_function)?.as_str().to_owned())
}

fn words(lines: &[Line]) -> BTreeSet<String> {
    lines.iter().flat_map(|line| WORD.find_iter(&line.text)).map(|it| it.as_str().into()).collect()
}

fn reachable(items: Vec<Item>, commands: &str) -> Vec<Item> {
    let names = items.iter().map(name).collect_vec();
    let mut used: BTreeSet<String> =
        WORD.find_iter(commands).map(|it| it.as_str().into()).collect();
    used.insert("main".into());
    // These are also commands of gdb, so a script that has the word need not mean the function.
    used.retain(|word| !["show", "check"].contains(&word.as_str()));
    let mut is_kept = vec![false; items.len()];
    while let Some(next) = (0..items.len())
        .find(|it| !is_kept[*it] && names[*it].as_ref().is_none_or(|name| used.contains(name)))
    {
        is_kept[next] = true;
        used.extend(words(&items[next]));
    }
    items.into_iter().zip(is_kept).filter_map(|(item, is_kept)| is_kept.then_some(item)).collect()
}

/// Decides each `if (mode.is("..."))` of `main`.
fn in_mode(main: &Item, mode: &str) -> Item {
    let mut lines = main.iter().cloned();
    let mut decided = Vec::new();
    while let Some(line) = lines.next() {
        let Some(found) = MODE.captures(&line.text) else {
            decided.push(line);
            continue;
        };
        if &found[1] == mode {
            decided.push(Line { text: format!("  {}", &found[2]), ..line });
            continue;
        }
        let mut depth = depth_change(&line);
        while depth > 0
            && let Some(inner) = lines.next()
        {
            depth += depth_change(&inner);
        }
    }
    decided
}

/// Writes out the calls of `common.h` that set the kernel up, and those that report on it.
fn without_helpers(main: &Item, host_code: HostCode) -> Item {
    let added = |text: String| Line { text, number: None };
    let can_inline = main.iter().filter(|line| line.text.contains("counting(")).count() == 1
        && !words(main).contains("host");
    let rewrite = |line: &Line| match COUNTING.captures(&line.text).filter(|_| can_inline) {
        Some(found) => {
            let (_, [data, length]) = found.extract();
            vec![
                added(format!("  int host[{length}], *{data};")),
                added(format!("  for (int i = 0; i < {length}; ++i) host[i] = i;")),
                added(format!("  cudaMalloc(&{data}, sizeof host);")),
                added(format!("  cudaMemcpy({data}, host, sizeof host, cudaMemcpyHostToDevice);")),
            ]
        }
        None if host_code == HostCode::Results
            && let Some(found) = SHOWN.captures(&line.text) =>
        {
            let (_, [name, data, index]) = found.extract();
            let shown = format!("{name}_{index}");
            vec![
                added(format!("  int {shown};")),
                added(format!(
                    "  cudaMemcpy(&{shown}, {data} + {index}, sizeof(int), cudaMemcpyDeviceToHost);"
                )),
                added(format!("  printf(\"{name}[{index}]=%d\\n\", {shown});")),
            ]
        }
        None if host_code == HostCode::Least
            && line.text.starts_with("  show(")
            && line.text.ends_with(';') =>
        {
            vec![added("  cudaDeviceSynchronize();".into())]
        }
        None => vec![Line { text: CHECKED.replace(&line.text, "$1$2;").into_owned(), ..*line }],
    };
    let is_repeated = |one: &Line, next: &Line| next.number.is_none() && one.text == next.text;
    main.iter().flat_map(rewrite).dedup_by(is_repeated).collect()
}

/// Returns whether `main` still needs its arguments.
fn drop_unused_arguments(main: &mut Item) -> bool {
    if !main.iter().any(|line| line.text.contains("mode.")) {
        main.retain(|line| !line.text.starts_with("  Mode mode("));
    }
    let body = words(&main[1..]);
    let is_used = ["argc", "argv", "count", "arguments"].iter().any(|name| body.contains(*name));
    if !is_used && main[0].text.ends_with('{') {
        main[0].text = "int main() {".into();
    }
    is_used
}

#[cfg(test)]
mod tests {
    use super::*;

    const PROGRAM: &str = r#"// Two kernels.
#include "common.h"
#include "mode.h"

struct Unused {
  int field;
};

__device__ int total;

template <typename T>
__device__ T twice(T value) {
  return 2 * value;  // @twice
}

__global__ void __launch_bounds__(32) first(int *data) {
  data[0] = twice(total);
}

__global__ void second(Unused *data) {
  printf("a // in a string");
}

int main(int argc, char **argv) {
  Mode mode(argc, argv);
  int *data = counting(32);
  if (mode.is("first")) first<<<1, 32>>>(data);
  if (mode.is("second")) {
    second<<<1, 1>>>(nullptr);
  }
  show("data", data, 0);
  show("data", data, 1);
}

#define UNUSED(name) \
  int name;          \
  name = 1

namespace {
__device__ int hidden() {
  return UNUSED(seven);
}
}
"#;

    fn excerpt(mode: &str, host_code: HostCode) -> Excerpt {
        let header = |name: &str| {
            fs_err::read_to_string(warpcheck_testing::checkout(&format!("kernels/{name}")))
        };
        let headers = HEADERS.map(|name| (name.to_owned(), header(name).unwrap()));
        let sources = headers.into_iter().chain([("two.cu".into(), PROGRAM.into())]).collect();
        of(&sources, "two.cu", mode, "run", host_code).unwrap()
    }

    #[test]
    fn only_what_the_mode_reaches_is_kept_and_its_lines_are_found_again() {
        let Excerpt { text, new_lines, takes_arguments } = excerpt("first", HostCode::Least);
        for gone in [
            "Unused", "UNUSED", "hidden", "second", "Mode", "show", "check", "//", "#include",
            "argc",
        ] {
            assert!(!text.contains(gone), "{gone} is in {text}");
        }
        assert_eq!(text.matches("cudaDeviceSynchronize").count(), 1, "{text}");
        assert_eq!(text.lines().nth(new_lines[&13] - 1), Some("  return 2 * value;"));
        assert!(!new_lines.contains_key(&21) && !takes_arguments);
    }

    #[test]
    fn a_wrong_result_is_printed_with_no_helper() {
        let text = excerpt("first", HostCode::Results).text;
        assert!(text.contains(r#"printf("data[1]=%d\n", data_1);"#), "{text}");
        assert!(text.contains("<cstdio>") && !text.contains("check("), "{text}");
    }

    #[test]
    fn a_program_that_runs_to_its_end_keeps_its_checks_and_its_output() {
        let text = excerpt("second", HostCode::Whole).text;
        for kept in
            ["#include <cstdio>", "void check(", "void show(", "struct Unused", "a // in a string"]
        {
            assert!(text.contains(kept), "{kept} is not in {text}");
        }
        assert!(!text.contains("twice"), "{text}");
    }
}
