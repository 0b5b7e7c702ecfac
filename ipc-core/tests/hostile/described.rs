//! The budgets hold for described payloads, and for large bodies.

use std::collections::BTreeMap;

use ipc_core::testing::Forgery;
use ipc_core::{Protocol, Serde, Transport};
use serde::{Deserialize, Serialize, de};
use serde_json::Value;

use self::wordy::Server;
use crate::harness::*;

// CBOR's first bytes.
const ARRAY: u8 = 0x9f;
const MAP: u8 = 0xbf;
const END: u8 = 0xff;
const NULL: u8 = 0xf6;
const SOME: u8 = 0xc6;
const LONG_TEXT: u8 = 0x7b;
const LONG_BYTES: u8 = 0x5b;
const LONG_ARRAY: u8 = 0x9b;
const BYTE_ARRAY: [u8; 2] = [0xd8, 64];

const LARGE: usize = 17 << 20;

#[derive(Serialize, Deserialize)]
pub(crate) struct Empty {}

#[derive(Serialize, Deserialize)]
#[serde(untagged)]
pub(crate) enum Guess {
    List(Vec<Guess>),
    Nothing(Option<u8>),
}

/// Each variant reads all that is inside before it fails.
#[derive(Serialize, Deserialize)]
#[serde(untagged)]
pub(crate) enum Retry {
    List(Vec<Retry>),
    Single((Box<Retry>,)),
    Pair(Box<Retry>, u8),
}

#[derive(Serialize, Deserialize)]
#[serde(tag = "t")]
pub(crate) enum Tagged {
    A { a: Retry },
}

#[derive(Serialize, Deserialize)]
pub(crate) struct Flat {
    #[serde(flatten)]
    rest: BTreeMap<String, Guess>,
}

/// An enum that takes any value as its variant's name.
#[derive(Serialize)]
pub(crate) struct AnyVariant;

impl<'de> Deserialize<'de> for AnyVariant {
    fn deserialize<D: de::Deserializer<'de>>(input: D) -> Result<Self, D::Error> {
        input.deserialize_enum("AnyVariant", &[], Self)
    }
}

impl<'de> de::Visitor<'de> for AnyVariant {
    type Value = Self;

    fn expecting(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str("any variant")
    }

    fn visit_enum<A: de::EnumAccess<'de>>(self, variant: A) -> Result<Self, A::Error> {
        variant.variant::<de::IgnoredAny>().map(|_| self)
    }
}

#[derive(Serialize, Deserialize)]
pub(crate) struct Wides(Vec<Option<[[u64; 32]; 32]>>);

#[derive(Protocol)]
#[protocol(described)]
pub(crate) enum Wordy {
    #[step]
    Json(Value),
    #[step]
    Ignoring(Empty),
    #[step]
    Guessing(Guess),
    #[step]
    Flattened(Flat),
    #[step]
    Wide(Wides),
    #[step(max_size = LARGE + 16)]
    Large(Vec<u8>),
    #[step]
    Failure(std::io::Error),
    #[step]
    Retrying(Retry),
    #[step]
    RetryingInside(Tagged),
    #[step]
    Naming(AnyVariant),
}

receiver!(Server);

/// Each message that takes any value, and the bytes that lead up to that value.
const OPEN_ENDED: [(&str, &[u8]); 4] = [
    ("Json", &[]),
    ("Guessing", &[]),
    ("Ignoring", &[MAP, 0x61, b'a']),
    ("Flattened", &[MAP, 0x61, b'a']),
];

/// The message of that name, with these bytes as its serde data.
fn holding(name: &str, parts: &[&[u8]]) -> Forgery<Wordy> {
    Forgery::named(name).field::<Serde<()>>("0", &parts.concat()).unwrap()
}

#[test]
fn a_field_that_is_repeated_or_not_of_its_size_is_refused() {
    let field = |name: &[u8], length: u32, descriptors| {
        Forgery::named("Json")
            .bytes(&[1])
            .bytes(name)
            .bytes(&[0; 4])
            .bytes(&length.to_le_bytes())
            .bytes(&[descriptors])
    };
    assert_refused::<Server>("the body ends early", || field(b"x", u32::MAX, 0));
    assert_refused::<Server>("too few descriptors", || field(b"x", 0, 1));
    assert_refused::<Server>("does not match its declared length", || {
        holding("Json", &[&[NULL, NULL]])
    });
    assert_refused::<Server>("appears twice", || {
        holding("Json", &[&[NULL]]).field::<Serde<()>>("0", &[NULL]).unwrap()
    });
}

#[test]
fn nesting_of_any_kind_is_bounded_even_in_a_field_that_is_ignored() {
    for (name, start) in OPEN_ENDED {
        for level in [&[ARRAY][..], &[MAP, 0x60], &[SOME]] {
            assert_refused::<Server>("it nests deeper than 128 levels", || {
                holding(name, &[start, &level.repeat(100_000)])
            });
        }
    }
}

#[test]
fn a_described_length_that_lies_is_refused_before_it_is_allocated() {
    let typed = [BYTE_ARRAY[0], BYTE_ARRAY[1], LONG_BYTES];
    for (name, start) in OPEN_ENDED {
        for kind in [&[LONG_TEXT][..], &[LONG_BYTES], &[LONG_ARRAY], &typed] {
            for length in [16 << 20, u64::MAX] {
                assert_refused::<Server>(&format!("a malformed `{name}`"), || {
                    holding(name, &[start, kind, &length.to_be_bytes()])
                });
            }
        }
    }
}

