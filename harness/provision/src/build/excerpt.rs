//! Picks the lines of a failed build's log that say why it failed. They are only shown: nothing is
//! decided by them.

use std::sync::LazyLock;

use itertools::Itertools;
use regex::Regex;
use warpcheck_core::support::text;

/// The most lines that are shown of CMake's errors, and of any other.
const CMAKE_LINES: usize = 48;
const OTHER_LINES: usize = 12;
/// The most lines before an error that say how the compiler came to it.
const LEADING_LINES: usize = 4;

const CMAKE_ERROR: &str = "CMake Error";

fn pattern(text: &str) -> Regex {
    Regex::new(text).expect("a constant pattern")
}

/// The signs of an error, the surest first. A build can get past a line of the later kinds.
static ERRORS: LazyLock<[Regex; 3]> = LazyLock::new(|| {
    [
        r"^CMake Error|(^|[\s:])(?i:error|fatal)( #?[0-9A-Z-]+)? *:|undefined reference|cannot find -l",
        r"^[\w.]+(Error|Exception): |: (command )?not found$|: No such file or directory",
        r"^g?make(\[\d+\])?: \*\*\*",
    ]
    .map(pattern)
});

/// Progress, the frame round a tool's output, and warnings.
static CHATTER: LazyLock<Regex> = LazyLock::new(|| {
    pattern(r"^-- |^\[ *\d+(%|/\d+)\] |^g?make(\[\d+\])?: (Entering|Leaving) |: warning( #\S+)?: ")
});

static LEADS_TO_ERROR: LazyLock<Regex> = LazyLock::new(|| {
    pattern(
        r"^In file included from |^ +from |: [Ii]n (\w+ )*(function|instantiation)|required from",
    )
});

/// The place of the first error among `lines`.
pub fn first_error(lines: &[String]) -> Option<usize> {
    let position =
        |sign: &Regex| lines.iter().position(|line| sign.is_match(line) && !CHATTER.is_match(line));
    ERRORS.iter().find_map(position)
}

/// The lines round the first error, or the last lines if none looks like an error.
pub fn of_log(log: &str) -> String {
    let lines = log.lines().map(text::plain).filter(|line| !line.trim().is_empty()).collect_vec();
    let is_told = |line: &&String| !CHATTER.is_match(line);
    let Some(first) = first_error(&lines) else {
        let told = lines.iter().filter(is_told).tail(OTHER_LINES).join("\n");
        return if told.is_empty() { lines.iter().tail(OTHER_LINES).join("\n") } else { told };
    };
    let (before, rest) = lines.split_at(first);
    if rest[0].starts_with(CMAKE_ERROR) {
        return cmake_errors(rest).take(CMAKE_LINES).join("\n");
    }
    let leading = before.iter().rev().take_while(|line| LEADS_TO_ERROR.is_match(line));
    let leading = leading.take(LEADING_LINES).collect_vec().into_iter().rev();
    leading.chain(rest.iter().take_while(is_told).take(OTHER_LINES)).join("\n")
}

/// An error of CMake is a heading, indented lines, and perhaps a call stack.
fn cmake_errors(lines: &[String]) -> impl Iterator<Item = &String> {
    let mut is_in_error = false;
    lines.iter().filter(move |line| {
        let continues = line.starts_with(' ') || line.starts_with("Call Stack");
        is_in_error = line.starts_with(CMAKE_ERROR) || is_in_error && continues;
        is_in_error
    })
}

#[cfg(test)]
mod tests {
    use rstest::rstest;

    use super::*;

    /// Each line of a log that is to be shown starts with `+`.
    #[rstest]
    #[case::cmake(
        "-- Looking for pthread_create - not found\n\
         +CMake Error at cmake/tpls.cmake:8 (set_target_properties):\n\
         +  The link interface of target \"CUDA\" contains:\n\n\
         +    CUDA::cuda_driver\n\n\
         +Call Stack (most recent call first):\n\
         +  CMakeLists.txt:3 (include)\n\n\
         CMake Warning at CMakeLists.txt:9 (message):\n  unrelated\n\
         +CMake Error: no second thing\n\
         -- Configuring incomplete, errors occurred!"
    )]
    #[case::compiler(
        "sh: 1: git: not found\ng++ -Werror -c a.cpp\nb.h:1:2: warning: an error: is near\n\
         +In file included from a.cpp:1:\n\
         +a.h: In function 'int f()':\n\
         +a.h:2:9: error: 'x' was not declared\n\
         +    2 | return x;\n\
         [ 50%] Building CXX object c.o\n[100%] Built target c"
    )]
    #[case::nvcc("[1/2] Building\n+k.cu(2): error: identifier \"v\" is undefined\n+  v = 1;")]
    #[case::missing_tool("starting\n+/bin/sh: 1: cmake: not found")]
    #[case::no_sign("-- Configuring\n+broken")]
    fn shows_the_first_error_whole_and_no_chatter(#[case] marked: &str) {
        let log = marked.lines().map(|line| line.trim_start_matches('+')).join("\n");
        let shown = marked.lines().filter_map(|line| line.strip_prefix('+')).join("\n");
        assert_eq!(of_log(&log), shown);
    }
}
