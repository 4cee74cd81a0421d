//! Replaces known private texts, and whatever has the shape of a credential.

use std::borrow::Cow;
use std::collections::BTreeSet;
use std::ops::Range;
use std::sync::{LazyLock, OnceLock};

use aho_corasick::AhoCorasick;
use itertools::{Itertools, chain};
use regex::bytes::Regex;

use super::credentials::{self, Credential, pattern};
use super::source;
use super::variables::{self, is_common_word, is_number, is_secret_name, is_trivial};
use crate::support::{shell_line, variable};

/// gdb and reports cut long texts short, so this much of a random secret is recognised by itself.
const PART_LENGTH: usize = 12;

/// The one placeholder in a text that is compared with others.
const UNKNOWN: &str = "<redacted>";

/// What a private text is replaced with. Of two that start at the same place, the first wins.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Placeholder {
    Value,
    Secret,
    Cache,
    Home,
    User,
    Host,
    Gpu,
}

impl Placeholder {
    fn in_text(self) -> &'static str {
        match self {
            Self::Value => "VALUE",
            Self::Secret => "SECRET",
            Self::Cache => "<cache>",
            Self::Home => "<home>",
            Self::User => "/<user>/",
            Self::Host => "<host>",
            Self::Gpu => "<gpu>",
        }
    }

    /// A shell would take angle brackets for redirections.
    fn in_command(self) -> &'static str {
        match self {
            Self::Cache => "/CACHE",
            Self::Home => "/HOME",
            Self::User => "/USER/",
            Self::Host => "HOST",
            Self::Gpu => "GPU-UUID",
            Self::Value | Self::Secret => self.in_text(),
        }
    }

    fn in_label(self) -> &'static str {
        if self == Self::Home { "~" } else { self.in_text() }
    }
}

/// Which ends of a text must not touch a letter or a digit.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Bounds {
    None,
    End,
    Both,
}

#[derive(Clone, Debug)]
struct Literal {
    text: String,
    /// How many of its first bytes stay, since they only say that a secret follows.
    context: usize,
    bounds: Bounds,
    placeholder: Placeholder,
}

type Span = (Range<usize>, Placeholder);

#[derive(Clone, Debug, Default)]
pub struct Redactor {
    literals: Vec<Literal>,
    /// Words that are published as code anyway, and so reveal nothing as a variable's value.
    code_words: BTreeSet<String>,
    searcher: OnceLock<AhoCorasick>,
}

/// Whether two texts are equal, or one is the other after [`Redactor::comparable`]. An earlier
/// release, or a run with another home folder, has left in place what this run removes.
pub fn could_be_same(one: &str, other: &str) -> bool {
    let is_redacted_from = |redacted: &str, whole: &str| {
        let (start, rest) = redacted.split_once(UNKNOWN)?;
        let (middle, end) = rest.rsplit_once(UNKNOWN).unwrap_or(("", rest));
        let between = whole.strip_prefix(start)?.strip_suffix(end)?;
        middle.split(UNKNOWN).try_fold(between, |rest, part| Some(rest.split_once(part)?.1))?;
        Some(())
    };
    one == other || is_redacted_from(one, other).or_else(|| is_redacted_from(other, one)).is_some()
}

pub fn holds_credential(command: &str) -> bool {
    !credentials::in_command(command).is_empty()
}

impl Redactor {
    /// Knows this user's home folder, and the secrets in the environment that programs inherit.
    pub fn of_this_process() -> Self {
        let mut redactor = Self::of_own_home();
        for (name, value) in std::env::vars_os() {
            let (name, value) = (name.to_string_lossy(), value.to_string_lossy());
            if value.len() >= 8 && !value.starts_with('/') && is_secret_name(&name) {
                redactor.add_secret(&value, Placeholder::Secret);
            }
        }
        redactor
    }

    pub(super) fn of_own_home() -> Self {
        let mut redactor = Self::default();
        if let Some(home) = variable("HOME") {
            redactor.add_home(&home);
            let real = camino::Utf8Path::new(&home).canonicalize_utf8();
            real.iter().for_each(|real| redactor.add_home(real.as_str()));
        }
        redactor
    }