#[test]
fn nesting_is_bounded_in_the_name_of_a_variant() {
    assert_refused::<Server>("it nests deeper than 128 levels", || {
        holding("Naming", &[&[MAP], &[ARRAY; 100_000]])
    });
}

#[test]
fn a_small_described_body_cannot_decode_to_unbounded_memory() {
    const MAX_MEMORY: usize = 128 << 20;
    let nulls = |count| [&[ARRAY][..], &vec![NULL; count], &[END]].concat();
    let typed =
        [&BYTE_ARRAY[..], &[LONG_BYTES], &(8u64 << 20).to_be_bytes(), &[0; 8 << 20]].concat();
    for (name, body) in [
        ("Wide", nulls(50_000)),
        ("Json", nulls(8 << 20)),
        ("Guessing", nulls(8 << 20)),
        ("Json", typed),
    ] {
        let forgery = holding(name, &[&body]);
        let (error, usage) =
            outcome::<Server>(Transport::Socket, |client| forgery.send(client).unwrap());
        assert_violation(&error, &format!("`{name}` (it would take over 128 MiB once decoded)"));
        // A vector's spare capacity, and the body itself, come on top.
        assert!(usage.peak < 2 * MAX_MEMORY + (32 << 20), "{name}: {usage:?}");
    }
}

/// `inside`, in this many arrays.
fn buried(depth: usize, inside: &[u8]) -> Vec<u8> {
    [&vec![ARRAY; depth][..], inside, &vec![END; depth]].concat()
}

#[test]
fn an_untagged_type_cannot_be_made_to_try_its_variants_without_end() {
    let text = [&[LONG_TEXT][..], &(1u64 << 20).to_be_bytes(), &[b'a'; 1 << 20]].concat();
    let tagged = |value: &[u8]| [b"\xbf\x61t\x61A\x61a", value, &[END]].concat();
    for (name, body) in [
        ("Retrying", buried(100, &[NULL])),
        ("Retrying", buried(40, &[NULL; 10_000])),
        ("Retrying", buried(20, &text)),
        ("RetryingInside", tagged(&buried(100, &[NULL]))),
    ] {
        let forgery = holding(name, &[&body]);
        let (error, _) =
            outcome::<Server>(Transport::Socket, |client| forgery.send(client).unwrap());
        assert_violation(&error, "`untagged` enums nest too deeply");
    }
}

#[test]
fn the_copies_that_serde_makes_at_each_untagged_level_count_as_decoded_size() {
    let forgery = holding("Guessing", &[&buried(100, &[NULL; 100_000])]);
    let (error, usage) = outcome::<Server>(Transport::Socket, |client| {
        forgery.send(client).unwrap();
        // Ends the wait at once, should that be accepted.
        Forgery::<Wordy>::named("Json").send(client).unwrap();
    });
    assert_violation(&error, "it would take over 128 MiB once decoded");
    assert!(usage.peak < 128 << 20, "{usage:?}");
}

#[test]
fn random_described_bodies_never_panic() {
    let mut rng = fastrand::Rng::with_seed(7);
    let common = [ARRAY, MAP, END, END, NULL, SOME, 0x60, 0x61, 0x01, 0xd8, 64, 0x41, 0xc2, 0xc3];
    let mut accepted = 0;
    for _ in 0..5000 {
        let (name, start) = OPEN_ENDED[rng.usize(..OPEN_ENDED.len())];
        let body: Vec<_> = (0..rng.u8(1..8))
            .map(|_| if rng.u8(..8) == 0 { rng.u8(..) } else { common[rng.usize(..common.len())] })
            .collect();
        let (client, mut server) = wordy::pair().unwrap();
        holding(name, &[start, &body]).send(&client).unwrap();
        match server.recv() {
            Ok(_) => accepted += 1,
            Err(error) => assert_violation(&error, "a malformed"),
        }
    }
    assert!(accepted > 0);
}

#[test]
fn a_large_body_has_its_limit_and_takes_memory_only_as_it_arrives() {
    let large = |length: usize| Forgery::<Wordy>::named("Large").claim_length(length as u32);
    assert_refused::<Server>("over its limit of 17825808", || large(LARGE + 17));
    for transport in TRANSPORTS {
        let (client, server) = open::<wordy::Client>(transport);
        large(LARGE).bytes(&[0; 32 << 10]).send(&client).unwrap();
        let (outcome, usage) =
            crate::allocator::measure(|| ipc_core::Endpoint::check_open(&server));
        assert!(outcome.is_ok() && usage.peak < SMALL_HEAP, "{usage:?}");
    }

    let (client, mut server) = wordy::pair().unwrap();
    std::thread::spawn(move || client.large(vec![7; LARGE]).unwrap());
    assert!(
        matches!(server.recv(), Ok(wordy::server::InOpen::Large(bytes)) if bytes == [7; LARGE])
    );
}

#[test]
fn an_error_has_from_one_to_sixty_four_causes() {
    for (count, reason) in [(0, "an error is empty"), (65, "an error has over 64 causes")] {
        assert_refused::<Server>(reason, || {
            Forgery::named("Failure")
                .field::<std::io::Error>("0", &[&[count][..], &[0; 130]].concat())
                .unwrap()
        });
    }
}
