//! Makes a program's tree from a seed.

use std::ops::RangeInclusive;

use itertools::Itertools;

use super::tree::{
    Action, Call, Expression, Form, Id, Initial, Memory, Place, Program, Session, Statement, Style,
    Variable,
};
use super::types::Scalar::{self, *};
use super::types::Type;

/// Goes up whenever a seed comes to mean another program. A test holds the text of some seeds.
pub const VERSION: u32 = 3;
/// Stored runs and bundles name their programs by seed, so each released version can still be made.
pub const VERSIONS: RangeInclusive<u32> = 2..=VERSION;

const NUMBERS: [Scalar; 11] = [Bool, I8, U8, I16, U16, I32, U32, I64, U64, Float, Double];
const VECTORS: [(&str, Scalar); 6] = [
    ("uchar", U8),
    ("short", I16),
    ("int", I32),
    ("uint", U32),
    ("float", Float),
    ("double", Double),
];
const STYLES: [Style; 5] =
    [Style::NotInlined, Style::Inlined, Style::Template, Style::Lambda, Style::Recursive];
const CPP_STYLES: [Style; 7] = [
    Style::Namespaced,
    Style::Method,
    Style::Derived,
    Style::Virtual,
    Style::Operator,
    Style::Variadic,
    Style::ExtendedLambda,
];
const FORMS: [Form; 6] = [
    Form::Constexpr,
    Form::StaticLocal,
    Form::FileStatic,
    Form::InNamespace,
    Form::StaticMember,
    Form::StructuredBinding,
];
/// Blocks, and threads in each. A lost stop can be proven only where there is one warp.
const SHAPES: [(u32, u32); 6] = [(1, 32), (1, 32), (1, 64), (2, 32), (2, 40), (3, 32)];
/// Once a program has this many statements, nothing more is nested in it.
const STATEMENT_LIMIT: Id = 70;
/// The most values that one probe prints.
const PROBE_LIMIT: usize = 12;

/// SplitMix64. It is written out because a library's generator may change between releases.
struct Random(u64);

impl Random {
    fn below(&mut self, limit: usize) -> usize {
        self.0 = self.0.wrapping_add(0x9e37_79b9_7f4a_7c15);
        let mut mixed = (self.0 ^ (self.0 >> 30)).wrapping_mul(0xbf58_476d_1ce4_e5b9);
        mixed = (mixed ^ (mixed >> 27)).wrapping_mul(0x94d0_49bb_1331_11eb);
        ((mixed ^ (mixed >> 31)) % limit as u64) as usize
    }

    fn one_in(&mut self, count: usize) -> bool {
        self.below(count) == 0
    }

    fn pick<T: Clone>(&mut self, choices: &[T]) -> T {
        choices[self.below(choices.len())].clone()
    }

    /// Each of `choices` up to three times, and one of them at least once. To leave features out of
    /// a program makes the others meet more often.
    fn mix<T: Clone>(&mut self, choices: &[T]) -> Vec<T> {
        let mut mix = vec![self.pick(choices)];
        for choice in choices {
            mix.extend(vec![choice.clone(); self.pick(&[0, 1, 1, 3])]);
        }
        mix
    }
}

#[derive(Clone, Copy)]
enum Shape {
    Scalar,
    Vector,
    Array,
    Struct,
    Union,
    BitFields,
    Pointer,
    Reference,
}

#[derive(Clone, Copy, PartialEq)]
enum Construct {
    Scope,
    If,
    Loop,
    Exchange,
    Call,
}

/// How deep a statement lies.
#[derive(Clone, Copy, Default)]
struct Depth {
    blocks: usize,
    calls: usize,
    /// Loops and recursions, which multiply the work.
    repeats: usize,
}

struct Generator {
    random: Random,
    scalars: Vec<Scalar>,
    shapes: Vec<Shape>,
    constructs: Vec<Construct>,
    styles: Vec<Style>,
    memories: Vec<Memory>,
    /// Those that a declaration may have in place of [`Form::Local`].
    forms: Vec<Form>,
    /// Whether to stay clear of the triggers of the defects that the newest releases still have. A
    /// new fault in such a place could not be told from the known one.
    avoids_known: bool,
    is_first_version: bool,
    session: Session,
    last_id: Id,
    in_scope: Vec<(Id, Type)>,
    /// The variables that are reached through `this`.
    members: Vec<Id>,
}

