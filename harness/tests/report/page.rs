//! The HTML page in a real browser. One browser serves every check, since it is slow to start.

use camino::Utf8PathBuf;
use itertools::iproduct;
use serde_json::json;

use super::browser::{Browser, DOWN, ENTER, ESCAPE, RIGHT, TAB, UP};
use super::runs::{self, HOSTILE, crash, pass, run, save};
use crate::common::Project;

fn page(project: &Project, runs: &[&str]) -> Utf8PathBuf {
    let ran = project.warpcheck(&[&["report", "--format", "html"], runs].concat()).exits(0);
    project.write(&format!("{}.html", runs[0]), ran.stdout)
}

#[test]
fn the_page_works_in_chromium() {
    let (project, browser) = (Project::new(), Browser::start());
    let night = |last| vec![pass("host", "a"), pass("host", "b"), pass("image", "a"), last];
    save(&project, "old", run(1, night(pass("image", "b"))));
    save(&project, "new", run(2, night(crash("image", "b"))));
    let two_nights = page(&project, &["new", "old"]);

    keys_open_a_cell_that_has_its_own_link(&browser, &two_nights);
    filters_narrow_the_matrix(&browser, &two_nights);
    text_is_legible_in_light_and_dark(&browser, &two_nights);
    hostile_text_stays_text(&browser, &project);
    ten_thousand_cells_are_drawn(&browser, &project);
    assert_eq!(browser.logged_errors(), json!([]));
}

fn keys_open_a_cell_that_has_its_own_link(browser: &Browser, page: &Utf8PathBuf) {
    browser.open(page, "");
    assert!(browser.text("main > section:not(#new-releases)").contains("backend-crash"));
    browser.eval("document.querySelector('[type=reset]').focus()");
    browser.press(&[TAB, DOWN, UP, RIGHT, ENTER]);
    let details = browser.text("dialog[open]");
    let history = "Last good 2026-01-01T02:00:00Z, first bad 2026-01-02T02:00:00Z";
    for part in ["libprotobuf FATAL", "0.25 s", "expected: 70", "transcript of b", history] {
        assert!(details.contains(part), "no {part} in {details}");
    }
    let link = browser.eval("location.hash");

    browser.press(&[ESCAPE]);
    assert_eq!(browser.count("dialog[open]"), 0);
    assert_eq!(
        browser.eval("document.activeElement.ariaLabel"),
        "b: crash, regressed, backend-crash"
    );
    browser.press(&[ENTER]);
    assert_eq!(browser.count("dialog[open]"), 1);

    browser.open(page, link.as_str().unwrap());
    assert_eq!(browser.text("dialog[open]"), details);
}

fn filters_narrow_the_matrix(browser: &Browser, page: &Utf8PathBuf) {
    browser.open(page, "");
    // Without colour, the symbols alone tell the cells apart.
    assert_eq!(
        browser.text("#matrix tbody"),
        "Differ between stacks (1)otherb✓CThe same on every stack that ran them (1)othera✓✓"
    );
    let head = browser.text("#matrix thead");
    assert_eq!(head, "stack12driver590.48.01host590.48.01 / 595.45.04imagepasses2/21/2");
    for (name, value, left) in [
        ("driver", "host", "b✓a✓"),
        ("scenario", "b", "b✓C"),
        ("outcome", "crash", "bC"),
        ("cause", "backend-crash", "bC"),
    ] {
        browser.click(&format!("[name={name}] [value={value}]"));
        let lines = "[...document.querySelectorAll('.scenario')].map((it) => it.textContent)";
        assert_eq!(browser.eval(&format!("{lines}.join('')")), left);
        browser.click("[type=reset]");
        assert_eq!(browser.count("#matrix a"), 4);
    }
}

/// Every colour of text has WCAG's contrast of 4.5 on both backgrounds.
fn text_is_legible_in_light_and_dark(browser: &Browser, page: &Utf8PathBuf) {
    browser.open(page, "");
    let luminance = |name: &str| {
        let colour =
            browser.eval(&format!("getComputedStyle(document.body).getPropertyValue('--{name}')"));
        let channels = hex::decode(&colour.as_str().unwrap()[1..]).unwrap();
        let linear =
            channels.into_iter().map(|it| ((f64::from(it) / 255.0 + 0.055) / 1.055).powf(2.4));
        0.05 + linear.zip([0.2126, 0.7152, 0.0722]).map(|(it, weight)| it * weight).sum::<f64>()
    };
    for scheme in ["dark", "light"] {
        browser.prefer(scheme);
        let backs = ["page", "panel"].map(luminance);
        assert_eq!(backs[0] < 0.5, scheme == "dark");
        for name in ["text", "quiet", "good", "bad", "incomplete", "known", "focus"] {
            let front = luminance(name);
            let legible = backs.iter().all(|back| front.max(*back) / front.min(*back) >= 4.5);
            assert!(legible, "{name} in {scheme}");
        }
    }
}

fn hostile_text_stays_text(browser: &Browser, project: &Project) {
    save(project, "hostile", run(1, vec![runs::hostile(), pass("host", "<!--<script>")]));
    browser.open(&page(project, &["hostile"]), "");
    browser.click("#changes a");
    assert!(browser.text("dialog[open] details:last-child").contains(HOSTILE));
    assert_eq!(browser.count("img"), 0);
    assert_eq!(
        browser.eval("document.title"),
        "warpcheck: Failed: 1 regression. 1 of 2 stacks can debug kernels, and 1 went unproven."
    );
}

fn ten_thousand_cells_are_drawn(browser: &Browser, project: &Project) {
    let cells = iproduct!(0..250, 0..40).map(|(stack, scenario)| {
        let make = if stack == 249 { crash } else { pass };
        let mut cell = make(&format!("compat:{stack}"), &format!("scenario-{scenario}"));
        cell["transcript"] = "shared.mi".into();
        cell
    });
    save(project, "large", run(1, cells.collect()));
    project.write("large/shared.mi", "0.1 < a line of the transcript\n".repeat(400));
    let page = page(project, &["large"]);
    assert!(page.metadata().unwrap().len() < 40 << 20);
    browser.open(&page, "");
    assert_eq!(browser.count("#matrix a"), 10_000);
    browser.click("[name=outcome] [value=crash]");
    assert_eq!(browser.count("#matrix a"), 40);
    // Not every transcript fits in the page, and those of failures come first.
    browser.click("#matrix td:last-child a");
    assert!(browser.text("dialog[open]").contains("a line of the transcript"));
}
