//! Finds credentials by their shape, or by the text that leads up to them.

use std::ops::Range;
use std::sync::LazyLock;

use regex::bytes::{Regex, RegexBuilder};

use super::variables::{is_number, is_random, is_secret_name, is_trivial};

/// A word of a shell command, which may be quoted.
const WORD: &str =
    r#"(?:'(?<a>[^'\n]*)'|\\*"(?<b>[^"\n]*[^"\n\\])\\*"|(?<c>[^\s'"\\;&|=][^\s'"\\;&|]*))"#;

/// The tokens whose issuers give them a prefix.
const ISSUED_TOKEN: &str = r"(?x) (?: \b | \\[nt] ) (?<a>
      (?:gh[pousr]|github_pat|npm|dckr_pat|[sr]k_live)_\w{20,} | hf_[A-Za-z0-9]{30,}
    | (?:glpat|glrt|nvapi|pypi|sk|xox[abprs])-[\w-]{20,} | (?:AKIA|ASIA)[A-Z0-9]{16}\b
    | AIza[\w-]{35} | eyJ[\w-]{8,}\.eyJ[\w-]{8,}\.[\w-]+ )";

/// `user:password@host` with no scheme. An image's `name:tag@sha256:…` does not match.
const LOGIN: &str =
    r#"(?:^|[\s='":])(?<a>[\w.-]+:[^\s@'"/:]+)@[a-zA-Z][\w-]*(?:[./]|:\d{2,5}\b|\s|$)"#;

const QUERY: &str = r#"://[^\s"'?]*\?(?<a>[^\s"'\\]*[^\s"'\\).,:;])"#;
/// conda's servers take a token in the path.
const TOKEN_IN_PATH: &str = r#"://[^\s"']*?/t/(?<a>[^\s"'\\/]+)"#;

/// The patterns that hold in any text, a program's output included.
static IN_TEXT: LazyLock<Vec<Regex>> = LazyLock::new(|| {
    compile(&[
        ISSUED_TOKEN,
        r#"://(?<a>[^\s/"\\]+|[^\s/:"]+:[^\s"\d][^\s"]*)@"#,
        r#"(?i)://[^\s"']*?[?&][\w-]*(?:sig|signature|key|auth|credential)=(?<a>[^\s"'\\]+)"#,
        r"(?i)(?:\bBearer|Authorization: *(?:Basic|token)) +(?<a>[\w.~+/=-]+)",
        r"(?i)(?<name>(?:token|secret|passw(?:or)?d|api[_-]?key)\w*)={WORD}",
        r"(?i)(?<name>--[\w-]*(?:token|secret|passw(?:or)?d|api[_-]?key)) +{WORD}",
        r"PRIVATE KEY-----(?<a>(?:[\w+/=\s]|\\+[rn]){16,})",
    ])
});

/// The patterns that hold only in a command. In a program's output, `key=` is seldom a secret.
static IN_COMMAND: LazyLock<Vec<Regex>> = LazyLock::new(|| {
    compile(&[
        r"(?<name>[\w.-]*(?i:key|pass|pw|pin|pat|auth|cred|cookie|licen|dsn|hook)[\w.-]*)={WORD}",
        r#"'(?<name>-[\w.-]+)=(?<a>[^'\n]+)'"#,
        r"(?<name>-[\w-]*(?i:key|pass|pw|pin|pat|auth|cred|cookie|licen|token|secret)[\w-]*) +{WORD}",
        r"\bset +(?<name>[\w./:-]+) +{WORD}",
        r"\blogin +\S+ +password +{WORD}",
        // A header, or a field of JSON or YAML.
        r#"(?<name>[\w-]+)(?:\\*": *|: +)(?:(?:Bearer|Basic|token) +)?{WORD}"#,
        r#"\s(?:-[a-zA-Z]*[uU]|--(?:proxy-)?user|--\w*-?creds)[ =]?(?:'(?<a>[^'\n:]*:[^'\n]+)'|"(?<b>[^"\n:]*:[^"\n]+)"|(?<c>[\w.@-]*:[^\s'";&|]+))"#,
        r"\b(?:sshpass|login|mysql\w*|mariadb|mongo\w*|7za?)(?: [^;&|\n]*?)?? -p ?{WORD}",
        r"\b(?:(?:un)?zip(?: [^;&|\n]*?)?? -P|redis-cli(?: [^;&|\n]*?)?? -a) ?{WORD}",
        r"\b(?:echo|printf)(?: -n| '?%s'?)? +{WORD} *\|[^;&|\n]*(?:login|stdin|sudo -S|kinit|passwd)",
        LOGIN,
        QUERY,
        TOKEN_IN_PATH,
    ])
});

/// A credential, and the text before it that marks it as one.
pub struct Credential {
    pub context_start: usize,
    pub secret: Range<usize>,
}

/// Without Unicode classes, a pattern compiles and runs many times faster.
pub fn pattern(text: &str) -> Regex {
    let text = text.replace("{WORD}", WORD);
    RegexBuilder::new(&text).unicode(false).build().expect("the pattern is a constant")
}

fn compile(patterns: &[&str]) -> Vec<Regex> {
    patterns.iter().map(|text| pattern(text)).collect()
}

