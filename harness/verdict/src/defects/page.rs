//! Makes `docs/defects.md` from `page.md` and the data, and tests that the file is current.

use itertools::Itertools;

use super::{Defect, all, count_by_severity, retired, table_by_release};

fn page() -> String {
    let head = include_str!("page.md").replace("{table}", &table_by_release(all()));
    let head = head.replace("{count}", &count_by_severity(all()));
    let retired = retired().iter().map(|retired| format!("- {retired}\n")).join("");
    let sections = all().iter().map(section).join("");
    format!(
        "{head}{sections}\n## Merged and withdrawn\n\nStored runs may still name these.\n\n{retired}"
    )
}

fn section(defect: &Defect) -> String {
    let item = |(label, text): &(&str, String)| {
        format!("- **{}{}:** {text}\n", label[..1].to_uppercase(), &label[1..])
    };
    format!(
        "\n### {}\n\n{}\n\n{}",
        defect.id,
        defect.summary,
        defect.details().iter().map(item).join("")
    )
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
