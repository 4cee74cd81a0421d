//! The work that is under way, as one line with the time that is left.

use std::time::{Duration, Instant};

use indicatif::{HumanBytes, HumanDuration};
use itertools::{Itertools, chain};
use warpcheck_core::progress::Size;
use warpcheck_core::support::text;

/// An estimate from less work than this would jump about.
const SETTLING: Duration = Duration::from_secs(3);

pub struct Work {
    pub id: u64,
    /// What is being done or, for [`Size::Steps`], what the steps are.
    pub title: String,
    pub size: Size,
    pub done: u64,
    /// How many steps have turned the run red.
    pub unexpected: usize,
    pub started: Instant,
    pub time_limit: Option<Duration>,
}

impl Work {
    pub fn new(id: u64, title: &str, size: Size) -> Self {
        let (title, started) = (text::line(title), Instant::now());
        Self { id, title, size, done: 0, unexpected: 0, started, time_limit: None }
    }

    /// The part that is done, from 0 to 1. The work also ends when its time limit does.
    fn fraction(&self, elapsed: Duration) -> f64 {
        let (Size::Bytes(total) | Size::Steps(total)) = self.size else { return 0.0 };
        let of_time = self.time_limit.map_or(0.0, |limit| elapsed.div_duration_f64(limit));
        of_time.max(self.done as f64 / total.max(1) as f64).min(1.0)
    }

    fn words(&self, elapsed: Duration) -> String {
        let amount = match self.size {
            Size::Unknown => self.title.clone(),
            Size::Bytes(total) => {
                format!("{}, {}/{}", self.title, HumanBytes(self.done), HumanBytes(total))
            }
            Size::Steps(total) => format!("{}/{} {}", self.done, total.max(self.done), self.title),
        };
        let unexpected = (self.unexpected > 0).then(|| format!("{} unexpected", self.unexpected));
        let fraction = self.fraction(elapsed);
        let left = (fraction > 0.0 && fraction < 1.0 && elapsed >= SETTLING).then(|| {
            format!("about {} left", HumanDuration(elapsed.mul_f64((1.0 - fraction) / fraction)))
        });
        chain!([amount], unexpected, left).join(", ")
    }
}

pub struct Status {
    pub line: String,
    /// How much of the leading work is done, if its size is known.
    pub fraction: Option<f64>,
    /// Whether that work is the whole command's, and not one download of many.
    pub is_of_steps: bool,
}

/// The oldest work of steps leads, or else the oldest transfer. The newest work follows it.
pub fn of(works: &[Work], now: Instant) -> Option<Status> {
    let leading = works.iter().min_by_key(|work| match work.size {
        Size::Steps(_) => 0,
        Size::Bytes(_) => 1,
        Size::Unknown => 2,
    })?;
    let is_of_steps = matches!(leading.size, Size::Steps(_));
    let elapsed = now.duration_since(leading.started);
    let is_detail = |work: &&Work| is_of_steps && !matches!(work.size, Size::Steps(_));
    let detail = works.iter().rfind(is_detail).map(|work| work.title.clone());
    Some(Status {
        line: chain([leading.words(elapsed)], detail).join(": "),
        fraction: (leading.size != Size::Unknown).then(|| leading.fraction(elapsed)),
        is_of_steps,
    })
}

/// What a log with no terminal gets next.
#[derive(Debug, PartialEq)]
pub enum Sign {
    Line,
    /// A dot takes no line, and keeps a CI system from ending a job for its silence.
    Dot,
}

impl Status {
    /// A log gets one line soon, and one after each quarter of the work, however long that takes.
    pub fn sign_of_life(&self, lines: usize, silence: Duration) -> Option<Sign> {
        let has_passed_quarter =
            self.is_of_steps && self.fraction.is_some_and(|done| done * 4.0 >= lines as f64);
        match silence.as_secs() {
            5.. if lines == 0 || lines < 4 && has_passed_quarter => Some(Sign::Line),
            30.. => Some(Sign::Dot),
            _ => None,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn line(works: &[Work], seconds: u64) -> String {
        of(works, works[0].started + Duration::from_secs(seconds)).unwrap().line
    }

    #[test]
    fn the_outermost_steps_lead_and_give_the_time_left() {
        let works = [
            Work { done: 1, ..Work::new(0, "releases", Size::Steps(4)) },
            Work::new(1, "cells", Size::Steps(1)),
            Work::new(2, "Building saxpy", Size::Unknown),
        ];
        assert_eq!(line(&works, 60), "1/4 releases, about 3 minutes left: Building saxpy");
    }

    #[test]
    fn a_time_limit_bounds_the_time_left() {
        let time_limit = Some(Duration::from_secs(600));
        let cells = Work { done: 1, time_limit, ..Work::new(0, "cells", Size::Steps(9999)) };
        assert_eq!(line(&[cells], 300), "1/9999 cells, about 5 minutes left");
    }

    #[test]
    fn a_log_of_ten_hours_has_four_lines_and_is_never_silent_for_long() {
        let (mut lines, mut silence) = (0, 0);
        for second in 0..36_000 {
            let cells = [Work { done: second, ..Work::new(0, "cells", Size::Steps(36_000)) }];
            let status = of(&cells, cells[0].started).unwrap();
            let sign = status.sign_of_life(lines, Duration::from_secs(silence));
            silence = if sign.is_some() { 1 } else { silence + 1 };
            lines += usize::from(sign == Some(Sign::Line));
            assert!(silence <= 30);
        }
        assert_eq!(lines, 4);
    }
}
