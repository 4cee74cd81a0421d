//! What one debugger showed of one kernel, stop by stop. This is all that the judge gets, and it is
//! stored in the run's folder.

use std::sync::LazyLock;

use regex::{Captures, Regex};
use serde::{Deserialize, Serialize};
use warpcheck_core::model::{Storage, ValueKind};
use warpcheck_core::support::{digest, text};

pub const FORMAT: u32 = 1;
/// A longer value is cut, and ends in a digest of the whole.
const VALUE_WIDTH: usize = 120;

/// A stop shares most of its frames with the last one, so stops refer to `frames` by index, and
/// frames to `places`.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Trace {
    pub format: u32,
    pub is_on_device: bool,
    pub places: Vec<Place>,
    pub frames: Vec<Frame>,
    pub stops: Vec<Stop>,
    pub core_dumps: Vec<CoreDump>,
    pub end: End,
    /// From the first stop to the last, without the time that core dumps took.
    pub seconds: f64,
}

/// What the debug information says of one frame at one address.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Place {
    /// In a caller, this is the return address.
    pub address: u64,
    pub function: String,
    /// The file's name with no folder. It is empty, and the line 0, in code with no line table.
    pub file: String,
    pub line: u32,
    pub is_inlined: bool,
    pub aligns_stack: Option<bool>,
    pub variables: Vec<Variable>,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Variable {
    pub name: String,
    pub is_argument: bool,
    pub kind: Option<ValueKind>,
    pub storage: Option<Storage>,
    /// Whether it has an address, by which other code could change it. This is unknown for one that
    /// is optimised out or in pieces, or that shares its name.
    pub is_in_memory: Option<bool>,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Frame {
    pub place: usize,
    /// One for each variable of the place.
    pub answers: Vec<Answer>,
    /// The index and the address of each variable that is in memory.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub addresses: Vec<(usize, u64)>,
}

/// What the debugger printed for a variable.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Answer {
    /// Of a pointer or a reference this is the address alone, since other code may write there.
    Value(String),
    OptimisedOut,
    Error(String),
    /// An empty struct, a struct that was read in part, or a value that the debugger marks as a guess.
    Inconclusive,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Thread {
    pub block: [u32; 3],
    pub thread: [u32; 3],
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Stop {
    pub thread: Thread,
    pub arrival: Arrival,
    /// The outermost frame first, so that a frame keeps its depth while its callees come and go.
    pub stack: Vec<usize>,
    /// They show whether two runs are in the same state. Host code has none.
    pub registers: Vec<u32>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Arrival {
    /// The thread has run to a breakpoint, and may have passed any lines on the way.
    #[default]
    Run,
    /// One `step` from the stop before.
    Step {
        /// Where the next line begins, if the instructions up to there neither jump nor wait.
        due: Option<u64>,
        /// The thread that the debugger reported, if that was another.
        moved_to: Option<Thread>,
    },
}

/// One of the stops, as the same debugger reads it from a core dump.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct CoreDump {
    pub stop: usize,
    pub stack: Vec<usize>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum End {
    /// The session's own result says why.
    #[default]
    BrokeDown,
    ThreadEnded,
    /// The thread ended in a step whose next line was certain to come.
    StopLost,
    /// The time or the number of stops ran out.
    Limit,
    /// A step did not end, and could not be interrupted.
    NoStop,
    /// With the stop at its signal.
    ProgramFailed(String),
}

/// One variable in one frame.
#[derive(Clone, Copy)]
pub struct Reading<'a> {
    /// Among the variables of its frame.
    pub index: usize,
    pub variable: &'a Variable,
    pub answer: &'a Answer,
    pub address: Option<u64>,
}

impl Trace {
    pub fn place(&self, frame: usize) -> &Place {
        &self.places[self.frames[frame].place]
    }

    /// The outermost first.
    pub fn places_of(&self, stop: usize) -> impl DoubleEndedIterator<Item = &Place> + Clone {
        self.stops[stop].stack.iter().map(|frame| self.place(*frame))
    }

    pub fn innermost(&self, stop: usize) -> &Place {
        self.places_of(stop).next_back().expect("a stop has a frame")
    }

    pub fn reading(&self, frame: usize, index: usize) -> Reading<'_> {
        let Frame { answers, addresses, .. } = &self.frames[frame];
        let address = addresses.iter().find(|(own, _)| *own == index).map(|(_, it)| *it);
        Reading {
            index,
            variable: &self.place(frame).variables[index],
            answer: &answers[index],
            address,
        }
    }

    /// The reading in `frame` of the variable that has `index` in `place`. Variables that share a
    /// name are told apart by their order, so there must be as many of them in both.
    pub fn counterpart(&self, frame: usize, place: &Place, index: usize) -> Option<Reading<'_>> {
        let name = &place.variables[index].name;
        let namesakes = |place: &Place| -> Vec<_> {
            (0..place.variables.len()).filter(|it| place.variables[*it].name == *name).collect()
        };
        let (there, here) = (namesakes(place), namesakes(self.place(frame)));
        let order = there.iter().position(|it| *it == index).filter(|_| here.len() == there.len());
        Some(self.reading(frame, here[order?]))
    }

    /// The depth of the first frame within the one at `depth` that is a real call. If there is one,
    /// the debugger has to unwind it in order to read the frame at `depth`.
    pub fn callee(&self, stop: usize, depth: usize) -> Option<usize> {
        let stack = &self.stops[stop].stack;
        (depth + 1..stack.len()).find(|inner| !self.place(stack[*inner]).is_inlined)
    }

    /// Whether every index leads somewhere, as it may not in a file that was edited.
    pub fn is_whole(&self) -> bool {
        let fits = |frame: &Frame| {
            let place = self.places.get(frame.place);
            place.is_some_and(|place| place.variables.len() == frame.answers.len())
        };
        let is_stack = |stack: &[usize]| {
            !stack.is_empty() && stack.iter().all(|frame| *frame < self.frames.len())
        };
        self.frames.iter().all(fits)
            && !self.stops.is_empty()
            && self.stops.iter().all(|stop| is_stack(&stop.stack))
            && self.core_dumps.iter().all(|it| it.stop < self.stops.len() && is_stack(&it.stack))
    }
}

