//! Keeps the names of the machine, its user and its GPUs out of results.

use std::borrow::Cow;

use itertools::Itertools;
use regex::Regex;
use serde_json::Value;
use warpcheck_core::config::Config;
use warpcheck_core::model::Cell;
use warpcheck_core::probe::Machine;
use warpcheck_provision::provision::cache_folder;

/// Each private text, and the placeholder that takes its place.
pub struct Scrubber(Vec<(Regex, &'static str)>);

impl Scrubber {
    pub fn new<'a>(machines: impl Iterator<Item = &'a Machine>, config: &Config) -> Self {
        let word = |text: &str| format!(r"(?-u:\b){}(?-u:\b)", regex::escape(text));
        let folder = |path: &str| format!(r"{}(?-u:\b)", regex::escape(path));
        let mut texts = vec![("(GPU|MIG)-[0-9a-f]{8}-[0-9a-f-]{27}".to_owned(), "<gpu>")];
        texts.extend(cache_folder().ok().map(|cache| (folder(cache.as_str()), "<cache>")));
        // A plain word such as `gpu` or `main` names nobody, and would be replaced in the records too.
        let is_distinctive =
            |name: &&str| name.len() > 3 && name.contains(|c: char| !c.is_ascii_alphabetic());
        let ssh_host = config.ssh.host.iter().filter_map(|host| host.rsplit('@').next());
        texts.extend(ssh_host.filter(is_distinctive).map(|host| (word(host), "<host>")));
        for Machine { host_name, user_name, home, .. } in machines {
            texts.extend((home.len() > 1).then(|| (folder(home), "<home>")));
            texts.extend(
                Some(host_name.as_str()).filter(is_distinctive).map(|name| (word(name), "<host>")),
            );
            let is_personal = !["", "root", "nobody"].contains(&user_name.as_str());
            texts.extend(
                is_personal.then(|| (format!("/{}/", regex::escape(user_name)), "/<user>/")),
            );
        }
        let compiled =
            |(pattern, placeholder): (String, _)| Some((Regex::new(&pattern).ok()?, placeholder));
        Self(texts.into_iter().unique().filter_map(compiled).collect())
    }

    pub fn scrub(&self, text: &mut String) {
        for (private, placeholder) in &self.0 {
            if let Cow::Owned(scrubbed) = private.replace_all(text, *placeholder) {
                *text = scrubbed;
            }
        }
    }

    /// Scrubs what the cell quotes of a session. Its labels, facts and snapshot are compared with
    /// those of other runs, so they stay as they are.
    pub fn scrub_cell(&self, cell: &mut Cell) {
        let evidence = cell.findings.iter_mut().flat_map(|finding| &mut finding.evidence);
        let reasons = cell
            .tries
            .iter_mut()
            .chain(&mut cell.shared_try)
            .flat_map(|one| &mut one.reason)
            .chain(&mut cell.reason);
        evidence.chain(reasons).for_each(|text| self.scrub(text));
        let mut steps = serde_json::json!(cell.steps);
        self.scrub_seen(&mut steps);
        cell.steps = serde_json::from_value(steps).expect("only texts were changed");
    }

    fn scrub_seen(&self, value: &mut Value) {
        if let Some(Value::String(text)) = value.get_mut("seen") {
            self.scrub(text);
        }
        match value {
            Value::Array(items) => items.iter_mut().for_each(|item| self.scrub_seen(item)),
            Value::Object(fields) => fields.values_mut().for_each(|item| self.scrub_seen(item)),
            _ => {}
        }
    }
}
