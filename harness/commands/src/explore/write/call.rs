//! Writes a call, and the function that it calls.

use std::mem::{replace, take};

use itertools::Itertools;

use super::variable::{Binding, declarations};
use super::{Line, Writer};
use crate::explore::listing::{Build, DEPTH, Function, KERNEL};
use crate::explore::tree::{Call, Form, Id, Session, Style};
use crate::explore::types::Type;

const NOT_INLINED: &str = "__device__ __noinline__";

/// What is handed to a function, each with its value.
struct Inputs {
    /// The member of its object, or what it captures.
    member: Option<(Binding, String)>,
    parameters: Vec<Binding>,
    arguments: Vec<String>,
}

/// The text around a function's body, and that of its call.
#[derive(Default)]
struct Texts {
    opening: String,
    closing: &'static str,
    /// A line that comes before the call.
    preparation: Option<String>,
    call: String,
}

impl Writer {
    pub(super) fn call(&mut self, id: Id, call: &Call) {
        let style = match call.style {
            // Only the kernel gets anything from `main`.
            Style::ExtendedLambda if self.function.name != KERNEL => Style::Method,
            style => style,
        };
        let callee = Function { name: format!("f{id}"), style };
        let (inputs, result) = (self.inputs(id, call, style), call.result.0);
        let texts = self.texts(id, style, result.name(), &inputs);
        self.has_unknown_depth |= matches!(style, Style::Recursive | Style::Virtual);
        let own = inputs.member.map(|(member, _)| member).into_iter().chain(inputs.parameters);

        let caller = replace(&mut self.function, callee.clone());
        let outer = take(&mut self.scope);
        let suspended = (take(&mut self.lines), self.indent);
        match style {
            Style::Lambda => {
                let captured =
                    |it: &Binding| Binding { is_writable: false, is_captured: true, ..it.clone() };
                // C++17 lets no lambda capture a structured binding.
                let visible = outer.iter().filter(|it| it.form != Form::StructuredBinding);
                self.scope.extend(visible.map(captured));
            }
            _ => self.indent = usize::from(style == Style::ExtendedLambda),
        }
        texts.opening.lines().for_each(|text| self.line(text));
        self.body(id, call, own.collect());
        self.line(texts.closing);
        let lines = replace(&mut self.lines, suspended.0);
        self.place_of(&callee).extend(lines);
        (self.function, self.scope, self.indent) = (caller, outer, suspended.1);

        self.note_alignment(callee.is_inlined() && self.aligned.contains(&callee.name));
        texts.preparation.iter().for_each(|text| self.line(text));
        self.line(format!("{} v{id} = {};", result.name(), texts.call));
        let returned = Binding::new(id, Type::Scalar(result));
        self.probe(id, &call.kept, Some((callee, &returned)));
        self.scope.push(returned);
    }

    /// The lines that the definition of `callee` goes among.
    fn place_of(&mut self, callee: &Function) -> &mut Vec<Line> {
        match callee.style {
            Style::Lambda => &mut self.lines,
            Style::ExtendedLambda => {
                self.extended_lambdas.push(callee.name.clone());
                &mut self.in_main
            }
            _ => &mut self.functions,
        }
    }

    fn inputs(&mut self, id: Id, call: &Call, style: Style) -> Inputs {
        let (mut plain, mut member) = (call.parameters.as_slice(), None);
        if let [first, rest @ ..] = plain
            && style.form_of_first() != Form::Local
            && !first.of_type.is_indirect()
        {
            (plain, member) = (rest, self.parameter(first, style.form_of_first()));
        }
        let (packed, plain): (Vec<_>, Vec<_>) = plain
            .iter()
            .cloned()
            .partition(|it| style == Style::Variadic && Form::PackMember.suits(&it.of_type));
        let (mut parameters, mut arguments) = self.parameters(&plain);
        for (binding, argument) in
            packed.iter().filter_map(|it| self.parameter(it, Form::PackMember))
        {
            // The type of the argument is that of the pack's member.
            arguments.push(format!("({})({argument})", binding.of_type.name(id)));
            parameters.push(Binding { name: format!("p{id}"), ..binding });
        }
        Inputs { member, parameters, arguments }
    }

