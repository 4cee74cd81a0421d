//! The text of the bug report.

use itertools::Itertools;
use warpcheck_core::catalogue::{Cause, Finding};
use warpcheck_core::model::{Cell, Outcome, Reproducer};
use warpcheck_core::support::redact::{Anonymizer, Redactor};
use warpcheck_core::support::text;
use warpcheck_session::stops::Origin;
use warpcheck_verdict::defects::Part;

use super::comparison::{PARTS, release};
use super::{Case, CoreDump, DebugInfo, transcript};
use crate::cell::is_prebuilt;
use crate::markup::{escaped, fenced, table_head, table_row};

/// The length that a report keeps to, unless its program and script alone make it longer.
const LINE_LIMIT: usize = 80;
/// The most lines of any one listing.
const LISTING_LIMIT: usize = 25;

/// What a report brings besides the run's own results.
#[derive(Default)]
pub struct Attachments {
    /// The core dump in which the failed check can be tried.
    pub core: Option<CoreDump>,
    pub debug_info: Option<DebugInfo>,
}

pub fn render(case: &Case, attachments: &Attachments) -> String {
    let cell = case.cell;
    let end = transcript::end(&case.transcript);
    let is_crash = cell.outcome() == Outcome::Crash;
    let backtrace = if is_crash { transcript::backtrace(&case.transcript) } else { Vec::new() };
    let reproducer = case.reproducer.as_ref();
    let mut secrets = Redactor::of_this_process();
    if let Some(reproducer) = reproducer.filter(|it| it.area.is_none()) {
        reproducer.add_secrets_to(&mut secrets);
    }
    let sources = reproducer.iter().flat_map(|it| it.sources.values());
    let sources = sources.map(String::as_str).collect_vec();
    let cells = case.comparison.rows().iter().map(|row| row.cell).collect_vec();
    let quoted = serde_json::json!([cells, end, backtrace, reproducer]);
    let redactor = Anonymizer::new(secrets, &case.names, &quoted, &sources);
    let report = Report { case, redactor, end, backtrace };

    let head = format!("# {}\n\n{}{}", report.title(), report.summary(), report.stacks());
    let tail = [
        attachments.debug_info.as_ref().map(|info| report.debug_info(info)),
        Some(report.environment()),
        reproducer.map(|reproducer| report.reproducer(reproducer)),
    ];
    let tail = tail.into_iter().flatten().join("");
    let core = attachments.core.as_ref().map(|core| report.core_dump(core)).unwrap_or_default();
    let text = |room, core: &str| {
        format!("{head}{}{tail}{core}", report.observation(room)).trim_end().to_owned() + "\n"
    };
    let fitting = |core| {
        let mut texts = (0..=LISTING_LIMIT).rev().map(|room| text(room, core));
        texts.find(|text| text.lines().count() <= LINE_LIMIT)
    };
    // A shipped core dump from another run is the one attachment that the report can do without.
    let is_core_needed =
        cell.is_users_scenario || attachments.core.as_ref().is_some_and(|core| core.is_the_cells);
    let without_core = || if is_core_needed { None } else { fitting("") };
    fitting(&core).or_else(without_core).unwrap_or_else(|| text(LISTING_LIMIT, &core))
}

struct Report<'a> {
    case: &'a Case<'a>,
    redactor: Anonymizer,
    /// The end of the session's transcript.
    end: Vec<&'a str>,
    backtrace: Vec<String>,
}

