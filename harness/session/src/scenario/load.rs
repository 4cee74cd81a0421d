//! Parses a scenario's file and its sources into a [`Scenario`].

use std::collections::BTreeMap;
use std::sync::{Arc, LazyLock};

use camino::{Utf8Path, Utf8PathBuf};
use itertools::Itertools;
use regex::Regex;
use toml::Spanned;
use warpcheck_core::support::{Document, Result};

use super::file::ScenarioFile;
use super::markers::Markers;
use super::own_code::{OwnCode, marked_sources};
use super::resolve::resolve;
use super::{Action, Code, Files, Recipe, Releases, Scenario, Source, Step, Target, proof};
use crate::session::Scripted;

const FORMAT: u32 = 1;

/// Returns the text of a source file by the name that the scenario gives it, or why it cannot.
pub type SourceReader<'a> = &'a dyn Fn(&str) -> Result<String, String>;

/// Whether to make those checks of a scenario that compile a pattern. They are a large part of a
/// command's start, so for a built-in scenario a test makes them instead.
#[derive(Clone, Copy, PartialEq)]
pub enum Scrutiny {
    Full,
    LeftToTests,
}

impl Scenario {
    /// The scenario is named after its file.
    pub fn parse(document: Document, read: SourceReader) -> Result<Self> {
        Self::parse_with(document, read, &marked_sources, Scrutiny::Full)
    }

    /// Refuses a text that would not load, without a look at the files that it names.
    pub fn check_steps(document: Document) -> Result<()> {
        let read = |_: &str| Ok(String::new());
        Self::parse_with(document, &read, &|_| Ok(Arc::default()), Scrutiny::Full).map(drop)
    }

    /// `marked` returns those sources of a project that hold markers.
    pub(super) fn parse_with(
        document: Document,
        read: SourceReader,
        marked: &dyn Fn(&Utf8Path) -> Result<Arc<Vec<Source>>>,
        scrutiny: Scrutiny,
    ) -> Result<Self> {
        let file: ScenarioFile = document.parse_versioned(FORMAT)?;
        let mut texts = BTreeMap::new();
        let (markers, target) = match OwnCode::read(&file, &document, scrutiny)? {
            Some(own) => {
                let text = document.text.to_lowercase();
                let sources = names_a_line(&text).then(|| marked(&own.folder)).transpose();
                let sources = sources
                    .map_err(|error| own.check_paths(&document).err().unwrap_or(error))?
                    .unwrap_or_default();
                let is_used = |it: &&Source| Markers::of([*it]).names().any(|it| text.contains(it));
                let used = sources.iter().filter(|it| !it.text.is_empty()).filter(is_used);
                texts.extend(used.map(|source| (source.name.clone(), source.text.clone())));
                (Markers::of(sources.iter()), Target::Project(own.into()))
            }
            None => {
                let recipe = recipe(&file, &document, read, &mut texts)?;
                let markers = Markers::of(recipe.sources.iter().chain(&recipe.library));
                (markers, target(&file, &document, recipe)?)
            }
        };
        let env = environment(&file, &document)?;
        let needs_gpu = file.needs.gpu.unwrap_or(true);

        let steps_span = file.steps.span();
        let resolve_step = |step: Spanned<_>| {
            let span = step.span();
            resolve(step.into_inner(), &markers, scrutiny).map_err(|why| document.error(span, why))
        };
        let needs = file.needs;
        let python = needs.python.then(|| Step::new("needs python", Action::RequirePython, None));
        let written = file.steps.into_inner().into_iter().map(resolve_step).flatten_ok();
        let mut steps: Vec<Step> = python.map(Ok).into_iter().chain(written).try_collect()?;
        // A project's code may lie in a library or a kernel that is loaded only as the program runs.
        for step in steps.iter_mut().filter(|step| step.reply.refused.is_none()) {
            if let (Action::Break { pending, .. }, Target::Project(_)) = (&mut step.action, &target)
            {
                *pending = true;
            }
        }
        // A bundle must know these files too, and needs only their names.
        for namesakes in steps.iter().flat_map(Step::namesakes) {
            for path in namesakes.others.iter().chain([&namesakes.meant]) {
                texts.entry(path.to_string()).or_default();
            }
        }
        let proof = needs_gpu.then(|| file.proof.unwrap_or_default());
        proof::mark(&mut steps, proof).map_err(|why| document.error(steps_span, why))?;
        if let Some(argument) = file.args.iter().find(|it| it.get_ref().contains('\0')) {
            return Err(document.error(argument.span(), "an argument cannot hold a NUL character"));
        }
        Ok(Self {
            name: Utf8Path::new(&document.name).file_stem().unwrap_or_default().to_owned(),
            area: None,
            about: file.about,
            tags: file.tags,
            needs_arch: needs.arch,
            needs_library: needs.library,
            needs_releases: Releases {
                debugger: needs.debugger,
                toolkit: needs.toolkit,
                driver: needs.driver,
            },
            proof,
            setup: file.setup,
            source_command: None,
            generator: None,
            args: file.args.into_iter().map(Spanned::into_inner).collect(),
            unprivileged: file.unprivileged,
            is_exclusive: file.exclusive,
            session: Arc::new(Scripted),
            files: Files { document, sources: texts }.into(),
            needs_gpu,
            target,
            env,
            steps,
        })
    }
}

