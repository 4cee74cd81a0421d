//! What a stack's labels came to: the GPU's model, and the versions of the driver and the tools.

use std::collections::BTreeMap;
use std::fmt;

use itertools::Itertools;
use serde::Serialize;
use warpcheck_core::model::{Cell, Facts};

/// A stack's label on one axis, and the version or model that its cells recorded for it.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Label<'a> {
    pub text: &'a str,
    pub version: Option<String>,
}

/// Such as `host (580.178.04)`. The label `12.4` with the version 12.4.131 is just `12.4.131`.
impl fmt::Display for Label<'_> {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match &self.version {
            None => f.write_str(self.text),
            Some(version) if format!("{version}.").starts_with(&format!("{}.", self.text)) => {
                f.write_str(version)
            }
            Some(version) => write!(f, "{} ({version})", self.text),
        }
    }
}

impl Label<'_> {
    /// The label with its release first, as people name it: `13.2.20` for the debugger `toolkit`,
    /// `compat:590.48.01` for `compat:590`, and `580.178.04 (host)`.
    pub fn release(&self) -> String {
        let Some(version) = &self.version else { return self.text.to_owned() };
        let (source, series) = self.text.split_at(self.text.rfind(':').map_or(0, |at| at + 1));
        if self.text == "toolkit" || format!("{version}.").starts_with(&format!("{series}.")) {
            format!("{source}{version}")
        } else {
            format!("{version} ({})", self.text)
        }
    }
}

/// What an engineer calls the thing on an axis.
pub fn axis_name(axis: &str) -> &str {
    match axis {
        "arch" => "GPU",
        "toolkit" => "nvcc",
        "debugger" => "cuda-gdb",
        "gpu" => "GPU passthrough",
        other => other,
    }
}

/// The version behind each axis for which `cells` recorded one. Shards that ran on different
/// machines can have recorded several, and then all are given.
pub fn of<'a>(cells: impl Iterator<Item = &'a Cell>) -> BTreeMap<&'static str, String> {
    let recorded = cells.flat_map(|cell| by_axis(&cell.facts));
    let recorded = recorded.filter_map(|(axis, version)| Some((axis, version?))).unique();
    let joined = |(axis, all): (_, Vec<&str>)| (axis, all.into_iter().sorted().join(" / "));
    recorded.into_group_map().into_iter().map(joined).collect()
}

fn by_axis(facts: &Facts) -> [(&'static str, Option<&str>); 4] {
    [
        ("arch", facts.gpu_model.as_deref()),
        ("driver", facts.driver_version.as_deref()),
        ("toolkit", facts.toolkit_version.as_deref()),
        ("debugger", facts.debugger_version.as_deref()),
    ]
}

#[cfg(test)]
mod tests {
    use rstest::rstest;

    use super::*;

    #[rstest]
    #[case("12.4", Some("12.4.131"), "12.4.131")]
    #[case("12.4", Some("12.41.1"), "12.4 (12.41.1)")]
    #[case("host", Some("580.178.04"), "host (580.178.04)")]
    #[case("host", None, "host")]
    fn a_label_is_left_out_only_if_its_version_repeats_it(
        #[case] text: &str,
        #[case] version: Option<&str>,
        #[case] shown: &str,
    ) {
        assert_eq!(Label { text, version: version.map(String::from) }.to_string(), shown);
    }
}
