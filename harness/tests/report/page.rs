//! The HTML page in a real browser. One browser serves every check, since it is slow to start.

use camino::Utf8PathBuf;
use itertools::iproduct;
use serde_json::{Value, json};

use super::browser::{Browser, DOWN, ENTER, ESCAPE, RIGHT, TAB, UP};
use super::runs::{self, HOSTILE, crash, pass, run, save};
use crate::common::{Project, checkout};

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
    let releases = three_releases(&project);

    browser.set_width(1280);
    the_table_says_what_the_run_saw(&browser, &releases);
    a_cell_of_the_table_opens_its_defects(&browser, &releases);
    a_search_narrows_the_page_and_has_a_link(&browser, &releases);
    the_reference_run_fits_a_phone(&browser, &project);
    keys_open_a_cell_that_has_its_own_link(&browser, &two_nights);
    filters_narrow_the_matrix(&browser, &two_nights);
    text_is_legible_in_light_and_dark(&browser, &two_nights);
    hostile_text_stays_text(&browser, &project);
    ten_thousand_cells_are_drawn(&browser, &project);
    assert_eq!(browser.logged_errors(), json!([]));
}

/// cuda-gdb 12.2 cannot debug, 12.9 has a known defect, and 12.10 fails in a new way.
fn three_releases(project: &Project) -> Utf8PathBuf {
    let with = |version: &str, mut cell: Value| {
        cell["stack"]["debugger"] = version.into();
        cell["facts"] = json!({ "debugger_version": version });
        cell
    };
    let mut cells = vec![
        with("12.10", pass("host", "break-in-kernel")),
        with("12.10", pass("host", "step-into")),
        with("12.10", crash("host", "mine")),
        with("12.9", pass("host", "break-in-kernel")),
        with("12.9", crash("host", "step-into")),
        with("12.2", crash("host", "break-in-kernel")),
    ];
    cells[2]["is_users_scenario"] = true.into();
    (cells[4]["verdict"], cells[4]["defect"]) = ("known".into(), "step-moves-focus".into());
    cells[4]["reason"] = "it saw <optimized out>".into();
    let scenario = |area: Option<&str>, tag: &str, source: &str| {
        json!({
            "about": "", "area": area, "tags": [tag], "sources": { "a.cu": source },
            "build": ["nvcc -G a.cu"], "script": ["step"], "debug": "cuda-gdb -x session.gdb",
        })
    };
    let mut run = run(1, cells);
    run["scenarios"] = json!({
        "step-into": scenario(Some("stepping"), "stepping", "__global__ void ours()"),
        "mine": scenario(None, "my solver/2?", "__global__ void theirs()"),
    });
    save(project, "releases", run);
    page(project, &["releases"])
}

fn the_table_says_what_the_run_saw(browser: &Browser, page: &Utf8PathBuf) {
    browser.open(page, "");
    assert_eq!(
        browser.texts("#compatibility thead tr:first-child th"),
        ["cuda-gdb", "12.9", "12.10"]
    );
    // Without colour, symbols and words tell the cells apart.
    let lines = [
        "Set breakpoints✓Works1/1 pass✓Works1/1 pass",
        "Step through code≠Wrong answer0/1 pass✓Works1/1 pass",
        "my solver/2??Not tested!Unexplained0/1 pass",
    ];
    assert_eq!(browser.texts("#compatibility tbody tr"), lines);
    assert_eq!(
        browser.texts("#levels dt"),
        ["≠Wrong answer", "!Unexplained", "✓Works", "?Not tested"]
    );
    assert!(browser.text("#absent").contains("Open core dumps"));
    let cannot_debug = browser.text("#obstacles");
    assert!(cannot_debug.starts_with("cannot debug cuda-gdb 12.2"), "{cannot_debug}");
    assert!(cannot_debug.contains("The back end aborts"), "{cannot_debug}");
    assert_eq!(browser.texts("#matrix thead a"), ["cannot debug"]);
}

fn a_cell_of_the_table_opens_its_defects(browser: &Browser, page: &Utf8PathBuf) {
    browser.open(page, "");
    browser.eval("document.querySelector('#search').focus()");
    browser.press(&[TAB, TAB, DOWN, ENTER]);
    let details = browser.text("dialog[open]");
    for part in ["cuda-gdb 12.9", "step-moves-focus", "cuda thread", "nvcc -G a.cu", "void ours"] {
        assert!(details.contains(part), "no {part} in {details}");
    }
    let link = browser.eval("location.hash");
    browser.press(&[ESCAPE, DOWN, RIGHT, ENTER]);
    assert!(browser.text("dialog[open]").contains("no known defect explains"));
    browser.click("dialog .cells a");
    assert!(browser.text("dialog[open]").contains("transcript of mine"));
    assert!(!fs_err::read_to_string(page).unwrap().contains("void theirs"));

    browser.open(page, link.as_str().unwrap());
    assert_eq!(browser.text("dialog[open]"), details);
    browser.open(page, "#defect/step-moves-focus");
    assert!(browser.text("dialog[open]").contains("--cell step-moves-focus"));
}

