//! Reads every frame of a stop into a trace. Commands go out in batches, and what the debug
//! information says of a place is asked for once.

use std::collections::HashMap;
use std::sync::LazyLock;

use camino::Utf8Path;
use itertools::{Itertools, chain};
use regex::Regex;
use warpcheck_core::mi::{Fields, quote};
use warpcheck_session::scenario;
use warpcheck_session::session::{Debugger, Failure, SessionResult, VariableType};

use super::lines::hexadecimal;
use super::record::{Answer, FORMAT, Frame, Place, Trace, Variable};

/// Each stop of a deeper recursion would cost much, and show nothing new.
const DEEPEST: usize = 64;

/// The address, the function, the line and the names of the variables.
type PlaceKey = (u64, String, u32, Vec<String>);

#[derive(Default)]
pub struct Reader {
    pub trace: Trace,
    places: HashMap<PlaceKey, usize>,
    frames: HashMap<(usize, Vec<Answer>), usize>,
    /// By the function, the name, whether it is in memory, and the count that tells scopes apart.
    types: HashMap<(String, String, Option<bool>, usize), VariableType>,
    /// Whether a function aligns its stack, as far as so many of its variables show.
    aligning: HashMap<(String, usize), Option<bool>>,
    /// The command that reads the registers, once their numbers are known.
    register_command: Option<String>,
}

fn select(level: usize) -> String {
    format!("-stack-select-frame {level}")
}

fn address_of(variable: &Variable) -> String {
    format!("-data-evaluate-expression {}", quote(&format!("&{}", variable.name)))
}

impl Reader {
    pub fn new() -> Self {
        Self { trace: Trace { format: FORMAT, ..Trace::default() }, ..Self::default() }
    }

    /// The frames of the thread in focus, the outermost first. There are none if it is too deep.
    pub fn stack(&mut self, debugger: &mut Debugger) -> SessionResult<Option<Vec<usize>>> {
        // A wrong pointer leads to errors that are no evidence of why a session fails later.
        let messages = std::mem::take(&mut debugger.connection.state.messages);
        let stack = self.read_stack(debugger)?;
        debugger.connection.state.messages = messages;
        Ok(stack)
    }

    fn read_stack(&mut self, debugger: &mut Debugger) -> SessionResult<Option<Vec<usize>>> {
        let (frames, addresses) = debugger.frames_and_addresses()?;
        let mut places = frames.into_iter().zip(addresses).map(place_of).collect_vec();
        if places.is_empty() {
            return Err(Failure::mismatch("a stack with no frame"));
        } else if places.len() > DEEPEST {
            return Ok(None);
        }
        let list = |level| [select(level), "-stack-list-variables --all-values".into()];
        let lists =
            debugger.connection.try_commands(&(0..places.len()).flat_map(list).collect_vec())?;
        let mut stack = Vec::new();
        for (level, (selected, list)) in lists.into_iter().tuples().enumerate() {
            let list = selected.and(list).unwrap_or_default();
            let (variables, answers): (_, Vec<_>) = list.rows("variables").map(variable_in).unzip();
            places[level].variables = variables;
            let place = self.place(debugger, &places, level)?;
            stack.insert(0, self.frame(debugger, (place, answers), level)?);
        }
        debugger.select_frame(0)?;
        Ok(Some(stack))
    }

    fn place(
        &mut self,
        debugger: &mut Debugger,
        stack: &[Place],
        level: usize,
    ) -> SessionResult<usize> {
        let own = &stack[level];
        let names = own.variables.iter().map(|it| it.name.clone()).collect_vec();
        let key = (own.address, own.function.clone(), own.line, names);
        if let Some(known) = self.places.get(&key) {
            return Ok(*known);
        }
        let mut place = Place { is_inlined: is_inlined(debugger, stack, level)?, ..own.clone() };
        let commands = chain([select(level)], place.variables.iter().map(address_of));
        let answers = debugger.connection.try_commands(&commands.collect_vec())?;
        for (variable, answer) in place.variables.iter_mut().zip(&answers[1..]) {
            let is_unique = key.3.iter().filter(|name| **name == variable.name).count() == 1;
            variable.is_in_memory = match answer {
                Ok(_) if is_unique => Some(true),
                Err(error) if is_unique && error.contains("which is in register") => Some(false),
                _ => None,
            };
        }
        if self.trace.is_on_device {
            self.describe(debugger, &mut place, level)?;
        }
        self.trace.places.push(place);
        Ok(*self.places.entry(key).or_insert(self.trace.places.len() - 1))
    }