impl Report<'_> {
    fn prose(&self, text: &str) -> String {
        escaped(&self.redactor.prose(text))
    }

    fn paragraph(&self, sentences: impl IntoIterator<Item = String>) -> String {
        sentences.into_iter().map(|sentence| self.prose(&sentence)).join(" ") + "\n\n"
    }

    /// Each line is cut after it is redacted, since half of a name would not be found.
    fn listing(&self, lead: &str, language: &str, lines: &[impl AsRef<str>]) -> String {
        let mut shown = lines.iter().map(|it| text::clip(&self.redactor.prose(it.as_ref()), 400));
        if lines.is_empty() {
            return String::new();
        }
        format!("{lead}\n{}", fenced(language, &shown.join("\n")))
    }

    fn finding(&self) -> Option<&Finding> {
        self.case.findings().next()
    }

    /// The cause `debugger-crash` stands for both cuda-gdb and its server.
    fn has_server_died(&self) -> bool {
        self.finding().is_some_and(|finding| finding.is_of_server)
    }

    fn title(&self) -> String {
        let Case { cell, symptom, defect, part, .. } = self.case;
        if let Some(damaged) = self.finding().and_then(|finding| finding.damaged.as_ref()) {
            return self.prose(&damaged.headline());
        }
        let subject = match part.filter(|part| PARTS.contains(part)) {
            _ if cell.cause() == Some(Cause::SanitizerBroken) => {
                let version = cell.facts.sanitizer_version.as_ref().unwrap_or(&cell.stack.debugger);
                format!("compute-sanitizer {version} with {}", self.named(Part::Driver))
            }
            _ if self.has_server_died() => {
                format!("cuda-gdbserver {}", self.release(Part::Debugger))
            }
            Some(part) => self.named(part),
            None if cell.needs_gpu => {
                format!("{} with {}", self.named(Part::Debugger), self.named(Part::Driver))
            }
            None => self.named(Part::Debugger),
        };
        // A defect's summary is warpcheck's own Markdown.
        let symptom =
            defect.map_or(self.prose(symptom), |it| it.summary.trim_end_matches('.').into());
        format!("{}: {symptom}", self.prose(&subject))
    }

    fn named(&self, part: Part) -> String {
        format!("{part} {}", self.release(part))
    }

    /// Repackaging alone can make a binary crash, so a crash is laid on the build that had it.
    fn release(&self, part: Part) -> String {
        let cell = self.case.cell;
        let is_subject = self.case.part.is_none_or(|own| own == part) || self.has_server_died();
        match packager(part, cell).filter(|_| is_subject && cell.outcome() == Outcome::Crash) {
            Some(packager) => format!("{} ({packager}'s build)", release(part, cell)),
            None => release(part, cell),
        }
    }

    fn summary(&self) -> String {
        let Case { defect, part, comparison, remarks, .. } = self.case;
        let damaged = self.finding().and_then(|finding| finding.damaged.as_ref());
        let mut sentences = match (self.finding(), damaged, defect) {
            (Some(finding), Some(damaged), _) => {
                vec![finding.summary.clone(), format!("{}.", damaged.damage), finding.fix.clone()]
            }
            (_, _, Some(defect)) => Vec::from_iter(defect.nvidia_note.clone()),
            _ if self.has_server_died() => vec!["cuda-gdbserver crashed.".into()],
            (finding, ..) => Vec::from_iter(finding.map(|finding| finding.summary.clone())),
        };
        // A damaged file says nothing of how its release compares with another.
        if damaged.is_none() {
            sentences.extend(comparison.conclusions());
            let is_open = part.is_none();
            sentences
                .extend(is_open.then(|| "These stacks do not show which part is at fault.".into()));
        }
        sentences.extend(remarks.iter().cloned());
        sentences.extend(defect.map(|defect| format!("warpcheck lists it as {}.", defect.id)));
        self.paragraph(sentences)
    }

    fn stacks(&self) -> String {
        let rows = self.case.comparison.rows();
        let rows = rows.iter().map(|row| {
            let build = |part| match packager(part, row.cell) {
                Some(packager) => format!("{} ({packager})", release(part, row.cell)),
                None => release(part, row.cell),
            };
            let builds = PARTS.map(|part| self.redactor.prose(&build(part)));
            table_row(builds.into_iter().chain([row.showing.to_string()]))
        });
        format!("{}{}\n", table_head(["cuda-gdb", "nvcc", "Driver", "Result"]), rows.format(""))
    }

    /// `room` is the most lines that each listing may have, beyond the first observation.
    fn observation(&self, room: usize) -> String {
        let Case { cell, observations, transcript, .. } = self.case;
        let shown = observations.iter().take(1 + room / 3).join("\n");
        let mut out = fenced("text", &text::clip(&self.redactor.prose(&shown), 20_000));
        let evidence = self.case.findings().flat_map(|finding| &finding.evidence).unique();
        // The evidence of a wrong answer only repeats it.
        let is_repeated =
            transcript.is_empty() && self.case.defect.is_some() || cell.explored.is_some();
        let evidence = evidence.filter(|_| !is_repeated).take(room).collect_vec();
        out += &self.listing("Evidence:", "text", &evidence);
        let diff = cell.snapshot_diff().unwrap_or_default().lines().collect_vec();
        out += &self.listing("Differences from the accepted snapshot:", "diff", &diff);
        out +=
            &self.listing("Backtrace:", "text", &self.backtrace[..self.backtrace.len().min(room)]);
        let end = &self.end[self.end.len().saturating_sub(room)..];
        out + &self.listing("The end of the session, in GDB/MI:", "text", end)
    }

    fn debug_info(&self, info: &DebugInfo) -> String {
        match info {
            DebugInfo::Read { compiler, lines } => {
                let lead = format!(
                    "The program below has this debug information with nvcc {}, by `cuobjdump -elf` \
                     and with relocations applied:",
                    escaped(compiler)
                );
                self.listing(&lead, "text", lines)
            }
            DebugInfo::Unavailable(why) => {
                self.paragraph([format!("The debug information could not be read: {why}")])
            }
        }
    }

    /// Where the first stack of the table ran, whose builds it had, and how to repeat it.
    fn environment(&self) -> String {
        let (facts, stack) = (&self.case.cell.facts, &self.case.cell.stack);
        // Runners are often named after the GPU, which must not be redacted with the name.
        let gpu = facts.gpu_model.iter().map(|model| format!("{model} ({})", stack.arch));
        let system = [
            ("", &facts.host_os),
            ("Linux ", &facts.host_kernel),
            ("kernel module ", &facts.module_version),
            ("host compiler ", &facts.host_compiler),
            ("in a container of ", &facts.engine),
        ];
        let system = system.iter().filter_map(|(lead, it)| Some(format!("{lead}{}", it.as_ref()?)));
        let system = gpu.map(|it| escaped(&it)).chain(system.map(|it| self.prose(&it))).join(", ");
        let system = if system.is_empty() { system } else { format!("System: {system}. ") };

        let builds = PARTS.iter().filter_map(|part| match part.release_in(facts).1 {
            "" => None,
            "host" => Some(format!("{part} as installed on the machine")),
            _ if *part == Part::Compiler && is_prebuilt(self.case.cell) => None,
            source => Some(format!("{part} from {source}")),
        });
        let sanitizer =
            facts.sanitizer_source.iter().map(|it| format!("compute-sanitizer from {it}"));
        let builds = builds.chain(sanitizer).join("; ");
        let builds = if builds.is_empty() {
            builds
        } else {
            self.prose(&format!("Builds: {builds}.")) + " "
        };
        format!("{system}{builds}{}\n\n", self.instructions())
    }

    fn instructions(&self) -> String {
        let stack = &self.case.cell.stack;
        let mut out = match (&self.case.reproducer, is_prebuilt(self.case.cell)) {
            (None, _) => return "The run holds no reproducer for this scenario.".into(),
            (_, true) => "The program is prebuilt, and not in this report. Save it and these files",
            (_, false) => "To reproduce, save these files",
        }
        .to_owned();
        out += " in an empty folder, and run the commands with those builds first on `PATH`";
        if stack.driver != "host" && !stack.is_stored() {
            out += ", and the driver's folder first on `LD_LIBRARY_PATH`";
        }
        if !stack.condition.is_empty() {
            out += &format!(". This fault was put in on purpose: {}", self.prose(&stack.condition));
        }
        out + "."
    }

    fn reproducer(&self, reproducer: &Reproducer) -> String {
        let file = |name: &str, language: &str, text: &str| {
            format!("**{}**\n\n{}", escaped(&self.redactor.command(name)), fenced(language, text))
        };
        let sources = reproducer.sources.iter();
        let sources = sources.map(|(name, text)| file(name, "cuda", &self.redactor.source(text)));
        let script =
            file("session.gdb", "gdb", &self.redactor.command(&reproducer.script.join("\n")));
        let lines =
            self.redactor.command(&reproducer.build.iter().chain([&reproducer.debug]).join("\n"));
        let commands = fenced("sh", &format!("ARCH={}\n{lines}", self.case.architecture()));
        format!("{}{script}{commands}", sources.format(""))
    }

    fn core_dump(&self, core: &CoreDump) -> String {
        let Origin { gpu_model, driver_version, toolkit_version, .. } = &core.origin;
        let parts = [("GPU", gpu_model), ("driver", driver_version), ("nvcc", toolkit_version)];
        let known = parts.iter().filter_map(|(name, it)| Some(format!("{name} {}", it.as_ref()?)));
        let mut out = format!(
            "To reproduce with no GPU, open this core dump. It was saved where the check is made ({}).",
            escaped(&known.format(", ").to_string())
        );
        if !core.is_the_cells {
            out += " It is from another run, and was not tried in this one.";
        }
        if core.is_too_long_to_paste() {
            out += " It makes this report too long to paste, so attach the report as a file.";
        }
        let script = self.case.cell.stop_of_failure.iter().flat_map(|stop| &stop.script);
        let script =
            script.filter(|line| !line.starts_with('#')).map(|it| self.redactor.command(it));
        let words = script.flat_map(|line| ["-ex".to_owned(), line]);
        let open = warpcheck_core::support::shell_line(words);
        let commands = format!("{}\ncuda-gdb -q -nx -batch {open}", core.command());
        format!("{out}\n{}", fenced("sh", &commands))
    }
}

/// Who repackaged a part, if that is known.
fn packager(part: Part, cell: &Cell) -> Option<&'static str> {
    const CONDA_FORGE: &str = "conda-forge";
    part.release_in(&cell.facts).1.starts_with(CONDA_FORGE).then_some(CONDA_FORGE)
}
