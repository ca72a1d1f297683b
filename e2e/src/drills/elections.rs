//! When each member won an election, by its own word, and how soon `NAME-rw` followed.

use std::time::{Duration, Instant};

use kube::runtime::reflector::ObjectRef;
use tokio::sync::watch;
use tokio::task::JoinSet;
use tokio::time::{MissedTickBehavior, interval, timeout};

use super::{Member, Service, Site};

const ASKS_EVERY: Duration = Duration::from_millis(250);
const ANSWERS_WITHIN: Duration = Duration::from_secs(1);

/// Asks every member whether it leads, until it is dropped.
pub(super) struct Elections {
    /// Each is dated by the last question before it, so no election seems later than it was.
    won: watch::Receiver<Vec<(Instant, String)>>,
    _tasks: JoinSet<()>,
}

impl Elections {
    pub(super) fn watch(site: &Site, service: &'static dyn Service, members: usize) -> Self {
        let ((sender, won), mut tasks) = (watch::channel(Vec::new()), JoinSet::new());
        let pods = site.follow_pods(&mut tasks);
        for ordinal in 0..members {
            let member = ObjectRef::new(&service.member(ordinal)).within(site.namespace());
            let (pods, sender) = (pods.clone(), sender.clone());
            tasks.spawn(async move {
                let mut pace = interval(ASKS_EVERY);
                pace.set_missed_tick_behavior(MissedTickBehavior::Delay);
                let (mut led, mut last_asked) = (false, Instant::now());
                loop {
                    pace.tick().await;
                    let asked = Instant::now();
                    let ip = pods.get(&member).map(|pod| Member::of(&pod).ip).unwrap_or_default();
                    // A leader that is slow to answer has not been elected anew.
                    let leads = match ip.as_str() {
                        "" => false,
                        ip => (timeout(ANSWERS_WITHIN, service.leads(ip)).await)
                            .map_or(led, |answer| answer.unwrap_or(false)),
                    };
                    if leads && !led {
                        sender.send_modify(|won| won.push((last_asked, member.name.clone())));
                    }
                    (led, last_asked) = (leads, asked);
                }
            });
        }
        Self { won, _tasks: tasks }
    }

    /// How long after its election each member in `moves` got the Service, the shortest first.
    pub(super) fn delays(&self, moves: &[(Instant, String)]) -> Vec<Duration> {
        delays(&self.won.borrow(), moves)
    }
}

fn delays(won: &[(Instant, String)], moves: &[(Instant, String)]) -> Vec<Duration> {
    let delay = |(moved, to): &(Instant, String)| {
        let own = won.iter().filter(|(at, member)| member == to && at <= moved);
        own.map(|(at, _)| *moved - *at).min()
    };
    let mut delays: Vec<_> = moves.iter().filter_map(delay).collect();
    delays.sort();
    delays
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_move_counts_from_the_last_election_that_its_member_won_before_it() {
        let start = Instant::now();
        let at = |(second, name): (u64, &str)| (start + Duration::from_secs(second), name.into());
        let won = [(0, "a"), (10, "b"), (20, "a"), (21, "c"), (40, "a")].map(at);
        let moves = [(13, "b"), (22, "a"), (30, "d")].map(at);
        assert_eq!(delays(&won, &moves), [2, 3].map(Duration::from_secs));
    }
}
