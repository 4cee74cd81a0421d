//! `warpcheck defects`.

use itertools::{Itertools, chain};
use serde_json::json;
use warpcheck_core::support::{Error, Exit, Result, Version, text, unknown_of_many};
use warpcheck_session::scenario;
use warpcheck_verdict::defects::{self, DebuggerChoice, Defect, Listing, Releases, Upgrade};

const EXAMPLES: &str = "\
Examples:
  warpcheck defects
  warpcheck defects fork-loses-breakpoints
  warpcheck defects optimized out
  warpcheck defects --driver 580
  warpcheck defects --from 12.9 --to 13.2
  warpcheck defects --toolkit 13.2 --debugger 12.4 --json";

/// Toolkits are numbered far below this, and the drivers that can run them far above.
const FIRST_DRIVER_BRANCH: u32 = 300;

/// Look up the known defects of released debuggers, compilers and drivers
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    /// A defect to show in full, or words that you saw, such as "optimized out"
    #[arg(value_name = "ID|WORDS")]
    words: Vec<String>,
    /// Only those of this release of cuda-gdb
    #[arg(long, value_name = "VERSION")]
    debugger: Option<Version>,
    /// Only those of this toolkit's nvcc, and of its cuda-gdb unless --debugger names another
    #[arg(long, value_name = "VERSION")]
    toolkit: Option<Version>,
    /// Only those of this driver release or branch; by itself, also which cuda-gdb to use on it
    #[arg(long, value_name = "VERSION")]
    driver: Option<Version>,
    /// What an upgrade from this toolkit or driver gains and loses; --debugger or --toolkit keeps
    /// cuda-gdb or nvcc as it is
    #[arg(long, value_name = "VERSION", requires = "to", conflicts_with = "words")]
    from: Option<Version>,
    /// The toolkit or driver of that upgrade
    #[arg(long, value_name = "VERSION", requires = "from")]
    to: Option<Version>,
    /// Print the defects as JSON
    #[arg(long)]
    json: bool,
}

impl Args {
    fn releases(&self) -> Releases {
        Releases {
            debugger: self.debugger.clone().or(self.toolkit.clone()),
            compiler: self.toolkit.clone(),
            driver: self.driver.clone(),
        }
    }

    /// One side of an upgrade: `release` for the parts that no flag keeps.
    fn side(&self, release: &Version) -> Releases {
        let moved = |kept: &Option<Version>| kept.clone().or(Some(release.clone()));
        if is_driver(release) {
            return Releases { driver: moved(&self.driver), ..self.releases() };
        }
        Releases {
            debugger: moved(&self.debugger),
            compiler: moved(&self.toolkit),
            ..self.releases()
        }
    }
}

fn is_driver(release: &Version) -> bool {
    release.major() >= FIRST_DRIVER_BRANCH
}

pub fn is_id(text: &str) -> bool {
    defects::find(text).is_some() || defects::find_retired(text).is_some()
}

pub fn main(args: Args) -> Result<Exit> {
    let words = Some(args.words.join(" ")).filter(|_| !args.words.is_empty());
    match (args.from.as_ref().zip(args.to.as_ref()), words.as_deref().filter(|it| is_id(it))) {
        (Some((from, to)), _) => show_upgrade(&args, from, to),
        (_, Some(id)) => show_one(id, args.json),
        _ => show_list(&args, words.as_deref()),
    }?;
    Ok(Exit::Ok)
}

fn show_upgrade(args: &Args, from: &Version, to: &Version) -> Result<()> {
    if is_driver(from) != is_driver(to) {
        return Err(Error::input("--from and --to must both be toolkits, or both be drivers"));
    }
    let (old, new) = (args.side(from), args.side(to));
    if old == new && from != to {
        return Err(Error::input(
            "the other flags keep every part that --from and --to could change",
        ));
    }
    let changed = old.parts().filter(|(part, _)| old.of(*part) != new.of(*part));
    let only_part = changed.exactly_one().map(|(part, _)| format!("{part} ")).unwrap_or_default();
    let labels = [from, to].map(|release| format!("{only_part}{release}"));
    let upgrade = Upgrade::between(defects::all(), labels, &old, &new);
    if args.json { super::print_json(&upgrade) } else { super::print(upgrade) }
}

fn show_list(args: &Args, words: Option<&str>) -> Result<()> {
    let releases = args.releases();
    if let Some(words) = words.filter(|words| defects::by_words(defects::all(), words).is_empty()) {
        let ids = defects::all().iter().map(|defect| defect.id.clone()).collect_vec();
        let why = unknown_of_many("defect with the id or the words", words, &ids);
        return Err(Error::input(format!("{why}; `warpcheck defects` lists them")));
    }
    let listing = Listing::of(defects::all(), &releases, words);
    if args.json {
        return super::print_json(&listing.entries);
    }
    let driver = args.driver.as_ref().filter(|_| releases.debugger.is_none() && words.is_none());
    let choice = driver.map(|driver| format!("{}\n", DebuggerChoice::on(defects::all(), driver)));
    super::print(choice.unwrap_or_default() + &cut_to_terminal(&listing.to_string()))
}

/// A pipe gets the whole lines.
fn cut_to_terminal(text: &str) -> String {
    let Some((_, columns)) = console::Term::stdout().size_checked() else { return text.to_owned() };
    let columns = text::WIDTH.max(columns.into());
    text.lines().map(|line| format!("{}\n", console::truncate_str(line, columns, "…"))).collect()
}

/// The entry, its symptoms, and the commands of its workaround.
fn in_full(defect: &Defect) -> Result<String> {
    let tested =
        scenario::built_in_where(|name| defect.workaround_shown_by.iter().any(|it| it == name))?;
    let steps = tested.iter().map(|scenario| {
        let script = scenario.reproducer().script;
        format!("\n{}: {}\n  {}\n", scenario.name, scenario.about, script.join("\n  "))
    });
    Ok(format!("{}{}", defect.in_full(), steps.format("")))
}

/// The JSON is a list too. An id that is retired comes before the defect that it was merged into.
pub fn show_one(id: &str, as_json: bool) -> Result<()> {
    let (retired, defect) = (defects::find_retired(id), defects::find(id));
    if as_json {
        let entries = chain(retired.map(|it| json!(it)), defect.map(|it| json!(it)));
        return super::print_json(&entries.collect_vec());
    }
    let fate = retired.map(|retired| text::wrap("", &retired.to_string()));
    super::print(chain(fate, defect.map(in_full).transpose()?).join("\n"))
}