/// Few sessions step, since those need the GPU to themselves.
fn session_of(seed: u64) -> Session {
    match seed % 10 {
        9 => Session::Stepping,
        7 | 8 => Session::Assigning,
        6 => Session::CoreDump,
        _ => Session::Reading,
    }
}

pub fn generate(seed: u64, version: u32) -> Program {
    let is_first = version == *VERSIONS.start();
    let session = if is_first { Session::Reading } else { session_of(seed) };
    let mut random = Random(seed);
    let avoids_known = !is_first && !random.one_in(4);
    let mut scalars = random.mix(&[NUMBERS.as_slice(), &[Enum]].concat());
    // Their headers slow the build, so few programs have small floats.
    scalars.extend([Half, Bfloat].into_iter().filter(|_| random.one_in(8)).flat_map(|it| [it; 3]));
    let mut shapes = {
        use Shape::*;
        random.mix(&[Vector, Array, Struct, Union, BitFields, Pointer, Reference])
    };
    shapes.extend(vec![Shape::Scalar; shapes.len() * random.pick(&[1, 2, 4])]);
    let mut constructs = {
        use Construct::*;
        random.mix(&[Scope, If, If, Loop, Exchange, Call, Call, Call])
    };
    let (mut styles, mut forms) = (random.mix(&STYLES), Vec::new());
    if !is_first {
        styles.extend(random.mix(&CPP_STYLES));
        forms = random.mix(&FORMS);
        constructs.push(Construct::Call);
    }
    let memories = random.mix(&[Memory::Global, Memory::Constant, Memory::Shared]);
    let (mut blocks, mut threads) = random.pick(&SHAPES);
    if session == Session::Stepping {
        // Another warp could report a breakpoint in the middle of a step. A small float is made by a
        // function of CUDA's headers, and a barrier of a `host` build switches to another stack.
        (blocks, threads) = SHAPES[0];
        scalars.retain(|it| !it.is_small_float());
        constructs.retain(|it| *it != Construct::Exchange);
    }
    let mut generator = Generator {
        random,
        scalars,
        shapes,
        constructs,
        styles,
        memories,
        forms,
        avoids_known,
        is_first_version: is_first,
        session,
        last_id: 0,
        in_scope: Vec::new(),
        members: Vec::new(),
    };
    let parameters = generator.parameters(|it| !it.is_indirect());
    generator.in_scope = declared(&parameters);
    Program { blocks, threads, parameters, body: generator.block(Depth::default()), session }
}

fn declared(parameters: &[Variable]) -> Vec<(Id, Type)> {
    parameters.iter().map(|it| (it.id, it.of_type.clone())).collect()
}

impl Generator {
    fn new_id(&mut self) -> Id {
        self.last_id += 1;
        self.last_id
    }

    fn block(&mut self, depth: Depth) -> Vec<Statement> {
        let outer = self.in_scope.len();
        let is_kernel = depth.blocks + depth.calls == 0;
        let mut block = Vec::new();
        for _ in 0..if is_kernel { 4 } else { 1 } + self.random.below(3) {
            block.push(self.declaration());
        }
        for _ in 0..if is_kernel { 8 } else { 1 } + self.random.below(3) {
            block.push(self.statement(depth));
        }
        block.push(Statement { id: self.new_id(), action: Action::Probe(self.probed()) });
        self.in_scope.truncate(outer);
        block
    }

    fn statement(&mut self, depth: Depth) -> Statement {
        let has_room = self.last_id < STATEMENT_LIMIT && depth.blocks + depth.calls < 3;
        if self.random.one_in(5) {
            return self.declaration();
        }
        let id = self.new_id();
        let inner = Depth { blocks: depth.blocks + 1, ..depth };
        let construct = self.random.pick(&self.constructs);
        let action = match Some(construct).filter(|_| has_room && !self.random.one_in(3)) {
            Some(Construct::Scope) => Action::Scope(self.block(inner)),
            Some(Construct::If) => {
                let (condition, then) = (self.condition(), self.block(inner));
                let otherwise = if self.random.one_in(2) { self.block(inner) } else { Vec::new() };
                Action::If(condition, then, otherwise)
            }
            Some(Construct::Loop) if depth.repeats < 2 => {
                let count = self.expression(1);
                self.in_scope.push((id, Type::Scalar(I32)));
                let body = self.block(Depth { repeats: depth.repeats + 1, ..inner });
                self.in_scope.pop();
                Action::Loop(count, body)
            }
            Some(Construct::Exchange) if depth.blocks + depth.calls == 0 => {
                Action::Exchange(self.expression(1))
            }
            Some(Construct::Call) => self.call(id, depth),
            _ => match self.assignable(depth).filter(|_| !self.random.one_in(3)) {
                Some(place) => Action::Assign(place, self.expression(2)),
                None => Action::Probe(self.probed()),
            },
        };
        Statement { id, action }
    }

