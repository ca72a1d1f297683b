use std::{net::TcpListener, pin::pin, rc::Rc, time::Duration};

use fleetwright_api_types::FleetRef;
use fleetwright_fleet_planner::view::{PodView, WorkloadView};
use fleetwright_runtime::Reconciler;
use serde_json::{from_value, json};
use tokio::sync::mpsc;

use super::*;
use crate::testing::{self, Server};

/// Asks the gate of a member that gives no answer, while its observer prints a line.
struct Asker {
    context: Context,
    line: &'static str,
    /// Gets whether the probe ran to its end.
    ended: mpsc::UnboundedSender<bool>,
}

impl Reconciler for Asker {
    type Key = FleetRef;
    type State = State;
    const LONGEST_BACKOFF: Duration = Duration::MAX;

    fn kind(_: &FleetRef) -> &'static str {
        "Fleet"
    }

    async fn reconcile(&self, key: &FleetRef, state: &mut State, mut at: Attempt<'_>) -> Outcome {
        let gate = TcpListener::bind("127.0.0.1:0").unwrap();
        let observed = one_member(&self.context, gate.local_addr().unwrap().port());
        let mut fleet = Reconcile::new(&self.context, observed, None, state, 0);
        fleet.note(ActionKind::Companions, Ok(()));
        let plan = fleet.plan();
        {
            let mut probe = pin!(fleet.probe(Probe::Gate, &plan, &mut at));
            assert!(futures::poll!(&mut probe).is_pending());
            self.context.cache.observers.hear(key, self.line);
            self.context.cache.fleet_queue.enqueue(key.clone());
            drop(gate);
            probe.await;
        }
        self.ended.send(!fleet.prober.answers.gate.is_empty()).unwrap();
        std::future::pending().await
    }
}

fn one_member(context: &Context, gate_port: u16) -> Observed {
    let mut fleet = testing::fleet();
    fleet["spec"]["hooks"] = json!({"status": "role"});
    fleet["spec"]["gate"] = json!({"port": gate_port, "path": "/"});
    let owner = json!({"apiVersion": "", "kind": "", "name": "", "uid": "u", "controller": true});
    let set = json!({"metadata": {"ownerReferences": [owner]}});
    let status = json!({"podIP": "127.0.0.1", "conditions": [{"type": "Ready", "status": "True"}]});
    let pod = json!({"metadata": {"name": "queue-0"}, "status": status});
    let mut observed = testing::cache_fleet(context, fleet);
    observed.workload = Some(WorkloadView::of_stateful_set(from_value(set).unwrap()).into());
    observed.pods = vec![PodView::of(from_value(pod).unwrap()).into()];
    observed
}

#[tokio::test]
async fn a_probe_gives_way_to_an_election_and_to_nothing_less() {
    for (line, runs_to_its_end) in
        [("status queue-0: role=leader exit=0", false), ("status queue-0: exit=1", true)]
    {
        let (context, (ended, mut end)) = (Server::default().context(), mpsc::unbounded_channel());
        let (queue, metrics) = (context.cache.fleet_queue.clone(), context.metrics.clone());
        queue.enqueue(testing::key());
        let found = tokio::select! {
            () = queue.run(Rc::new(Asker { context, line, ended }), metrics, async {}) => None,
            () = tokio::time::sleep(Duration::from_secs(60)) => None,
            found = end.recv() => found,
        };
        assert_eq!(found, Some(runs_to_its_end), "{line}");
    }
}
