//! Where a run happens: the machine with the GPUs, and what makes sandboxes on it.

use std::collections::BTreeMap;
use std::sync::Mutex;
use std::thread;

use camino::{Utf8Path, Utf8PathBuf};
use itertools::Itertools;
use regex::Regex;

use crate::config::{Config, SandboxKind};
use crate::probe::Machine;
use crate::provision::cache_folder;
use crate::sandbox::Provider;
use crate::support::{Result, digest};

pub struct RunHost {
    pub machine: Machine,
    pub kind: SandboxKind,
    pub provider: Provider,
    /// Whether the host sandbox was taken for want of an engine.
    pub fell_back: bool,
    /// What identifies the machine and its user, and the text that takes its place in results.
    private: Vec<(Regex, &'static str)>,
    hashes: Mutex<BTreeMap<Utf8PathBuf, Option<String>>>,
}

impl RunHost {
    pub fn connect(config: &Config) -> Result<Self> {
        let kind = Provider::choose(config)?;
        // Both take tens of milliseconds.
        let (provider, local) = thread::scope(|scope| {
            let probe = scope.spawn(Machine::probe);
            (Provider::connect(kind, config), probe.join().expect("probing does not panic"))
        });
        let provider = provider?;
        let remote = provider.remote_machine()?;
        Ok(Self {
            private: private_texts([&local].into_iter().chain(&remote), config),
            machine: remote.unwrap_or(local),
            fell_back: kind == SandboxKind::Host && config.sandbox.is_none(),
            hashes: Mutex::default(),
            kind,
            provider,
        })
    }

    pub fn place(&self) -> (&Machine, SandboxKind) {
        (&self.machine, self.kind)
    }

    /// The hash of a file on this machine, which is read once.
    pub fn hash(&self, path: &Utf8Path) -> Option<String> {
        let mut hashes = self.hashes.lock().expect("no holder panics");
        hashes.entry(path.to_owned()).or_insert_with(|| digest::of_file(path).ok()).clone()
    }

    /// `text` with no host name, user name, home folder or GPU identity.
    pub fn scrub(&self, text: &mut String) {
        for (private, stand_in) in &self.private {
            if let std::borrow::Cow::Owned(scrubbed) = private.replace_all(text, *stand_in) {
                *text = scrubbed;
            }
        }
    }
}

fn private_texts<'a>(
    machines: impl Iterator<Item = &'a Machine>,
    config: &Config,
) -> Vec<(Regex, &'static str)> {
    let word = |text: &str| format!(r"(?-u:\b){}(?-u:\b)", regex::escape(text));
    let folder = |path: &str| format!(r"{}(?-u:\b)", regex::escape(path));
    let mut texts = vec![("(GPU|MIG)-[0-9a-f]{8}-[0-9a-f-]{27}".to_owned(), "<gpu>")];
    texts.extend(cache_folder().ok().map(|cache| (folder(cache.as_str()), "<cache>")));
    // A plain word such as `gpu` or `main` names nobody, and would be replaced in the records too.
    let is_telling =
        |name: &&str| name.len() > 3 && name.contains(|c: char| !c.is_ascii_alphabetic());
    let ssh_host = config.ssh.host.iter().filter_map(|host| host.rsplit('@').next());
    texts.extend(ssh_host.filter(is_telling).map(|host| (word(host), "<host>")));
    for Machine { host_name, user_name, home, .. } in machines {
        texts.extend((home.len() > 1).then(|| (folder(home), "<home>")));
        texts
            .extend(Some(host_name.as_str()).filter(is_telling).map(|name| (word(name), "<host>")));
        let is_personal = !["", "root", "nobody"].contains(&user_name.as_str());
        texts.extend(is_personal.then(|| (format!("/{}/", regex::escape(user_name)), "/<user>/")));
    }
    let compiled = |(pattern, stand_in): (String, _)| Some((Regex::new(&pattern).ok()?, stand_in));
    texts.into_iter().unique().filter_map(compiled).collect()
}
