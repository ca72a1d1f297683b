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
        let (operator, start) = (Operator::default(), Cluster::running(replicas, setup));
        let (mut cluster, mut moves) = (start.clone(), Vec::new());
        for event in events {
            if let Some((made, next)) = play(event, &cluster, &operator) {
                moves.push(made);
                cluster = next;
            }
        }
        let calm = Calm::in_one_order();
        let ending = calm.ending(&cluster, &operator);
        prop_assert!(ending.is_ok(), "{}", calm.tell(start, &moves, &operator));
    }
}
