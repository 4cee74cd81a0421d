//! Asks a stopped program, or a core dump, for the circumstances of a read.

use std::sync::LazyLock;

use itertools::Itertools;
use regex::Regex;
use warpcheck_core::model::{Act, Circumstances, Fact, Storage, ValueKind};

use super::listing::{Listing, constructs};
use super::types;
use crate::scenario::{BUILT_IN, Frame, names_read};
use crate::session::answer::read_frame;
use crate::session::{Debugger, Focus, SessionResult, Value};

/// How many lines of source are read on each side of a stop.
const LISTED_LINES: u32 = 300;
/// Deeper than this, only a recursion is left, whose frames are like those before.
const EXAMINED_CALLEES: usize = 32;

/// What holds for every variable of the selected frame, until the program or the selection moves.
#[derive(Clone, Debug)]
pub struct FrameSurvey {
    /// The facts of the session and of the frame. A caller adds those that only it knows.
    pub circumstances: Circumstances,
    pub focus: Option<Focus>,
    pub level: usize,
    pub frames: Vec<Frame>,
    /// The address at which each frame stands.
    pub(super) addresses: Vec<String>,
    /// The level of the innermost function that aligns its stack.
    pub(super) aligned: Option<usize>,
    pub(super) listing: Option<Listing>,
    locals: Vec<String>,
}

/// A frame that lies within the selected one.
#[derive(Clone, Copy, Debug, Default)]
pub struct Callee {
    pub is_inlined: bool,
    pub aligns_stack: Option<bool>,
    pub is_assert: bool,
}

/// Adds the facts of a frame within which `callees` lie, the innermost first.
pub fn with_callees(circumstances: Circumstances, callees: &[Callee]) -> Circumstances {
    let unwound =
        &callees[..callees.iter().rposition(|it| !it.is_inlined).map_or(0, |last| last + 1)];
    let aligns = |answer| unwound.iter().any(|it| it.aligns_stack == answer);
    circumstances
        .with(Fact::Caller, !unwound.is_empty())
        .with(Fact::AroundInlined, callees.last().is_some_and(|it| it.is_inlined))
        .with(Fact::InlinedCallee, unwound.iter().any(|it| it.is_inlined))
        .with(
            Fact::AlignedCallee,
            (aligns(Some(true)) || !aligns(None)).then(|| aligns(Some(true))),
        )
        .with(Fact::AboveAssert, callees.iter().any(|it| it.is_assert))
}

/// What the debugger says of a variable's type.
#[derive(Clone, Debug, Default)]
pub struct VariableType {
    pub name: Option<String>,
    pub kind: Option<ValueKind>,
    pub storage: Option<Storage>,
}