    /// Whether anything has been added since this was cloned from `original`.
    pub fn knows_more_than(&self, original: &Self) -> bool {
        self.literals.len() > original.literals.len()
    }

    pub fn add_home(&mut self, folder: &str) {
        self.add_folder(folder, Placeholder::Home);
    }

    pub fn add_cache(&mut self, folder: &str) {
        self.add_folder(folder, Placeholder::Cache);
    }

    fn add_folder(&mut self, folder: &str, placeholder: Placeholder) {
        let folder = folder.trim_end_matches('/');
        // A folder at the top, such as `/root`, can also be the end of another path.
        let bounds = if folder.matches('/').count() > 1 { Bounds::End } else { Bounds::Both };
        if folder.starts_with('/') && !variables::is_system_folder(folder) {
            self.add("", folder, bounds, placeholder);
        }
    }

    /// A plain word such as `gpu` or `main` names nobody, and is left alone.
    pub fn add_host(&mut self, name: &str) {
        if name.len() > 3 && name.contains(|c: char| !c.is_ascii_alphabetic()) {
            self.add("", name, Bounds::Both, Placeholder::Host);
        }
    }

    /// The name is removed where it is a folder's.
    pub fn add_user(&mut self, name: &str) {
        if !["", "root", "nobody"].contains(&name) {
            self.add("", &format!("/{name}/"), Bounds::None, Placeholder::User);
        }
    }

    /// Notes the words of `code`. It must come before the variables whose values it may use.
    pub fn add_code(&mut self, code: &str) {
        let code = source::code_only(code);
        let words = code.split(|c: char| !c.is_ascii_alphanumeric() && c != '_');
        self.code_words.extend(words.map(str::to_owned));
    }

    /// The value is removed from the assignment, and from any other place where it can be told
    /// from ordinary text.
    pub fn add_variable(&mut self, name: &str, value: &str) {
        let is_secret = is_secret_name(name);
        if variables::is_cuda_switch(name) || is_trivial(value) {
            return;
        }
        self.add(&format!("{name}="), value, Bounds::Both, Placeholder::Value);
        self.add_credentials(value, credentials::in_command(value));
        let is_ordinary = value.len() < 6
            || is_number(value)
            || self.code_words.contains(value)
            || value.split(':').all(variables::is_system_folder);
        if is_secret || !is_ordinary {
            self.add_secret(value, Placeholder::Value);
        }
    }

    /// Finds the credentials in a command or an address, and the variables that it sets.
    pub fn add_command(&mut self, command: &str) {
        static ASSIGNMENT: LazyLock<Regex> =
            LazyLock::new(|| pattern(r"(?:^|\s)(?<name>[A-Z][A-Z0-9_]*)={WORD}"));
        // A build cannot be repeated without these.
        static OF_BUILD: LazyLock<Regex> = LazyLock::new(|| {
            pattern(r"^(?:CC|CXX|FC|NVCC|CUDA(?:HOST)?CXX|DEBUG|\w*(?:FLAGS|ARCH\w*|BUILD_TYPE))$")
        });
        self.add_credentials(command, credentials::in_command(command));
        for (name, Credential { context_start, secret }) in
            credentials::matches(&ASSIGNMENT, command)
        {
            let (name, value) = (name.unwrap_or_default(), &command[secret.clone()]);
            let is_needed = OF_BUILD.is_match(name.as_bytes()) || variables::is_cuda_switch(name);
            if !is_needed && !is_trivial(value) && !is_number(value) && !value.starts_with('$') {
                let context = command[context_start..secret.start].trim_start();
                self.add(context, value, Bounds::Both, Placeholder::Value);
                // A command's variables often name its own folders, which a session then shows.
                if !value.contains('/') {
                    self.add_variable(name, value);
                }
            }
        }
    }