/// Reads the sources that `file` names and the headers beside them, and adds each to `texts`.
fn recipe(
    file: &ScenarioFile,
    document: &Document,
    read: SourceReader,
    texts: &mut BTreeMap<String, String>,
) -> Result<Recipe> {
    let mut source = |written: &Spanned<String>| -> Result<Source> {
        let text = read(written.get_ref()).map_err(|why| document.error(written.span(), why))?;
        texts.insert(written.get_ref().clone(), text.clone());
        Ok(Source { name: file_name(written.get_ref()), text })
    };
    let mut sources: Vec<_> =
        file.kernel.iter().chain(&file.build.sources).map(&mut source).try_collect()?;
    let library = file.build.library.as_ref().map(source).transpose()?;

    let mut unread: Vec<_> = texts.keys().cloned().collect();
    while let Some(including) = unread.pop() {
        for header in includes(&texts[&including]) {
            let written = Utf8Path::new(&including).with_file_name(&header).into_string();
            let is_new = sources.iter().all(|source| source.name != header);
            // A header that is not beside its source belongs to the toolkit, or is missing. The
            // compiler reports a missing one.
            if is_new && let Ok(text) = read(&written) {
                sources.push(Source { name: header, text: text.clone() });
                texts.insert(written.clone(), text);
                unread.push(written);
            }
        }
    }
    let optimising = Recipe::optimising_flags(file.build.optimised);
    let flags = optimising.chain(file.build.flags.clone()).collect();
    let code = if file.build.ptx_only { Code::Ptx } else { Code::Native };
    Ok(Recipe { sources, library, flags, code, device_debug: !file.build.optimised })
}

fn includes(text: &str) -> Vec<String> {
    static INCLUDE: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r#"(?m)^\s*#\s*include\s*"([^"/]+)""#).expect("a constant pattern")
    });
    INCLUDE.captures_iter(text).map(|found| found[1].to_owned()).collect()
}

fn file_name(path: &str) -> String {
    Utf8Path::new(path).file_name().unwrap_or_default().to_owned()
}

fn target(file: &ScenarioFile, document: &Document, recipe: Recipe) -> Result<Target> {
    let Some(written) = &file.program else {
        let why =
            "a scenario needs `kernel` (a .cu file to compile) or `program` (a built program)";
        let kernel = file.kernel.as_ref().ok_or_else(|| document.error(0..0, why));
        return kernel.map(|_| Target::Compiled(recipe));
    };
    let base = Utf8Path::new(&document.name).parent().unwrap_or("".into());
    let path = base.join(written.get_ref());
    let Some(folder) = &file.folder else {
        return Ok(Target::Prebuilt { program: file_name(path.as_str()).into(), copy: path });
    };
    let copy: Utf8PathBuf = base.join(folder);
    match path.strip_prefix(&copy) {
        Ok(program) => Ok(Target::Prebuilt { program: program.to_owned(), copy }),
        Err(_) => Err(document.error(written.span(), "`program` must start with `folder`")),
    }
}

fn environment(file: &ScenarioFile, document: &Document) -> Result<BTreeMap<String, String>> {
    let checked = |(name, value): (&String, &Spanned<String>)| {
        let is_name = !name.is_empty() && name.chars().all(|c| c.is_alphanumeric() || c == '_');
        if !is_name || value.get_ref().contains(char::is_control) {
            let why = "the name of an environment variable may hold only letters, digits and `_`, \
                       and its value must be one line";
            return Err(document.error(value.span(), why));
        }
        Ok((name.clone(), value.get_ref().clone()))
    };
    file.env.iter().map(checked).collect()
}

