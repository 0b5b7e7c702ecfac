//! Interleavings of two honest programs: long ones at random, and all the short ones.

use std::collections::{HashMap, HashSet};
use std::mem::{Discriminant, discriminant};

use fastrand::Rng;

use super::coverage::{Case, Reached};
use super::pair::{Move, Pair, Setup, UploadMove};
use super::protocols::{self, Login, Query, Relay, Stream, Transfer, Watch, is_terminal, tags};
use super::{SIDES, frame, machine};
use crate::session::spec::Spec;
use crate::wire::Side;
use crate::wire::frame::Purpose;
use crate::{Limits, Protocol};

/// Random runs of each protocol: enough to reach every case, in a few seconds.
const SEEDS: u64 = 300;

/// Moves in the longest random run, which is enough to go round each protocol a few times.
const MAX_MOVES: usize = 300;

#[test]
fn honest_peers_keep_every_rule_in_random_interleavings() {
    let mut reached = Reached::default();
    for spec in protocols::ALL {
        (0..SEEDS).for_each(|seed| reached.merge(random_run(spec, &mut Rng::with_seed(seed))));
    }
    assert_eq!(reached.lacks(Case::ALL), []);
}

fn random_run(spec: &'static Spec, rng: &mut Rng) -> Reached {
    let setups = SIDES.map(|_| Setup {
        limits: Limits::default().messages(rng.usize(1..=3)).bytes(rng.usize(1..=20)),
        pipe: rng.usize(0..=3),
        sends_block: rng.bool(),
    });
    let mut pair = Pair::new(spec, setups);
    // Fair choices keep the queues short, so each run has its own fast and slow activities.
    let mut paces = HashMap::new();
    let length = rng.usize(1..=MAX_MOVES);
    let may_end_from = rng.usize(..=length);
    // A stream fills its window only if it stays open for long enough.
    let keeps_streams_open = rng.bool();
    for turn in 0..length {
        let mut moves = pair.moves();
        if turn < may_end_from {
            moves.retain(|&(_, action)| !is_ending(spec, action));
            moves
                .retain(|&(side, action)| !keeps_streams_open || !pair.ends_a_stream(side, action));
        }
        // A kind of move is drawn first, so that many pending calls do not crowd out the rest.
        let mut kinds: Vec<_> = moves.iter().map(kind_of).collect();
        let mut known = HashSet::new();
        kinds.retain(|&kind| known.insert(kind));
        let mut total = 0;
        let mut chosen = None;
        for kind in kinds {
            let pace: u32 = *paces.entry(kind).or_insert_with(|| 1 << rng.u32(0..5));
            total += pace;
            if rng.u32(..total) < pace {
                chosen = Some(kind);
            }
        }
        moves.retain(|candidate| Some(kind_of(candidate)) == chosen);
        let Some((side, action)) = rng.choice(moves) else { break };
        pair.play(side, action);
        pair.check(side);
    }
    pair.wind_down();
    pair.reached()
}

fn kind_of((side, action): &(Side, Move)) -> (usize, Discriminant<Move>, Option<UploadMove>) {
    let upload = if let &Move::Upload(action, _) = action { Some(action) } else { None };
    (*side as usize, discriminant(action), upload)
}

fn is_ending(spec: &Spec, action: Move) -> bool {
    match action {
        Move::Send(tag) => spec.message(tag).moves.iter().any(|&(_, to)| is_terminal(spec, to)),
        other => other == Move::DropEndpoint,
    }
}

#[test]
fn honest_peers_keep_every_rule_in_all_short_interleavings_of_steps() {
    let races = [
        Case::NoticeCrossedOnTheWire,
        Case::NoticeCrossedInTheInbox,
        Case::CallCrossedOnTheWire,
        Case::CallCrossedInTheInbox,
        Case::CancelCrossedTheAnswer,
        Case::ReadingPaused,
    ];
    assert_eq!(all_runs(Stream::SPEC, |_| true, 3).lacks(&races), []);
}

#[test]
fn honest_peers_keep_every_rule_in_all_short_interleavings_of_events() {
    let races = [Case::EventOutlivedItsState, Case::EventCameAfterTheEnd, Case::ReadingPaused];
    assert_eq!(all_runs(Watch::SPEC, |name| name != "Ask", 3).lacks(&races), []);
}

