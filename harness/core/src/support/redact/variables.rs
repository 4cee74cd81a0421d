//! Judges names and values: which name announces a secret, and which value can be told from
//! ordinary text.

use std::sync::LazyLock;

use regex::bytes::Regex;

use super::credentials::pattern;

/// Words that identify nobody, and that gdb, a gdb script or a report uses.
const COMMON_WORDS: &str = "access active address admin arch args attach batch binary block break \
    breakpoint breakpoints build ci code compat compute connected console continue cuda debian \
    debug debugger default delete detach device disable disabled double driver dynamic enable \
    enabled environment error exited expected failed false fedora finish float frame function gdb \
    global gpu host image kernel library lines local localhost main memory minimal native next \
    normal number nvidia output print process program python reason release result return root \
    run runner running sanitizer script session shared shell signal single source stack static \
    stderr stdout step stopped string system target test thread threads toolkit ubuntu unknown \
    user value variables verbose version warning warpcheck";

pub fn is_common_word(word: &str) -> bool {
    COMMON_WORDS.split(' ').any(|common| common.eq_ignore_ascii_case(word))
}

/// Whether a variable, an option or a header of this name holds a secret. `max_tokens` and
/// `key_size` do not.
pub fn is_secret_name(name: &str) -> bool {
    static SECRET: LazyLock<Regex> = LazyLock::new(|| {
        pattern(
            r"(?x)
              (?i: token | secret | passw(?:or)?d | passphrase | credentials? | authorization
                 | (?:api|access|private|licen[cs]e)key | webhook )
              (?: [^a-zA-Z] | $ | [A-Z][a-z] )
            | (?: ^ | [^a-zA-Z] | -D )
              (?i: key | pass | pw | pin | pat | auth | creds | cookie | licen[cs]e | dsn )
              (?: [^a-zA-Z] | $ )
            | [a-z](?:Key|Pass|Auth)$ | [_-](?i:pwd)$",
        )
    });
    static DESCRIBES: LazyLock<Regex> = LazyLock::new(|| {
        pattern(r"(?i)(?:count|size|len|length|bits|type|file|path|dir|stdin|index|limit|memory)$")
    });
    SECRET.is_match(name.as_bytes()) && !DESCRIBES.is_match(name.as_bytes())
}

/// Whether the variable is one of the switches that CUDA documents, which a vendor needs to see.
pub fn is_cuda_switch(name: &str) -> bool {
    static SWITCH: LazyLock<Regex> = LazyLock::new(|| {
        pattern(
            r"(?x) ^ (?: CUDBG_ | CUDA_ (?: VISIBLE_DEVICES | LAUNCH_BLOCKING | AUTO_BOOST
                | (?:MODULE|COREDUMP|ENABLE|DISABLE|FORCE|DEVICE|DEBUGGER|CACHE|MANAGED)_ ) )",
        )
    });
    SWITCH.is_match(name.as_bytes()) && !is_secret_name(name)
}

/// Whether the value is a switch or a small number, or only refers to another variable.
pub fn is_trivial(value: &str) -> bool {
    static TRIVIAL: LazyLock<Regex> = LazyLock::new(|| {
        pattern(r"^(?:\d{0,3}|(?i:true|false|yes|no|on|off)|\$\{?[A-Z_]+\}?|\$\(.*|VALUE|SECRET)$")
    });
    TRIVIAL.is_match(value.as_bytes())
}

/// Whether the text is a number or an address such as a program prints.
pub fn is_number(text: &str) -> bool {
    static NUMBER: LazyLock<Regex> =
        LazyLock::new(|| pattern(r"^(?:-?\d{1,9}(?:[.,:x]\d{1,9})*|0x[0-9a-f]{1,16})[,)]*$"));
    NUMBER.is_match(text.as_bytes())
}

/// Whether the text is a folder that every Linux machine has.
pub fn is_system_folder(text: &str) -> bool {
    static SYSTEM: LazyLock<Regex> = LazyLock::new(|| {
        pattern(
            r"^(?:/(?:usr|local|lib\d*|s?bin|tmp|var|dev|null|opt|cuda[\d.-]*|\w+-linux-gnu))+/?$",
        )
    });
    SYSTEM.is_match(text.as_bytes())
}

/// Whether the word looks drawn by chance: its letters and digits alternate more often than in
/// any name that a person writes.
pub fn is_random(word: &str) -> bool {
    let changes = word.as_bytes().windows(2).filter(|pair| {
        pair.iter().all(u8::is_ascii_alphanumeric)
            && (pair[0].is_ascii_digit() != pair[1].is_ascii_digit()
                || pair[0].is_ascii_lowercase() && pair[1].is_ascii_uppercase())
    });
    let is_mangled_symbol = word.starts_with("_Z");
    word.len() >= 16 && changes.count() * 4 > word.len() && !is_mangled_symbol
}
