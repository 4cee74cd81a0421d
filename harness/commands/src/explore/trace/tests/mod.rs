//! The judges, on traces that are written by hand and on some that real debuggers made on a GPU.

mod recorded;
mod rules;

use itertools::Itertools;

use super::record::{Answer, Arrival, Frame, Place, Stop, Trace, Variable};

/// Each of `stops` lists its frames from the outermost, between `|`. It was reached by a step, unless
/// it begins with `run`.
///
/// A frame is `FUNCTION@ADDRESS`, with a `~` in front if it is inlined, and then its variables as
/// `NAME=VALUE`. Its line is a tenth of its address. A name in capitals is an argument's. The value
/// `-` is optimised out and `!` an error, and `VALUE&ADDRESS` is in memory.
fn trace(stops: &[&str]) -> Trace {
    let mut trace = Trace { is_on_device: true, ..Trace::default() };
    for written in stops {
        let (frames, arrival) = match written.strip_prefix("run ") {
            Some(frames) => (frames, Arrival::Run),
            None => (*written, Arrival::Step { due: None, moved_to: None }),
        };
        let stack = frames.split('|').map(|frame| add_frame(&mut trace, frame)).collect();
        trace.stops.push(Stop { arrival, stack, registers: vec![0], ..Stop::default() });
    }
    trace
}

fn add_frame(trace: &mut Trace, written: &str) -> usize {
    let mut words = written.split_whitespace();
    let (function, address) = words.next().unwrap().split_once('@').unwrap();
    let address: u64 = address.parse().unwrap();
    let mut place = Place {
        address,
        function: function.trim_start_matches('~').into(),
        file: "k.cu".into(),
        line: address as u32 / 10,
        is_inlined: function.starts_with('~'),
        ..Place::default()
    };
    let mut frame = Frame { place: trace.places.len(), ..Frame::default() };
    for (index, word) in words.enumerate() {
        let (name, value) = word.split_once('=').unwrap();
        let (value, address) =
            value.split_once('&').map_or((value, None), |(it, at)| (it, at.parse().ok()));
        let (is_argument, is_in_memory) = (name == name.to_uppercase(), Some(address.is_some()));
        place.variables.push(Variable {
            name: name.into(),
            is_argument,
            is_in_memory,
            ..Variable::default()
        });
        frame.addresses.extend(address.map(|address| (index, address)));
        frame.answers.push(match value {
            "-" => Answer::OptimisedOut,
            "!" => Answer::Error("Cannot access memory at address 0x8".into()),
            _ => Answer::read(value),
        });
    }
    trace.places.push(place);
    trace.frames.push(frame);
    trace.frames.len() - 1
}

/// A letter for each stop, by its verdict on the first variable of the outermost frame.
fn letters(trace: &Trace, peers: &[&Trace]) -> String {
    use super::values::Verdict::*;
    let verdicts = super::values::judge(trace, peers).live;
    let letter = |stop| match verdicts.get(&(super::calls::Sighting { stop, depth: 0 }, 0)) {
        Some(Right) => 'r',
        Some(Wrong(_)) => 'W',
        Some(Unavailable(_)) => 'U',
        Some(Disputed(_)) => 'D',
        None => '.',
    };
    (0..trace.stops.len()).map(letter).join("")
}
