//! How many connections a host can be given. Probes share their source address with Terraform, and a rule such as
//! `ufw limit` rejects the sixth connection in 30 s, whoever makes it.

use applywatch_model::time::{SECOND, retry_delay};
use applywatch_model::{Attempt, By, Fault, Hop, Millis, Outcome, Stage};

use super::visit::{Progress, Visit};

/// A second longer than the rule's, since its clock and ours do not tick together.
const WINDOW: Millis = 31 * SECOND;
const LIMIT: usize = 5;

/// The first machine on the way to one or more targets.
#[derive(Default)]
pub struct Host {
    /// It has sent something, if only a refusal. Until then nothing there is counting.
    pub answered: bool,
    refusing: bool,
    connections: Vec<(Millis, By)>,
    pub probes_running: usize,
    pub probed_at: Option<Millis>,
    /// It has had the one look that is not charged to the budget.
    pub spare_look_spent: bool,
}

impl Host {
    pub fn count(&mut self, at: Millis, by: By) {
        self.connections.retain(|&(earlier, _)| earlier + WINDOW > at);
        self.connections.push((at, by));
    }

    /// Counts an attempt that has ended, if the host saw it. `direct`: the host is the attempt's target.
    pub fn note(&mut self, attempt: &Attempt, direct: bool) {
        let (reached, refused) = match &attempt.outcome {
            Outcome::Failed { hop, stage, fault, .. }
                if *stage <= Stage::Port && attempt.step(Hop::Proxy, Stage::Port).is_none() =>
            {
                let beyond = !direct && *hop == Hop::Target;
                (beyond || *fault == Fault::Refused, !beyond)
            }
            Outcome::Stopped { .. } => (attempt.steps.iter().any(|step| step.stage == Stage::Port), false),
            _ => (true, false),
        };
        if reached {
            (self.answered, self.refusing) = (true, refused);
            self.count(attempt.ended_at, attempt.by);
        }
    }

    /// Whether one more connection now keeps every 30 s that include it within the limit.
    pub fn has_room(&self, now: Millis, expected: &[Millis]) -> bool {
        let times = || self.connections.iter().map(|&(at, _)| at).chain(expected.iter().copied()).chain([now]);
        let mut starts = times().filter(|&start| start <= now && start + WINDOW > now);
        starts.all(|start| {
            times().filter(|at| (start..start + WINDOW).contains(at)).count() + self.probes_running <= LIMIT
        })
    }

    /// Terraform alone is past the limit and is still being let in, so there is no such rule.
    pub fn is_unlimited(&self, now: Millis, dialling: usize) -> bool {
        let recent = self.connections.iter().filter(|&&(at, by)| by == By::Terraform && at + WINDOW > now);
        !self.refusing && recent.count() + dialling > LIMIT + 1
    }
}

/// The connections of Terraform's, not yet counted, that a visit has made or may make in the next 30 s.
/// With `retries`, each attempt is taken to fail at once.
pub fn expected(visit: &Visit, now: Millis, retries: bool) -> Vec<Millis> {
    let mut times = vec![now; visit.later];
    match visit.progress {
        Progress::Waiting => {}
        // The connection after a `sleep` may well need a second try.
        Progress::Local if visit.later > 0 => return vec![now; visit.later + 1],
        Progress::Local | Progress::Connected => return times,
        Progress::GaveUp | Progress::Failed | Progress::Succeeded => return Vec::new(),
    }
    // Where no attempt has been seen, as with `file` behind a pipe, they are taken to keep to the schedule.
    let dialling = &visit.dialling;
    let mut next = dialling.since.or(dialling.retry_at).unwrap_or(visit.started_at);
    for failures in dialling.failures + 1.. {
        times.push(next);
        next += retry_delay(failures);
        if dialling.since.is_some() {
            next = next.max(now);
        }
        if next > if retries { now + WINDOW } else { now - 1 } {
            break;
        }
    }
    times
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::engine::visit::Owner;

    #[test]
    fn a_refusing_host_gets_no_probe_until_terraforms_retries_have_thinned_out() {
        let visit = Visit::new(Owner::Provisioner { resource: 0, index: 0 }, Progress::Waiting, 0);
        let room = |second: Millis| Host::default().has_room(second * SECOND, &expected(&visit, second * SECOND, true));
        assert_eq!((0..60).find(|&second| room(second)), Some(32));
    }

    #[test]
    fn room_is_kept_for_the_provisioners_still_to_come() {
        let mut visit = Visit::new(Owner::Provisioner { resource: 0, index: 0 }, Progress::Waiting, 0);
        visit.later = 3;
        assert!(Host::default().has_room(700, &expected(&visit, 700, false)));
        visit.later = 4;
        assert!(!Host::default().has_room(700, &expected(&visit, 700, false)));
    }
}
