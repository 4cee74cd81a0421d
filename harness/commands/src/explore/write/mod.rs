//! Writes a tree as a whole program. Whatever the tree holds, only what is defined gets written.

mod call;
mod probe;
mod variable;

use std::collections::BTreeMap;

use itertools::{Itertools, chain};

use self::variable::{Binding, declarations};
use super::listing::{Build, Function, KERNEL, Listing, Probe};
use super::tree::{Action, Expression, Form, Id, Memory, Program, Session, Statement, Style};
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

struct Writer {
    build: Build,
    threads: u32,
    session: Session,
    kernel_parameters: Vec<Id>,
    /// The definitions of types and of variables, and then of functions.
    types: Vec<String>,
    functions: Vec<Line>,
    /// The names of the extended lambdas, and the lines with which `main` makes them.
    extended_lambdas: Vec<String>,
    in_main: Vec<Line>,
    /// The function that is being written, and its lines so far.
    function: Function,
    lines: Vec<Line>,
    indent: usize,
    scope: Vec<Binding>,
    /// Whether the text is a constant or is for `main`, where there is no thread and no device memory.
    is_constant: bool,
    /// Whether nvcc cannot tell how much stack the kernel needs.
    has_unknown_depth: bool,
    assigned: Vec<Id>,
    referenced: Vec<Id>,
    /// The names of the functions that hold an over-aligned variable.
    aligned: Vec<String>,
}

/// `title` becomes a comment in the first line.
pub fn write(program: &Program, build: Build, title: &str) -> Listing {
    let &Program { blocks, threads, session, .. } = program;
    let mut writer = Writer {
        build,
        threads,
        session,
        kernel_parameters: program.parameters.iter().map(|it| it.id).collect(),
        types: Vec::new(),
        functions: Vec::new(),
        extended_lambdas: Vec::new(),
        in_main: Vec::new(),
        function: Function { name: KERNEL.into(), style: Style::NotInlined },
        lines: Vec::new(),
        indent: 1,
        scope: Vec::new(),
        is_constant: true,
        has_unknown_depth: false,
        assigned: Vec::new(),
        referenced: Vec::new(),
        aligned: Vec::new(),
    };
    let (parameters, mut arguments) = writer.parameters(&program.parameters);
    let mut declared = declarations(&parameters);
    (writer.scope, writer.is_constant) = (parameters, false);
    program.body.iter().for_each(|statement| writer.statement(statement, false));

    let lambdas = &writer.extended_lambdas;
    declared.extend(lambdas.iter().map(|name| format!("{} {name}", name.to_uppercase())));
    arguments.extend(lambdas.iter().cloned());
    let template = match lambdas.iter().map(|it| format!("class {}", it.to_uppercase())).join(", ")
    {
        classes if classes.is_empty() => classes,
        classes => format!("template <{classes}> "),
    };
    let signature = format!("{template}__global__ void {KERNEL}({}) {{", declared.join(", "));

    let code = writer.code().map(|line| &line.text);
    let code = code.chain(&writer.types).chain([&signature]).join("\n");
    let mut top = vec![format!("// {title}"), "#include <cstdio>".into()];
    if build == Build::Host {
        top.push(include_str!("../host.h").trim_end().into());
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
    let (between, end) = (["}\nint main() {".into()], [writer.launch(blocks, &arguments)]);
    let has_extended_lambda = !lambdas.is_empty() && build != Build::Host;
    let lines = chain!(
        plain(&top),
        writer.functions,
        plain(&start),
        writer.lines,
        plain(&between),
        writer.in_main,
        plain(&end)
    );
    let lines = lines.collect_vec();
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
    let question = None;
    Listing {
        build,
        session,
        blocks,
        threads,
        text,
        has_extended_lambda,
        probes,
        assigned,
        question,
    }
}

fn plain(texts: &[String]) -> impl Iterator<Item = Line> {
    texts.iter().flat_map(|text| text.lines()).map(|text| Line { text: text.into(), probe: None })
}

impl Writer {
    fn code(&self) -> impl Iterator<Item = &Line> {
        chain!(&self.functions, &self.lines, &self.in_main)
    }

    /// The end of `main`.
    fn launch(&self, blocks: u32, arguments: &[String]) -> String {
        let (threads, arguments) = (self.threads, arguments.join(", "));
        let mut lines = Vec::new();
        if self.build == Build::Host {
            lines.push(format!("  launch({blocks}, {threads}, [] {{ {KERNEL}({arguments}); }});"));
        } else {
            let probes = self.code().filter(|it| it.probe.is_some());
            let limit = |name, size| format!("  cudaDeviceSetLimit(cudaLimit{name}, {size});");
            lines.extend((probes.count() > 4).then(|| limit("PrintfFifoSize", "16 << 20")));
            lines.extend(self.has_unknown_depth.then(|| limit("StackSize", "8192")));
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
            Action::Declare { variable, shadows, form } => {
                let may_shadow = may_shadow && *form == Form::Local;
                self.declare(variable, *form, shadows.filter(|_| may_shadow));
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
                let condition = self.deciding(condition);
                self.block(format!("if ({condition} % 3 != 0) {{"), then);
                if !otherwise.is_empty() {
                    self.block("} else {".into(), otherwise);
                }
                self.line("}");
            }
            Action::Loop(count, body) => {
                let (count, name) = (self.deciding(count), format!("i{id}"));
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

    fn note_alignment(&mut self, is_needed: bool) {
        // Nothing is unwound through the kernel, so how its stack is aligned does not matter.
        if is_needed && self.function.name != KERNEL {
            self.aligned.push(self.function.name.clone());
        }
    }

    /// The text of an expression that decides which way a thread goes. Where a session steps, all threads
    /// go the same way: while the focus waits for others, cuda-gdb single-steps these, which takes minutes.
    fn deciding(&mut self, expression: &Expression) -> String {
        if self.session != Session::Stepping {
            return self.expression(expression);
        }
        self.is_constant = true;
        let constant = self.expression(expression);
        self.is_constant = false;
        format!("({constant} + seen[ME])")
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
            _ if self.is_constant => "77u".into(),
            Expression::Thread => "ME".into(),
            Expression::Element(memory, index) => {
                format!("(unsigned){}", self.element(*memory, index))
            }
            // A member of a pack has no name of its own.
            Expression::Read(place) => {
                match self.find(*place).filter(|it| it.0.form != Form::PackMember) {
                    Some((_, text, scalar)) => scalar.to_unsigned(&text),
                    None => "ME".into(),
                }
            }
        }
    }
}
