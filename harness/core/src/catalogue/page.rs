//! Makes `docs/causes.md` from the catalogue, and tests that the file is current.

use itertools::Itertools;
use strum::IntoEnumIterator;

use super::{Cause, Detail};

const HEAD: &str = "\
# Causes

<!-- Made from harness/core/src/catalogue by `UPDATE_DOCS=1 cargo test --workspace --lib causes_page`. -->

`run`, `doctor`, `explain` and `check-package` name a failure by one of these ids. Ids may be
added, and are never renamed. Each finding comes with its fix, which names your distribution's packages.
`warpcheck explain ID` prints a cause's fix, and the messages and error codes that point to it.
";

const CODES: &str = "\
A program's CUDA errors and the debugger's `CUDBG_ERROR` codes are separate series. The long number after an internal
error of the driver, even one printed as `CUresult=`, has a `CUDBG_ERROR` code in its low 32 bits.
";

fn page() -> String {
    let row = |cause: Cause| {
        format!("| `{cause}` | {} | {} |\n", cause.summary(), cause.check().replace('|', "\\|"))
    };
    let causes = Cause::iter().map(row).join("");
    let details = Detail::iter().map(|it| format!("| `{it}` | {} |\n", it.summary())).join("");
    format!(
        "{HEAD}\n| Id | Meaning | It is this one if |\n|---|---|---|\n{causes}\n\
         | `detail` of `backend-missing` | Meaning |\n|---|---|\n{details}\n{CODES}"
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
