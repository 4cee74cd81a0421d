//! Makes `docs/defects.md` from `page.md` and the data, and tests that the file is current.

use itertools::Itertools;

use super::{Defect, all, count_by_severity};

fn page() -> String {
    let head = include_str!("page.md").replace("{count}", &count_by_severity(all()));
    head + &all().iter().map(row).join("")
}

fn row(defect: &Defect) -> String {
    let Defect { id, severity, part, wrong, right, .. } = defect;
    let (wrong, right) = (wrong.iter().format(", "), right.iter().format(", "));
    format!("| `{id}` | {severity} | {part} {wrong} | {right} |\n")
}

#[test]
fn the_defects_page_is_current() {
    let path = &warpcheck_testing::checkout("docs/defects.md");
    if std::env::var_os("UPDATE_DOCS").is_some() {
        fs_err::write(path, page()).unwrap();
    }
    let is_current = fs_err::read_to_string(path).unwrap() == page();
    assert!(is_current, "run `UPDATE_DOCS=1 cargo test --workspace --lib defects_page`");
}
