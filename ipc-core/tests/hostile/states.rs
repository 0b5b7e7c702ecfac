//! Well-formed messages at the wrong time, and what a violation does to the link.

use ipc_core::testing::{Forgery, illegal_pairs};
use ipc_core::{Endpoint, Error, Protocol, Transport};

use self::job::{host, worker};
use crate::harness::*;

#[derive(Protocol)]
#[protocol(Host, Worker, states(Idle = Host, Working = Worker))]
pub(crate) enum Job {
    #[step(Idle => Working)]
    Start,
    #[call(Idle, reply = u8)]
    Version,
    #[step(Idle => End)]
    Quit,
    #[step(Working)]
    Progress,
    #[step(Working => Idle)]
    Done,
    #[notice(Working)]
    Cancel,
}

/// Both sides, brought to `state` honestly.
fn session(transport: Transport, state: &str) -> (host::Any, worker::Any) {
    let (host, worker) = open::<job::Host>(transport);
    let (mut host, mut worker) = (host::Any::from(host), worker::Any::from(worker));
    match state {
        "Idle" => return (host, worker),
        "Working" => host.start().unwrap(),
        "End" => host.quit().unwrap(),
        other => panic!("no way to {other}"),
    }
    drop(worker.recv().unwrap());
    (host, worker)
}

fn forge(message: &str) -> Forgery<Job> {
    Forgery::named(message)
}

#[track_caller]
fn assert_illegal(error: Error, state: &str, message: &str) {
    match error {
        Error::Violation(it) => assert_eq!((it.state(), it.message()), (state, Some(message))),
        // A session that is over has no reason to read.
        Error::Closed if state == "End" => {}
        other => panic!("`{message}` in `{state}` gave {other:?}"),
    }
}

#[test]
fn every_illegal_pair_of_state_and_message_is_refused() {
    // Three states by six messages, less those that the side may send.
    assert_eq!(illegal_pairs::<job::Host>().count(), 18 - 4);
    assert_eq!(illegal_pairs::<job::Worker>().count(), 18 - 2);
    for transport in TRANSPORTS {
        for (state, message) in illegal_pairs::<job::Host>() {
            let (host, mut worker) = session(transport, state);
            forge(message).send(&host).unwrap();
            assert_illegal(worker.recv_timeout(GUARD).unwrap_err(), state, message);
        }
        for (state, message) in illegal_pairs::<job::Worker>() {
            let (mut host, worker) = session(transport, state);
            forge(message).send(&worker).unwrap();
            assert_illegal(host.recv_timeout(GUARD).unwrap_err(), state, message);
        }
    }
}

#[test]
fn a_count_of_state_changes_that_cannot_be_true_is_refused() {
    for transport in TRANSPORTS {
        for (message, count, reason) in [
            ("Start", 3, "the count 3 of state changes, which is ahead of the session"),
            ("Cancel", u64::MAX, "is ahead of the session"),
            ("Start", 1, "is behind the session"),
            ("Start", 0, "went backwards"),
            ("Version", 0, "went backwards"),
            ("Cancel", 0, "went backwards"),
            ("Cancel", 2, "Host sent `Cancel`;"),
        ] {
            // Back in `Idle`, after two changes.
            let (host, mut worker) = session(transport, "Working");
            worker.done().unwrap();
            forge(message).claim_count(count).send(&host).unwrap();
            assert_violation(&worker.recv_timeout(GUARD).unwrap_err(), reason);
        }
    }
}

#[test]
fn a_violation_names_the_protocol_the_state_what_was_legal_and_what_came() {
    let (host, mut worker) = session(Transport::Socket, "Idle");
    forge("Cancel").send(&host).unwrap();
    let Err(Error::Violation(violation)) = worker.recv() else { panic!("it got through") };
    assert_eq!(
        (violation.protocol(), violation.state(), violation.legal(), violation.message()),
        ("Job", "Idle", &["Start", "Version", "Quit"][..], Some("Cancel"))
    );
    assert_eq!(
        violation.to_string(),
        "protocol `Job` violated in state `Idle`: Host sent `Cancel`; \
         it may send `Start`, `Version`, `Quit`"
    );
}

#[test]
fn a_violation_delivers_what_came_before_it_and_closes_the_link() {
    for transport in TRANSPORTS {
        // One is caught as it is read, and the other only when it is decoded.
        for (offence, reason) in [
            (forge("Start"), "Worker sent `Start`"),
            (forge("Progress").bytes(&[0]), "a malformed `Progress`"),
        ] {
            let (mut host, mut worker) = session(transport, "Working");
            worker.progress().unwrap();
            offence.send(&worker).unwrap();
            worker.progress().unwrap();

            assert!(matches!(host.recv(), Ok(host::InAny::Progress)));
            assert_violation(&host.recv().unwrap_err(), reason);
            assert_violation(&host.recv().unwrap_err(), reason);
            assert_violation(&host.check_open().unwrap_err(), reason);
            // The host still holds its endpoint.
            assert!(matches!(worker.recv_timeout(GUARD), Err(Error::Closed)));
        }
    }
}
