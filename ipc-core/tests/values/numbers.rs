//! Vectors of numbers, which cross in one copy.

use std::collections::VecDeque;
use std::thread;

use ipc_core::testing::Forgery;
use ipc_core::{Error, Protocol, Serde};
use serde::{Deserialize, Serialize};

use crate::{COMPACT, DESCRIBED, carriers};

type Signed = (Vec<i8>, Vec<i16>, Vec<i32>, Vec<i64>);
type Unsigned = (Vec<u8>, Vec<u16>, Vec<u32>, Vec<u64>);
type Floats = (Vec<f32>, Vec<f64>);
type All = (Signed, Unsigned, Floats);

#[derive(Serialize, Deserialize)]
struct InSerde(All);

carriers!(as_messages: All, as_serde: InSerde);

fn extremes() -> All {
    macro_rules! of {
        ($($type:ident),*) => { ($(vec![$type::MIN, $type::default(), $type::MAX, 1 as $type, 100 as $type],)*) };
    }
    (of!(i8, i16, i32, i64), of!(u8, u16, u32, u64), of!(f32, f64))
}

#[test]
fn every_kind_of_number_arrives_equal() {
    for encoding in [COMPACT, DESCRIBED] {
        assert_eq!(as_messages::carry(extremes(), encoding).unwrap(), extremes());
        let InSerde(all) = as_serde::carry(InSerde(extremes()), encoding).unwrap();
        assert_eq!(all, extremes());
    }
}

/// A vector that was filled one by one has grown by doubling.
#[test]
fn serde_data_is_filled_in_one_copy() {
    let InSerde((signed, _, floats)) = as_serde::carry(InSerde(extremes()), DESCRIBED).unwrap();
    assert_eq!([signed.1.capacity(), floats.0.capacity()], [5, 5]);
}

#[derive(Protocol)]
enum Samples {
    #[step]
    Floats(Vec<f32>),
    #[step]
    Wide(Serde<VecDeque<u64>>),
    #[step]
    Around(Vec<u8>, Vec<u8>, u8),
}

#[test]
fn floats_have_the_bytes_that_they_have_one_by_one() {
    let (client, mut server) = samples::pair().unwrap();
    let one_by_one = VecDeque::from([1.5, -0.0, f32::NAN]);
    Forgery::<Samples>::named("Floats").value(one_by_one.clone()).unwrap().send(&client).unwrap();
    let Ok(samples::server::InOpen::Floats(floats)) = server.recv() else { panic!("no floats") };
    assert!(floats.into_iter().map(f32::to_bits).eq(one_by_one.into_iter().map(f32::to_bits)));
}

#[test]
fn a_typed_array_is_read_into_another_collection_and_refused_if_it_is_cut() {
    let (client, mut server) = samples::pair().unwrap();
    // In CBOR, a typed array of 16 bits with two numbers, and one with a number and a half.
    for body in [&b"\xd8\x45\x44\x01\x00\x00\x01"[..], b"\xd8\x45\x43\x01\x00\x00"] {
        Forgery::<Samples>::named("Wide").bytes(body).send(&client).unwrap();
    }
    assert!(
        matches!(server.recv(), Ok(samples::server::InOpen::Wide(Serde(wide))) if wide == [1, 256])
    );
    assert!(
        matches!(server.recv(), Err(Error::Violation(cut)) if cut.to_string().contains("middle of a number"))
    );
}

#[test]
fn large_vectors_keep_their_place_and_no_bytes_of_an_earlier_message() {
    let (client, mut server) = samples::pair().unwrap();
    let lengths = [300_000, 70_000, 200_001, 65_535, 65_536];
    let vectors = |length: usize| (vec![length as u8; length], vec![!length as u8; length + 1], 7);
    thread::spawn(move || {
        for (first, second, last) in lengths.map(vectors) {
            client.around(first, second, last).unwrap();
        }
    });
    for expected in lengths.map(vectors) {
        let Ok(samples::server::InOpen::Around(first, second, last)) = server.recv() else {
            panic!()
        };
        assert!((first, second, last) == expected);
    }
}