    /// Adds what the triggers of known defects ask about. Its frame, at `level`, is selected.
    fn describe(
        &mut self,
        debugger: &mut Debugger,
        place: &mut Place,
        level: usize,
    ) -> SessionResult<()> {
        let count = place.variables.len();
        for variable in &mut place.variables {
            // The type names the storage, which may change as the function goes on.
            let key = (place.function.clone(), variable.name.clone(), variable.is_in_memory, count);
            if !self.types.contains_key(&key) {
                self.types.insert(key.clone(), debugger.variable_type(&variable.name)?);
            }
            (variable.kind, variable.storage) = (self.types[&key].kind, self.types[&key].storage);
        }
        let key = (place.function.clone(), count);
        if !self.aligning.contains_key(&key) {
            let aligns = debugger.aligns_stack(level, &format!("{:#x}", place.address))?;
            self.aligning.insert(key.clone(), aligns);
        }
        place.aligns_stack = self.aligning[&key];
        Ok(())
    }

    fn frame(
        &mut self,
        debugger: &mut Debugger,
        key: (usize, Vec<Answer>),
        level: usize,
    ) -> SessionResult<usize> {
        // A frame of a recursive call can hold the same values at other addresses.
        let variables = &self.trace.places[key.0].variables;
        let is_in_memory = |index: &usize| {
            let is_own = key.1[*index].value().is_some_and(|value| !value.starts_with('@'));
            is_own && variables[*index].is_in_memory == Some(true)
        };
        let in_memory = (0..variables.len()).filter(is_in_memory).collect_vec();
        let mut addresses = Vec::new();
        if !in_memory.is_empty() {
            let commands = in_memory.iter().map(|index| address_of(&variables[*index]));
            let commands = chain([select(level)], commands).collect_vec();
            let answers = debugger.connection.try_commands(&commands)?.into_iter().skip(1);
            let address = |(index, answer): (usize, Result<Fields, _>)| {
                Some((index, hexadecimal(answer.ok()?.text("value")?)?))
            };
            addresses.extend(in_memory.into_iter().zip(answers).filter_map(address));
        }
        let known =
            self.frames.get(&key).filter(|it| self.trace.frames[**it].addresses == addresses);
        if let Some(known) = known {
            return Ok(*known);
        }
        self.trace.frames.push(Frame { place: key.0, answers: key.1.clone(), addresses });
        self.frames.insert(key, self.trace.frames.len() - 1);
        Ok(self.trace.frames.len() - 1)
    }

    /// The general, uniform and predicate registers of the device thread in focus.
    pub fn registers(&mut self, debugger: &mut Debugger) -> SessionResult<Vec<u32>> {
        // P7 is always true, and only some releases list it.
        static WANTED: LazyLock<Regex> =
            LazyLock::new(|| Regex::new(r"^U?(R\d+|P[0-6])$").expect("a constant pattern"));
        if self.register_command.is_none() {
            let listed = debugger.connection.command("-data-list-register-names")?;
            let names = listed.group("register-names").into_iter().flat_map(|names| &names.0);
            let is_wanted = |(_, name): &(_, _)| matches!(name, warpcheck_core::mi::Value::Text(name) if WANTED.is_match(name));
            let numbers = names.positions(is_wanted).join(" ");
            self.register_command =
                Some(format!("-data-list-register-values --skip-unavailable x {numbers}"));
        }
        let command = self.register_command.as_deref().unwrap_or_default();
        let listed = debugger.connection.try_command(command)?.unwrap_or_default();
        let value = |row: &Fields| hexadecimal(row.text("value")?).map(|value| value as u32);
        Ok(listed.rows("register-values").filter_map(value).collect())
    }
}

fn place_of((frame, address): (scenario::Frame, String)) -> Place {
    let file = frame.path.as_ref().and_then(|path| Utf8Path::new(path).file_name());
    Place {
        address: hexadecimal(&address).unwrap_or_default(),
        function: frame.function,
        file: file.unwrap_or_default().into(),
        line: frame.at.map_or(0, |at| at.line),
        ..Place::default()
    }
}

fn variable_in(fields: &Fields) -> (Variable, Answer) {
    let name = fields.text("name").unwrap_or_default().into();
    let variable =
        Variable { name, is_argument: fields.text("arg").is_some(), ..Variable::default() };
    (variable, Answer::read(fields.text("value").unwrap_or_default()))
}

/// An inlined call has the address of its caller. So has a recursive one, which only the debugger
/// can tell from it.
fn is_inlined(debugger: &mut Debugger, stack: &[Place], level: usize) -> SessionResult<bool> {
    let address = stack[level].address;
    if stack.get(level + 1).is_none_or(|caller| caller.address != address) {
        return Ok(false);
    }
    if stack.iter().filter(|it| it.address == address).map(|it| &it.function).all_unique() {
        return Ok(true);
    }
    debugger.is_inlined(level)
}
