//! Removes host names, user names and GPU serials from text that will be sent to other people.
//!
//! A run is often reported on another machine than the one that made it. So names are also found
//! by patterns, and a name that is found in a path or an address is then removed everywhere.

use std::sync::LazyLock;

use itertools::Itertools;
use regex::{Captures, Regex};

/// Names that identify nobody, and that the report needs as words.
const COMMON: &str = "admin build ci compat cuda debian default driver fedora gpu host image \
    localhost minimal nvidia root run runner shared test toolkit ubuntu user warpcheck";

/// Each pattern and its replacement. The group `keep` stays, and the rest of a match is replaced.
/// The group `name` is also removed from the rest of the report.
const RULES: [(&str, &str); 8] = [
    (r"(?<keep>\b(?:GPU|MIG)-)[0-9a-fA-F]{8}-[0-9a-fA-F-]+", "UUID"),
    (r#"(?i)(?<keep>\bserial(?:[ _]?(?:number|no\.?))?"?\s*[:=]?\s*"?)\d{6,}"#, "SERIAL"),
    (r"(?<keep>/(?:home\d*|[Uu]sers|scratch)/)(?<name>[\w.@-]+)", "USER"),
    (r"(?<keep>\b[a-z]+://)(?<name>[^/\s]+)", "HOST"),
    (
        r"(?<keep>\b(?:ssh to|connect to host|resolve hostname|[Cc]onnection to) )(?<name>[\w.@-]+)",
        "HOST",
    ),
    (r"(?<keep>)(?<name>[\w.-]+@(?:[\w-]+\.)+[a-z]+\b|[\w.-]+@[\w-]+:[~/])", "USER@HOST"),
    // A private registry, at the start of an image's name.
    (r"(?<keep>^|[\s=])(?<name>(?:[\w-]+\.)+[a-z]+(?::\d+)?/|[a-z][\w-]*:\d{4,5}/)", "HOST/"),
    (r"(?<keep>^|[\s=@(])(?:10\.\d+|192\.168|172\.(?:1[6-9]|2\d|3[01]))\.\d+\.\d+\b", "ADDRESS"),
];

static PATTERNS: LazyLock<Vec<(Regex, &str)>> = LazyLock::new(|| {
    let compile = |(pattern, word)| (Regex::new(pattern).expect("the patterns are constant"), word);
    RULES.into_iter().map(compile).collect()
});

pub struct Redactor {
    names: Option<Regex>,
}

impl Redactor {
    /// `known` holds the names of runners. More names are found in `text` and on this machine.
    pub fn new<'a>(known: impl Iterator<Item = &'a str>, text: &str) -> Self {
        let host = nix::unistd::gethostname().ok().and_then(|name| name.into_string().ok());
        let user = nix::unistd::User::from_uid(nix::unistd::getuid()).ok().flatten();
        let matches = PATTERNS.iter().flat_map(|(pattern, _)| pattern.captures_iter(text));
        let seen = matches.filter_map(|found| Some(found.name("name")?.as_str().to_owned()));
        let names = known.map(String::from).chain(host).chain(user.map(|user| user.name));
        let names = names.chain(seen.filter(|name| !is_public(name))).collect_vec();

        let parts = names.iter().flat_map(|name| name.split(['@', ':', '/']));
        // A host is often called by the first part of its full name.
        let parts = parts.flat_map(|name| [name, name.split('.').next().unwrap_or(name)]);
        let identifies = |name: &&str| {
            name.len() > 2
                && name.contains(char::is_alphabetic)
                && !COMMON.split(' ').contains(name)
        };
        let words = parts.filter(identifies).unique().sorted_by_key(|name| usize::MAX - name.len());
        let words = words.map(regex::escape).join("|");
        let pattern = format!(r"\b(?:{words})\b(?:(?:\.[a-z][\w-]*){{2,}})?");
        Self { names: Regex::new(&pattern).ok().filter(|_| !words.is_empty()) }
    }

    pub fn prose(&self, text: &str) -> String {
        let text = replace_matches(text, &PATTERNS);
        match &self.names {
            Some(names) => names.replace_all(&text, "NAME").into_owned(),
            None => text,
        }
    }
}

/// For source and scripts, which must still run: only serials and home folders are removed.
pub fn code(text: &str) -> String {
    replace_matches(text, &PATTERNS[..3])
}

fn replace_matches(text: &str, patterns: &[(Regex, &str)]) -> String {
    patterns.iter().fold(text.to_owned(), |text, (pattern, word)| {
        let replace = |found: &Captures| match found.name("name") {
            Some(name) if is_public(name.as_str()) => found[0].to_owned(),
            _ => format!("{}{word}", &found["keep"]),
        };
        pattern.replace_all(&text, replace).into_owned()
    })
}

/// NVIDIA's own hosts are kept, because they say where a build came from.
fn is_public(host: &str) -> bool {
    let host = host.trim_end_matches('/');
    !host.contains('@') && (host.ends_with(".nvidia.com") || host == "nvcr.io")
}

#[cfg(test)]
mod tests {
    use rstest::rstest;

    use super::*;

    fn redacted(text: &str) -> String {
        Redactor::new(["node-17", "gpu"].into_iter(), text).prose(text)
    }

    #[rstest]
    #[case("/home/mvk/a.deb, owned by mvk", "/home/USER/a.deb, owned by NAME")]
    #[case("on node-17.lab.example.", "on NAME.")]
    #[case("mvk@box3.lab.example: refused by box3", "USER@HOST: refused by NAME")]
    #[case("connect to host box3 port 22", "connect to host HOST port 22")]
    #[case("https://mvk:secret@mirror.example/a.conda", "https://HOST/a.conda")]
    #[case("registry.example:5000/cuda:13", "HOST/cuda:13")]
    #[case("from 10.1.2.3", "from ADDRESS")]
    #[case("GPU-1a2b3c4d-1111-2222-3333-444455556666 is busy", "GPU-UUID is busy")]
    #[case("Serial Number : 1320221012345", "Serial Number : SERIAL")]
    fn names_are_removed(#[case] text: &str, #[case] expected: &str) {
        assert_eq!(redacted(text), expected);
    }

    #[rstest]
    #[case("nvcr.io/nvidia/cuda:13.0.1@sha256:1234")]
    #[case("print y[0]@4 in cudaMalloc@plt on the gpu")]
    #[case("libcuda.so.580.178.04 in /etc/ld.so.conf.d/a.conf, cuda-gdb 10.2.89")]
    fn what_a_vendor_needs_stays(#[case] text: &str) {
        assert_eq!(redacted(text), text);
    }
}
