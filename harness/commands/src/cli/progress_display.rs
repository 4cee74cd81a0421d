//! Shows progress events on stderr: bars on a terminal, and plain lines elsewhere.

use std::collections::BTreeMap;
use std::io::Write;
use std::sync::{LazyLock, Mutex};
use std::time::Duration;

use indicatif::{MultiProgress, ProgressBar, ProgressFinish, ProgressStyle};
use warpcheck_core::model::{Cell, Outcome};
use warpcheck_core::progress::Event;
use warpcheck_core::support::text;

#[derive(Default)]
struct Display {
    bars: MultiProgress,
    tasks: BTreeMap<u64, ProgressBar>,
    cells: Option<ProgressBar>,
    is_quiet: bool,
}

pub fn show(event: Event) {
    static DISPLAY: LazyLock<Mutex<Display>> = LazyLock::new(Mutex::default);
    DISPLAY.lock().expect("no holder panics").show(event);
}

impl Display {
    fn show(&mut self, event: Event) {
        match event {
            Event::Notice(line) => self.print(line),
            Event::TaskStarted { id, title, bytes } => self.start_task(id, title, bytes),
            Event::TaskAdvanced { id, bytes } => self.tasks[&id].inc(bytes),
            Event::TaskEnded { id } => drop(self.tasks.remove(&id)),
            Event::CellsStarted { total, is_quiet } => {
                let bar = self.add(Some(total as u64), "{wide_bar} {pos}/{len} cells ({elapsed})");
                (self.cells, self.is_quiet) = (Some(bar), is_quiet);
            }
            Event::CellFinished(cell) => self.finish_cell(cell),
            Event::CellTakenOver => self.cells.iter().for_each(|bar| bar.dec_length(1)),
            Event::CellsEnded => self.cells = None,
        }
    }

    fn print(&self, line: &str) {
        // Progress that cannot be shown is no reason to stop the work.
        self.bars.suspend(|| writeln!(std::io::stderr(), "{line}").ok());
    }

    fn add(&self, length: Option<u64>, template: &str) -> ProgressBar {
        let style = ProgressStyle::with_template(template).expect("the templates are constant");
        let bar = length.map_or_else(ProgressBar::new_spinner, ProgressBar::new);
        self.bars.add(bar.with_style(style).with_finish(ProgressFinish::AndClear))
    }

    fn start_task(&mut self, id: u64, title: &str, bytes: Option<u64>) {
        let template = match bytes {
            Some(_) => "{msg} {wide_bar} {bytes}/{total_bytes}",
            None => "{spinner} {msg} ({elapsed})",
        };
        let bar = self.add(bytes, template).with_message(title.to_owned());
        if self.bars.is_hidden() {
            self.print(title);
        } else {
            bar.enable_steady_tick(Duration::from_millis(120));
        }
        self.tasks.insert(id, bar);
    }

    /// On a terminal the bar stands for the passes, so only the other cells get a line.
    fn finish_cell(&self, cell: &Cell) {
        let (outcome, scenario, stack, seconds) =
            (cell.outcome(), &cell.scenario, &cell.stack, cell.seconds);
        let Some(bar) = &self.cells else { return };
        bar.inc(1);
        if !self.is_quiet && (bar.is_hidden() || outcome != Outcome::Pass) {
            let count = format!("{}/{}", bar.position(), bar.length().unwrap_or_default());
            self.print(&text::line(&format!(
                "[{count}] {outcome:5} {scenario} on {stack} ({seconds:.1} s)"
            )));
        }
    }
}