/// Each match of `pattern`: where it starts, its group `name`, and its value.
pub fn matches<'a>(
    pattern: &'a Regex,
    text: &'a str,
) -> impl Iterator<Item = (Option<&'a str>, Credential)> {
    pattern.captures_iter(text.as_bytes()).filter_map(|found| {
        let secret = ["a", "b", "c"].into_iter().find_map(|group| found.name(group))?.range();
        let name = found.name("name").map(|name| &text[name.range()]);
        Some((name, Credential { context_start: found.get(0)?.start(), secret }))
    })
}

fn find(patterns: &[Regex], text: &str) -> Vec<Credential> {
    let is_secret = |(name, credential): &(Option<&str>, Credential)| {
        let value = &text[credential.secret.clone()];
        let is_option = value.starts_with('-') && text[..credential.secret.start].ends_with(' ');
        // In CUDA code, tokens and keys are numbers too.
        let may_be_number = name.is_some_and(|name| {
            let name = name.trim_start_matches('-').to_lowercase();
            ["pass", "pin", "secret", "_key", "-key"].iter().any(|word| name.contains(word))
        });
        name.is_none_or(is_secret_name)
            && !is_trivial(value)
            && !is_option
            && (may_be_number || !is_number(value))
    };
    let found = patterns.iter().flat_map(|pattern| matches(pattern, text));
    found.filter(is_secret).map(|(_, credential)| credential).collect()
}

/// Most texts hold nothing that a pattern for texts or labels needs, and one search tells so.
pub fn may_be_in(text: &str) -> bool {
    static SIGNS: LazyLock<Regex> = LazyLock::new(|| {
        pattern(
            r"(?x) :// | :[^\s@'/:]+@ | (?i: token | secret | passw | api.?key | bearer | authoriz )
            | PRIVATE\ KEY | (?: \b | \\[nt] ) (?: gh[pousr]_ | github_pat | npm_ | dckr_ | [sr]k_live | hf_ | glpat
            | glrt- | nvapi- | pypi- | sk- | xox | AKIA | ASIA | AIza | eyJ )",
        )
    });
    SIGNS.is_match(text.as_bytes())
}

pub fn in_text(text: &str) -> Vec<Credential> {
    if may_be_in(text) { find(&IN_TEXT, text) } else { Vec::new() }
}

/// The strings that source code assigns to a name such as `password`.
pub fn in_source(source: &str) -> Vec<Credential> {
    static IN_SOURCE: LazyLock<Vec<Regex>> = LazyLock::new(|| {
        compile(&[r#"(?<name>\w+)(?:\[\d*\])?(?: *= *| +)"(?<a>[^\s"\\%]{6,})""#])
    });
    find(&IN_SOURCE, source)
}

/// A label often holds a hash, which must stay to tell it from others.
pub fn in_label(label: &str) -> Vec<Credential> {
    static IN_LABEL: LazyLock<Vec<Regex>> =
        LazyLock::new(|| compile(&[LOGIN, QUERY, TOKEN_IN_PATH]));
    if !may_be_in(label) {
        return Vec::new();
    }
    in_text(label).into_iter().chain(find(&IN_LABEL, label)).collect()
}

/// `command` is a shell command, a program's arguments or an address.
pub fn in_command(command: &str) -> Vec<Credential> {
    // A digest and a commit look drawn by chance too, and a reproducer needs them.
    static LONG_WORD: LazyLock<Regex> = LazyLock::new(|| {
        pattern(r"(?<name>sha\d+[:=]|(?:checkout|commit|--hard|--rev) +)?(?<a>[\w+-]{16,})")
    });
    let random = matches(&LONG_WORD, command)
        .filter(|(name, word)| name.is_none() && is_random(&command[word.secret.clone()]))
        .map(|(_, word)| word);
    in_text(command).into_iter().chain(find(&IN_COMMAND, command)).chain(random).collect()
}

/// Source code is full of `token = next()`, so a file needs stronger signs than a command.
pub fn is_in_file(content: &str) -> bool {
    static IN_FILE: LazyLock<Vec<Regex>> = LazyLock::new(|| {
        compile(&[
            ISSUED_TOKEN,
            r#"://[\w.%-]*:(?<a>[^\s/"'@${}<>]{6,})@"#,
            // A line of a settings file or a script, whose value is no expression.
            r#"(?mi)^[ \t]*(?:export +)?"?(?<name>[\w.-]*(?:token|secret|passw(?:or)?d|[_-]key|apikey))"?[ \t]*[=:][ \t]*["']?(?<a>[\w+/=!@#%^~-]{8,})["']?,?[ \t\r]*$"#,
        ])
    });
    find(&IN_FILE, content).iter().any(|found| {
        let value = &content[found.secret.clone()];
        let is_quoted = content[..found.secret.start].ends_with(['"', '\'']);
        let is_identifier = value.chars().all(|c| c.is_ascii_lowercase() || c == '_');
        let is_example = ["password", "changeme"].contains(&value.to_lowercase().as_str());
        let is_constant = value.chars().all(|c| c.is_ascii_alphabetic() || c == '_')
            && content[found.context_start..found.secret.start].contains(' ')
            && !content[found.context_start..].starts_with("export");
        !is_identifier && !is_example && (is_quoted || !is_constant)
    })
}
