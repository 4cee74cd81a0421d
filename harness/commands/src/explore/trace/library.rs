//! The kernels of `explore --library`, which spend their time in NVIDIA's libraries.

use std::sync::Arc;

use warpcheck_core::support::{Error, Result, unknown};
use warpcheck_session::scenario::{Code, Recipe, Scenario, Source, built_in_source};

use super::session::{Shared, TraceSession};

const NAMES: [&str; 5] =
    ["thrust-sort", "cub-sort", "cub-scan", "libcudacxx", "cooperative-groups"];
/// Each is one file of this name, with a kernel of that name, in a session as in a reproducer.
pub const FILE: &str = "kernel.cu";
pub const KERNEL: &str = "work";

pub fn source(name: &str) -> Result<String> {
    let parts = [format!("{name}.cu"), "launch-one-warp.h".into()];
    parts.iter().map(|file| built_in_source(file).map_err(Error::input)).collect()
}

pub fn is_one(name: &str) -> bool {
    NAMES.contains(&name)
}

/// All of them, or the `only` one.
pub fn scenarios(only: Option<&str>, shared: &Arc<Shared>) -> Result<Vec<Scenario>> {
    if let Some(name) = only.filter(|name| !is_one(name)) {
        return Err(Error::input(unknown("library kernel", name, NAMES)));
    }
    let scenario = |name| {
        let sources = vec![Source { name: FILE.into(), text: source(name)? }];
        let recipe = Recipe {
            sources,
            library: None,
            flags: Vec::new(),
            code: Code::Native,
            device_debug: true,
        };
        let (kernel, shared) = (Some(KERNEL.into()), shared.clone());
        let session = TraceSession { kernel, is_on_host: false, in_place: None, shared };
        Ok(Scenario {
            about: "Step through library code, and hold each reading against a second one".into(),
            is_exclusive: true,
            ..Scenario::generated(name, recipe, Arc::new(session))
        })
    };
    NAMES.into_iter().filter(|name| only.is_none_or(|only| only == *name)).map(scenario).collect()
}
