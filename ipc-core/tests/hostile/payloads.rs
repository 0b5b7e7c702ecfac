//! Bodies that lie about their lengths, nest without end, or are far larger once decoded. Each is
//! tried on a `Message` and on serde data.

use std::collections::{BTreeMap, HashMap, VecDeque};
use std::ffi::CString;
use std::thread;

use ipc_core::testing::Forgery;
use ipc_core::{Message, Protocol, Transport};
use serde::{Deserialize, Serialize};

use self::payload::Server;
use crate::harness::*;

/// Bytes that the elements of one message may take once decoded.
const MAX_MEMORY: usize = 128 << 20;

/// Sends its content through serde, even if that is a `Message`.
#[derive(Serialize, Deserialize)]
#[serde(transparent)]
pub(crate) struct Serde<T>(T);

/// 8 KiB in memory, and one byte on the wire as `None`.
type Wide = Option<[[u64; 32]; 32]>;

#[derive(Message)]
pub(crate) struct Chain(Option<Box<Chain>>);

#[derive(Message)]
pub(crate) enum Tree {
    Leaf,
    Branch(BTreeMap<u8, Tree>),
}

#[derive(Serialize, Deserialize)]
pub(crate) struct SerdeChain(Option<Box<SerdeChain>>);

#[derive(Serialize, Deserialize)]
pub(crate) enum SerdeTree {
    Leaf,
    Branch(BTreeMap<u8, SerdeTree>),
}

/// Never valid, and quotes the peer in saying so.
#[derive(Serialize, Deserialize)]
#[serde(try_from = "String")]
pub(crate) struct Colour(String);

impl TryFrom<String> for Colour {
    type Error = String;

    fn try_from(name: String) -> Result<Self, String> {
        Err(format!("no colour is called {name}"))
    }
}

#[derive(Protocol)]
pub(crate) enum Payload {
    #[step]
    Text(String),
    #[step]
    Bytes(Vec<u8>),
    #[step]
    Numbers(Vec<u64>),
    #[step]
    Queue(VecDeque<String>),
    #[step]
    Map(HashMap<u32, String>),
    #[step]
    Units(Vec<()>),
    #[step]
    UnitMap(BTreeMap<(), ()>),
    #[step]
    UnitLists(Vec<Vec<()>>),
    #[step]
    Wides(Vec<Wide>),
    #[step]
    Boxes(Vec<Box<Wide>>),
    #[step]
    Chained(Chain),
    #[step]
    Branched(Tree),
    #[step]
    Letter(char),
    #[step]
    Elapsed(std::time::Duration),
    #[step]
    SerdeText(Serde<String>),
    #[step]
    SerdeBytes(CString),
    #[step]
    SerdeNumbers(Serde<Vec<u64>>),
    #[step]
    SerdeQueue(Serde<VecDeque<String>>),
    #[step]
    SerdeMap(Serde<HashMap<u32, String>>),
    #[step]
    SerdeUnits(Serde<Vec<()>>),
    #[step]
    SerdeUnitMap(Serde<BTreeMap<(), ()>>),
    #[step]
    SerdeUnitLists(Serde<Vec<Vec<()>>>),
    #[step]
    SerdeWides(Serde<Vec<Wide>>),
    #[step]
    SerdeBoxes(Serde<Vec<Box<Wide>>>),
    #[step]
    SerdeOptionalBoxes(Serde<Vec<Option<Box<Wide>>>>),
    #[step]
    SerdeChained(SerdeChain),
    #[step]
    SerdeBranched(SerdeTree),
    #[step]
    Paint(Colour),
}

receiver!(Server);

/// The message of that name, and its twin that goes through serde.
fn both_ways(name: &str) -> [String; 2] {
    [name.to_owned(), format!("Serde{name}")]
}

fn collection(name: &str, length: u64, content: &[u8]) -> Forgery<Payload> {
    Forgery::named(name).value(length).unwrap().bytes(content)
}

#[test]
fn an_inner_length_that_lies_is_refused_before_it_is_allocated() {
    for name in ["Text", "Bytes", "Numbers", "Queue", "Map"].into_iter().flat_map(both_ways) {
        for length in [5, 60_000, 16 << 20, 1 << 40, u64::MAX] {
            let reason = format!("a malformed `{name}`");
            assert_refused::<Server>(&reason, || collection(&name, length, &[0; 4]));
        }
    }
}

