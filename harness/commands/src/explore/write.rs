//! Writes a tree as a whole program. Whatever the tree holds, only what is defined gets written.

use std::collections::BTreeMap;
use std::mem::{replace, take};

use itertools::Itertools;

use super::listing::{Build, DEPTH, Function, KERNEL, Listing, Probe, Probed};
use super::tree::{
    Action, Call, Expression, Id, Initial, Memory, Place, Program, Statement, Style, Variable,
};
use super::types::{COLOURS, Scalar, Type};

const PRELUDE: &str = r#"#define ME (blockIdx.x * blockDim.x + threadIdx.x)
// Prints the thread, how many lines it has printed before, the line, and the values.
#define SEE(format, ...) (printf("%u %d %d" format "\n", ME, seen[ME], __LINE__, ##__VA_ARGS__), seen[ME]++)"#;
const ENDING: &str = r#"  cudaDeviceSynchronize();
  if (int error = cudaGetLastError()) return printf("CUDA error %d,\n", error), 2;"#;

struct Line {
    text: String,
    probe: Option<Probe>,
}

/// A variable that is in scope.
#[derive(Clone)]
struct Binding {
    id: Id,
    name: String,
    of_type: Type,
    kind: String,
    is_writable: bool,
    /// A lambda may read what it captures. Compilers differ in what they call it, so it is not probed.
    is_captured: bool,
    is_shadowing: bool,
    is_widened: bool,
}

struct Writer {
    threads: u32,
    /// The definitions of types, and then of functions.
    types: Vec<String>,
    functions: Vec<Line>,
    /// The function that is being written, and its lines so far.
    function: Function,
    lines: Vec<Line>,
    indent: usize,
    scope: Vec<Binding>,
    /// Whether the text is for `main`, where there is no thread and no device memory.
    is_in_main: bool,
    has_recursion: bool,
    assigned: Vec<Id>,
    referenced: Vec<Id>,
    /// The names of the functions that hold an over-aligned variable.
    aligned: Vec<String>,
}

/// `title` becomes a comment in the first line.
pub fn write(program: &Program, build: Build, title: &str) -> Listing {
    let &Program { blocks, threads, .. } = program;
    let mut writer = Writer {
        threads,
        types: Vec::new(),
        functions: Vec::new(),
        function: Function {
            name: KERNEL.into(),
            is_inlined: false,
            is_lambda: false,
            is_recursive: false,
        },
        lines: Vec::new(),
        indent: 1,
        scope: Vec::new(),
        is_in_main: true,
        has_recursion: false,
        assigned: Vec::new(),
        referenced: Vec::new(),
        aligned: Vec::new(),
    };
    let (parameters, arguments) = writer.parameters(&program.parameters);
    (writer.scope, writer.is_in_main) = (parameters, false);
    let signature =
        format!("__global__ void {KERNEL}({}) {{", declarations(&writer.scope).join(", "));
    program.body.iter().for_each(|statement| writer.statement(statement, false));

    let code = writer.functions.iter().chain(&writer.lines).map(|line| &line.text);
    let code = code.chain(&writer.types).chain([&signature]).join("\n");
    let mut top = vec![format!("// {title}"), "#include <cstdio>".into()];
    if build == Build::Host {
        top.push(include_str!("host.h").trim_end().into());
    } else {
        top.extend(code.contains("half").then(|| "#include <cuda_fp16.h>".into()));
        top.extend(code.contains("bfloat").then(|| "#include <cuda_bf16.h>".into()));
    }
    top.extend([PRELUDE.into(), format!("__device__ int seen[{}];", blocks * threads)]);
    let wanted = [
        ("Colour", format!("enum Colour {{ {} }};", COLOURS.join(", "))),
        ("globals", "__device__ int globals[4] = {-7, 1000003, 41, -90001};".into()),
        ("constants", "__constant__ int constants[4] = {13, -200003, 77, 65537};".into()),
        ("tile", format!("__shared__ int tile[{threads}];")),
    ];
    top.extend(wanted.into_iter().filter(|(word, _)| code.contains(word)).map(|(_, line)| line));
    top.append(&mut writer.types);

    let mut start = vec![signature];
    start.extend(
        code.contains("tile").then(|| "  tile[threadIdx.x] = ME * 3; __syncthreads();".into()),
    );
    let end = ["}".to_owned(), writer.main(program, build, &arguments.join(", "))];
    let lines = plain(&top).chain(writer.functions).chain(plain(&start));
    let lines = lines.chain(writer.lines).chain(plain(&end)).collect_vec();
    let text = lines.iter().map(|line| format!("{}\n", line.text)).collect();
    let probes = (1..).zip(lines).filter_map(|(number, line)| Some((number, line.probe?)));
    let (mut probes, assigned): (BTreeMap<_, _>, _) = (probes.collect(), writer.assigned);
    for probe in probes.values_mut() {
        probe.is_in_aligned_code = writer.aligned.contains(&probe.function.name);
        for probed in &mut probe.values {
            let is_among = |all: &[Id]| probed.place.is_some_and(|it| all.contains(&it.variable));
            (probed.is_reassigned, probed.is_referenced) =
                (is_among(&assigned), is_among(&writer.referenced));
        }
    }
    Listing { build, blocks, threads, text, probes, assigned, question: None }
}

