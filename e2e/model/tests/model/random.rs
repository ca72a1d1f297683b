//! Long random runs for fleets of up to nine members. The seed is fixed.

use fleetwright_model::{Calm, Change, Cluster, Fault, Image, Move, Operator, Setup};
use proptest::{
    prelude::*,
    test_runner::{Config, RngSeed},
};

const LARGEST: usize = 9;

/// What happens next: a given move, or one of those that need no cause.
#[derive(Clone, Copy, Debug)]
enum Event {
    Given(Move),
    Duty(usize),
    Chance(usize),
}

fn setup() -> impl Strategy<Value = Setup> {
    (any::<[bool; 4]>(), prop::bool::weighted(0.2)).prop_map(|(flags, full_stop)| {
        let [two_disks, network_disks, quorum, gate] = flags;
        Setup { two_disks, network_disks, quorum, gate, full_stop, ..Setup::default() }
    })
}

fn fault() -> impl Strategy<Value = Move> {
    use Fault::{BadDisk, DeadKubelet, DeadNode, Deletion, Drain, LostVolume, Sickness, SlowStart};
    let kinds = &[Sickness, SlowStart, DeadNode, DeadKubelet, BadDisk, LostVolume, Drain, Deletion];
    let kinds = prop::sample::select(&kinds[..]);
    (kinds, 0..LARGEST).prop_map(|(fault, ordinal)| Move::Suffer(fault, ordinal))
}

fn change() -> impl Strategy<Value = Move> {
    let images = &[Image::First, Image::Second, Image::Crashing, Image::Absent][..];
    let change = prop_oneof![
        4 => prop::sample::select(images).prop_map(Change::Template),
        2 => (0..=LARGEST).prop_map(Change::Replicas),
        2 => (0..LARGEST).prop_map(Change::Replace),
        1 => Just(Change::Pause),
        1 => Just(Change::CloseWindow),
        1 => Just(Change::RolloutRestart),
    ];
    change.prop_map(Move::Make)
}

/// What else can happen to a fleet with hooks.
fn hook_event() -> impl Strategy<Value = Event> {
    use Fault::{Cordon, DeletedClaim, Election, Lag, Silence, WipedDisk};
    let kinds =
        prop::sample::select(&[Cordon, DeletedClaim, Election, Lag, Silence, WipedDisk][..]);
    let given = prop_oneof![
        8 => prop::sample::select(&Move::HOOK_MISHAPS[..]),
        2 => (kinds, 0..LARGEST).prop_map(|(fault, ordinal)| Move::Suffer(fault, ordinal)),
        1 => (0..LARGEST).prop_map(|ordinal| Move::Make(Change::Switchover(ordinal))),
    ];
    prop_oneof![
        2 => given.prop_map(Event::Given),
        4 => event(),
        5 => (0..1000usize).prop_map(Event::Duty),
    ]
}

fn event() -> impl Strategy<Value = Event> {
    prop_oneof![
        80 => (0..1000usize).prop_map(Event::Duty),
        4 => (0..1000usize).prop_map(Event::Chance),
        8 => prop::sample::select(&Move::MISHAPS[..]).prop_map(Event::Given),
        5 => fault().prop_map(Event::Given),
        3 => change().prop_map(Event::Given),
    ]
}

/// The move that an event stands for in this cluster, and the cluster after it.
fn play(event: Event, cluster: &Cluster, operator: &Operator) -> Option<(Move, Cluster)> {
    let (moves, pick): (Vec<_>, _) = match event {
        Event::Given(given) => (vec![given], 0),
        Event::Duty(pick) => (cluster.duties().chain([Move::Wait]).collect(), pick),
        Event::Chance(pick) => (cluster.chances().collect(), pick),
    };
    let possible = |event| Some((event, cluster.after(event, operator)?));
    let mut possible: Vec<_> = moves.into_iter().filter_map(possible).collect();
    pick.checked_rem(possible.len()).map(|index| possible.swap_remove(index))
}

/// The story of the run, if it ends badly.
fn run(start: Cluster, events: Vec<Event>) -> Option<String> {
    let operator = Operator::default();
    let (mut cluster, mut moves) = (start.clone(), Vec::new());
    for event in events {
        if let Some((made, next)) = play(event, &cluster, &operator) {
            moves.push(made);
            cluster = next;
        }
    }
    let calm = Calm::in_one_order();
    calm.ending(&cluster, &operator).is_err().then(|| calm.tell(start, &moves, &operator))
}

proptest! {
    #![proptest_config(Config {
        cases: 1000,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..Config::default()
    })]

    #[test]
    fn larger_fleets_keep_every_promise_and_converge(
        replicas in 1..=LARGEST,
        setup in setup(),
        events in prop::collection::vec(event(), 0..200),
    ) {
        let story = run(Cluster::running(replicas, setup), events);
        prop_assert!(story.is_none(), "{}", story.unwrap_or_default());
    }

    #[test]
    fn larger_fleets_with_hooks_do_too(
        (replicas, leader) in (1..=LARGEST).prop_flat_map(|count| (Just(count), 0..count as u8)),
        network_disks: bool,
        events in prop::collection::vec(hook_event(), 0..200),
    ) {
        let setup = Setup { leader: Some(leader), network_disks, ..Setup::default() };
        let story = run(Cluster::running(replicas, setup), events);
        prop_assert!(story.is_none(), "{}", story.unwrap_or_default());
    }
}