    /// Finds the credentials that a source file spells out.
    pub fn add_source(&mut self, source: &str) {
        self.add_credentials(source, credentials::in_source(source));
    }

    fn add_credentials(&mut self, text: &str, found: Vec<Credential>) {
        for Credential { context_start, secret } in found {
            let (context, secret) = (&text[context_start..secret.start], &text[secret]);
            self.add(context, secret, Bounds::End, Placeholder::Secret);
            // A program may print only the password of `user:password`, or one value of a query.
            let parts = secret.split('&').filter_map(|part| Some(part.split_once([':', '='])?.1));
            for secret in parts.filter(|part| !is_number(part)).chain([secret]) {
                self.add_secret(secret, Placeholder::Secret);
            }
        }
    }

    /// Removes `secret` wherever it stands, unless ordinary text would go with it.
    fn add_secret(&mut self, secret: &str, placeholder: Placeholder) {
        let is_word = secret.chars().all(|c| c.is_ascii_alphabetic());
        let shortest = if is_word || is_number(secret) { 6 } else { 4 };
        if secret.len() < shortest || is_common_word(secret) {
            return;
        }
        let is_short = secret.len() < if is_word { PART_LENGTH } else { 8 };
        let bounds = if is_short || is_number(secret) { Bounds::Both } else { Bounds::None };
        self.add("", secret, bounds, placeholder);
        let words = secret.split(|c: char| !c.is_ascii_alphanumeric() && !"_+-".contains(c));
        for word in words.filter(|word| variables::is_random(word)) {
            for start in 0..=word.len() - PART_LENGTH {
                self.add("", &word[start..start + PART_LENGTH], Bounds::None, placeholder);
            }
        }
    }

    /// Adds `private` as it is, and as a shell and GDB/MI quote it.
    fn add(&mut self, context: &str, private: &str, bounds: Bounds, placeholder: Placeholder) {
        let mut forms = vec![(context.to_owned(), private.to_owned())];
        if private.contains(['\'', '"', '\\', '$', '`', '!', '^']) {
            let quoted = shell_line([format!("{context}{private}")]);
            // The outer quotes stay, so that the command is still well formed.
            let within =
                |quote| quoted.strip_prefix(quote)?.strip_suffix(quote)?.strip_prefix(context);
            forms.push(match within('"').or(within('\'')) {
                Some(escaped) => (context.to_owned(), escaped.to_owned()),
                None => (String::new(), quoted),
            });
        }
        // A string that gdb prints is escaped once by gdb, and once more in the record.
        // JSON escapes it a third time.
        for _ in 0..3 {
            let again = forms.iter().flat_map(|(context, private)| {
                [false, true].map(|octal| (escape(context, octal), escape(private, octal)))
            });
            forms = chain(forms.clone(), again).unique().collect();
        }
        self.literals.extend(forms.into_iter().map(|(context, private)| Literal {
            text: format!("{context}{private}"),
            context: context.len(),
            bounds,
            placeholder,
        }));
        self.searcher.take();
    }

    /// A quick test, which also works on JSON. If it is false, nothing in `text` would be replaced.
    pub fn may_find_in(&self, text: &str) -> bool {
        self.searcher().is_match(text)
            || text.contains("GPU-")
            || text.contains("MIG-")
            || credentials::may_be_in(text)
    }

    pub fn text(&self, text: &str) -> String {
        replace(text, self.all_spans(text), Placeholder::in_text).into_owned()
    }

    /// For shell lines and gdb scripts, which must stay well formed.
    pub fn command(&self, text: &str) -> String {
        replace(text, self.all_spans(text), Placeholder::in_command).into_owned()
    }

    /// For advice that its reader may type in on the same machine, so the home folder becomes `~`.
    pub fn for_reader(&self, text: &str) -> String {
        let mut spans = self.all_spans(text);
        spans.retain(|(_, placeholder)| *placeholder != Placeholder::Gpu);
        replace(text, spans, Placeholder::in_label).into_owned()
    }

