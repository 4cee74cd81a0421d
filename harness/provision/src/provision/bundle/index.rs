//! The index of a bundle, and the names of the archive's members.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::contents::BundleContents;
use crate::provision::cache::manifest::Nodes;

pub const FORMAT: u32 = 1;
pub const INDEX: &str = "warpcheck-bundle.json";
pub const CONTENT: &str = "content";

#[derive(Serialize, Deserialize)]
pub struct Index {
    pub format: u32,
    pub platform: String,
    #[serde(rename = "stock")]
    pub contents: BundleContents,
    /// The files of each tree, by the tree's digest.
    pub trees: BTreeMap<String, Nodes>,
}
