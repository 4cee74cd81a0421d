//! The circumstances that each way of writing a session down gives its last answer.

use rstest::rstest;

use super::command::Command;
use super::*;
use crate::logs::explain;
use crate::model::ValueKind::{self, *};

#[derive(Default)]
struct Last(Option<(usize, Form, Circumstances)>);

impl Listener for Last {
    fn is_message(&self, _: &[u8]) -> bool {
        false
    }

    fn hear(&mut self, answer: &Answer) {
        self.0 = Some((answer.line, answer.form, answer.circumstances.clone()));
    }
}

const STOP: &str =
    "CUDA thread hit Breakpoint 1, twice (value=6) at a.cu:6\n6\t  return 2 * value;\n";
const CALLER: &str = "#1  0x00007f10 in churn (seed=6) at a.cu:13\n";
const SOURCE: &str = "13\t  int doubled = twice(seed) + kept;\n";

fn last(lines: &[&str]) -> (usize, Form, Circumstances) {
    let mut last = Last::default();
    explain(format!("{STOP}{}", lines.concat()).as_bytes(), &mut last).unwrap();
    last.0.unwrap()
}

#[rstest]
#[case::typed(&["(cuda-gdb) up\n", CALLER, SOURCE, "(cuda-gdb) p a\n$1 = 1\n"], true)]
#[case::with_no_sources(&["(cuda-gdb) f 1\n", CALLER, "(cuda-gdb) p a\n$1 = 1\n"], true)]
#[case::with_no_output(&["(cuda-gdb) up\n(cuda-gdb) p a\n$1 = 1\n"], true)]
#[case::in_batch_mode(&[CALLER, SOURCE, "$1 = 1\n"], true)]
#[case::from_a_pipe(&["(cuda-gdb) ", CALLER, SOURCE, "(cuda-gdb) $1 = 1\n"], true)]
#[case::traced(&["+up\n", CALLER, "+print a\n$1 = 1\n"], true)]
#[case::in_a_full_backtrace(&["(cuda-gdb) bt full\n", CALLER, "        a = 1\n"], true)]
#[case::in_mi(&["5-stack-select-frame 1\n5^done\n6-data-evaluate-expression a\n6^done,value=\"1\"\n"], true)]
#[case::by_an_editor(&["1: (9) <-7-var-create --thread 1 --frame 1 - * \"a\"\n1: (9) ->7^done,value=\"1\"\n"], true)]
#[case::after_the_hosts_stacks(&["(cuda-gdb) up\nThread 2 (LWP 7):\n#1  0x7f in poll () from /lib/libc.so.6\n$1 = 1\n"], true)]
#[case::after_a_backtrace(&["(cuda-gdb) bt\n", CALLER, "(cuda-gdb) p a\n$1 = 1\n"], false)]
#[case::after_a_backtrace_in_batch_mode(&[CALLER, "$1 = 1\n"], false)]
#[case::back_down(&["(cuda-gdb) up\n(cuda-gdb) down\n(cuda-gdb) p a\n$1 = 1\n"], false)]
#[case::refused(&["(cuda-gdb) up\nInitial frame selected; you can't go up.\n(cuda-gdb) p a\n$1 = 1\n"], false)]
#[case::after_finish(&["(cuda-gdb) up\n", CALLER, "(cuda-gdb) fin\n(cuda-gdb) p a\n$1 = 1\n"], false)]
#[case::at_the_next_stop(&[CALLER, SOURCE, STOP, "$1 = 1\n"], false)]
#[case::around_an_inlined_call(&["0x7f in twice () at a.cu:6\n#1  churn (seed=6) at a.cu:13\n", SOURCE, "$1 = 1\n"], false)]
#[case::with_no_addresses(&["#1  churn (seed=6) at a.cu:13\n", SOURCE, "$1 = 1\n"], true)]
fn the_selected_frame_is_followed(#[case] lines: &[&str], #[case] is_caller: bool) {
    let (_, form, at) = last(lines);
    assert_eq!((form, at.act, at.answer.as_deref()), (Form::Value, Some(Act::Read), Some("1")));
    assert_eq!([at.holds(Fact::Device), at.holds(Fact::Caller)], [Some(true), Some(is_caller)]);
}

