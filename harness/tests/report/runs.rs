//! Made-up runs, in format 1 of `run.json`.

use serde_json::{Value, json};

use crate::common::Project;

/// Text with a special meaning in HTML, XML, Markdown, a shell or a terminal.
pub const HOSTILE: &str =
    "</script><img src=x onerror=document.title='owned'>]]> ``` | $(id) \u{1b}[2J\u{0}\u{ffff}";

pub fn pass(driver: &str, scenario: &str) -> Value {
    json!({
        "stack": {
            "runner": "hopper", "arch": "sm_90", "driver": driver, "toolkit": "13.2",
            "debugger": "toolkit", "image": "minimal", "sandbox": "container", "gpu": "auto",
        },
        "scenario": scenario, "outcome": "pass", "verdict": "ok", "findings": [],
        "needs_gpu": true, "seconds": 1.5, "facts": { "driver_version": "590.48.01" },
        "steps": [{ "step": "print i", "seconds": 0.25 }],
    })
}

pub fn crash(driver: &str, scenario: &str) -> Value {
    let mut cell = pass(driver, scenario);
    cell["outcome"] = "crash".into();
    cell["verdict"] = "regressed".into();
    cell["reason"] = "the back end died".into();
    cell["facts"]["driver_version"] = "595.45.04".into();
    cell["steps"][0]["failure"] = json!({ "expected": "70", "seen": "no answer" });
    cell["findings"] = json!([{
        "cause": "backend-crash", "summary": "The back end aborts.",
        "evidence": ["libprotobuf FATAL"], "fix": "Use another driver.",
    }]);
    cell
}

/// A failure with [`HOSTILE`] in every field whose text comes from a program, a package or a user.
pub fn hostile() -> Value {
    let mut cell = crash(HOSTILE, HOSTILE);
    let places = "/reason /facts/driver_version /steps/0/step /steps/0/failure/seen \
        /findings/0/summary /findings/0/evidence/0 /findings/0/fix";
    for place in places.split(' ') {
        *cell.pointer_mut(place).unwrap() = HOSTILE.into();
    }
    cell["snapshot_diff"] = HOSTILE.into();
    cell
}

/// A run that began on this day of January.
pub fn run(day: u32, cells: Vec<Value>) -> Value {
    json!({
        "format": 1, "warpcheck": "0.1.0", "started": format!("2026-01-{day:02}T02:00:00Z"),
        "seconds": 3.0, "shards": [{ "plan": "plan", "count": 1, "index": 1 }], "cells": cells,
    })
}

pub fn shard(index: u32, count: u32, cells: Vec<Value>) -> Value {
    let mut run = run(1, cells);
    run["shards"] = json!([{ "plan": "plan", "count": count, "index": index }]);
    run
}

/// Writes the run. Each cell with no `transcript` key gets a transcript that names its scenario.
pub fn save(project: &Project, folder: &str, mut run: Value) {
    for (at, cell) in run["cells"].as_array_mut().unwrap().iter_mut().enumerate() {
        if cell.get("transcript").is_none() {
            let scenario = cell["scenario"].as_str().unwrap();
            project
                .write(&format!("{folder}/{at}.mi"), format!("0.1 > transcript of {scenario}\n"));
            cell["transcript"] = format!("{at}.mi").into();
        }
    }
    project.write(&format!("{folder}/run.json"), run.to_string());
}

pub fn load(project: &Project, folder: &str) -> Value {
    serde_json::from_str(&project.read(&format!("{folder}/run.json"))).unwrap()
}