/// Whether a scenario's text may hold a marker, or a line such as `src/k.cu:12`.
fn names_a_line(text: &str) -> bool {
    static LINE: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r"@|/[^/\s]+\.\w+:\d").expect("a constant pattern"));
    LINE.is_match(text)
}

#[cfg(test)]
mod tests {
    use rstest::rstest;

    use super::*;
    use crate::scenario::{Action, built_in_source};

    const PROOF: &str = r#"{ run = true, stops = { on = "device" } }, { print = "i", is = 70 }"#;

    fn parse(steps: &str) -> Result<Scenario> {
        let text = format!("kernel = \"saxpy.cu\"\nsteps = [\n{steps}\n]");
        let read = |name: &str| match name {
            "saxpy.cu" => Ok("#include \"common.h\"\nint i = n; // @product".to_owned()),
            "common.h" => Ok(String::new()),
            _ => built_in_source(name),
        };
        Scenario::parse(Document { name: "mine.toml".into(), text }, &read)
    }

    #[rstest]
    #[case(r#"{ break = "@prodcut" }"#, "did you mean `@product`?")]
    #[case(r#"{ brake = "main" }"#, "unknown field `brake`, expected one of `break`")]
    #[case(r#"{ print = "i" }"#, "needs `is`")]
    #[case(r#"{ next = true }"#, "needs `stops`")]
    #[case(r#"{ next = true, stops = {} }"#, "needs one of")]
    #[case(r#"{ break = "main", is = "1" }"#, "`is` does not go with")]
    #[case(r#"{ break = "main", stops = { in = "main" } }"#, "`stops` does not go with")]
    #[case(r#"{ run = true, next = true }"#, "`run` and `next`")]
    #[case(r#"{ run = false }"#, "needs an action")]
    #[case(r#"{ mi = "-exec-run\n-gdb-exit" }"#, "one line")]
    #[case(r#"{ console = "bt", shows = ".*" }"#, "checks nothing")]
    #[case(r#"{ finish-program = true, output = "" }"#, "checks nothing")]
    #[case(r#"{ list = "warp", rows = 1 }"#, "did you mean `warps`?")]
    #[case(r#"{ detach = true, seconds = nan }"#, "`seconds` must be")]
    #[case(r#"{ console = "bt", shows = "." }"#, "checks nothing")]
    #[case(r#"{ console = "bt", shows = '\S+\s' }"#, "checks nothing")]
    #[case(r#"{ console = "bt", warns = "main|" }"#, "checks nothing")]
    #[case(r#"{ print = "i", matches = '^.+$' }"#, "checks nothing")]
    #[case(r#"{ variables = { i = { matches = '\w' } } }"#, "checks nothing")]
    #[case(r#"{ variables = {} }"#, "checks nothing")]
    #[case(r#"{ list = "warps", rows = 1, row = {} }"#, "checks nothing")]
    #[case(r#"{ print = "i", is = 1, within = inf }"#, "`within` must be")]
    #[case(r#"{ print = "i", is = "true", within = 1 }"#, "`is` must be")]
    #[case(r#"{ print = "i", is = 1, matches = "1" }"#, "takes the place")]
    #[case(r#"{ print = "i", is = 1, refused = "No symbol" }"#, "`is` does not go with")]
    #[case(r#"{ detach = true, refused = "No process" }"#, "`refused` goes with")]
    #[case(r#"{ detach = true, repeat = 0 }"#, "`repeat` must be")]
    #[case(r#"{ detach = true, since = {} }"#, "need one of")]
    #[case(r#"{ detach = true, since.driver = "590", before.driver = "580" }"#, "no release")]
    #[case(r#"{ sanitize = "memchek" }"#, "did you mean `memcheck`?")]
    #[case(r#"{ launch = true, args = ["a"] }"#, "`args` does not go with")]
    #[case(r#"{ sanitize = "memcheck", shows = "Invalid" }"#, "about cuda-gdb")]
    #[case(r#"{ sanitize = "memcheck", core = "a" }"#, "`core` needs `reports`")]
    #[case(r#"{ sanitize = "memcheck", reports = { error = "a", at = [] } }"#, "checks nothing")]
    #[case(r#"{ sanitize = "memcheck", reports = { error = " ", at = "a:1" } }"#, "checks nothing")]
    #[case(
        r#"{ sanitize = "memcheck", reports = { error = "a", at = "a:1" }, core = "%p" }"#,
        "a file's name"
    )]
    fn a_bad_step_is_refused_at_its_line(#[case] step: &str, #[case] why: &str) {
        let error = parse(&format!("{PROOF},\n{step}")).unwrap_err().to_string();
        assert!(error.starts_with("mine.toml:4: ") && error.contains(why), "{error}");
    }

    #[rstest]
    #[case("")]
    #[case(r#"{ break = "main" }"#)]
    #[case(r#"{ run = true, stops = { on = "device" } }"#)]
    #[case(r#"{ run = true, stops = { in = "saxpy" } }, { print = "a", is = 3 }"#)]
    #[case(r#"{ run = true, stops = { on = "device" } }, { print = "0x1 + $a", is = 1 }"#)]
    #[case(r#"{ focus = { thread = 1 } }, { finish-program = true }, { print = "n", is = 1 }"#)]
    #[case(r#"{ focus = { thread = 1 } }, { print = "sizeof(i)", is = 4 }, { list = "sms", rows = 1 }"#)]
    #[case(r#"{ focus = { thread = 1 } }, { console = "thread 1" }, { print = "n", is = 1 }"#)]
    #[case(r#"{ focus = { thread = 1 } }, { console = "c" }, { print = "n", is = 1 }"#)]
    fn a_scenario_that_reads_nothing_on_the_device_is_refused(#[case] steps: &str) {
        let error = parse(steps).unwrap_err().to_string();
        assert!(error.starts_with("mine.toml:2: this scenario checks nothing"), "{error}");
    }

    #[test]
    fn a_proof_of_lines_needs_a_line_and_no_value() {
        let with =
            |stop| parse(&format!("{{ run = true, stops = {stop} }}]\nproof = 'lines'\ntags = ["));
        assert!(with("{ on = 'device', at = '@product' }").is_ok());
        assert!(with("{ on = 'device', in = 'saxpy' }").is_err());
        assert!(with("{ at = '@product' }").is_err());
    }

    #[test]
    fn a_tool_of_the_sanitizer_must_show_that_it_can_report() {
        let with = |tool| {
            let fault = "reports = { error = 'Invalid', at = '@product' }";
            let steps = format!("{{ sanitize = 'memcheck' }}, {{ sanitize = '{tool}', {fault} }}");
            parse(&format!("{steps}]\nproof = 'lines'\ntags = ["))
        };
        assert_eq!(with("memcheck").unwrap().sanitizer_controls().count(), 0);
        assert!(with("initcheck").unwrap().sanitizer_controls().eq(["sanitizer-memcheck"]));
    }

    #[rstest]
    fn a_clean_run_alone_has_a_built_in_scenario_for_its_control(
        #[values("memcheck", "racecheck", "initcheck", "synccheck", "leak-check")] tool: &str,
    ) {
        let step = format!("{{ sanitize = '{tool}' }}");
        let control = parse(&step).unwrap().sanitizer_controls().next().unwrap();
        assert!(crate::scenario::names_on_request().any(|name| name == control));
        let with_no_gpu = parse(&format!("{step}]\nneeds.gpu = false\ntags = ["));
        assert!(with_no_gpu.unwrap_err().to_string().contains("is clean too"));
    }

    #[test]
    fn steps_are_repeated_and_only_markers_are_expanded() {
        let steps =
            r#"{ console = "until @product", repeat = 2 }, { console = "p (int @shared *) a@2" }"#;
        let commands = parse(&format!("{steps}, {PROOF}")).unwrap().script("");
        assert_eq!(
            commands[..3],
            ["until saxpy.cu:2", "until saxpy.cu:2", "p (int @shared *) a@2"]
        );
    }

    #[test]
    fn a_release_on_which_no_step_gives_the_proof_cannot_pass() {
        let scenario = parse(&PROOF.replace("is = 70", "is = 70, since.debugger = '13'")).unwrap();
        let on = |release: &str| Releases { debugger: release.parse().ok(), ..Releases::default() };
        assert_eq!(scenario.for_releases(&on("13.0")).unwrap().steps.len(), 2);
        assert!(scenario.for_releases(&on("12.9")).unwrap_err().contains("checks nothing"));
    }

    #[test]
    fn keys_and_markers_match_in_any_case_but_variables_do_not_change() {
        let steps =
            r#"{ Break = "@Product" }, { variables = { N = 1 } }, { Finish_Program = true }"#;
        let scenario = parse(&format!("{steps}, {PROOF}")).unwrap();
        assert!(
            matches!(&scenario.steps[0].action, Action::Break { location, .. } if location == "saxpy.cu:2")
        );
        assert_eq!(scenario.steps[1].title, "variables N");
        assert!(scenario.files.sources.contains_key("common.h"));
    }
}
