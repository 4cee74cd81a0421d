//! Each release's commands, flags, value words, exit codes and JSON keys are all still there.

use std::collections::BTreeSet;

use itertools::Itertools;
use regex::Regex;
use rstest::rstest;
use serde_json::Value;

use super::{FIRST, SECOND, command, fixtures, warpcheck};
use crate::common::{Project, Ran, checkout};

/// Two driver folders: `old` has libcuda and its debugger back end, and `new` has only libcuda.
const MAKE_DRIVERS: &str = r#"
echo 'const char *version = "590.48.01", *backend = "libcudadebugger.so.1";' > driver.c
for library in old/usr/lib/libcuda old/usr/lib/libcudadebugger new/usr/lib/libcuda; do
  mkdir -p "${library%/*}"
  gcc -shared -Wl,-soname,"${library##*/}.so.1" driver.c -o "$library.so.590.48.01"
  ln -s "${library##*/}.so.590.48.01" "$library.so.1"
done"#;

fn fixtures_with_drivers(release: &str) -> Project {
    let project = fixtures(release);
    duct::cmd!("sh", "-ec", MAKE_DRIVERS).dir(&project.root).run().unwrap();
    project
}

/// Some of the recorded commands empty the cache, so they get one of their own.
fn with_own_cache(project: &Project, line: &str) -> Ran {
    Ran::of(&command(project, line).env("WARPCHECK_CACHE", project.root.join("cache")))
}

fn uncommented(text: &str) -> impl Iterator<Item = &str> {
    text.lines().filter(|line| !line.starts_with('#'))
}

/// The keys of a defect that its `triggers` have replaced. The changelog has the upgrade step.
const REPLACED_KEYS: [&str; 2] = ["[].signatures", "[].in_logs"];

#[track_caller]
fn assert_has_all(found: &BTreeSet<String>, recorded: &str, place: &str) {
    let is_replaced = |word: &str| REPLACED_KEYS.iter().any(|key| word.starts_with(key));
    let is_lost = |word: &&str| !found.contains(*word) && !is_replaced(word);
    let lost = recorded.split_whitespace().filter(is_lost).collect_vec();
    assert!(lost.is_empty(), "{place} has lost {lost:?}");
}

#[rstest]
fn each_command_has_its_flags(#[values(FIRST, SECOND)] release: &str) {
    let project = fixtures(release);
    let option = Regex::new(r"(?m)^ {2,6}(?:(-\w), )?(--[a-z-]+)( \[?<)?").unwrap();
    for line in uncommented(&project.read("flags.txt")) {
        let (name, recorded) = line.split_once(':').unwrap();
        let help = warpcheck(&project, &format!("{name} -h")).exits(0).stdout;
        let flags = option.captures_iter(&help).flat_map(|found| {
            let long = format!("{}{}", &found[2], found.get(3).map_or("", |_| "="));
            found.get(1).map(|short| short.as_str().to_owned()).into_iter().chain([long])
        });
        assert_has_all(&flags.collect(), recorded, name);
    }
}

#[rstest]
fn each_recorded_command_gives_its_exit_code(#[values(FIRST, SECOND)] release: &str) {
    let project = fixtures_with_drivers(release);
    for line in uncommented(&project.read("exit-codes.txt")) {
        let (code, arguments) = line.split_once(' ').unwrap();
        let ran = with_own_cache(&project, arguments);
        assert_eq!(ran.code, code.parse().ok(), "{arguments}: {}", ran.stderr);
    }
}

/// The path of each key in `value`, such as `.cells[].runs`, both alone and with its type.
fn key_paths(value: &Value, path: &str) -> BTreeSet<String> {
    let typed = |name: &str| [format!("{path}:{name}")].into();
    let mut paths: BTreeSet<_> = match value {
        Value::Object(fields) => {
            fields.iter().flat_map(|(key, it)| key_paths(it, &format!("{path}.{key}"))).collect()
        }
        Value::Array(items) => {
            let path = format!("{path}[]");
            items.iter().flat_map(|item| key_paths(item, &path)).chain([path.clone()]).collect()
        }
        Value::String(_) => typed("string"),
        Value::Number(_) => typed("number"),
        Value::Bool(_) => typed("boolean"),
        Value::Null => BTreeSet::new(),
    };
    paths.insert(path.to_owned());
    paths
}

#[rstest]
fn each_json_output_has_its_keys(#[values(FIRST, SECOND)] release: &str) {
    let project = fixtures_with_drivers(release);
    // This gives the cache an entry.
    with_own_cache(&project, "plan --bundle first.bundle");
    for record in project.read("json-keys.txt").split("\n\n") {
        let (arguments, recorded) = record.split_once('\n').unwrap();
        let printed = with_own_cache(&project, arguments).json();
        assert_has_all(&key_paths(&printed, ""), recorded, arguments);
    }
}

/// Every key and value word that a JSON Schema allows.
fn schema_words(schema: &Value) -> BTreeSet<String> {
    let children = match schema {
        Value::Object(fields) => fields.values().collect_vec(),
        Value::Array(items) => items.iter().collect(),
        _ => Vec::new(),
    };
    let keys = schema["properties"].as_object().into_iter().flat_map(|fields| fields.keys());
    let values = schema["enum"].as_array().into_iter().flatten().chain([&schema["const"]]);
    let words = keys.map(String::as_str).chain(values.filter_map(Value::as_str));
    words.map(String::from).chain(children.into_iter().flat_map(schema_words)).collect()
}

#[rstest]
fn runs_and_scenarios_have_their_keys_and_value_words(#[values(FIRST, SECOND)] release: &str) {
    let project = fixtures(release);
    warpcheck(&project, "new-scenario mine").exits(0);
    for (schema, recorded) in [
        (checkout("docs/run.schema.json"), "run-words.txt"),
        (project.root.join("scenarios/scenario.schema.json"), "scenario-words.txt"),
    ] {
        let parsed = serde_json::from_slice(&fs_err::read(&schema).unwrap()).unwrap();
        assert_has_all(&schema_words(&parsed), &project.read(recorded), schema.as_str());
    }
}