#[test]
fn elements_that_take_no_bytes_are_bounded_too() {
    let reason = "it claims more elements than it has bytes";
    for name in ["Units", "UnitMap"].into_iter().flat_map(both_ways) {
        assert_refused::<Server>(reason, || collection(&name, u64::MAX, &[]));
    }
    // Each list is within the bound, which is for the whole message.
    for name in both_ways("UnitLists") {
        assert_refused::<Server>(reason, || {
            collection(&name, 3, &[]).value([40_000u64; 3]).unwrap()
        });
    }
}

#[test]
fn a_small_body_cannot_decode_to_unbounded_memory() {
    const COUNT: usize = 3 * MAX_MEMORY / size_of::<Wide>();
    for (name, element) in [
        ("Wides", &[0][..]),
        ("Boxes", &[0]),
        ("SerdeWides", &[0]),
        ("SerdeBoxes", &[0]),
        ("SerdeOptionalBoxes", &[1, 0]),
    ] {
        let forgery = collection(name, COUNT as u64, &element.repeat(COUNT));
        let (error, usage) = outcome::<Server>(Transport::Socket, |client| {
            forgery.send(client).unwrap();
            // Ends the wait at once, should that be accepted.
            Forgery::<Payload>::named("Text").send(client).unwrap();
        });
        assert_violation(&error, &format!("`{name}` (it would take over 128 MiB once decoded)"));
        assert!(usage.peak < MAX_MEMORY + SMALL_HEAP, "{name}: {usage:?}");
    }
}

/// Each recursive message, the bytes that open one more level, and how many of those are legal.
/// Serde counts an enum or struct apart from the map or option in it.
const RECURSIVE: [(&str, &[u8], usize); 4] = [
    ("Chained", &[1], 127),
    ("Branched", &[1, 1, 0], 127),
    ("SerdeChained", &[1], 63),
    ("SerdeBranched", &[1, 1, 0], 63),
];

fn nest(name: &str, level: &[u8], depth: usize) -> Forgery<Payload> {
    Forgery::named(name).bytes(&level.repeat(depth)).bytes(&[0])
}

#[test]
fn nesting_beyond_the_limit_is_refused() {
    for (name, level, legal) in RECURSIVE {
        for depth in [legal + 1, 100_000] {
            assert_refused::<Server>("it nests deeper than 128 levels", || {
                nest(name, level, depth)
            });
        }
    }
}

#[test]
fn the_deepest_legal_value_decodes_on_a_default_stack() {
    for (name, level, legal) in RECURSIVE {
        let (client, mut server) = payload::pair().unwrap();
        nest(name, level, legal).send(&client).unwrap();
        let decoding = thread::Builder::new().stack_size(2 << 20);
        decoding.spawn(move || server.recv().map(drop)).unwrap().join().unwrap().unwrap();
    }
}

#[test]
fn a_value_outside_its_type_is_refused() {
    for (name, body) in [
        ("Text", &[2, 0xc3, 0x28][..]),
        ("Letter", &[0xed, 0xa0, 0x80]),
        ("Letter", &[3, 0xed, 0xa0, 0x80]),
        ("Chained", &[2]),
        ("Branched", &[2]),
        ("SerdeBytes", &[2, 0, 1]),
        ("SerdeChained", &[2]),
        ("SerdeBranched", &[2]),
    ] {
        let reason = format!("a malformed `{name}`");
        assert_refused::<Server>(&reason, || Forgery::named(name).bytes(body));
    }
    assert_refused::<Server>("a malformed `Elapsed`", || {
        Forgery::named("Elapsed").value((u64::MAX, u32::MAX)).unwrap()
    });
}

fn paint(colour: String) -> Forgery<Payload> {
    Forgery::of(Payload::Paint(Colour(colour))).unwrap()
}

#[test]
#[cfg_attr(any(feature = "postcard", not(feature = "bincode")), ignore = "postcard drops reasons")]
fn a_reason_that_quotes_the_peer_is_escaped() {
    assert_refused::<Server>(r"no colour is called \u{1b}[31m\r\n\u{9b}\u{202e}red)", || {
        paint("\x1b[31m\r\n\u{9b}\u{202e}red".into())
    });
}

#[test]
#[cfg_attr(any(feature = "postcard", not(feature = "bincode")), ignore = "postcard drops reasons")]
fn a_failed_link_keeps_only_the_start_of_a_long_reason() {
    let forgery = paint("é".repeat(SMALL_HEAP));
    let (error, _) = outcome::<Server>(Transport::Socket, |client| forgery.send(client).unwrap());
    assert_violation(&error, "no colour is called éé");
    assert!(error.to_string().matches('é').count() < 128);
    // The error alone is measured, since the process may keep the frame's buffer for the next one.
    let held = crate::allocator::held_by(error);
    assert!((1..4096).contains(&held), "{held}");
}
