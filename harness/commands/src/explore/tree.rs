//! A generated program as a tree.
//!
//! Any part of a tree may be removed. A use of a variable that is not in scope is left out when the
//! tree is written as text, so every tree stands for a program whose behaviour is defined.

use super::types::{Scalar, Type};

/// Names a statement or a parameter, and the variable that it declares.
pub type Id = u32;

#[derive(Clone, Debug, PartialEq)]
pub struct Program {
    pub blocks: u32,
    /// In each block.
    pub threads: u32,
    pub parameters: Vec<Variable>,
    pub body: Vec<Statement>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Statement {
    pub id: Id,
    pub action: Action,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Action {
    /// The variable takes the name of `shadows` if this is the first statement of an inner block.
    Declare {
        variable: Variable,
        shadows: Option<Id>,
    },
    Assign(Place, Expression),
    /// Prints these values. The debugger is asked for them just before.
    Probe(Vec<Place>),
    Scope(Vec<Statement>),
    If(Expression, Vec<Statement>, Vec<Statement>),
    /// Runs once or twice, as the expression decides.
    Loop(Expression, Vec<Statement>),
    /// Writes the thread's own element of shared memory, between two barriers.
    Exchange(Expression),
    Call(Box<Call>),
}

/// A call, with the function that it calls. No function writes to its caller's variables.
#[derive(Clone, Debug, PartialEq)]
pub struct Call {
    pub style: Style,
    /// Each with its argument.
    pub parameters: Vec<Variable>,
    pub body: Vec<Statement>,
    pub result: (Scalar, Expression),
    /// Printed after the call returns, so these are live and known for as long as it lasts.
    pub kept: Vec<Place>,
    /// The same, for the call that a recursive function makes to itself.
    pub kept_in_recursion: Vec<Place>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Style {
    NotInlined,
    Inlined,
    Template,
    Lambda,
    Recursive,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Variable {
    pub id: Id,
    pub of_type: Type,
    pub initial: Initial,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Initial {
    /// One for each part of the type.
    Values(Vec<Expression>),
    AddressOf(Place),
    /// The address of an element of that memory's array of `int`.
    AddressIn(Memory, Expression),
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Memory {
    Global,
    Constant,
    Shared,
}

/// One scalar of a variable.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Place {
    pub variable: Id,
    pub part: usize,
}

/// Every expression is `unsigned`, so none can overflow.
#[derive(Clone, Debug, PartialEq)]
pub enum Expression {
    Constant(u32),
    /// The thread's number in the grid.
    Thread,
    Read(Place),
    Element(Memory, Box<Expression>),
    Binary(Box<Expression>, char, Box<Expression>),
}
