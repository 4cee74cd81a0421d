//! Makes `docs/causes.md` from the catalogue, and tests that the file is current.

use itertools::Itertools;
use strum::IntoEnumIterator;

use super::codes::{CudaError, DebuggerError};
use super::messages::{self, CodeForm, Meaning, Message};
use super::{Cause, Detail, Distro, Finding};

const HEAD: &str = "\
# Causes

<!-- Made from harness/core/src/catalogue by `UPDATE_DOCS=1 cargo test --workspace --lib causes_page`. -->

`run`, `doctor`, `explain` and `check-package` name a failure by one of these ids. Ids may be
added, and are never renamed. Where the distribution is known, a fix names its packages.
[Diagnosing](diagnosing.md) says how the commands arrive at a cause. *The back end* is
libcudadebugger, the driver's debugger back end.
";

fn page() -> String {
    let causes = Cause::iter().collect_vec();
    let index = causes.iter().map(|c| format!("| [`{c}`](#{c}) | {} |", c.summary())).join("\n");
    let sections = causes.into_iter().map(section).join("\n");
    format!("{HEAD}\n| Id | Meaning |\n|---|---|\n{index}\n\n{sections}\n{}", codes())
}

fn section(cause: Cause) -> String {
    let Finding { summary, fix, .. } = Finding::new(cause, Distro::Other);
    let check = cause.check();
    let mut text = format!("## {cause}\n\n{summary}\n\n- **Check:** {check}\n- **Fix:** {fix}\n");
    let pointing = messages::all().filter(|message| likeliest(message) == Some(cause));
    // A phrase with a guard says little by itself.
    let phrases = pointing.filter(|message| message.guards.is_empty()).map(|m| m.phrases[0]);
    let phrases = phrases.map(|phrase| format!("`{phrase}`")).join("; ");
    if !phrases.is_empty() {
        text += &format!("- **Messages, among others:** {phrases}\n");
    }
    if cause == Cause::BackendMissing {
        text += "\n| `detail` | Meaning |\n|---|---|\n";
        for detail in Detail::iter() {
            text += &format!("| `{detail}` | {} |\n", detail.summary());
        }
    }
    text
}

fn likeliest(message: &Message) -> Option<Cause> {
    match message.meaning {
        Meaning::PointsTo(_, causes) => causes.first().copied(),
        Meaning::DebuggerError(CodeForm::Text(code)) => {
            DebuggerError(code).causes().first().copied()
        }
        _ => None,
    }
}

fn codes() -> String {
    let ids = |causes: &[Cause]| causes.iter().map(|cause| format!("`{cause}`")).join(", ");
    let cuda = CudaError::all().iter().map(|error| {
        format!("| `{}` ({1}, {1:#x}) | {2} |\n", error.texts[0], error.code, ids(error.causes))
    });
    let has_cause = |error: &DebuggerError| !matches!(error.causes(), [] | [Cause::Unknown]);
    let debugger = (1..).map_while(DebuggerError::from_number).filter(has_cause);
    let debugger = debugger.map(|error| format!("| {error} | {} |\n", ids(error.causes())));
    format!(
        "## Error codes\n\n\
         A program's CUDA errors and the debugger's `CUDBG_ERROR` codes are separate series. The \
         long number after an internal error of the driver, even one that is printed as `CUresult=`, has a `CUDBG_ERROR` code in its low 32 bits.\n\n\
         | Code | Causes, the likeliest first |\n|---|---|\n{}",
        cuda.chain(debugger).join("")
    )
}

#[test]
fn the_causes_page_is_current() {
    let path = &warpcheck_testing::checkout("docs/causes.md");
    if std::env::var_os("UPDATE_DOCS").is_some() {
        fs_err::write(path, page()).unwrap();
    }
    let is_current = fs_err::read_to_string(path).unwrap() == page();
    assert!(is_current, "run `UPDATE_DOCS=1 cargo test --workspace --lib causes_page`");
}
