//! The ways in which a program's tree can be made smaller.

use std::mem::take;

use super::listing::WARP;
use super::tree::{
    Action, Call, Expression, Form, Id, Initial, Place, Program, Statement, Style, Variable,
};

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Edit {
    /// Removes a statement or a parameter.
    Remove(Id),
    /// Puts the statements of a block, a branch, a loop or a function in its place.
    Unwrap(Id),
    /// Takes one value out of a statement's probes.
    Unprobe(Id, Place),
    /// Makes each expression of a statement or a parameter the thread's number.
    Simplify(Id),
    /// Makes a function or a variable an ordinary one.
    Plain(Id),
    OneWarp,
}

impl Edit {
    /// How many passes there are. An earlier pass removes more with each edit.
    pub const PASSES: usize = 4;

    fn pass(self) -> usize {
        match self {
            Self::Remove(_) => 0,
            Self::Unprobe(..) => 1,
            Self::Unwrap(_) | Self::Plain(_) => 2,
            Self::Simplify(_) | Self::OneWarp => 3,
        }
    }
}

/// Is asked about each edit that is possible, and says whether to make it.
type Chooser<'a> = &'a mut dyn FnMut(Edit) -> bool;

impl Program {
    /// The edits of one pass, in the order of the tree.
    pub fn edits(&self, pass: usize) -> Vec<Edit> {
        let mut edits = Vec::new();
        self.rewritten(&mut |edit| {
            edits.extend(Some(edit).filter(|edit| edit.pass() == pass));
            false
        });
        edits
    }

    pub fn edited(&self, edits: &[Edit]) -> Self {
        self.rewritten(&mut |edit| edits.contains(&edit))
    }

    fn rewritten(&self, wants: Chooser) -> Self {
        let mut program = self.clone();
        if wants(Edit::OneWarp) {
            (program.blocks, program.threads) = (1, WARP);
        }
        parameters(&mut program.parameters, wants);
        block(&mut program.body, wants);
        program
    }
}

fn parameters(parameters: &mut Vec<Variable>, wants: Chooser) {
    parameters.retain(|parameter| !wants(Edit::Remove(parameter.id)));
    parameters.iter_mut().for_each(|parameter| variable(parameter, wants));
}

fn variable(variable: &mut Variable, wants: Chooser) {
    match &mut variable.initial {
        Initial::Values(values) => simplify(variable.id, values, wants),
        Initial::AddressIn(_, index) => simplify(variable.id, [index], wants),
        Initial::AddressOf(_) => {}
    }
}

fn simplify<'a>(id: Id, all: impl IntoIterator<Item = &'a mut Expression>, wants: Chooser) {
    if wants(Edit::Simplify(id)) {
        all.into_iter().for_each(|expression| *expression = Expression::Thread);
    }
}

fn block(statements: &mut Vec<Statement>, wants: Chooser) {
    for mut statement in take(statements) {
        if wants(Edit::Remove(statement.id)) {
            continue;
        }
        let id = statement.id;
        match &mut statement.action {
            Action::Declare { variable: declared, form, .. } => {
                if *form != Form::Local && wants(Edit::Plain(id)) {
                    *form = Form::Local;
                }
                variable(declared, wants);
            }
            Action::Assign(_, value) | Action::Exchange(value) => simplify(id, [value], wants),
            Action::Probe(places) => places.retain(|place| !wants(Edit::Unprobe(id, *place))),
            Action::Scope(body) => block(body, wants),
            Action::If(condition, then, otherwise) => {
                simplify(id, [condition], wants);
                block(then, wants);
                block(otherwise, wants);
            }
            Action::Loop(count, body) => {
                simplify(id, [count], wants);
                block(body, wants);
            }
            Action::Call(it) => call(id, it, wants),
        }
        match contents(&statement).filter(|_| wants(Edit::Unwrap(id))) {
            Some(contents) => statements.extend(contents),
            None => statements.push(statement),
        }
    }
}

fn call(id: Id, call: &mut Call, wants: Chooser) {
    if wants(Edit::Plain(id)) {
        call.style = Style::NotInlined;
    }
    parameters(&mut call.parameters, wants);
    block(&mut call.body, wants);
    simplify(id, [&mut call.result.1], wants);
    for places in [&mut call.kept, &mut call.kept_in_recursion] {
        places.retain(|place| !wants(Edit::Unprobe(id, *place)));
    }
}

/// The statements that can stand in the place of one that holds others.
fn contents(statement: &Statement) -> Option<Vec<Statement>> {
    match &statement.action {
        Action::Scope(body) | Action::Loop(_, body) => Some(body.clone()),
        Action::If(_, then, otherwise) => Some([then.as_slice(), otherwise].concat()),
        Action::Call(call) => {
            let declared = call.parameters.iter().cloned().map(|variable| Statement {
                id: variable.id,
                action: Action::Declare { variable, shadows: None, form: Form::Local },
            });
            let kept = Statement { id: statement.id, action: Action::Probe(call.kept.clone()) };
            let kept = Some(kept).filter(|_| !call.kept.is_empty());
            Some(declared.chain(call.body.clone()).chain(kept).collect())
        }
        _ => None,
    }
}