fn a_search_narrows_the_page_and_has_a_link(browser: &Browser, page: &Utf8PathBuf) {
    let shown = || browser.texts("#compatibility tbody th, #matrix .scenario th");
    browser.open(page, "");
    browser.fill("#search", "Optimised out");
    browser.wait_for("location.hash === '#?q=Optimised+out'");
    assert_eq!(shown(), ["Step through code", "step-into"]);
    browser.click("#found a");
    assert_eq!(browser.eval("location.hash"), "#defect/step-moves-focus?q=Optimised+out");

    browser.open(page, "#?q=solver&debugger=12.10");
    assert_eq!(shown(), ["my solver/2?", "mine"]);
    assert_eq!(browser.count("#matrix td a"), 1);
    browser.open(page, "#%?q=%3Cimg+src%3Dx%3E");
    assert_eq!(browser.text("#found"), "Found 0 known defects and 0 scenarios.");
}

fn the_reference_run_fits_a_phone(browser: &Browser, project: &Project) {
    let reference = checkout("results/reference");
    let ran = project.warpcheck(&["report", reference.as_str(), "--format", "html"]).exits(0);
    browser.set_width(360);
    browser.open(&project.write("reference.html", ran.stdout), "");
    assert_eq!(browser.eval("document.documentElement.scrollWidth"), 360);
    assert_eq!(browser.text("#absent").find("did not test"), None);
    browser.click("#compatibility a.level-wrong");
    assert!(browser.text("dialog[open]").contains("Workaround"));
    assert_eq!(browser.eval("document.querySelector('dialog').scrollWidth <= 360"), true);
    browser.set_width(1280);
}

fn keys_open_a_cell_that_has_its_own_link(browser: &Browser, page: &Utf8PathBuf) {
    browser.open(page, "");
    assert!(browser.text("#changes").contains("backend-crash"));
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
        ("driver", "590.48.01", "b✓a✓"),
        ("outcome", "crash", "bC"),
        ("cause", "backend-crash", "bC"),
    ] {
        browser.click(&format!("[name={name}] [value=\"{value}\"]"));
        browser.wait_for(&format!("location.hash === '#?{name}={value}'"));
        let lines = "[...document.querySelectorAll('.scenario')].map((it) => it.textContent)";
        assert_eq!(browser.eval(&format!("{lines}.join('')")), left);
        browser.click("[type=reset]");
        browser.wait_for("location.hash === ''");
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
        for name in
            ["text", "quiet", "good", "bad", "incomplete", "known", "lost", "cosmetic", "focus"]
        {
            let front = luminance(name);
            let legible = backs.iter().all(|back| front.max(*back) / front.min(*back) >= 4.5);
            assert!(legible, "{name} in {scheme}");
        }
    }
}

fn hostile_text_stays_text(browser: &Browser, project: &Project) {
    let mut cannot_debug = runs::hostile();
    cannot_debug["scenario"] = "break-in-kernel".into();
    cannot_debug["stack"]["image"] = HOSTILE.into();
    let mut run = run(1, vec![runs::hostile(), cannot_debug, pass("host", "<!--<script>")]);
    run["scenarios"][HOSTILE] = json!({
        "about": HOSTILE, "area": HOSTILE, "sources": { HOSTILE: HOSTILE },
        "build": [HOSTILE], "script": [HOSTILE], "debug": HOSTILE,
    });
    save(project, "hostile", run);
    browser.open(&page(project, &["hostile"]), "");
    assert!(browser.text("#obstacles").contains(HOSTILE));
    browser.click("#compatibility a.level-unexplained");
    browser.click("dialog .cells a");
    assert!(browser.text("dialog[open] details:last-child").contains(HOSTILE));
    assert_eq!(browser.count("img"), 0);
    assert!(browser.eval("document.title").as_str().unwrap().starts_with("warpcheck: Failed"));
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
    // Its lines are drawn as it is scrolled.
    assert_ne!(browser.count("#matrix a"), 10_000);
    let scroll = "document.querySelector('#matrix').parentElement.scrollBy(0, 10000)";
    browser.wait_for(&format!("{scroll}, document.querySelectorAll('#matrix a').length === 10000"));
    browser.click("[name=outcome] [value=crash]");
    browser.wait_for("location.hash");
    assert_eq!(browser.count("#matrix a"), 40);
    // Not every transcript fits in the page, and those of failures come first.
    browser.click("#matrix td:last-child a");
    assert!(browser.text("dialog[open]").contains("a line of the transcript"));
}