impl Place {
    /// The function with no namespace, class or template arguments.
    pub fn short_name(&self) -> String {
        let (scope, operator) = match self.function.rfind("operator") {
            Some(at) if at == 0 || self.function[..at].ends_with("::") => {
                self.function.split_at(at)
            }
            _ => (self.function.as_str(), ""),
        };
        let (mut name, mut nesting) = (String::new(), 0_i32);
        for character in scope.chars() {
            if character == '(' && nesting == 0 && !name.is_empty() && !name.ends_with(':') {
                break;
            }
            nesting += i32::from(character == '<');
            name.extend((nesting == 0).then_some(character));
            nesting -= i32::from(character == '>');
        }
        match operator {
            _ if operator.is_empty() || nesting != 0 => {
                name.rsplit("::").next().unwrap_or_default().into()
            }
            _ => text::clip(operator, 30),
        }
    }

    /// Such as `sort at sort.inl:55`.
    pub fn describe(&self) -> String {
        match self.line {
            0 => self.short_name(),
            line => format!("{} at {}:{line}", self.short_name(), self.file),
        }
    }
}

impl Answer {
    /// Keeps no text of the program's, which may be private.
    pub fn read(printed: &str) -> Self {
        static ADDRESS: LazyLock<Regex> =
            LazyLock::new(|| Regex::new("^@?0x[0-9a-f]+").expect("a constant pattern"));
        static QUOTED: LazyLock<Regex> = LazyLock::new(|| {
            Regex::new(r#"'(?:[^'\\]|\\.[0-7]*)'|"(?:[^"\\]|\\.)*""#).expect("a constant pattern")
        });
        let short_digest = |text: &str| digest::short(&digest::of_bytes(text)).to_owned();
        if let Some(address) = ADDRESS.find(printed) {
            return Self::Value(address.as_str().into());
        }
        if let Some(error) = printed.strip_prefix("<error reading variable") {
            let message = error.trim_start_matches([':', ' ']).trim_end_matches('>');
            return Self::Error(text::line(message).chars().take(VALUE_WIDTH).collect());
        }
        if matches!(printed, "<optimized out>" | "<unavailable>" | "<not saved>") {
            return Self::OptimisedOut;
        }
        let value = QUOTED.replace_all(printed, |found: &Captures| match &found[0] {
            character if character.starts_with('\'') => character.to_owned(),
            string => format!("\"#{}\"", short_digest(string)),
        });
        let marks = ["<optimized out>", "<unavailable>", "<error", "(cached)", "(possibly)"];
        let is_empty = value.contains("<No data fields>")
            && !value.split("= ").skip(1).any(|member| !member.starts_with('{'));
        if is_empty || value.is_empty() || marks.iter().any(|mark| value.contains(mark)) {
            return Self::Inconclusive;
        }
        Self::Value(match value.char_indices().nth(VALUE_WIDTH) {
            Some((end, _)) => format!("{} #{}...}}", &value[..end], short_digest(&value)),
            None => value.into(),
        })
    }

    pub fn value(&self) -> Option<&str> {
        match self {
            Self::Value(text) => Some(text),
            _ => None,
        }
    }

    pub fn text(&self) -> &str {
        match self {
            Self::Value(text) | Self::Error(text) => text,
            Self::OptimisedOut => "<optimized out>",
            Self::Inconclusive => "no whole value",
        }
    }
}

impl Reading<'_> {
    pub fn is_reference(&self) -> bool {
        self.variable.kind == Some(ValueKind::Reference) || self.answer.text().starts_with('@')
    }

