//! Reads a gdb script and the files that it sources, as one list of lines.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;
use std::rc::Rc;

use camino::{Utf8Path, Utf8PathBuf};
use itertools::Itertools;
use warpcheck_core::support::{Error, Result, files};

use super::command::{self, Meaning};

/// The most lines that a script may have, and the most commands that it may run.
pub const LIMIT: usize = 100_000;
/// The prompts of a pasted session. `>` is that of a block's lines.
const PROMPTS: [&str; 3] = ["(cuda-gdb)", "(gdb)", ">"];

#[derive(Debug)]
pub struct Line {
    file: Rc<Utf8Path>,
    number: usize,
    /// With its alias written out.
    pub text: String,
    pub meaning: Meaning,
}

/// As messages name a line.
impl fmt::Display for Line {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let text = console::truncate_str(&self.text, 100, "...");
        write!(f, "{}:{}: `{text}`", self.file, self.number)
    }
}

#[derive(Debug, Default)]
pub struct Source {
    pub lines: Vec<Line>,
    /// The names of the commands that the script defines.
    pub defined: BTreeSet<String>,
    aliases: BTreeMap<String, String>,
    /// The files that are being read, the innermost last.
    open: Vec<Utf8PathBuf>,
}

impl Source {
    pub fn read(path: &Utf8Path) -> Result<Self> {
        let text = files::read_text(path)?;
        if text.trim_start().starts_with('{') {
            return Err(Error::input(format!(
                "{path} is JSON, such as an editor's launch.json, and not a gdb script\n\
                 Write your breakpoints to a file, with a line such as `break solver.cu:23` for \
                 each, and give the program and its arguments after `--`."
            )));
        }
        Self::parse(path, &text)
    }

    pub fn parse(path: &Utf8Path, text: &str) -> Result<Self> {
        let mut source = Self::default();
        source.add_file(path, text)?;
        // A command may be used in a definition that stands before its own.
        for line in source.lines.iter_mut().filter(|it| !it.meaning.is_settled) {
            line.meaning = command::meaning(&line.text, &source.defined);
        }
        Ok(source)
    }

    fn add_file(&mut self, path: &Utf8Path, text: &str) -> Result<()> {
        if text.contains('\0') {
            return Err(Error::input(format!("{path} is a binary file, and not a gdb script")));
        }
        self.open.push(path.canonicalize_utf8().unwrap_or_else(|_| path.into()));
        let file = Rc::<Utf8Path>::from(path);
        let mut lines = commands_in(text);
        while let Some((number, typed)) = lines.next() {
            let (word, rest) = command::split(&typed);
            let text = match self.aliases.get(word) {
                Some(command) => format!("{command} {rest}").trim().into(),
                None => typed.clone(),
            };
            let (word, rest) = command::split(&text);
            let name = command::full_name(word).filter(|_| !self.defined.contains(word));
            let meaning = match name {
                Some("source") => self.add_sourced(path, rest)?,
                Some("alias") => self.add_alias(rest),
                Some(name) if command::takes_text(name, rest) => {
                    lines.find(|(_, line)| line == "end");
                    Meaning::default()
                }
                Some("define") => {
                    self.defined.insert(rest.into());
                    Meaning::default()
                }
                _ => Meaning::default(),
            };
            let line = Line { file: Rc::clone(&file), number, text, meaning };
            if self.lines.len() >= LIMIT {
                return Err(Error::input(format!("{line} is past the limit of 100,000 lines")));
            }
            self.lines.push(line);
        }
        self.open.pop();
        Ok(())
    }

    /// gdb looks for the file in the working folder. The folder of the file `from` is tried next.
    fn add_sourced(&mut self, from: &Utf8Path, words: &str) -> Result<Meaning> {
        let name = words.trim_start_matches("-v ").trim_start_matches("-s ").trim();
        let name = match (name.strip_prefix("~/"), std::env::var("HOME")) {
            (Some(inner), Ok(home)) => Utf8Path::new(&home).join(inner),
            _ => name.into(),
        };
        if matches!(name.extension(), Some("py" | "scm")) {
            return Ok(Meaning::settled(Some(command::OTHER_LANGUAGE)));
        }
        let places = [name.clone(), from.with_file_name("").join(&name)];
        let Some(path) = places.iter().find(|path| path.is_file()) else {
            return Ok(Meaning::settled(Some("there is no such file")));
        };
        if self.open.contains(&path.canonicalize_utf8()?) {
            return Ok(Meaning::settled(Some("that file is being read already")));
        }
        self.add_file(path, &files::read_text(path)?)?;
        Ok(Meaning::settled(None))
    }