impl Debugger<'_> {
    /// Surveys the selected frame, and changes nothing.
    pub fn survey_frame(&mut self) -> SessionResult<FrameSurvey> {
        self.off_the_record(|it| it.survey(false))
    }

    /// With `of_whole_stack`, the facts are those of the outermost frame, which all others lie within.
    pub(super) fn survey(&mut self, of_whole_stack: bool) -> SessionResult<FrameSurvey> {
        let focus = self.focus()?;
        let (frames, addresses) = self.frames_and_addresses()?;
        let level = match of_whole_stack {
            true => frames.len().saturating_sub(1),
            false => self.selected_level()?,
        };
        let is_core = self.printed("info inferiors")?.is_some_and(|it| it.contains("core)"));
        let setting = self.printed("show cuda value_extrapolation")?;
        let circumstances = Circumstances::default()
            .with(Fact::Device, focus.is_some())
            .with(Fact::CoreDump, is_core)
            .with(Fact::Extrapolation, setting.map(|it| it.contains(" on")));
        let (aligned, listing, locals) = Default::default();
        let mut survey = FrameSurvey {
            circumstances,
            focus,
            level,
            frames,
            addresses,
            aligned,
            listing,
            locals,
        };
        if focus.is_some() {
            self.survey_callees(&mut survey)?;
            survey.locals = self.variable_names()?;
            survey.listing = self.listing(survey.frames.get(level))?;
        }
        Ok(survey)
    }

    fn survey_callees(&mut self, survey: &mut FrameSurvey) -> SessionResult<()> {
        let mut callees = Vec::new();
        for (level, pair) in
            survey.addresses.windows(2).enumerate().take(survey.level.min(EXAMINED_CALLEES))
        {
            callees.push(Callee {
                // An inlined call stands at the address of its caller, but so does a recursive one.
                is_inlined: pair[0] == pair[1] && self.is_inlined(level)?,
                aligns_stack: self.aligns_stack(level, &pair[0])?,
                is_assert: survey.frames[level].function.starts_with("__assert"),
            });
        }
        let first = callees.iter().position(|it| it.aligns_stack == Some(true));
        survey.aligned =
            first.and_then(|first| (first..callees.len()).find(|it| !callees[*it].is_inlined));
        let cluster = self.evaluate("clusterDim.x")?;
        survey.circumstances = with_callees(std::mem::take(&mut survey.circumstances), &callees)
            .with(Fact::Clusters, cluster.printed().map(|it| it != "0"));
        Ok(())
    }

    pub fn is_inlined(&mut self, level: usize) -> SessionResult<bool> {
        let told = self.printed(&format!("info frame level {level}"))?;
        Ok(told.is_some_and(|it| it.contains("inlined into frame")))
    }

    /// Whether the function of the frame at `level`, which stands at `address`, rounds the stack pointer
    /// down. Only the code shows it, and disassembly is slow and needs cuobjdump. So it is tried only for a
    /// function that has a local of a size that could ask for it.
    pub fn aligns_stack(&mut self, level: usize, address: &str) -> SessionResult<Option<bool>> {
        static OFFSET: LazyLock<Regex> =
            LazyLock::new(|| Regex::new(r" \+ (\d+) in section").expect("a constant pattern"));
        static ROUNDS_DOWN: LazyLock<Regex> =
            LazyLock::new(|| Regex::new(r"LOP\S* R1, ?R1, ?0xffff").expect("a constant pattern"));
        let selected = self.selected_level()?;
        self.select_frame(level)?;
        let listed = self.connection.try_command("-stack-list-locals --simple-values")?;
        let locals = listed.iter().flat_map(|it| it.rows("locals"));
        let in_memory =
            locals.filter(|it| it.text("type").and_then(types::storage) == Some(Storage::Local));
        let tests =
            in_memory.filter_map(|it| Some(format!("sizeof({}) % 16 == 0", it.text("name")?)));
        let tests = tests.collect_vec().join(" || ");
        let may_align = !tests.is_empty() && self.evaluate(&tests)?.printed() != Some("false");
        self.select_frame(selected)?;
        if !may_align {
            return Ok(Some(false));
        }
        let Some(symbol) = self.printed(&format!("info symbol {address}"))? else {
            return Ok(None);
        };
        let offset = OFFSET.captures(&symbol).map_or("0".into(), |found| found[1].to_owned());
        let start = format!("{address}-{offset}");
        let code = self
            .connection
            .try_command(&format!("-data-disassemble -s {start} -e {start}+128 -- 0"))?;
        let code = code.iter().flat_map(|it| it.rows("asm_insns")).filter_map(|it| it.text("inst"));
        let code = code.filter(|it| !it.contains("Cannot disassemble")).join("\n");
        Ok((!code.is_empty()).then(|| ROUNDS_DOWN.is_match(&code)))
    }

    fn listing(&mut self, frame: Option<&Frame>) -> SessionResult<Option<Listing>> {
        let Some(Frame { at: Some(at), path: Some(path), .. }) = frame else { return Ok(None) };
        // A range's last line is ambiguous where the host and the device have a table for the file.
        let around = format!("with listsize {} -- list '{path}':{}", 2 * LISTED_LINES, at.line);
        let listed = self.printed(&around)?;
        Ok(listed.and_then(|listed| Listing::new(&listed, at.line)))
    }

    /// The circumstances in which the debugger gave `answer` for `expression` in the surveyed frame:
    /// one for each variable that the expression reads, with its name. Any of them can spoil the answer.
    pub fn circumstances_of_read(
        &mut self,
        frame: &FrameSurvey,
        expression: &str,
        answer: &Value,
    ) -> SessionResult<Vec<Circumstances>> {
        self.off_the_record(|it| {
            let read = Circumstances {
                act: Some(Act::Read),
                command: Some(format!("print {expression}")),
                expression: Some(expression.to_owned()),
                answer: answer.text().map(str::to_owned),
                ..frame.circumstances.clone()
            };
            let names = variables_in(expression);
            if names.is_empty() || frame.focus.is_none() {
                return Ok(vec![read]);
            }
            let is_inherited = it.through_base(expression, answer)?.is_some();
            let read = read.with(Fact::Inherited, is_inherited);
            names.into_iter().map(|name| it.of_variable(frame, name, read.clone())).collect()
        })
    }

    fn of_variable(
        &mut self,
        frame: &FrameSurvey,
        name: &str,
        read: Circumstances,
    ) -> SessionResult<Circumstances> {
        let VariableType { name: type_name, kind: known, storage } = self.variable_type(name)?;
        let local = frame.listing.as_ref().and_then(|listing| listing.local(name));
        let declared = local.as_ref().and_then(|local| types::kind(&local.type_name));
        // A variable that has no symbol leaves the debugger with the outer one of its name.
        let is_mistaken = declared.is_some() && known.is_some() && declared != known;
        let is_shadowing = is_mistaken || frame.locals.iter().filter(|it| *it == name).count() > 1;
        let kind = declared.or(known);
        let is_widened = local.as_ref().map(|it| it.is_widened());
        let storage = storage.filter(|_| !is_mistaken);
        let expression = read.expression.as_deref().unwrap_or(name);
        let facts = frame.listing.as_ref().map(|it| constructs::facts(it, expression, name));
        let is_in_lambda = frame.frames.get(frame.level).map(|it| it.function.contains("{lambda"));
        let mut read = Circumstances { kind, type_name, storage, ..read };
        read.facts.extend(facts.into_iter().flatten());
        Ok(read
            .with(Fact::InLambda, is_in_lambda)
            .with(Fact::Shadowing, is_shadowing)
            .with(Fact::Widened, is_widened)
            .with(Fact::Dead, local.as_ref().map(|it| it.is_dead()))
            .with(Fact::Reassigned, local.as_ref().map(|it| it.is_reassigned()))
            .with(Fact::Referenced, local.as_ref().map(|it| it.alias().is_some())))
    }

    pub fn variable_type(&mut self, variable: &str) -> SessionResult<VariableType> {
        let Some(name) = self.type_named("whatis", variable)? else {
            return Ok(VariableType::default());
        };
        let kind = match types::kind(&name) {
            None => self.type_named("ptype", variable)?.as_deref().and_then(types::kind),
            kind => kind,
        };
        Ok(VariableType { kind, storage: types::storage(&name), name: Some(name) })
    }

    fn type_named(&mut self, command: &str, name: &str) -> SessionResult<Option<String>> {
        let printed = self.printed(&format!("{command} {name}"))?;
        Ok(printed.and_then(|it| Some(it.trim().strip_prefix("type = ")?.to_owned())))
    }

    /// What a console command prints. `None` means that it was refused.
    pub(super) fn printed(&mut self, command: &str) -> SessionResult<Option<String>> {
        let result = self.connection.try_command(&warpcheck_core::mi::console(command))?;
        Ok(result.ok().map(|_| std::mem::take(&mut self.connection.state.console)))
    }

    pub(super) fn selected_level(&mut self) -> SessionResult<usize> {
        let selected = self.connection.command("-stack-info-frame")?;
        Ok(selected.group("frame").and_then(|it| it.text("level")?.parse().ok()).unwrap_or(0))
    }

    /// The call stack, and the address at which each frame stands.
    pub fn frames_and_addresses(&mut self) -> SessionResult<(Vec<Frame>, Vec<String>)> {
        let stack = self.connection.command("-stack-list-frames")?;
        let with_address = |it| (read_frame(it), it.text("addr").unwrap_or_default().to_owned());
        Ok(stack.rows("stack").map(with_address).unzip())
    }
}

/// The names in `expression` that can be the program's own variables.
pub(super) fn variables_in(expression: &str) -> Vec<&str> {
    names_read(expression).into_iter().filter(|name| !BUILT_IN.contains(name)).unique().collect()
}