    /// A live debugger goes on showing a dead variable's last value, which is then in no register
    /// and at no address. Another reading is right not to have it.
    pub fn has_location(&self) -> bool {
        self.variable.is_in_memory.is_some()
    }

    /// Whether no callee can change it. A reference never leads anywhere else, wherever it is kept.
    pub fn is_out_of_reach(&self) -> bool {
        self.is_reference() || self.variable.is_in_memory == Some(false)
    }
}

#[cfg(test)]
mod tests {
    use rstest::rstest;

    use super::*;

    #[rstest]
    #[case("17", "17")]
    #[case("34 '\"'", "34 '\"'")]
    #[case("@0x7ffde1fffd18: {a = <optimized out>}", "@0x7ffde1fffd18")]
    #[case("0x0 <cub::EmptyKernel<void>()>", "0x0")]
    #[case("0x4006 \"password\"", "0x4006")]
    #[case("<unavailable>", "<optimized out>")]
    #[case("<error reading variable: Cannot access memory\n>", "Cannot access memory")]
    #[case("{a = 1, b = <optimized out>}", "no whole value")]
    #[case("(cached) 5", "no whole value")]
    #[case("{base = {<No data fields>}}", "no whole value")]
    #[case("{base = {<No data fields>}, n = 4}", "{base = {<No data fields>}, n = 4}")]
    fn an_answer_holds_only_what_belongs_to_the_variable(
        #[case] printed: &str,
        #[case] kept: &str,
    ) {
        assert_eq!(Answer::read(printed).text(), kept);
    }

    #[test]
    fn text_and_long_values_are_not_kept_but_still_differ() {
        let [one, other] = ["{key = \"hunter2\"}", "{key = \"hunter3\"}"].map(Answer::read);
        assert!(one != other && !one.text().contains("hunter"));
        let [one, other] =
            [1, 2].map(|last| Answer::read(&format!("{{{}{last}}}", "0, ".repeat(99))));
        assert!(one != other && one.text().len() < 2 * VALUE_WIDTH);
    }

    #[rstest]
    #[case("thrust::detail::array<long, a::b>::~array", "~array")]
    #[case("cuda::std::operator<< <int>", "operator<< <int>")]
    #[case("sort<less<int>::operator()>", "sort")]
    #[case("thrust::sort<k(int)::{lambda(int)#1}>(long*, k(int)::{lambda", "sort")]
    #[case("MatrixMul<32>", "MatrixMul")]
    fn a_short_name_has_no_scope(#[case] function: &str, #[case] short: &str) {
        assert_eq!(Place { function: function.into(), ..Place::default() }.short_name(), short);
    }
}