#[test]
fn honest_peers_keep_every_rule_in_all_short_interleavings_of_a_stream() {
    let races = [Case::CreditWasGiven, Case::CreditCrossedTheEnd, Case::ItemCrossedTheCancel];
    assert_eq!(
        all_runs(Query::SPEC, |name| ["Rows", "Count"].contains(&name), 3).lacks(&races),
        []
    );
}

#[test]
fn honest_peers_keep_every_rule_in_all_short_interleavings_of_an_outcome() {
    let races = [Case::OutcomePassedAMessage, Case::OutcomeCrossedAMessage];
    let is_used = |name: &str| name.starts_with("Enter") || ["Alert", "Challenge"].contains(&name);
    assert_eq!(all_runs(Login::SPEC, is_used, 3).lacks(&races), []);
}

#[test]
fn honest_peers_keep_every_rule_in_all_short_interleavings_of_an_upload() {
    let races = [
        Case::UploadCompleted,
        Case::UploadEndedByItsReader,
        Case::UploadEndedByAnAnswer,
        Case::UploadEndedByACancel,
        Case::UploadItemCrossedTheAnswer,
    ];
    assert_eq!(all_runs(Transfer::SPEC, |name| name == "Put", 2).lacks(&races), []);
    let races = [Case::UploadCompleted, Case::UploadEndedByAnOutcome];
    assert_eq!(all_runs(Login::SPEC, |name| name.starts_with("Store"), 2).lacks(&races), []);
}

/// With only the messages whose names `is_used`, and at most `most` messages and items. A few make thousands of
/// situations, and every basic race.
fn all_runs(spec: &'static Spec, is_used: fn(&str) -> bool, most: usize) -> Reached {
    let setup = Setup { limits: Limits::default().messages(1), pipe: 0, sends_block: true };
    let greeting = SIDES.into_iter().flat_map(|side| {
        [(side, Move::Write), (side.other(), Move::Screen), (side.other(), Move::Accept)]
    });
    // A machine cannot be cloned, so a situation is kept as the moves that lead to it.
    let replay = |trail: &[(Side, Move)]| {
        let mut pair = Pair::new(spec, [setup; 2]);
        trail.iter().for_each(|&(side, action)| pair.play(side, action));
        pair
    };
    let mut unexplored = vec![greeting.collect::<Vec<_>>()];
    let (mut known, mut reached) = (HashSet::new(), Reached::default());
    while let Some(trail) = unexplored.pop() {
        let mut pair = replay(&trail);
        SIDES.into_iter().for_each(|side| pair.check(side));
        reached.merge(pair.reached());
        let sent = trail
            .iter()
            .filter(|(_, action)| {
                matches!(action, Move::Send(_) | Move::Item(_) | Move::Upload(UploadMove::Send, _))
            })
            .count();
        if !known.insert((pair.digest(), sent)) {
            continue;
        }
        let mut moves = pair.moves();
        moves.retain(|(_, action)| match action {
            // One upload has so many moves that two are left to the random runs.
            Move::Send(tag) if spec.message(*tag).has_upload && sent > 0 => false,
            Move::Send(tag) => sent < most && is_used(spec.message(*tag).name),
            Move::Item(_) | Move::Upload(UploadMove::Send, _) => sent < most,
            Move::Split | Move::DropEndpoint | Move::DropReply(_) => false,
            _ => true,
        });
        // No move can be repeated for ever, so a deadlock shows as a trail that ends too soon.
        if moves.is_empty() {
            pair.wind_down();
        }
        unexplored.extend(moves.into_iter().map(|next| [&trail[..], &[next]].concat()));
    }
    reached
}

#[test]
fn a_repeated_notice_does_not_overtake_what_was_sent_before_it() {
    let spec = Relay::SPEC;
    let tag = |name| tags(spec).find(|&tag| spec.message(tag).name == name).unwrap();
    let [mut left, mut right] = SIDES.map(|side| machine(spec, side));
    left.step(frame(Purpose::Message, tag("Strike"), 0));
    for name in ["Pause", "Resume", "Pause"] {
        left.notice(frame(Purpose::Message, tag(name), 0));
        while let Some(frame) = left.next_output() {
            right.accept(frame).unwrap();
        }
    }
    let received = std::iter::from_fn(|| right.next_message());
    let names: Vec<_> = received.map(|frame| spec.message(frame.header.tag.get()).name).collect();
    assert_eq!(names, ["Strike", "Resume", "Pause"]);
}
