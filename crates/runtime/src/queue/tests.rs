use std::{cell::Cell, time::SystemTime};

use tokio::sync::{mpsc, oneshot};

use super::*;

type Key = &'static str;

/// What a test tells a reconcile to do.
enum Order {
    End(Outcome),
    Panic,
    /// Give up the place until the sender is dropped, and then begin again as the key "resumed".
    StepAside(oneshot::Receiver<()>),
}

/// A reconcile that has begun, and waits for its order.
struct Begun {
    key: Key,
    failures: u32,
    /// How many reconciles the key's state has seen before this one.
    earlier: u32,
    orders: oneshot::Sender<Order>,
}

impl Begun {
    fn order(self, order: Order) {
        assert!(self.orders.send(order).is_ok());
    }

    fn end(self, outcome: Outcome) {
        self.order(Order::End(outcome));
    }
}

struct Puppet {
    begun: mpsc::UnboundedSender<Begun>,
    urgent: Cell<Key>,
    delayed: Cell<Key>,
}

impl Reconciler for Puppet {
    type Key = Key;
    type State = u32;
    const CONCURRENCY: usize = 2;
    const LONGEST_BACKOFF: Duration = Duration::from_secs(60);

    fn kind(_: &Key) -> &'static str {
        "Puppet"
    }

    fn places(&self, key: &Key) -> u32 {
        if key.starts_with("small") { 1 } else { 2 }
    }

    fn delay(&self, key: &Key, _: &Self::State) -> Option<Duration> {
        (*key == self.delayed.get()).then_some(Duration::MAX)
    }

    fn urgency(&self, key: &Key, _: &Self::State) -> Urgency {
        assert_ne!(*key, "panics while it waits");
        if *key == self.urgent.get() { Urgency::Urgent } else { Urgency::Routine(None) }
    }

    async fn reconcile(&self, key: &Key, count: &mut u32, mut attempt: Attempt<'_>) -> Outcome {
        let (mut key, earlier) = (*key, std::mem::replace(count, *count + 1));
        loop {
            let (orders, order) = oneshot::channel();
            self.begun.send(Begun { key, failures: attempt.failures, earlier, orders }).ok();
            match order.await {
                Ok(Order::End(outcome)) => return outcome,
                Ok(Order::Panic) => panic!("as ordered"),
                Ok(Order::StepAside(wait)) => _ = attempt.step_aside(wait, Priority::Resumed).await,
                Err(_) => return Outcome::Done(None),
            }
            key = "resumed";
        }
    }
}

struct Harness {
    queue: WorkQueue<Key>,
    puppet: Rc<Puppet>,
    metrics: Arc<Metrics>,
    begun: mpsc::UnboundedReceiver<Begun>,
}

impl Harness {
    async fn next(&mut self, key: Key) -> Begun {
        let begun = self.begun.recv().await.unwrap();
        assert_eq!(begun.key, key);
        begun
    }

    async fn start(&mut self, key: Key) -> Begun {
        self.queue.enqueue(key);
        self.next(key).await
    }

    /// Lets every task that can run do so, and finds that no reconcile has begun.
    async fn assert_quiet(&mut self) {
        for _ in 0..20 {
            tokio::task::yield_now().await;
        }
        assert_eq!(self.begun.try_recv().ok().map(|it| it.key), None);
    }

    fn panics(&self) -> Option<u32> {
        let text = self.metrics.text(SystemTime::now()).unwrap();
        let series = r#"fleetwright_reconcile_panics_total{kind="Puppet"} "#;
        text.lines().find_map(|line| line.strip_prefix(series)?.parse().ok())
    }
}

async fn check(test: impl AsyncFnOnce(Harness)) {
    let (sender, begun) = mpsc::unbounded_channel();
    let puppet = Rc::new(Puppet { begun: sender, urgent: "".into(), delayed: "".into() });
    let (queue, metrics) = (WorkQueue::default(), Arc::new(Metrics::new(Duration::MAX).unwrap()));
    let run = queue.run(puppet.clone(), metrics.clone(), async {});
    tokio::select! {
        () = run => panic!("the queue has stopped"),
        () = sleep(Duration::from_secs(60)) => panic!("a reconcile never began"),
        () = test(Harness { queue: queue.clone(), puppet, metrics, begun }) => {}
    }
}

