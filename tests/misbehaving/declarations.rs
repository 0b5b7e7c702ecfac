//! Every illegal pair of state and message of every protocol, from each side, on a plain link.

use contracts::*;
use ipc_core::testing::{Forgery, illegal_pairs};
use ipc_core::{Endpoint, Error, Protocol, Start};

use crate::stage::turn;
use crate::support::GUARD;

/// `reach` brings a new link to a state honestly. Gives the protocol's name.
fn refuses_all<E: Start, A: Endpoint, B: Endpoint>(reach: impl Fn(&str) -> (A, B)) -> &'static str {
    fn check<P: Protocol>(from: &impl Endpoint, to: &impl Endpoint, state: &str, message: &str) {
        let _ = Forgery::<P>::named(message).send(from);
        match crate::support::eventually("the link ends", || to.check_open().err()) {
            Error::Violation(it) => assert_eq!((it.state(), it.message()), (state, Some(message))),
            // A session that is over has no reason to read.
            Error::Closed if state == "End" => {}
            other => panic!("`{message}` in `{state}` gave {other:?}"),
        }
    }
    for (state, message) in illegal_pairs::<E>() {
        let (first, second) = reach(state);
        check::<E::Protocol>(&first, &second, state, message);
    }
    for (state, message) in illegal_pairs::<E::Peer>() {
        let (first, second) = reach(state);
        check::<E::Protocol>(&second, &first, state, message);
    }
    E::Protocol::SPEC.name()
}

fn of_one_state<E: Start>() -> &'static str {
    refuses_all::<E, _, _>(|_| {
        let (first, second) = ipc_core::link::<E>().unwrap();
        (first.open().unwrap(), second.open().unwrap())
    })
}

/// Lists, for each state after the first, the steps that lead there: sender, message, receiver.
macro_rules! of_many_states {
    ($module:ident::$side:ident, $first:ident, $second:ident;
     $($($state:literal)|+ => $from:ident.$step:ident($($value:expr),*) -> $to:ident;)*) => {
        refuses_all::<$module::$side, _, _>(|state| {
            let (first, second) = $module::pair().unwrap();
            let mut $first = $module::$first::Any::from(first);
            let mut $second = $module::$second::Any::from(second);
            $(if matches!(state, $($state)|+) {
                $from.$step($($value),*).unwrap();
                drop($to.recv_timeout(GUARD).unwrap());
            })*
            ($first, $second)
        })
    };
}

fn end<E: Start>() -> ipc_core::Unconnected<E> {
    ipc_core::link().unwrap().0
}

fn document() -> Document {
    let (url, body) = ("about:blank".parse().unwrap(), Body::Inline(Vec::new()));
    Document {
        url,
        content_type: ContentType::default(),
        refresh: String::new(),
        body,
        viewport: Size::default(),
        framing: Framing::Live,
        scroll: None,
        scripts: false,
        presentation: Default::default(),
        budget: 0,
    }
}

#[test]
fn every_illegal_pair_of_every_protocol_is_refused() {
    let _turn = turn();
    let mut tried = vec![
        of_many_states! { rendering::Broker, broker, renderer;
            "Showing" | "End" => broker.load(document(), end()) -> renderer;
            "End" => renderer.failed(Refusal::Document("".into())) -> broker;
        },
        of_many_states! { net_control::Broker, broker, net;
            "StartFromIdle" | "Serving" | "End" => broker.start(NetSettings::default(), end(), end(), None, None) -> net;
            "Serving" => net.start_started() -> broker;
            "End" => net.start_refused("".into()) -> broker;
        },
        of_many_states! { vault_control::Broker, broker, vault;
            "OpenFromIdle" | "Serving" | "End" => broker.open(None) -> vault;
            "Serving" => vault.open_opened() -> broker;
            "End" => vault.open_unreadable("".into()) -> broker;
        },
        of_many_states! { storage_control::Broker, broker, storage;
            "OpenFromIdle" | "Serving" | "End" => broker.open(None, Quotas::default()) -> storage;
            "Serving" => storage.open_opened() -> broker;
            "End" => storage.open_unreadable("".into()) -> broker;
        },
        of_many_states! { decoding::Broker, broker, decoder;
            "Working" | "End" => broker.decode(crate::decoders::encoded("")) -> decoder;
            "End" => decoder.broken("".into()) -> broker;
        },
        of_many_states! { mixing::Broker, broker, audio;
            "Playing" | "FinishFromPlaying" | "End" =>
                broker.start(std::io::pipe().unwrap().1.into(), GUARD) -> audio;
            "FinishFromPlaying" | "End" => broker.finish() -> audio;
            "End" => audio.finish_done(Ok(())) -> broker;
        },
        of_one_state::<granting::Renderer>(),
        of_one_state::<lookups::Net>(),
        of_one_state::<relaying::Net>(),
        of_one_state::<fetching::Client>(),
        of_one_state::<loading::Client>(),
        of_one_state::<page_cookies::Client>(),
        of_one_state::<cookie_jar::Net>(),
        of_one_state::<local_storage::Client>(),
        of_one_state::<font_control::Broker>(),
        of_one_state::<fonts::Client>(),
        of_one_state::<gpu_control::Broker>(),
        of_one_state::<painting::Renderer>(),
        of_one_state::<viewing::Broker>(),
    ];
    let mut declared = Vec::from_iter(PROTOCOLS.iter().map(|protocol| protocol.name()));
    tried.sort_unstable();
    declared.sort_unstable();
    assert_eq!(tried, declared);
}