    /// For snapshots and the ids of checks, which [`could_be_same`] compares with those of other runs.
    pub fn comparable(&self, text: &str) -> String {
        replace(text, self.all_spans(text), |_| UNKNOWN).into_owned()
    }

    pub fn label(&self, text: &str) -> String {
        if !text.contains(['/', '@', '=']) {
            return text.to_owned();
        }
        // `~` means the home folder only at the start of a path.
        let begins_path = |at: usize| at == 0 || text[..at].ends_with([':', ',', ' ', '=']);
        let homes = self.known_spans(text).filter_map(|(span, placeholder)| match placeholder {
            Placeholder::Home => begins_path(span.start).then_some((span, placeholder)),
            _ => None,
        });
        let secrets = credentials::in_label(text).into_iter();
        let spans = homes.chain(secrets.map(|found| (found.secret, Placeholder::Secret)));
        replace(text, spans.collect(), Placeholder::in_label).into_owned()
    }

    fn all_spans(&self, text: &str) -> Vec<Span> {
        static GPU: LazyLock<Regex> =
            LazyLock::new(|| pattern("(?:GPU|MIG)-[0-9a-f]{8}-[0-9a-f-]{27}"));
        let gpus = GPU.find_iter(text.as_bytes()).map(|found| (found.range(), Placeholder::Gpu));
        let secrets = credentials::in_text(text).into_iter();
        let secrets = secrets.map(|found| (found.secret, Placeholder::Secret));
        chain!(self.known_spans(text), gpus, secrets).collect()
    }

    fn searcher(&self) -> &AhoCorasick {
        self.searcher.get_or_init(|| {
            let texts = self.literals.iter().map(|literal| &literal.text);
            let mut builder = AhoCorasick::builder();
            builder.kind(Some(aho_corasick::AhoCorasickKind::NoncontiguousNFA));
            builder.build(texts).expect("a scenario is far smaller than the searcher's limits")
        })
    }

    fn known_spans(&self, text: &str) -> impl Iterator<Item = Span> {
        self.searcher().find_overlapping_iter(text).filter_map(move |found| {
            let literal = &self.literals[found.pattern()];
            let (before, after) = (&text[..found.start()], &text[found.end()..]);
            let follows_escape = before.ends_with("\\n") || before.ends_with("\\t");
            let starts_well = !before.ends_with(is_word_character) || follows_escape;
            let ends_well = !after.starts_with(is_word_character);
            let fits = match literal.bounds {
                Bounds::None => true,
                Bounds::End => ends_well,
                Bounds::Both => starts_well && ends_well,
            };
            fits.then(|| (found.start() + literal.context..found.end(), literal.placeholder))
        })
    }
}

fn is_word_character(c: char) -> bool {
    c.is_ascii_alphanumeric() || c == '_'
}

/// `text` as it stands in a C string. gdb writes bytes outside ASCII in `octal` in some locales.
fn escape(text: &str, octal: bool) -> String {
    let escaped = |c: char| match c {
        '"' | '\\' | '\n' | '\t' | '\r' => c.escape_default().to_string(),
        _ if octal && !c.is_ascii() => c.to_string().bytes().map(|it| format!("\\{it:o}")).join(""),
        _ => c.to_string(),
    };
    text.chars().map(escaped).collect()
}

/// Spans that overlap become one, which has the placeholder of the longest that starts first.
fn replace(
    text: &str,
    mut spans: Vec<Span>,
    word: fn(Placeholder) -> &'static str,
) -> Cow<'_, str> {
    if spans.is_empty() {
        return text.into();
    }
    spans.sort_by_key(|(span, it)| (span.start, std::cmp::Reverse(span.end), *it));
    let (mut redacted, mut done) = (String::new(), 0);
    for (span, placeholder) in spans {
        if span.start >= done {
            redacted += &text[done..span.start];
            redacted += word(placeholder);
        } else if placeholder == Placeholder::User && span.end > done {
            // The slash after the name belongs to the rest of the path.
            continue;
        }
        done = done.max(span.end);
    }
    (redacted + &text[done..]).into()
}
