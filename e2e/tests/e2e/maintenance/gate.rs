//! `spec.gate`: members are asked before each voluntary step.

use fleetwright_e2e::prelude::*;
use fleetwright_e2e::{Status, self_signed};
use jiff::Timestamp;
use k8s_openapi::api::events::v1::Event;

use super::gate_server::{Gates, PATH, Reply};
use crate::PLACES;

pub(super) fn tests() -> Tests {
    tests![
        a_scale_out_at_a_closed_gate_bypasses_nothing,
        each_restart_waits_for_every_other_member,
        a_scale_in_waits_whatever_proceed_after_says,
        each_step_asks_anew,
        a_timed_replacement_never_passes_a_closed_gate,
        a_gate_that_closes_in_mid_replacement_saves_the_disk,
        a_lost_disk_does_not_wait_for_the_gate,
        proceed_after_lets_each_restart_pass_with_a_warning,
        only_the_right_value_opens_the_gate_and_no_body_is_echoed,
        a_redirect_is_not_followed,
        an_oversized_answer_keeps_the_gate_closed,
        a_slow_answer_keeps_the_gate_closed,
        a_slow_gate_holds_up_no_other_fleet,
        members_on_the_host_network_are_asked_over_https,
        a_member_that_fails_while_the_gate_is_asked_holds_back_the_step,
    ]
}

/// A running fleet whose gate has these further settings.
async fn gated(t: &TestContext, settings: Value) -> Result<(Fleet<'_>, Gates)> {
    let gates = Gates::start(&t.fleet("queue")).await?;
    let queue = t.persistent("queue").with(gates.spec()).with(json!({"gate": settings}));
    Ok((queue.running().await?, gates))
}

fn caught_up() -> Value {
    json!({"field": "restoring", "equals": 0})
}

/// Waits until a new turn finds the gate closed for this cause.
async fn closed(queue: &Fleet<'_>, cause: &str) -> Result<()> {
    queue.reconciled().await?;
    let is_so = |it: &Status| {
        it.reason_of("Ready") == "WaitingForGate" && it.message_of("Ready").contains(cause)
    };
    queue.until(&format!("to say that {cause}"), is_so).await.map(drop)
}

/// Scales once no reconcile is left that has heard an earlier answer of the gate.
async fn scale_afresh(queue: &Fleet<'_>, replicas: usize) -> Result<()> {
    queue.reconciled().await?;
    queue.scale(replicas).await
}

/// Has member 0 give each reply in turn while a scale-in waits, and then the right one.
async fn check_replies(t: &TestContext, replies: &[(Reply, &str)]) -> Result<Gates> {
    let (queue, gates) = gated(t, caught_up()).await?;
    for (reply, cause) in replies {
        gates.set(0, reply.clone());
        scale_afresh(&queue, 2).await?;
        closed(&queue, &format!("queue-0 {cause}")).await?;
        t.check_undisturbed().await?;
    }
    gates.set(0, Reply::open());
    queue.ready().await?;
    Ok(gates)
}

async fn each_restart_waits_for_every_other_member(t: &TestContext) -> Result<()> {
    let (queue, gates) = gated(t, json!({})).await?;
    gates.set(0, Reply::closed());
    gates.set(2, Reply::new(204, ""));

    queue.set_image(V2).await?;
    closed(&queue, "queue-0 answers with status 503").await?;
    t.check_undisturbed().await?;

    // A member's own answer does not hold back its restart, but it does the next.
    gates.set(0, Reply::new(200, "any body will do"));
    closed(&queue, "queue-2 answers with status 204").await?;
    assert_eq!(queue.images().await?, [V1, V1, V2]);

    gates.set(2, Reply::open());
    queue.ready().await?;
    assert!(queue.events("GateBypassed").await?.is_empty());
    Ok(())
}

async fn a_scale_in_waits_whatever_proceed_after_says(t: &TestContext) -> Result<()> {
    let (queue, gates) = gated(t, json!({"proceedAfter": "1s"})).await?;
    gates.set(1, Reply::closed());

    scale_afresh(&queue, 1).await?;
    closed(&queue, "queue-1").await?;
    t.outlast(Timestamp::now(), 3).await;
    closed(&queue, "queue-1").await?;
    t.check_undisturbed().await?;

    gates.set(1, Reply::open());
    queue.ready().await?;
    assert_eq!(queue.history().await?.stopped(), ["queue-2", "queue-1"]);
    Ok(())
}