    fn assignable(&mut self, depth: Depth) -> Option<Place> {
        // A number that one arm of a branch assigns meets `other-arm-value-shown`.
        match self.avoids_known && depth.blocks > 0 {
            true => self.place(|it| !it.is_indirect() && !matches!(it, Type::Scalar(_))),
            false => self.place(|it| !it.is_indirect()),
        }
    }

    fn form(&mut self) -> Form {
        if self.forms.is_empty() || !self.random.one_in(4) {
            return Form::Local;
        }
        match self.random.pick(&self.forms) {
            Form::InNamespace | Form::StaticMember | Form::StructuredBinding
                if self.avoids_known =>
            {
                Form::Local
            }
            form => form,
        }
    }

    /// The variables of a block that the compiler drops end up in the block around it, where they
    /// hide others from a debugger. So a condition depends on memory.
    fn condition(&mut self) -> Expression {
        let own = self.expression(1);
        let element = Expression::Element(Memory::Global, Expression::Thread.into());
        if self.is_first_version {
            own
        } else {
            Expression::Binary(own.into(), '+', element.into())
        }
    }

    fn style(&mut self, depth: Depth) -> Style {
        let is_stepping = self.session == Session::Stepping;
        match self.random.pick(&self.styles) {
            Style::Recursive if depth.repeats > 0 => Style::NotInlined,
            // NVIDIA's manual promises no stepping in inlined code.
            Style::Inlined if is_stepping => Style::NotInlined,
            style if !self.avoids_known => style,
            // These meet `next-stops-in-deeper-call` and `inlined-code-spoils-callers`.
            Style::Recursive if is_stepping => Style::NotInlined,
            Style::Inlined if depth.calls > 0 => Style::NotInlined,
            Style::Derived => Style::Virtual,
            Style::Variadic => Style::Template,
            style => style,
        }
    }

    /// The values that a caller prints after a call.
    fn kept(&mut self) -> Vec<Place> {
        let mut places = self.probed();
        // What takes two registers, or is reached through a pointer, meets `wide-caller-values-wrong`.
        let is_wide = |place: &Place| {
            let of_type = self.type_of(*place);
            of_type.is_indirect()
                || self.members.contains(&place.variable)
                || matches!(of_type, Type::Scalar(scalar) if scalar.bits() != 32)
        };
        places.retain(|place| !(self.avoids_known && is_wide(place)));
        places
    }

    fn type_of(&self, place: Place) -> &Type {
        let owner = self.in_scope.iter().find(|(id, _)| *id == place.variable);
        &owner.expect("a place is in scope").1
    }

    /// The type of a variable that holds one number. nvcc loses those of fewer than 32 bits in
    /// several known ways, so a program that avoids these has them only within other types.
    fn lone(&self, scalar: Scalar) -> Scalar {
        if self.avoids_known && scalar.bits() < 32 && !scalar.is_small_float() {
            I32
        } else {
            scalar
        }
    }

    fn declaration(&mut self) -> Statement {
        let (form, of_type) = match self.form() {
            form @ Form::StructuredBinding => (form, self.type_in(Shape::Struct)),
            form => (form, self.any_type()),
        };
        let form = if form.suits(&of_type) { form } else { Form::Local };
        let variable = self.variable(of_type);
        let shadows = self.place(|_| true).filter(|_| self.random.one_in(3)).map(|it| it.variable);
        self.in_scope.push((variable.id, variable.of_type.clone()));
        Statement { id: variable.id, action: Action::Declare { variable, shadows, form } }
    }

    fn call(&mut self, id: Id, depth: Depth) -> Action {
        let style = self.style(depth);
        let (parameters, kept) = (self.parameters(|_| true), self.kept());
        let member = parameters.first().filter(|_| style.form_of_first() != Form::Local);
        self.members.extend(member.map(|it| it.id));
        let outer = self.in_scope.clone();
        self.in_scope.retain(|_| style == Style::Lambda);
        self.in_scope.extend(declared(&parameters));
        let repeats = depth.repeats + 2 * usize::from(style == Style::Recursive);
        let body = self.block(Depth { calls: depth.calls + 1, repeats, ..depth });
        for statement in &body {
            if let Action::Declare { variable, .. } = &statement.action {
                self.in_scope.push((variable.id, variable.of_type.clone()));
            }
        }
        let scalar = self.random.pick(&self.scalars);
        let result = (self.lone(scalar), self.expression(1));
        let kept_in_recursion = self.kept();
        self.in_scope = outer;
        self.in_scope.push((id, Type::Scalar(result.0)));
        Action::Call(Call { style, parameters, body, result, kept, kept_in_recursion }.into())
    }