#[tokio::test]
async fn a_delayed_key_holds_no_place_and_is_asked_again_at_each_change() {
    check(async |mut t| {
        t.puppet.delayed.set("a");
        t.queue.enqueue("a");
        t.start("b").await.end(Outcome::Done(None));
        t.queue.enqueue("a");
        t.assert_quiet().await;
        t.puppet.delayed.set("");
        t.start("a").await.end(Outcome::Done(None));
        t.assert_quiet().await;
    })
    .await;
}

#[tokio::test]
async fn a_key_that_takes_more_places_waits_for_them_and_is_not_overtaken() {
    check(async |mut t| {
        let (first, second) = (t.start("small 1").await, t.start("small 2").await);
        t.queue.enqueue("large");
        t.queue.enqueue("small 3");
        t.assert_quiet().await;
        first.end(Outcome::Done(None));
        t.assert_quiet().await;
        second.end(Outcome::Done(None));
        let large = t.next("large").await;
        t.assert_quiet().await;
        large.end(Outcome::Done(None));
        t.next("small 3").await;
    })
    .await;
}

#[tokio::test]
async fn changes_during_a_reconcile_cause_one_more() {
    check(async |mut t| {
        let first = t.start("a").await;
        t.queue.enqueue("a");
        t.queue.enqueue("a");
        t.assert_quiet().await;
        first.end(Outcome::Done(None));
        t.next("a").await.end(Outcome::Done(None));
        t.assert_quiet().await;
    })
    .await;
}

#[tokio::test]
async fn failures_are_retried_and_counted_until_a_success() {
    check(async |mut t| {
        let soon = Some(Duration::from_millis(1));
        t.queue.enqueue("a");
        for (failures, outcome) in [
            (0, Outcome::Failed(None)),
            (1, Outcome::Postponed(soon)),
            (1, Outcome::Failed(None)),
            (2, Outcome::Done(soon)),
            (0, Outcome::Done(Some(Duration::MAX))),
        ] {
            let begun = t.next("a").await;
            assert_eq!(begun.failures, failures, "before {outcome:?}");
            begun.end(outcome);
        }
        t.assert_quiet().await;
    })
    .await;
}

#[tokio::test]
async fn a_key_that_is_gone_is_forgotten_unless_it_came_again_meanwhile() {
    check(async |mut t| {
        let first = t.start("a").await;
        t.queue.enqueue("a");
        first.end(Outcome::Gone);
        let second = t.next("a").await;
        assert_eq!(second.earlier, 0);
        second.end(Outcome::Gone);
        t.start("b").await.end(Outcome::Done(None));

        t.queue.enqueue_known(|_| true);
        t.next("b").await.end(Outcome::Done(None));
        t.assert_quiet().await;
    })
    .await;
}

#[tokio::test]
async fn a_panic_is_contained_counted_and_backed_off() {
    check(async |mut t| {
        let mut begun = t.start("a").await;
        for (panics, pause) in [(1, 250), (2, 500)] {
            let before = Instant::now();
            begun.order(Order::Panic);
            t.queue.enqueue("a");
            begun = t.next("a").await;
            assert!(before.elapsed() >= Duration::from_millis(pause), "a change ended the pause");
            assert_eq!((t.panics(), begun.failures, begun.earlier), (Some(panics), panics, 0));
        }
        // The one routine place was given back by the first panic.
        t.start("b").await;
    })
    .await;
}

#[tokio::test]
async fn a_panic_while_a_key_waits_is_contained_too() {
    check(async |mut t| {
        let _busy = t.start("a").await;
        let retried = t.start("panics while it waits").await;
        assert_eq!((t.panics(), retried.failures), (Some(1), 1));
    })
    .await;
}

#[tokio::test]
async fn a_key_that_becomes_urgent_passes_those_that_wait() {
    check(async |mut t| {
        let busy = t.start("a").await;
        t.queue.enqueue("b");
        t.queue.enqueue("c");
        t.assert_quiet().await;

        t.puppet.urgent.set("c");
        let _urgent = t.start("c").await;
        busy.end(Outcome::Done(None));
        t.next("b").await;
    })
    .await;
}

#[tokio::test]
async fn a_retry_takes_no_routine_place() {
    check(async |mut t| {
        t.start("a").await.end(Outcome::Failed(None));
        let _hanging = t.next("a").await;
        t.start("b").await;
    })
    .await;
}

#[tokio::test]
async fn a_reconcile_that_steps_aside_frees_its_place_and_does_not_queue_again() {
    check(async |mut t| {
        let (answer, wait) = oneshot::channel();
        t.start("a").await.order(Order::StepAside(wait));
        let _busy = t.start("b").await;
        drop(answer);
        t.next("resumed").await;
    })
    .await;
}
