//! Tells a slow step from a hung one. While the debugger or libcudadebugger uses the processor,
//! the step's deadline moves on.

use std::time::Duration;

use warpcheck_core::config;

const SAMPLE_EVERY: Duration = Duration::from_secs(1);
/// The share of one processor, in percent, that counts as work. Idle waiting uses a few percent.
const WORKING: u128 = 25;

#[derive(Clone, Copy, Debug)]
pub struct Limits {
    /// How long a step may wait while the debugger and libcudadebugger are idle.
    pub step: Duration,
    /// How long a step may take, however busy they are.
    pub hard: Duration,
}

impl From<&config::Limits> for Limits {
    fn from(configured: &config::Limits) -> Self {
        Self { step: configured.step, hard: configured.hard }
    }
}

impl Default for Limits {
    fn default() -> Self {
        Self::from(&config::Limits::default())
    }
}

pub struct Deadline {
    pub limits: Limits,
    pub start: Duration,
    last_work: Duration,
    last_request: Duration,
    /// How long the debugger has so far waited for a processor.
    pub starved: Duration,
    /// When the last sample arrived, without the time starved, and the processor time that it reported.
    sample: Option<(Duration, u64)>,
}

impl Deadline {
    pub fn new(now: Duration, limits: Limits) -> Self {
        let starved = Duration::ZERO;
        Self { limits, start: now, last_work: now, last_request: now, starved, sample: None }
    }

    pub fn wants_sample(&mut self, now: Duration) -> bool {
        let is_due = now >= self.last_request + SAMPLE_EVERY.min(self.limits.step / 4);
        if is_due {
            self.last_request = now;
        }
        is_due
    }

    /// `busy` is the processor time so far, in hundredths of a second.
    pub fn sample(&mut self, now: Duration, busy: u64) {
        // On a crowded machine a debugger that works flat out gets only a small share of the time.
        // So the share is of the time in which it ran or chose to sleep.
        let unhindered = now.saturating_sub(self.starved);
        if let Some((then, before)) = self.sample.replace((unhindered, busy)) {
            let worked_ms = u128::from(busy.saturating_sub(before)) * 10;
            if worked_ms * 100 > unhindered.saturating_sub(then).as_millis() * WORKING {
                self.last_work = now;
            }
        }
    }

    /// If the deadline has passed, what the step saw in that time.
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
    #[case::idle(3, 0, 0, 31)]
    #[case::slow_and_then_stuck(90, 0, 180, 211)]
    #[case::busy_for_ever(90, 0, 9999, 601)]
    #[case::slow_on_a_crowded_machine(10, 85, 180, 211)]
    #[case::idle_on_a_crowded_machine(0, 60, 0, 31)]
    fn work_moves_the_deadline_up_to_the_hard_limit(
        #[case] percent: u64,
        #[case] percent_starved: u64,
        #[case] for_seconds: u64,
        #[case] expires_at: u64,
    ) {
        let mut deadline = Deadline::new(Duration::ZERO, Limits::default());
        let expired = (1..).find(|second| {
            let now = Duration::from_secs(*second);
            deadline.starved = Duration::from_millis(10 * percent_starved * second);
            deadline.sample(now, percent * second.min(&for_seconds) + 3 * second);
            deadline.expired(now).is_some()
        });
        assert_eq!(expired, Some(expires_at));
    }
}
