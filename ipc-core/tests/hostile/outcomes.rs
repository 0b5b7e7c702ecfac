//! A peer that takes an outcome for granted, or gives one out of turn.

use ipc_core::testing::{Forgery, illegal_pairs};
use ipc_core::{Error, Protocol, Transport};

use self::door::{guard, visitor};
use crate::harness::*;

#[derive(Protocol)]
#[protocol(Visitor, Guard, states(Outside = Visitor, Inside = Visitor))]
enum Door {
    #[call(Outside, max_reply = 8, outcomes(Welcome => Inside, Denied(String)))]
    Knock,
    #[step(Inside => Outside)]
    Leave,
    #[notice(Outside)]
    Hint,
}

/// Both sides, brought to `state` honestly.
fn session(transport: Transport, state: &str) -> (visitor::Any, guard::Any) {
    let (visitor, guard) = open::<door::Visitor>(transport);
    let (mut visitor, mut guard) = (visitor::Any::from(visitor), guard::Any::from(guard));
    if state != "Outside" {
        visitor.knock().and_then(|()| guard.recv()).map(drop).unwrap();
    }
    if state == "Inside" {
        guard.knock_welcome().and_then(|()| visitor.recv()).map(drop).unwrap();
    }
    (visitor, guard)
}

#[track_caller]
fn assert_illegal(error: Error, state: &str, message: &str) {
    let Error::Violation(it) = error else { panic!("`{message}` in `{state}` gave {error:?}") };
    assert_eq!((it.state(), it.message()), (state, Some(message)));
}

#[test]
fn every_illegal_pair_is_refused_while_an_outcome_is_awaited_too() {
    // Three states by five messages, less those that the side may send.
    assert_eq!(illegal_pairs::<door::Visitor>().count(), 15 - 2);
    assert_eq!(illegal_pairs::<door::Guard>().count(), 15 - 4);
    assert!(
        illegal_pairs::<door::Visitor>().any(|pair| pair == ("KnockFromOutside", "KnockWelcome"))
    );
    for transport in TRANSPORTS {
        for (state, message) in illegal_pairs::<door::Visitor>() {
            let (visitor, mut guard) = session(transport, state);
            Forgery::<Door>::named(message).send(&visitor).unwrap();
            assert_illegal(guard.recv_timeout(GUARD).unwrap_err(), state, message);
        }
        for (state, message) in illegal_pairs::<door::Guard>() {
            let (mut visitor, guard) = session(transport, state);
            Forgery::<Door>::named(message).send(&guard).unwrap();
            assert_illegal(visitor.recv_timeout(GUARD).unwrap_err(), state, message);
        }
    }
}

#[test]
fn an_outcome_that_is_malformed_or_too_large_fails_the_wait() {
    for (bytes, reason) in
        [(&[200][..], "a malformed `KnockDenied`"), (&[0; 9], "over its limit of 8")]
    {
        let (visitor::Any::KnockFromOutside(waiting), guard) =
            session(Transport::Socket, "KnockFromOutside")
        else {
            panic!("it is not waiting")
        };
        Forgery::<Door>::named("KnockDenied").bytes(bytes).send(&guard).unwrap();
        assert_violation(&waiting.wait().unwrap_err(), reason);
    }
}