async fn each_step_asks_anew(t: &TestContext) -> Result<()> {
    let (queue, gates) = gated(t, json!({})).await?;
    let first_step = t.proxy.hold(|call| call.is(Verb::Patch, "statefulsets"));
    queue.scale(1).await?;
    first_step.arrived().await?;
    let next_read = t.proxy.hold(|call| call.is(Verb::Get, "fleets"));
    first_step.release();

    t.gone::<Pod>("queue-2").await?;
    gates.set(0, Reply::closed());
    next_read.release();

    closed(&queue, "queue-0").await?;
    assert_eq!(queue.history().await?.stopped(), ["queue-2"]);
    Ok(())
}

async fn a_timed_replacement_never_passes_a_closed_gate(t: &TestContext) -> Result<()> {
    let (queue, gates) = gated(t, json!({"proceedAfter": "1s"})).await?;
    gates.set(0, Reply::closed());
    gates.set(1, Reply::closed());

    queue.spoil_disk(1).await?;
    queue.hasten().await?;
    queue.blocked(1, "WaitingForGate").await?;
    t.outlast(Timestamp::now(), 3).await;
    queue.reconciled().await?;
    assert!(queue.blocked(1, "WaitingForGate").await?.contains("queue-0"));
    t.check_undisturbed().await?;

    gates.set(0, Reply::open());
    queue.replaced(1).await
}

async fn a_gate_that_closes_in_mid_replacement_saves_the_disk(t: &TestContext) -> Result<()> {
    let (queue, gates) = gated(t, json!({})).await?;
    let removal = t.proxy.hold(Call::is_destructive);
    queue.spoil_disk(1).await?;
    queue.hasten().await?;
    removal.arrived().await?;

    gates.set(0, Reply::closed());
    // An answer holds for ten seconds.
    t.outlast(Timestamp::now(), 10).await;
    removal.release();

    queue.blocked(1, "WaitingForGate").await.map(drop)
}

async fn a_lost_disk_does_not_wait_for_the_gate(t: &TestContext) -> Result<()> {
    let (queue, gates) = gated(t, json!({})).await?;
    gates.set(0, Reply::closed());

    queue.lose_volume(1).await?;

    queue.replaced(1).await
}

async fn proceed_after_lets_each_restart_pass_with_a_warning(t: &TestContext) -> Result<()> {
    let (queue, gates) = gated(t, json!({"proceedAfter": "3s"})).await?;
    gates.set(0, Reply::closed());
    let changed = Timestamp::now();

    queue.set_image(V2).await?;
    queue.ready().await?;

    let stop = |name: &str| {
        let mut stops = t.proxy.writes().into_iter().filter(Call::is_destructive);
        stops.find(|call| call.name == name).map(|call| call.at).context("it was not stopped")
    };
    assert!(stop("queue-2")?.duration_since(changed).as_secs() >= 2);
    assert!(stop("queue-1")?.duration_since(queue.pod(2).await?.since()).as_secs() >= 3);
    queue.warning("GateBypassed", "queue-2").await?;
    queue.warning("GateBypassed", "queue-1").await?;
    // A member that returns on its old revision is stopped again, with a warning of its own.
    let (warnings, stopped) =
        (queue.events("GateBypassed").await?, queue.history().await?.stopped());
    assert!(warnings.len() <= stopped.iter().filter(|pod| *pod != "queue-0").count());
    let mut notes = warnings.into_iter().filter_map(|event| event.note);
    assert!(!notes.any(|note| note.contains("queue-0")), "queue-0 met an open gate");
    Ok(())
}