fn plain(texts: &[String]) -> impl Iterator<Item = Line> {
    texts.iter().flat_map(|text| text.lines()).map(|text| Line { text: text.into(), probe: None })
}

fn declarations(bindings: &[Binding]) -> Vec<String> {
    bindings.iter().map(|it| it.of_type.declare(it.id, &it.name)).collect()
}

impl Writer {
    fn main(&self, program: &Program, build: Build, arguments: &str) -> String {
        let Program { blocks, threads, .. } = program;
        let mut lines = vec!["int main() {".to_owned()];
        if build == Build::Host {
            lines.push(format!("  launch({blocks}, {threads}, [] {{ {KERNEL}({arguments}); }});"));
        } else {
            let probes = self.functions.iter().chain(&self.lines).filter(|it| it.probe.is_some());
            let limit = |name, size| format!("  cudaDeviceSetLimit(cudaLimit{name}, {size});");
            lines.extend((probes.count() > 4).then(|| limit("PrintfFifoSize", "16 << 20")));
            lines.extend(self.has_recursion.then(|| limit("StackSize", "8192")));
            lines.push(format!("  {KERNEL}<<<{blocks}, {threads}>>>({arguments});\n{ENDING}"));
        }
        lines.join("\n") + "\n  puts(\"end\");\n}"
    }

    fn line(&mut self, text: impl AsRef<str>) {
        let text = "  ".repeat(self.indent) + text.as_ref();
        self.lines.push(Line { text, probe: None });
    }

    fn block(&mut self, opening: String, statements: &[Statement]) {
        self.line(opening);
        let outer = self.scope.clone();
        self.indent += 1;
        for (index, statement) in statements.iter().enumerate() {
            // DWARF gives a variable its whole block, so a later one would hide the outer variable
            // from a debugger before it does so from the program.
            self.statement(statement, index == 0);
        }
        self.indent -= 1;
        self.scope = outer;
    }

    fn statement(&mut self, statement: &Statement, may_shadow: bool) {
        let id = statement.id;
        match &statement.action {
            Action::Declare { variable, shadows } => {
                let is_hidden =
                    |it: &Binding| may_shadow && Some(it.id) == *shadows && it.is_writable;
                let hidden = self.scope.iter().position(is_hidden).map(|at| self.scope.remove(at));
                let Some((mut binding, value)) = self.bind(variable) else { return };
                binding.is_shadowing = hidden.is_some();
                binding.name = hidden.map_or(binding.name, |hidden| hidden.name);
                self.line(format!("{} = {value};", binding.of_type.declare(id, &binding.name)));
                self.scope.push(binding);
            }
            Action::Assign(place, value) => {
                if let Some((_, target, scalar)) = self.find(*place).filter(|it| it.0.is_writable) {
                    self.line(format!("{target} = {};", scalar.convert(&self.expression(value))));
                    self.assigned.push(place.variable);
                }
            }
            Action::Probe(places) => self.probe(id, places, None),
            Action::Scope(body) => {
                self.block("{".into(), body);
                self.line("}");
            }
            Action::If(condition, then, otherwise) => {
                self.block(format!("if ({} % 3 != 0) {{", self.expression(condition)), then);
                if !otherwise.is_empty() {
                    self.block("} else {".into(), otherwise);
                }
                self.line("}");
            }
            Action::Loop(count, body) => {
                let (count, name) = (self.expression(count), format!("i{id}"));
                let opening =
                    format!("for (int {name} = 0; {name} <= (int)({count} % 2); ++{name}) {{");
                let counter = Binding::new(id, Type::Scalar(Scalar::I32));
                self.scope.push(Binding { name, is_writable: false, ..counter });
                self.block(opening, body);
                self.scope.pop();
                self.line("}");
            }
            // No edit of a tree moves a statement into a block, so every thread gets here.
            Action::Exchange(value) => {
                self.line(format!("int next{id} = (int){};", self.expression(value)));
                self.line(format!(
                    "__syncthreads(); tile[threadIdx.x] = next{id}; __syncthreads();"
                ));
            }
            Action::Call(call) => self.call(id, call),
        }
    }