    fn parameters(&mut self, is_allowed: fn(&Type) -> bool) -> Vec<Variable> {
        let types = (0..1 + self.random.below(4)).map(|_| self.any_type()).collect_vec();
        let types = types.into_iter().filter(|it| is_allowed(it) && !matches!(it, Type::Array(..)));
        types.map(|of_type| self.variable(of_type)).collect()
    }

    fn any_type(&mut self) -> Type {
        self.type_in(None)
    }

    fn type_in(&mut self, shape: impl Into<Option<Shape>>) -> Type {
        let length = 2 + self.random.below(3);
        let scalar = self.random.pick(&self.scalars);
        match shape.into().unwrap_or_else(|| self.random.pick(&self.shapes)) {
            Shape::Scalar => Type::Scalar(self.lone(scalar)),
            Shape::Vector => {
                let (stem, scalar) = self.random.pick(&VECTORS);
                match Type::Vector(stem, scalar, if scalar == Double { 2 } else { length }) {
                    // It would meet `aligned-frame-misdescribed`.
                    it if self.avoids_known && it.is_over_aligned() => {
                        Type::Vector("float", Float, 3)
                    }
                    it => it,
                }
            }
            Shape::Array => Type::Array(scalar, length),
            Shape::Struct => {
                Type::Struct((0..length).map(|_| self.random.pick(&self.scalars)).collect())
            }
            Shape::Union => Type::Union(self.random.pick(&NUMBERS), self.random.pick(&NUMBERS)),
            Shape::BitFields => {
                let field = |_| (self.random.pick(&[I32, U32]), 2 + self.random.below(14));
                Type::BitFields((0..length).map(field).collect())
            }
            Shape::Pointer => Type::Pointer(I32),
            Shape::Reference => Type::Reference(I32),
        }
    }

    fn variable(&mut self, mut of_type: Type) -> Variable {
        let id = self.new_id();
        let (Type::Pointer(target) | Type::Reference(target)) = &mut of_type else {
            let values = of_type.parts().iter().map(|_| self.expression(2)).collect();
            return Variable { id, of_type, initial: Initial::Values(values) };
        };
        let local = self.place(|it| !matches!(it, Type::BitFields(_)));
        let initial = match local.filter(|_| self.random.one_in(3)) {
            Some(place) => {
                *target = self.type_of(place).parts()[place.part];
                Initial::AddressOf(place)
            }
            None => Initial::AddressIn(self.random.pick(&self.memories), self.expression(1)),
        };
        Variable { id, of_type, initial }
    }

    fn place(&mut self, is_allowed: fn(&Type) -> bool) -> Option<Place> {
        let allowed = self.in_scope.iter().filter(|(_, it)| is_allowed(it)).collect_vec();
        let (variable, of_type) = (!allowed.is_empty()).then(|| self.random.pick(&allowed))?;
        Some(Place { variable: *variable, part: self.random.below(of_type.parts().len()) })
    }

    fn probed(&mut self) -> Vec<Place> {
        let places = (0..2 * PROBE_LIMIT).filter_map(|_| self.place(|_| true));
        places.unique_by(|place| (place.variable, place.part)).take(PROBE_LIMIT).collect()
    }

    fn expression(&mut self, depth: usize) -> Expression {
        if depth > 0 && !self.random.one_in(4) {
            let (left, right) = (self.expression(depth - 1), self.expression(0));
            let operator = self.random.pick(&['+', '+', '-', '*', '^']);
            return Expression::Binary(left.into(), operator, right.into());
        }
        match (self.random.below(10), self.place(|_| true)) {
            (0..=3, Some(place)) => Expression::Read(place),
            (4, _) => {
                Expression::Element(self.random.pick(&self.memories), self.expression(0).into())
            }
            (5..=6, _) => {
                let limit = self.random.pick(&[100, 100_000, 4_000_000_000]);
                Expression::Constant(self.random.below(limit) as u32)
            }
            _ => Expression::Thread,
        }
    }
}
