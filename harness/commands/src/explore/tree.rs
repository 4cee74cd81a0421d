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
    pub session: Session,
}

/// What a session does beside reading values at breakpoints.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Session {
    Reading,
    /// Takes one thread on from a breakpoint by `next`, `step` and `finish`.
    Stepping,
    /// Assigns to variables, and looks for the new values in the program's output.
    Assigning,
    /// Reads one of its stops again from a core dump.
    CoreDump,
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
        form: Form,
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
    Namespaced,
    /// A member function. Here and in the next three, the first parameter is a member of the object.
    Method,
    /// The member belongs to a base class.
    Derived,
    Virtual,
    Operator,
    /// The parameters that are numbers make up a pack.
    Variadic,
    /// A `__device__` lambda that `main` makes. It captures the first parameter.
    ExtendedLambda,
}

/// How a variable is declared. The first seven are for statements, and the others follow from a call.
#[derive(Clone, Copy, Debug, PartialEq, strum::Display)]
#[strum(serialize_all = "kebab-case")]
pub enum Form {
    Local,
    Constexpr,
    StaticLocal,
    FileStatic,
    InNamespace,
    /// A `static constexpr` member of a class.
    StaticMember,
    StructuredBinding,
    Member,
    InheritedMember,
    Capture,
    PackMember,
    ReturnValue,
}

impl Style {
    /// The form that a first parameter takes, unless it is a pointer or a reference.
    pub fn form_of_first(self) -> Form {
        match self {
            Self::Method | Self::Virtual | Self::Operator => Form::Member,
            Self::Derived => Form::InheritedMember,
            Self::ExtendedLambda => Form::Capture,
            _ => Form::Local,
        }
    }
}

impl Form {
    pub fn is_static(self) -> bool {
        matches!(
            self,
            Self::StaticLocal | Self::FileStatic | Self::InNamespace | Self::StaticMember
        )
    }

    pub fn is_behind_this(self) -> bool {
        matches!(self, Self::Member | Self::InheritedMember | Self::Capture)
    }

    /// Whether its first value is the same in every thread.
    pub fn is_constant(self) -> bool {
        self.is_static() || matches!(self, Self::Constexpr | Self::Capture)
    }

    /// Whether a statement can declare a variable of this type so.
    pub fn suits(self, of_type: &Type) -> bool {
        // A small float is made by a call.
        let is_literal =
            !of_type.is_indirect() && !of_type.parts().into_iter().any(Scalar::is_small_float);
        match self {
            Self::StaticMember | Self::PackMember => {
                is_literal && matches!(of_type, Type::Scalar(_))
            }
            Self::StructuredBinding => matches!(of_type, Type::Struct(_)),
            _ => is_literal || !self.is_constant(),
        }
    }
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

#[derive(Clone, Copy, Debug, PartialEq, strum::Display)]
#[strum(serialize_all = "lowercase")]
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