    fn call(&mut self, id: Id, call: &Call) {
        let (is_lambda, is_recursive) =
            (call.style == Style::Lambda, call.style == Style::Recursive);
        let callee = Function {
            name: format!("f{id}"),
            is_inlined: call.style == Style::Inlined,
            is_lambda,
            is_recursive,
        };
        let (parameters, mut arguments) = self.parameters(&call.parameters);
        let mut declared = declarations(&parameters);
        let mut prefix = "__device__ __noinline__";
        match (call.style, parameters.first()) {
            (Style::Inlined, _) => prefix = "__device__ __forceinline__",
            (Style::Template, Some(first)) if !first.of_type.is_indirect() => {
                (prefix, declared[0]) =
                    ("template <typename T> __device__", format!("T {}", first.name));
            }
            (Style::Recursive, _) => {
                declared.insert(0, format!("int {DEPTH}"));
                arguments.insert(0, "1 + ME % 2".into());
                self.has_recursion = true;
            }
            _ => {}
        }
        let (name, declared, result) = (&callee.name, declared.join(", "), call.result.0.name());
        let caller = replace(&mut self.function, callee.clone());
        let outer = take(&mut self.scope);
        if is_lambda {
            let captured =
                |it: &Binding| Binding { is_writable: false, is_captured: true, ..it.clone() };
            self.scope.extend(outer.iter().map(captured));
            self.line(format!("auto {name} = [=]({declared}) -> {result} {{"));
            self.body(id, call, parameters);
            self.line("};");
        } else {
            let suspended = (take(&mut self.lines), replace(&mut self.indent, 0));
            self.line(format!("{prefix} {result} {name}({declared}) {{"));
            self.body(id, call, parameters);
            self.line("}");
            self.functions.append(&mut self.lines);
            (self.lines, self.indent) = suspended;
        }
        (self.function, self.scope) = (caller, outer);
        self.note_alignment(callee.is_inlined && self.aligned.contains(name));
        self.line(format!("{result} v{id} = {name}({});", arguments.join(", ")));
        self.probe(id, &call.kept, Some(callee));
        self.scope.push(Binding::new(id, Type::Scalar(call.result.0)));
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
            self.probe(id, &call.kept_in_recursion, Some(self.function.clone()));
            self.line("return inner;");
            self.indent -= 1;
            self.line("}");
        }
        self.line(format!("return {};", scalar.convert(&self.expression(value))));
        self.indent -= 1;
    }

    fn note_alignment(&mut self, is_needed: bool) {
        // Nothing is unwound through the kernel, so how its stack is aligned does not matter.
        if is_needed && self.function.name != KERNEL {
            self.aligned.push(self.function.name.clone());
        }
    }

    /// The parameters, and the argument for each.
    fn parameters(&mut self, parameters: &[Variable]) -> (Vec<Binding>, Vec<String>) {
        let bound = parameters.iter().filter_map(|parameter| self.bind(parameter));
        let typed = bound.map(|(binding, value)| match value.starts_with('{') {
            true => (binding.clone(), binding.of_type.name(binding.id) + &value),
            false => (binding, value),
        });
        typed.unzip()
    }

    /// The variable and its first value. There is none if it would point to what is not in scope.
    fn bind(&mut self, variable: &Variable) -> Option<(Binding, String)> {
        let Variable { id, of_type, initial } = variable;
        let mut binding = Binding::new(*id, of_type.clone());
        let (target, memory) = match initial {
            Initial::Values(values) => {
                self.types.extend(of_type.definition(*id));
                self.note_alignment(of_type.is_over_aligned());
                let parts = of_type.parts().into_iter().zip(values);
                let list = parts.map(|(it, value)| it.convert(&self.expression(value))).join(", ");
                let is_scalar = matches!(of_type, Type::Scalar(_));
                binding.is_widened = matches!(of_type, Type::Scalar(Scalar::I16 | Scalar::U16))
                    && matches!(values[..], [Expression::Read(from)]
                        if matches!(self.find(from), Some((.., Scalar::I8 | Scalar::U8))));
                return Some((binding, if is_scalar { list } else { format!("{{{list}}}") }));
            }
            Initial::AddressOf(place) => {
                let (owner, target, _) = self.find(*place).filter(|it| !it.0.is_captured)?;
                (target, owner.kind.split_once("-to-").map_or("local", |(_, memory)| memory))
            }
            Initial::AddressIn(memory, index) => {
                let word = match memory {
                    Memory::Global => "global",
                    Memory::Constant => "constant",
                    Memory::Shared => "shared",
                };
                (self.element(*memory, index), word)
            }
        };
        binding.kind += &format!("-to-{memory}");
        if let Initial::AddressOf(place) = initial {
            self.referenced.push(place.variable);
        }
        Some((
            binding,
            if matches!(of_type, Type::Pointer(_)) { format!("&{target}") } else { target },
        ))
    }

    fn probe(&mut self, statement: Id, places: &[Place], follows_call_of: Option<Function>) {
        let depth =
            self.function.is_recursive.then(|| Probed::new(DEPTH.into(), Scalar::I32, "32-bit"));
        let probed = |place: &Place| {
            let (binding, expression, scalar) = self.find(*place).filter(|it| !it.0.is_captured)?;
            let (place, &Binding { is_shadowing, is_widened, .. }) = (Some(*place), binding);
            let plain = Probed::new(expression, scalar, &binding.kind);
            Some(Probed { place, is_shadowing, is_widened, ..plain })
        };
        let values = depth.into_iter().chain(places.iter().filter_map(probed)).collect_vec();
        let (mut format, mut arguments) = (String::new(), String::new());
        for Probed { expression, scalar, .. } in &values {
            let (conversion, argument) = scalar.for_printf(expression);
            format += &format!(" {conversion}");
            arguments += &format!(", {argument}");
        }
        // A stop is hardest to get right where its own instruction reads a variable, as in most real
        // lines. A small float is read by a call, in which the stop could then be reported.
        let readable = values.iter().find(|it| !it.scalar.is_small_float());
        let first_read = readable.filter(|_| !statement.is_multiple_of(4)).map(|it| {
            format!("unsigned u{statement} = {}; ", it.scalar.to_unsigned(&it.expression))
        });
        let (margin, first_read) = ("  ".repeat(self.indent), first_read.unwrap_or_default());
        let text = format!("{margin}{first_read}SEE(\"{format}\"{arguments});");
        let values = values.into_iter().map(Probed::through_reference).collect();
        let function = self.function.clone();
        let probe =
            Probe { statement, function, follows_call_of, is_in_aligned_code: false, values };
        self.lines.push(Line { text, probe: Some(probe) });
    }

    fn find(&self, place: Place) -> Option<(&Binding, String, Scalar)> {
        let binding = self.scope.iter().find(|binding| binding.id == place.variable)?;
        let scalar = *binding.of_type.parts().get(place.part)?;
        Some((binding, binding.of_type.part(&binding.name, place.part), scalar))
    }

    fn element(&self, memory: Memory, index: &Expression) -> String {
        let (array, length) = match memory {
            Memory::Global => ("globals", 4),
            Memory::Constant => ("constants", 4),
            Memory::Shared => ("tile", self.threads),
        };
        format!("{array}[{} % {length}]", self.expression(index))
    }

    /// The text binds as tightly as a cast does.
    fn expression(&self, expression: &Expression) -> String {
        match expression {
            Expression::Constant(number) => format!("{number}u"),
            Expression::Binary(left, operator, right) => {
                format!("({} {operator} {})", self.expression(left), self.expression(right))
            }
            _ if self.is_in_main => "77u".into(),
            Expression::Thread => "ME".into(),
            Expression::Element(memory, index) => {
                format!("(unsigned){}", self.element(*memory, index))
            }
            Expression::Read(place) => match self.find(*place) {
                Some((_, text, scalar)) => scalar.to_unsigned(&text),
                None => "ME".into(),
            },
        }
    }
}

impl Binding {
    fn new(id: Id, of_type: Type) -> Self {
        let (kind, is_writable) = (of_type.kind().into(), !of_type.is_indirect());
        Self {
            id,
            name: format!("v{id}"),
            of_type,
            kind,
            is_writable,
            is_captured: false,
            is_shadowing: false,
            is_widened: false,
        }
    }
}
