//! Two ends connect only if they were built for each other.

use ipc_core::testing::Forgery;
use ipc_core::{Endpoint, Error, Protocol, Start, Transport, Unconnected, link_over};

use crate::fixtures::{assert_fails, failure, feed, over_each_transport};

/// Declares the protocol `Greeting` as a separately built program might.
macro_rules! build {
    ($module:ident, [$($option:tt)*], $field:ident) => {
        mod $module {
            #[derive(ipc_core::Protocol)]
            #[protocol(Client, Server $($option)*)]
            pub(crate) enum Greeting {
                #[step]
                Hello { $field: u32 },
            }
        }
    };
}

build!(plain, [], id);
build!(plain_again, [], id);
build!(plain_edited, [], number);
build!(first, [, version = "1"], id);
build!(first_edited, [, version = "1"], number);
build!(second, [, version = "2"], id);

/// Hands an end to a program that takes it for the server of its own `Greeting`.
#[derive(Protocol)]
pub(crate) enum Courier {
    #[step]
    Plain(Unconnected<plain::greeting::Server>),
    #[step]
    First(Unconnected<first::greeting::Server>),
}

/// Opens one end of a link as `E`, and sends the other as the message `label`, whatever its type.
fn deliver<E: Start>(transport: Transport, label: &str) -> (E, courier::server::InOpen) {
    let (ours, theirs) = link_over::<E>(transport).unwrap();
    let (sender, mut receiver) = courier::pair().unwrap();
    Forgery::<Courier>::named(label).value(theirs).unwrap().send(&sender).unwrap();
    (ours.open().unwrap(), receiver.recv().unwrap())
}

/// What each end makes of the other, when `E` meets the server that `label` names.
fn meet<E: Start>(transport: Transport, label: &str) -> [Result<(), Error>; 2] {
    fn check(ours: &impl Endpoint, theirs: Unconnected<impl Start>) -> [Result<(), Error>; 2] {
        let theirs = theirs.open().unwrap();
        [ours.check_open(), theirs.check_open()]
    }
    match deliver::<E>(transport, label) {
        (ours, courier::server::InOpen::Plain(theirs)) => check(&ours, theirs),
        (ours, courier::server::InOpen::First(theirs)) => check(&ours, theirs),
    }
}

#[test]
fn equal_declarations_or_equal_versions_connect() {
    over_each_transport(|transport| {
        let meetings = [
            meet::<plain_again::greeting::Client>(transport, "Plain"),
            meet::<first_edited::greeting::Client>(transport, "First"),
        ];
        meetings.into_iter().flatten().for_each(Result::unwrap);
    });
}

#[test]
fn a_mismatch_names_what_each_end_speaks() {
    over_each_transport(|transport| {
        let meetings = [
            (meet::<feed::Client>(transport, "Plain"), ["`Feed`", "`Greeting`"]),
            (meet::<second::greeting::Client>(transport, "First"), ["version 1", "version 2"]),
            (meet::<plain::greeting::Client>(transport, "First"), ["version 1", "fingerprint"]),
            (meet::<plain_edited::greeting::Client>(transport, "Plain"), ["fingerprint"; 2]),
        ];
        for (outcomes, names) in meetings {
            for error in outcomes.map(failure) {
                assert!(matches!(error, Error::Mismatch(_)), "{error}");
                assert!(names.iter().all(|name| error.to_string().contains(name)), "{error}");
            }
        }
    });
}

#[test]
fn no_message_gets_past_a_mismatch() {
    over_each_transport(|transport| {
        let (client, parcel) = deliver::<second::greeting::Client>(transport, "First");
        let courier::server::InOpen::First(server) = parcel else { panic!() };
        client.hello(1).unwrap();
        assert_fails!(server.open().unwrap().recv(), Mismatch(_));
    });
}
