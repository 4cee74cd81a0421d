//! Progress on stderr: bars on a terminal, plain lines elsewhere.

use std::fmt::Display;
use std::io::Write;
use std::sync::LazyLock;
use std::time::Duration;

use indicatif::{MultiProgress, ProgressBar, ProgressFinish, ProgressStyle};

static BARS: LazyLock<MultiProgress> = LazyLock::new(MultiProgress::new);

/// One line that stays, above any bars.
pub fn say(line: impl Display) {
    // Progress that cannot be shown is no reason to stop the work.
    BARS.suspend(|| writeln!(std::io::stderr(), "{line}").ok());
}

/// A bar over `total` bytes, which goes away when dropped.
pub fn bytes(what: impl Display, total: u64) -> ProgressBar {
    start(what, ProgressBar::new(total), "{msg} {wide_bar} {bytes}/{total_bytes}")
}

/// A spinner for work of unknown length, which goes away when dropped.
pub fn spinner(what: impl Display) -> ProgressBar {
    start(what, ProgressBar::new_spinner(), "{spinner} {msg} ({elapsed})")
}

/// A bar over `total` cells. Where there is no terminal it shows nothing.
pub fn cells(total: usize) -> ProgressBar {
    let style = ProgressStyle::with_template("{wide_bar} {pos}/{len} cells ({elapsed})");
    let bar = ProgressBar::new(total as u64).with_style(style.expect("the template is constant"));
    BARS.add(bar.with_finish(ProgressFinish::AndClear))
}

fn start(what: impl Display, bar: ProgressBar, template: &str) -> ProgressBar {
    let style = ProgressStyle::with_template(template).expect("the templates are constant");
    let bar = bar.with_style(style).with_finish(ProgressFinish::AndClear);
    let bar = BARS.add(bar.with_message(what.to_string()));
    if BARS.is_hidden() {
        say(what);
    } else {
        bar.enable_steady_tick(Duration::from_millis(120));
    }
    bar
}