async fn only_the_right_value_opens_the_gate_and_no_body_is_echoed(t: &TestContext) -> Result<()> {
    const SECRET: &str = "hunter2";
    const MISMATCH: &str = "does not report the value";
    let replies = [
        (Reply::new(200, &json!({"restoring": 1, "token": SECRET}).to_string()), MISMATCH),
        (Reply::new(500, &json!({"restoring": 0, "token": SECRET}).to_string()), "answers with"),
        (Reply::new(200, &json!({"restoring": SECRET}).to_string()), MISMATCH),
        (Reply::Whole(format!("{SECRET} is not HTTP\r\n\r\n")), "does not answer"),
        (Reply::new(200, &format!("<html>{SECRET}")), MISMATCH),
        (Reply::new(200, r#"{"restoring": "0"}"#), MISMATCH),
    ];

    check_replies(t, &replies).await?;

    let written: String = t.proxy.writes().iter().map(|call| call.body.to_string()).collect();
    let events = json!(t.api::<Event>().list(&Default::default()).await?.items).to_string();
    assert!(written.contains(MISMATCH), "the statuses are among the writes");
    for text in [written, events, t.operator.log(), t.operator.get("/metrics").await?.1] {
        assert!(!text.contains(SECRET), "{text}");
    }
    Ok(())
}

async fn a_redirect_is_not_followed(t: &TestContext) -> Result<()> {
    let body = r#"{"restoring": 0}"#;
    let redirect = Reply::Whole(format!("HTTP/1.1 307 \r\nLocation: /open\r\n\r\n{body}"));

    let gates = check_replies(t, &[(redirect, "answers with status 307")]).await?;

    assert!(gates.asked(0).iter().all(|path| path == PATH));
    Ok(())
}

async fn an_oversized_answer_keeps_the_gate_closed(t: &TestContext) -> Result<()> {
    const TOO_LARGE: &str = "answers with too large a body";
    let body = json!({"restoring": 0, "padding": "x".repeat(1 << 20)}).to_string();
    let of_no_stated_length = Reply::Unfinished(format!("HTTP/1.1 200 \r\n\r\n{body}"));

    let replies = [(Reply::new(200, &body), TOO_LARGE), (of_no_stated_length, TOO_LARGE)];
    check_replies(t, &replies).await.map(drop)
}

async fn a_slow_answer_keeps_the_gate_closed(t: &TestContext) -> Result<()> {
    const SILENT: &str = "does not answer";
    let half = Reply::Unfinished("HTTP/1.1 200 \r\nContent-Length: 99\r\n\r\n{".into());

    check_replies(t, &[(half, SILENT), (Reply::Later, SILENT)]).await.map(drop)
}

/// Two places are left for the gated fleet and the fleet that waits behind it.
async fn a_slow_gate_holds_up_no_other_fleet(t: &TestContext) -> Result<()> {
    let reads = |prefix: &'static str| {
        move |call: &Call| call.is(Verb::Get, "fleets") && call.name.starts_with(prefix)
    };
    // A gate is asked at rest too, so the fleet gets its gate only when its turn is set up.
    let gates = Gates::start(&t.fleet("queue")).await?;
    let mut spec = gates.spec();
    let gate = spec["gate"].take();
    let queue = t.persistent("queue").with(spec).running().await?;
    gates.set(0, Reply::Later);
    let stuck = t.proxy.inject(Trouble::Timeout, usize::MAX, reads("stuck-"));
    for number in 0..PLACES - 2 {
        t.bucket(&format!("stuck-{number}")).create().await?;
    }
    stuck.caught(PLACES - 2).await?;
    let last_place = t.proxy.hold(reads("ahead"));
    t.bucket("ahead").create().await?;
    last_place.arrived().await?;
    let verdict = t.proxy.hold(|call| call.verb == Verb::Patch && call.name == "queue");
    queue.patch(json!({"gate": gate, "replicas": 2})).await?;
    t.bucket("behind").create().await?;

    last_place.release();

    verdict.arrived().await?;
    assert!(!gates.asked(0).is_empty());
    assert!(t.proxy.calls().iter().any(reads("behind")), "it waited for the gate");
    verdict.release();
    Ok(())
}

async fn members_on_the_host_network_are_asked_over_https(t: &TestContext) -> Result<()> {
    let gates = Gates::start_with(&t.fleet("queue"), Some(self_signed()?.0)).await?;
    let queue = t.persistent("queue").with(gates.spec()).with_pod(json!({"hostNetwork": true}));
    let queue = queue.running().await?;
    queue.scale(2).await?;
    closed(&queue, "queue-0 does not answer").await?;

    gates.set(1, Reply::closed());
    queue.patch(json!({"gate": {"scheme": "HTTPS"}})).await?;
    closed(&queue, "queue-1 answers with status 503").await?;
    t.check_undisturbed().await?;

    gates.set(1, Reply::open());
    queue.ready().await.map(drop)
}

async fn a_member_that_fails_while_the_gate_is_asked_holds_back_the_step(
    t: &TestContext,
) -> Result<()> {
    let (queue, gates) = gated(t, json!({})).await?;
    gates.set(0, Reply::Later);
    scale_afresh(&queue, 2).await?;
    let before = gates.asked(0).len();
    let is_asked = async || (gates.asked(0).len() > before).then_some(()).context("none yet");
    t.eventually("the question", is_asked).await?;

    queue.fail(1, Fault::Unready).await?;
    gates.set(0, Reply::open());

    queue.counts_ready(2).await?;
    queue.reconciled().await?;
    t.check_undisturbed().await
}

async fn a_scale_out_at_a_closed_gate_bypasses_nothing(t: &TestContext) -> Result<()> {
    let (queue, gates) = gated(t, json!({})).await?;
    gates.set(0, Reply::closed());
    queue.set_image(V2).await?;
    closed(&queue, "queue-0").await?;

    queue.scale(4).await?;

    queue.counts_ready(4).await?;
    assert!(queue.events("GateBypassed").await?.is_empty());
    Ok(())
}
