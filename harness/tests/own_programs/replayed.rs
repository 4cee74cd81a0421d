//! The controls, on sessions that cuda-gdb 13.0 had with these programs on an H100.

use std::collections::VecDeque;
use std::time::Duration;

use itertools::Itertools;
use rstest::rstest;
use warpcheck_core::model::{Facts, Mismatch, Proven};
use warpcheck_core::support::{Document, Result};
use warpcheck_session::agent::{Channel, Event, Request, Role, Status, Wire};
use warpcheck_session::scenario::Scenario;
use warpcheck_session::session::{self, Launch, Limits, Observation, Suspects};
use warpcheck_verdict::defects::Defect;

use super::{OwnProgram, read};

/// A command with no token, and the lines that followed it with their marks.
type Exchange = (String, Vec<String>);

/// Answers each command as the recording does at the same stop, so that questions may be added,
/// dropped and reordered with no GPU. One that was never asked there is refused.
struct Recording {
    sessions: VecDeque<VecDeque<Exchange>>,
    current: VecDeque<Exchange>,
    events: VecDeque<Event>,
    now: Duration,
}

fn without_token(line: &str) -> (&str, &str) {
    line.split_at(line.find(|c: char| !c.is_ascii_digit()).unwrap_or(0))
}

impl Recording {
    /// An empty line ends a session.
    fn new(text: &str) -> Self {
        let session = |text: &str| {
            let mut exchanges = VecDeque::<Exchange>::new();
            for line in text.lines() {
                match line.strip_prefix("> ") {
                    Some(command) => exchanges.push_back((command.into(), Vec::new())),
                    None => exchanges.back_mut().unwrap().1.push(line.into()),
                }
            }
            exchanges
        };
        let (current, events, now) = Default::default();
        Self { sessions: text.split("\n\n").map(session).collect(), current, events, now }
    }

    fn answer(&mut self, token: &str, command: &str) {
        let moves = |command: &str| command.starts_with("-exec-");
        let reach = self.current.iter().position(|(own, _)| moves(own));
        let mut here = self.current.iter().take(reach.map_or(usize::MAX, |last| last + 1));
        let lines = match here.position(|(own, _)| own == command) {
            Some(place) if moves(command) => self.current.drain(..=place).next_back().unwrap().1,
            Some(place) => self.current.remove(place).unwrap().1,
            None => vec![r#"< ^error,msg="not recorded""#.into()],
        };
        self.events.extend(lines.iter().map(|line| match line.split_at(2) {
            ("| ", text) => Event::Line(Channel::Program, text.into()),
            (_, text) if text.starts_with('^') => {
                Event::Line(Channel::Records, format!("{token}{text}"))
            }
            (_, text) => Event::Line(Channel::Records, text.into()),
        }));
    }
}

impl Wire for Recording {
    fn send(&mut self, request: Request) -> Result<()> {
        match request {
            Request::Spawn(..) => {
                self.current = self.sessions.pop_front().unwrap_or_default();
                self.events = [Event::Line(Channel::Records, "(gdb)".into())].into();
            }
            Request::Send(line) if line == "-gdb-exit" => {
                self.events.push_back(Event::Exited(Role::Debugger, Status::Code(0)));
            }
            Request::Send(line) => {
                let (token, command) = without_token(&line);
                self.answer(token, command);
            }
            Request::End => self.events.push_back(Event::Ended(Vec::new())),
            _ => {}
        }
        Ok(())
    }

    fn receive(&mut self, wait: Duration) -> Result<Option<Event>> {
        self.now += if self.events.is_empty() { wait } else { Duration::ZERO };
        Ok(self.events.pop_front())
    }

    fn now(&self) -> Duration {
        self.now
    }
}

/// Also returns how many steps the scenario has.
fn replay(program: &OwnProgram, text: &str, may_run_again: bool) -> (Observation, usize) {
    let document = Document { name: format!("{}.toml", program.name), text: text.into() };
    let steps = Scenario::parse(document, &|name| Ok(read(name))).unwrap().steps;
    let facts = Facts {
        debugger_version: Some("13.0".into()),
        toolkit_version: Some("13.0.88".into()),
        driver_version: Some("580.178.04".into()),
        ..Facts::default()
    };
    let suspects = Suspects { triggers: &Defect::suspects_on(&facts), may_run_again };
    let wire = &mut Recording::new(&read(&format!("recordings/{}.mi", program.name)));
    let seen =
        session::run_with_controls(wire, &Launch::default(), &steps, Limits::default(), suspects);
    (seen.unwrap(), steps.len())
}

fn failures(seen: &Observation) -> Vec<&Mismatch> {
    seen.steps.iter().filter_map(|step| step.failure.as_ref()).collect()
}

#[test]
fn each_failed_check_is_cured_by_its_defects_workaround_and_every_step_is_taken() {
    for program in OwnProgram::all() {
        let (seen, steps) = replay(&program, &program.scenario, true);
        let cured = failures(&seen).into_iter().map(|it| it.cured().map(|it| it.defect.as_str()));
        assert_eq!(cured.dedup().collect_vec(), [Some(&*program.defect)], "{:?}", seen.steps);
        assert_eq!(seen.steps.len(), steps, "{}", program.name);
    }
}

#[test]
fn a_false_twin_has_a_check_that_no_defect_is_left_to_explain() {
    for program in OwnProgram::all() {
        let (seen, _) = replay(&program, &program.twin, true);
        // The proof of device code may now fall to a later step, where it was not recorded.
        let is_the_scenarios = |it: &&Mismatch| {
            !it.check.starts_with("proof")
                && it.suspects.iter().all(|it| it.proven == Proven::NotCured)
        };
        assert_eq!(
            failures(&seen).into_iter().filter(is_the_scenarios).count(),
            1,
            "{:?}",
            seen.steps
        );
    }
}

#[rstest]
#[case("hashing")]
#[case("one-thread")]
fn a_control_that_needs_another_session_cures_nothing_without_one(#[case] name: &str) {
    let program = OwnProgram::named(name);
    let (seen, _) = replay(&program, &program.scenario, false);
    let suspects = failures(&seen)[0].suspects.iter().map(|it| (&it.defect, it.proven));
    assert_eq!(suspects.collect_vec(), [(&program.defect, Proven::NoControl)]);
}