    fn texts(&self, id: Id, style: Style, result: &str, inputs: &Inputs) -> Texts {
        let named = inputs.parameters.iter().filter(|it| it.form != Form::PackMember);
        let mut declared = declarations(&named.cloned().collect_vec());
        let (mut arguments, mut prefix) = (inputs.arguments.clone(), NOT_INLINED);
        match (style, inputs.parameters.first()) {
            (Style::Inlined, _) => prefix = "__device__ __forceinline__",
            (Style::Template, Some(first)) if !first.of_type.is_indirect() => {
                (prefix, declared[0]) =
                    ("template <typename T> __device__", format!("T {}", first.name));
            }
            (Style::Recursive, _) => {
                declared.insert(0, format!("int {DEPTH}"));
                let is_uniform = self.session == Session::Stepping;
                arguments.insert(0, if is_uniform { "2" } else { "1 + ME % 2" }.into());
            }
            (Style::Variadic, _) => {
                prefix = "template <typename... T> __device__";
                declared.push(format!("T... p{id}"));
            }
            _ => {}
        }
        let (count, declared, arguments) =
            (arguments.len(), declared.join(", "), arguments.join(", "));
        let head = |name: &str| format!("{prefix} {result} {name}({declared})");
        let (name, member) = (format!("f{id}"), inputs.member.as_ref());
        let field = member.map(|(it, _)| format!(" {};", it.declaration())).unwrap_or_default();
        let call = format!("{name}({arguments})");
        let of_class = |start: String, name: &str, more: &str, call: String| {
            let value = member.map(|(it, value)| format!(" o{id}.{} = {value};", it.name));
            Texts {
                opening: format!("{start}\n{} {{", head(name)),
                closing: "} };",
                preparation: Some(format!("C{id} o{id};{}{more}", value.unwrap_or_default())),
                call,
            }
        };
        let class = format!("struct C{id} {{{field}");
        match style {
            Style::Lambda => {
                let opening = format!("auto {name} = [=]({declared}) -> {result} {{");
                Texts { opening, closing: "};", call, ..Texts::default() }
            }
            Style::ExtendedLambda => {
                let value = member.map(|(it, value)| format!("{} = {value};\n", it.declaration()));
                // The function that starts a coroutine can capture nothing.
                let lasting = if self.build == Build::Host { "static " } else { "" };
                let opening = format!(
                    "{}{lasting}auto {name} = [{}] __device__ ({declared}) -> {result} {{",
                    value.unwrap_or_default(),
                    member.map_or("", |(it, _)| &it.name),
                );
                Texts { opening, closing: "};", call, ..Texts::default() }
            }
            Style::Namespaced => Texts {
                opening: format!("namespace n{id} {{ {} {{", head(&name)),
                closing: "} }",
                preparation: None,
                call: format!("n{id}::{call}"),
            },
            Style::Method => of_class(class, &name, "", format!("o{id}.{call}")),
            Style::Derived => {
                let start = format!("struct B{id} {{{field} }}; struct C{id} : B{id} {{");
                of_class(start, &name, "", format!("o{id}.{call}"))
            }
            Style::Virtual => {
                let base = format!("__device__ virtual {result} {name}({declared}) = 0;");
                let start = format!("struct B{id} {{ {base} }};\nstruct C{id} : B{id} {{{field}");
                let pointer = format!(" B{id} *b{id} = &o{id};");
                of_class(start, &name, &pointer, format!("b{id}->{call}"))
            }
            Style::Operator if count == 1 => {
                of_class(class, "operator+", "", format!("o{id} + ({arguments})"))
            }
            Style::Operator => of_class(class, "operator()", "", format!("o{id}({arguments})")),
            _ => Texts {
                opening: format!("{} {{", head(&name)),
                closing: "}",
                call,
                preparation: None,
            },
        }
    }

    fn body(&mut self, id: Id, call: &Call, parameters: Vec<Binding>) {
        let (scalar, value) = &call.result;
        let passed_on = parameters.iter().map(|it| format!(", {}", it.name)).join("");
        self.note_alignment(parameters.iter().any(|it| it.of_type.is_over_aligned()));
        self.scope.extend(parameters);
        self.indent += 1;
        call.body.iter().for_each(|statement| self.statement(statement, false));
        if call.style == Style::Recursive {
            self.line(format!("if ({DEPTH} > 0) {{"));
            self.indent += 1;
            self.line(format!("{} inner = f{id}({DEPTH} - 1{passed_on});", scalar.name()));
            let inner = Binding { name: "inner".into(), ..Binding::new(id, Type::Scalar(*scalar)) };
            self.probe(id, &call.kept_in_recursion, Some((self.function.clone(), &inner)));
            self.line("return inner;");
            self.indent -= 1;
            self.line("}");
        }
        self.line(format!("return {};", scalar.convert(&self.expression(value))));
        self.indent -= 1;
    }
}