#[test]
fn a_stop_on_the_host_ends_the_device_focus() {
    let (.., at) =
        last(&["Continuing.\nThread 1 \"a\" hit Breakpoint 2, check (n=1) at a.cu:30\n$1 = 1\n"]);
    assert_eq!(at.holds(Fact::Device), Some(false));
}

#[rstest]
#[case::into_the_function_below(20, Some(true))]
#[case::past_a_comment(14, None)]
fn a_breakpoint_may_stop_on_the_host_before_its_kernel_is_loaded(
    #[case] line: u32,
    #[case] is_early: Option<bool>,
) {
    let log = format!(
        "(cuda-gdb) br k.cu:13\nBreakpoint 1 at 0xb367: file k.cu, line {line}.\n(cuda-gdb) r\n\
         Breakpoint 1, main () at k.cu:{line}\n"
    );
    let mut last = Last::default();
    explain(log.as_bytes(), &mut last).unwrap();
    assert_eq!(last.0.and_then(|(.., at)| at.holds(Fact::EarlyLineBreak)), is_early);
}

#[test]
fn an_error_of_any_command_is_an_answer() {
    let (_, form, at) = last(&["(cuda-gdb) x/s tile\nCannot access memory at address 0x400\n"]);
    assert_eq!((form, at.command.as_deref()), (Form::Refusal, Some("x/s tile")));
}

#[rstest]
fn lines_are_numbered_as_an_editor_does(#[values("\n", "\r\n")] end: &str) {
    assert_eq!(last(&["10%\r20%", end, end, "(cuda-gdb) p a", end, "$1 = 1", end]).0, 6);
}

#[rstest]
#[case::asked("(cuda-gdb) p gone\n$1 = <optimized out>\n", Form::Refusal)]
#[case::not_yet_assigned("(cuda-gdb) p doubled\n$1 = <optimized out>\n", Form::Message)]
#[case::listed("(cuda-gdb) info locals\ngone = <optimized out>\n", Form::Message)]
#[case::listed_and_in_use("(cuda-gdb) info locals\nkept = <optimized out>\n", Form::Refusal)]
fn a_variable_may_rightly_have_no_value(#[case] lines: &str, #[case] form: Form) {
    assert_eq!(last(&[CALLER, SOURCE, lines]).1, form);
}

#[rstest]
#[case("p a\n$1 = 1.27e-313", Some(Double))]
#[case("p a\n$1 = 0.040000000000000008", Some(Double))]
#[case("p a\n$1 = 0.100000001", Some(Float))]
#[case("p a\n$1 = 4607182418800017408", Some(Int64))]
#[case("p a\n$1 = 6", None)]
#[case("p/x a\n$1 = 0x6", None)]
#[case("p a\n$1 = (@generic int * @register) 0x606", Some(Pointer))]
#[case("p *a\n$1 = 6", Some(Pointer))]
#[case("p a\n$1 = 0x7f00 \"\"", Some(Text))]
#[case("p a\n$1 = 65 'A'", Some(Int8))]
#[case("p a\n$1 = {from = 5, to = 6}", Some(Struct))]
#[case("p a\n$1 = {5, 6}", Some(Array))]
#[case("whatis a\ntype = @register long long\n(cuda-gdb) p a\n$1 = 6", Some(Int64))]
#[case("list\n4\t  unsigned short a = 1;\n(cuda-gdb) p a\n$1 = 6", Some(Int16))]
fn the_kind_comes_from_the_value_the_type_or_the_source(
    #[case] lines: &str,
    #[case] kind: Option<ValueKind>,
) {
    assert_eq!(last(&["(cuda-gdb) ", lines, "\n"]).2.kind, kind);
}

#[rstest]
#[case("set var flags.low = 1", Act::Assign, Some("flags.low"))]
#[case("set *(int *) 0x10 = 1", Act::Assign, Some("*(int *) 0x10"))]
#[case("p total += 2", Act::Assign, Some("total"))]
#[case("p a == 2", Act::Read, Some("a == 2"))]
#[case("p a <= 2", Act::Read, Some("a <= 2"))]
#[case("set environment N=1", Act::Other, None)]
#[case("cont", Act::Resume, None)]
fn a_command_has_its_act(#[case] line: &str, #[case] act: Act, #[case] expression: Option<&str>) {
    let command = Command::typed(line);
    assert_eq!((command.act, command.expression.as_deref()), (Some(act), expression));
}
