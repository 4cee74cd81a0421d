//! Telling slow from hung: work by the debugger and the back end moves a step's deadline.

use std::time::Duration;

use super::Limits;

const SAMPLE_EVERY: Duration = Duration::from_secs(1);
/// The share of one processor, in percent, that counts as work. Waiting costs a few.
const WORKING: u128 = 25;

pub struct Deadline {
    pub limits: Limits,
    pub start: Duration,
    last_work: Duration,
    last_asked: Duration,
    /// When the last sample came, and the processor time in it.
    sample: Option<(Duration, u64)>,
}

impl Deadline {
    pub fn new(now: Duration, limits: Limits) -> Self {
        Self { limits, start: now, last_work: now, last_asked: now, sample: None }
    }

    pub fn wants_sample(&mut self, now: Duration) -> bool {
        let is_due = now >= self.last_asked + SAMPLE_EVERY.min(self.limits.step / 4);
        if is_due {
            self.last_asked = now;
        }
        is_due
    }

    /// `busy` is in hundredths of a second.
    pub fn sample(&mut self, now: Duration, busy: u64) {
        if let Some((then, before)) = self.sample.replace((now, busy)) {
            let worked_ms = u128::from(busy.saturating_sub(before)) * 10;
            if worked_ms * 100 > (now - then).as_millis() * WORKING {
                self.last_work = now;
            }
        }
    }

    /// Why the wait is over, if it is.
    pub fn expired(&self, now: Duration) -> Option<String> {
        let Limits { step, hard } = self.limits;
        if now > self.last_work + step {
            Some(format!("nothing for {} s, with the debugger idle", step.as_secs_f64()))
        } else if now > self.start + hard.max(step) {
            Some(format!("nothing in {} s, with the debugger still busy", hard.as_secs_f64()))
        } else {
            None
        }
    }
}

#[cfg(test)]
mod tests {
    use rstest::rstest;

    use super::*;

    #[rstest]
    #[case::idle(3, 0, 31)]
    #[case::slow_and_then_stuck(90, 180, 211)]
    #[case::busy_for_ever(90, 9999, 601)]
    fn work_moves_the_deadline_up_to_the_hard_limit(
        #[case] percent: u64,
        #[case] for_seconds: u64,
        #[case] expires_at: u64,
    ) {
        let mut deadline = Deadline::new(Duration::ZERO, Limits::default());
        let expired = (1..).find(|second| {
            let now = Duration::from_secs(*second);
            deadline.sample(now, percent * second.min(&for_seconds) + 3 * second);
            deadline.expired(now).is_some()
        });
        assert_eq!(expired, Some(expires_at));
    }
}