    fn add_alias(&mut self, words: &str) -> Meaning {
        let parts = words.split_once('=').and_then(|(name, command)| {
            let name = name.split_whitespace().filter(|it| !it.starts_with('-'));
            Some((name.exactly_one().ok()?.into(), command.trim().into()))
        });
        let why = parts.is_none().then_some("only an alias of one word is taken");
        self.aliases.extend(parts);
        Meaning::settled(why)
    }
}

/// Each command with the lines that continue it, and the number of the last of them. In a pasted
/// session, the lines with no prompt are gdb's answers.
fn commands_in(text: &str) -> impl Iterator<Item = (usize, String)> {
    let is_pasted = text.lines().any(|line| PROMPTS[..2].iter().any(|it| line.starts_with(it)));
    let typed = text.lines().zip(1..).filter_map(move |(line, number)| {
        let after_prompt = PROMPTS.iter().find_map(|prompt| line.trim_start().strip_prefix(prompt));
        Some((if is_pasted { after_prompt? } else { line }, number))
    });
    let joined = typed.batching(|lines| {
        let (mut joined, mut last) = (String::new(), None);
        for (line, number) in lines {
            joined += line.strip_suffix('\\').unwrap_or(line);
            last = Some(number);
            if !line.ends_with('\\') {
                break;
            }
        }
        Some((last?, joined.replace('\t', " ").trim().to_owned()))
    });
    joined.filter(|(_, text)| !text.is_empty() && !text.starts_with('#'))
}

#[cfg(test)]
mod tests {
    use rstest::rstest;
    use warpcheck_core::support::files::Scratch;

    use super::*;

    /// The lines that gdb is given.
    fn given(source: &Source) -> String {
        source.lines.iter().filter_map(|line| line.meaning.for_gdb.as_deref()).join("; ")
    }

    #[rstest]
    #[case::joined("# why\n\np \\\n\ta\nrun\\", "p  a; run")]
    #[case::pasted(
        "$ cuda-gdb app\n(cuda-gdb) b f\nBreakpoint 1\n(cuda-gdb) comm\n>c\n>end",
        "b f; comm; c; end"
    )]
    #[case::python("py\nif x:\n  print(1)\nend\npy print(1)\nrun", "run")]
    #[case::prose("doc mine\nwhile it runs\nend\nrun", "run")]
    #[case::alias("alias -a all = thread apply all\nall bt", "bt")]
    #[case::outside("shell rm x\n!rm x\ngcore\ndump memory a 1 2\nset logging on\nr > log", "run")]
    #[case::defined_later(
        "define a\nshell 1\nend\ndefine shell\nend",
        "define a; shell 1; end; define shell; end"
    )]
    fn gdb_gets_only_what_stays_inside_the_session(#[case] text: &str, #[case] expected: &str) {
        assert_eq!(given(&Source::parse("a.gdb".into(), text).unwrap()), expected);
    }

    #[test]
    fn a_sourced_file_is_found_beside_the_script_and_is_not_read_inside_itself() {
        let scratch = Scratch::new().unwrap();
        files::replace(&scratch.path.join("b.gdb"), "\u{feff}b f\r\nsource -v b.gdb\r\n").unwrap();
        let text = "so b.gdb\nsource none.gdb\nsource b.gdb";
        let source = Source::parse(&scratch.path.join("a.gdb"), text).unwrap();
        assert_eq!(given(&source), "b f; b f");
        let named = source.lines.iter().filter(|it| it.meaning.for_gdb.is_none());
        let named = named.filter(|it| !it.meaning.commands.is_empty());
        let places = named.map(|it| format!("{}:{}", it.file.file_name().unwrap(), it.number));
        assert_eq!(places.collect_vec(), ["b.gdb:2", "a.gdb:2", "b.gdb:2"]);
    }

    #[test]
    fn a_script_is_refused_at_the_limit() {
        let error = Source::parse("a.gdb".into(), &"n\n".repeat(2 * LIMIT)).unwrap_err();
        assert!(error.to_string().starts_with("a.gdb:100001: "), "{error}");
    }
}
