//! Answers that nobody asked for, and more calls than a link allows.

use std::io::PipeWriter;

use ipc_core::testing::Forgery;
use ipc_core::{Error, Pending, Protocol};

use self::desk::server::InOpen;
use self::desk::{Client, Server};
use crate::harness::*;

const MAX_CALLS: u64 = 3;

#[derive(Protocol)]
#[protocol(max_calls = 3)]
pub(crate) enum Desk {
    #[call(reply = u32)]
    Count,
    #[call(reply = String, max_reply = 8)]
    Name,
    #[call(reply = PipeWriter)]
    Log,
}

receiver!(Server);

fn answer(call: &str, number: u64, value: impl ipc_core::Message) -> Forgery<Desk> {
    Forgery::answer(call, number).value(value).unwrap()
}

#[track_caller]
fn failure<T>(call: Pending<T>) -> Error {
    call.wait_timeout(GUARD).err().expect("it was answered").into()
}

#[test]
fn a_bad_answer_fails_the_call_as_a_violation() {
    for transport in TRANSPORTS {
        let witness = Witness::new();
        for (forgery, reason) in [
            (answer("Name", 1, 0u8), "an answer for `Name` to a call of `Count`"),
            (answer("Log", 1, witness.writer()), "an answer for `Log` to a call of `Count`"),
            (answer("Count", 1, String::from("seven")), "answer to `Count` (trailing bytes"),
            (answer("Count", 1, u64::MAX), "a malformed answer to `Count`"),
            (answer("Count", 1, ()), "answer to `Count` (the body ends early)"),
            (answer("Count", 1, (7u32, witness.writer())), "too many descriptors: 1 left over"),
            (answer("Count", 0, 7u32), "an answer to call 0, which awaits none"),
            (answer("Log", 2, witness.writer()), "an answer to call 2, which awaits none"),
        ] {
            let (client, server) = open::<Client>(transport);
            let call = client.count();
            forgery.send(&server).unwrap();
            assert_violation(&failure(call), reason);
            assert_violation(&failure(client.count()), reason);
        }
        witness.assert_all_closed();
    }
}

#[test]
fn a_second_answer_is_a_violation_and_the_first_stands() {
    for transport in TRANSPORTS {
        let (client, server) = open::<Client>(transport);
        let (first, other) = (client.count(), client.count());
        answer("Count", 1, 7u32).send(&server).unwrap();
        answer("Count", 1, 8u32).send(&server).unwrap();
        assert_violation(&failure(other), "an answer to call 1, which awaits none");
        assert_eq!(first.wait().unwrap(), 7);
    }
}

#[test]
fn a_cancelled_call_may_be_answered_late_but_only_once() {
    for transport in TRANSPORTS {
        let witness = Witness::new();
        let (client, server) = open::<Client>(transport);
        drop(client.log());
        let (second, third) = (client.count(), client.count());
        answer("Log", 1, witness.writer()).send(&server).unwrap();
        answer("Count", 2, 7u32).send(&server).unwrap();
        assert_eq!(second.wait().unwrap(), 7);
        witness.assert_all_closed();

        answer("Log", 1, ()).send(&server).unwrap();
        assert_violation(&failure(third), "an answer to call 1, which awaits none");
    }
}

#[test]
fn a_declared_max_reply_binds_both_ends_to_the_byte() {
    // The length takes one of the eight bytes.
    let (fits, too_long) = ("1234567", "12345678");
    for transport in TRANSPORTS {
        let (client, mut server) = open::<Client>(transport);
        let calls = [client.name(), client.name(), client.name()];
        let mut reply_with = |name: &str| match server.recv().unwrap() {
            InOpen::Name(reply) => reply.send(name.into()),
            other => panic!("{other:?}"),
        };
        reply_with(fits).unwrap();
        assert!(matches!(reply_with(too_long), Err(Error::Encode(_))));
        answer("Name", 3, String::from(too_long)).send(&server).unwrap();

        let [answered, unanswered, forged] = calls;
        assert_eq!(answered.wait().unwrap(), fits);
        assert!(matches!(failure(unanswered), Error::Dropped));
        assert_violation(&failure(forged), "`Name` of 9 bytes, over its limit of 8");
    }
}

#[test]
fn a_call_beyond_the_limit_is_a_violation_even_if_the_others_were_cancelled() {
    for (transport, cancels) in TRANSPORTS.into_iter().flat_map(|it| [(it, false), (it, true)]) {
        let (client, mut server) = open::<Client>(transport);
        let mut unanswered = Vec::new();
        for number in 1..=MAX_CALLS {
            Forgery::of(Desk::Count).unwrap().send(&client).unwrap();
            unanswered.push(server.recv().unwrap());
            if cancels {
                Forgery::<Desk>::cancel("Count", number).send(&client).unwrap();
            }
        }
        Forgery::of(Desk::Count).unwrap().send(&client).unwrap();
        let error = server.recv_timeout(GUARD).unwrap_err();
        assert_violation(&error, "`Count` beyond the limit on calls in flight");
    }
}

#[test]
fn cancelling_a_call_that_was_never_made_is_a_violation() {
    assert_refused::<Server>("the call number 1 out of order", || Forgery::cancel("Count", 1));
}
