//! Removes from a bug report what tells where a run was made: the names of hosts and users, private
//! folders, addresses and GPU serials.
//!
//! A run is often reported on another machine than the one that made it. So names are also found
//! by patterns, and a name that is found in a path or an address is then removed everywhere.

use std::collections::HashSet;
use std::sync::LazyLock;

use itertools::{Itertools, chain};
use regex::{Captures, Regex};
use serde_json::Value;

use super::variables::is_common_word;
use super::{Redactor, source};
use crate::support::{text, variable};

/// Matches that are no secret: the system's own folders, and NVIDIA's addresses.
const PUBLIC: &str = concat!(
    r"^(?:/(?:usr|lib\d*|s?bin|etc|dev|proc|sys|warpcheck|(?:opt|run)/(?:cuda|nvidia)[^/]*)/",
    r"|(?:[\w.-]+\.nvidia\.com|nvcr\.io)(?:/[\w./+-]*)?$)",
);

/// Each pattern and its replacement. The group `keep` stays, and the rest of a match is replaced
/// unless it is [`PUBLIC`]. The group `name` is also removed from the rest of the report.
const RULES: [(&str, &str); 10] = [
    (r"(?<keep>\b(?:GPU|MIG)-)[0-9a-fA-F]{8}-[0-9a-fA-F-]+", "UUID"),
    (r#"(?i)(?<keep>\bserial(?:[ _]?(?:number|no\.?))?"?\s*[:=]?\s*"?)\d{6,}"#, "SERIAL"),
    // A token can be in any part of a URL.
    (r#"(?i)(?<keep>\b[a-z]+://)(?<name>[^/\s"'?]*)[^\s"]*[^\s"'\\).,]"#, "ADDRESS"),
    (r"(?<keep>/(?:homes?\d*|[Uu]sers?|people|scratch)/)(?<name>[\w.@-]+)", "USER"),
    (r#"(?m)(?<keep>^|[\s=:,"'`(<\[]|-[IL])/(?:[\w.@+-]+/){2,}"#, "/FOLDER/"),
    (
        r"(?<keep>\b(?:ssh to|connect to host|resolve hostname|[Cc]onnection to) )(?<name>[\w.@-]+)",
        "HOST",
    ),
    (r"(?<keep>)(?<name>[\w.-]+@(?:[\w-]+\.)+[a-z]+\b|[\w.-]+@[\w-]+:[~/])", "USER@HOST"),
    // Only known top-level domains count, since `a.b.c` can also be a file or a struct's field.
    (
        concat!(
            r"(?m)(?<keep>^|[^\w./-])(?<name>(?:[\w-]+\.){2,}(?:com|org|net|edu|gov|io|internal",
            r"|local|localdomain|lan|corp|cluster|example|de|uk|fr|ch|jp|cn|ca|au|nl|se|kr|eu))\b"
        ),
        "HOST",
    ),
    (
        r"(?m)(?<keep>^|[^\w.-])(?:10\.\d+|192\.168|172\.(?:1[6-9]|2\d|3[01]))\.\d+\.\d+\b",
        "ADDRESS",
    ),
    // A private registry, at the start of an image's name. It is last because commands are exempt:
    // there it would match `threadIdx.x/32`.
    (r"(?<keep>^|[\s=])(?<name>(?:[\w-]+\.)+[a-z]{2,}(?::\d+)?/|[a-z][\w-]*:\d{4,5}/)", "HOST/"),
];

static PATTERNS: LazyLock<Vec<(Regex, &str)>> =
    LazyLock::new(|| RULES.map(|(pattern, word)| (regex(pattern), word)).to_vec());

fn regex(pattern: &str) -> Regex {
    Regex::new(pattern).expect("the pattern is a constant, or has one short escaped name")
}

pub struct Anonymizer {
    secrets: Redactor,
    /// A pattern for each name as a whole word. The longest is first.
    names: Vec<Regex>,
}

impl Anonymizer {
    /// `known` holds names to remove. More are found on this machine, and in the texts of `quoted`.
    pub fn new(secrets: Redactor, known: &[&str], quoted: &Value, sources: &[&str]) -> Self {
        // A word that the sources use as code must stay, or the reproducer would break.
        let code = sources.iter().map(|text| source::code_only(text)).join(" ").to_lowercase();
        let needed: HashSet<_> = code.split(|c: char| !c.is_alphanumeric()).collect();
        let is_private =
            |word: &str| !needed.contains(word.to_lowercase().as_str()) && !is_common_word(word);

        let home = variable("HOME");
        let home = home.as_deref().map(|home| home.trim_end_matches('/'));
        let host = nix::unistd::gethostname().ok().map(|name| name.to_string_lossy().into_owned());
        let user = nix::unistd::User::from_uid(nix::unistd::getuid()).ok().flatten();
        let user = user.map(|user| user.name);
        let texts = strings(quoted);
        let found = names_in(&texts);
        let local =
            chain!(host.as_deref(), user.as_deref(), home.and_then(|it| it.rsplit('/').next()));
        let names = chain!(known.iter().copied(), local, found);
        let names = names.flat_map(|name| name.split(['@', ':', '/']));
        // A host is often called by the first part of its full name.
        let names = names.flat_map(|name| [name, name.split('.').next().unwrap_or(name)]);
        let identifies = |name: &&str| {
            (3..256).contains(&name.len()) && name.contains(char::is_alphabetic) && is_private(name)
        };
        let names =
            names.filter(identifies).unique().sorted_by_key(|it| std::cmp::Reverse(it.len()));
        let whole_word = |name| {
            let name = regex::escape(name);
            regex(&format!(r"(?-u:(\b|_))(?i:{name})(?-u:(?:(?:\.[a-z][\w-]*){{2,}})?(\b|_))"))
        };
        Self { secrets, names: names.map(whole_word).collect() }
    }

    /// An escape sequence inside a name would hide the name, so those are removed first.
    pub fn prose(&self, text: &str) -> String {
        self.anonymize(&self.secrets.text(&text::plain(text)), &PATTERNS)
    }

    /// For shell lines and gdb scripts.
    pub fn command(&self, text: &str) -> String {
        self.anonymize(&self.secrets.command(&text::plain(text)), &PATTERNS[..RULES.len() - 1])
    }

    /// For a source file, which must still compile and keep its line numbers.
    pub fn source(&self, text: &str) -> String {
        source::in_free_text(text, |text| self.command(text))
    }

    fn anonymize(&self, text: &str, patterns: &[(Regex, &str)]) -> String {
        let text = patterns.iter().fold(text.to_owned(), |text, (pattern, word)| {
            let replace = |found: &Captures| match is_public(found) {
                true => found[0].to_owned(),
                false => format!("{}{word}", &found["keep"]),
            };
            pattern.replace_all(&text, replace).into_owned()
        });
        self.names
            .iter()
            .fold(text, |text, name| name.replace_all(&text, "${1}NAME$2").into_owned())
    }
}

fn is_public(found: &Captures) -> bool {
    static PATTERN: LazyLock<Regex> = LazyLock::new(|| regex(PUBLIC));
    PATTERN.is_match(&found[0][found["keep"].len()..])
}

fn names_in(text: &str) -> impl Iterator<Item = &str> {
    let matches = PATTERNS.iter().flat_map(|(pattern, _)| pattern.captures_iter(text));
    matches.filter(|found| !is_public(found)).filter_map(|found| Some(found.name("name")?.as_str()))
}

/// Every string in `value`, one on each line.
fn strings(value: &Value) -> String {
    match value {
        Value::String(text) => text::plain(text),
        Value::Array(items) => items.iter().map(strings).join("\n"),
        Value::Object(fields) => fields.values().map(strings).join("\n"),
        _ => String::new(),
    }
}

#[cfg(test)]
mod tests {
    use rstest::rstest;

    use super::*;

    fn redacted(text: &str) -> String {
        Anonymizer::new(Redactor::default(), &["node-17", "gpu"], &text.into(), &[]).prose(text)
    }

    #[rstest]
    #[case("/home/mvk/a.deb, owned by mvk", "/FOLDER/a.deb, owned by NAME")]
    #[case("cd /home/mvk; cat MVK_notes", "cd /home/USER; cat NAME_notes")]
    #[case("open /lustre/acme/run7/in.bin", "open /FOLDER/in.bin")]
    #[case("on node-17.lab.site.", "on NAME.")]
    #[case("on no\x1b[1mde-17", "on NAME")]
    #[case("on box3.lab.example, which is box3", "on HOST, which is NAME")]
    #[case("mvk@box3.lab.example: refused by box3", "USER@HOST: refused by NAME")]
    #[case("connect to host box3 port 22", "connect to host HOST port 22")]
    #[case("(https://mvk:se/cret@mirror.example/a.conda)", "(https://ADDRESS)")]
    #[case("HTTP://mirror/t/t0ken/a.conda failed", "HTTP://ADDRESS failed")]
    #[case("https://developer.nvidia.com/a?sig=1", "https://ADDRESS")]
    #[case("--password 'a b' HF_TOKEN=hf1", "--password 'SECRET' HF_TOKEN=SECRET")]
    #[case("registry.example:5000/cuda:13", "HOST/cuda:13")]
    #[case("from 10.1.2.3", "from ADDRESS")]
    #[case("GPU-1a2b3c4d-1111-2222-3333-444455556666 is busy", "<gpu> is busy")]
    #[case("Serial Number : 1320221012345", "Serial Number : SERIAL")]
    fn private_text_is_removed(#[case] text: &str, #[case] expected: &str) {
        assert_eq!(redacted(text), expected);
    }

    #[rstest]
    #[case("nvcr.io/nvidia/cuda:13.0.1@sha256:1234")]
    #[case("https://developer.download.nvidia.com/compute/a.run")]
    #[case("print y[0]@4 and threadIdx.x/32 in cudaMalloc@plt on the gpu")]
    #[case("libcuda.so.580.178.04 in /etc/ld.so.conf.d/a.conf, cuda-gdb 10.2.89")]
    #[case("/usr/lib/x86_64-linux-gnu/libcuda.so.1 and /tmp/core")]
    fn what_a_vendor_needs_stays(#[case] text: &str) {
        assert_eq!(redacted(text), text);
    }

    #[test]
    fn a_name_that_the_source_uses_as_code_stays() {
        let source = "#include \"/home/max/a.h\"\nint max_value = max(1, 2);";
        let redactor = Anonymizer::new(Redactor::default(), &[], &source.into(), &[source]);
        assert_eq!(redactor.source(source), source.replace("/home/max/", "/FOLDER/"));
        assert_eq!(redactor.command("print max_value"), "print max_value");
    }
}
