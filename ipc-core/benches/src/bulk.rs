//! A large vector, to a sandboxed function or there and back.

use std::hint::black_box;
use std::mem::MaybeUninit;

use crate::race::{CACHE_LINE, Race, checksum, checksum_of_fill, entrant};
use crate::timing::{Timing, each};
use crate::{floor, iceoryx};

const MIB: usize = 1 << 20;

/// Trips of 1 MiB in a round.
const TRIPS: u32 = 1000;

#[ipc_core::sandboxed(reuse)]
fn same_bytes(bytes: Vec<u8>) -> Vec<u8> {
    bytes
}

#[ipc_core::sandboxed(reuse)]
fn same_floats(floats: Vec<f32>) -> Vec<f32> {
    floats
}

#[ipc_core::sandboxed(reuse)]
fn sum(bytes: &[u8]) -> u64 {
    checksum(bytes)
}

pub fn races() -> Vec<Race> {
    vec![
        Race {
            name: "a slice in, 1 MiB",
            entrants: vec![
                entrant("&[u8]", || summed(|bytes| sum(bytes).unwrap())),
                entrant("iceoryx2", || {
                    let answer = |sample: &[u8; MIB], answer: &mut [MaybeUninit<u8>]| {
                        answer.write_copy_of_slice(&checksum(sample).to_ne_bytes());
                    };
                    iceoryx::with_peer::<MIB, 8>(1, answer, |ports| {
                        summed(|bytes| {
                            ports.send(|sample| _ = sample.write_copy_of_slice(bytes));
                            ports.receive(|&sum| u64::from_ne_bytes(sum))
                        })
                    })
                }),
            ],
            targets: vec![("&[u8]", "iceoryx2", 1.0 / 1.5)],
        },
        Race {
            name: "there and back, 1 MiB",
            entrants: vec![
                entrant("Vec<u8>", || made_anew::<u8>(|bytes| same_bytes(bytes).unwrap())),
                entrant(CACHE_LINE, floor::cache_line),
                entrant("iceoryx2", || {
                    iceoryx::with_echo::<MIB>(|ports| {
                        each_with_a_new_byte(|byte| {
                            ports.send(|sample| sample.fill(MaybeUninit::new(byte)));
                            ports.receive(|sample| check(sample, byte, MIB));
                        })
                    })
                }),
                entrant("Vec<f32>", || made_anew::<f32>(|floats| same_floats(floats).unwrap())),
            ],
            targets: vec![("Vec<u8>", "iceoryx2", 0.5)],
        },
        Race {
            name: "there and back, 100 MiB",
            entrants: vec![
                entrant("Vec<u8>", || passed_on(|bytes| same_bytes(bytes).unwrap())),
                entrant("four clones", || {
                    passed_on(|bytes| (0..4).fold(bytes, |bytes, _| black_box(bytes.clone())))
                }),
            ],
            targets: vec![("Vec<u8>", "four clones", 2.0)],
        },
    ]
}

/// Each trip sends the same slice, all of which the peer reads.
fn summed(mut sum: impl FnMut(&[u8]) -> u64) -> Timing {
    let bytes = vec![7; MIB];
    each(TRIPS, || assert_eq!(sum(black_box(&bytes)), checksum_of_fill(7, MIB)))
}

/// Looks at one element in every page, so that checking does not outweigh the work.
fn check<T: Copy + PartialEq>(elements: &[T], element: T, bytes: usize) {
    assert_eq!(size_of_val(elements), bytes);
    assert!(elements.iter().step_by(4096 / size_of::<T>()).all(|&found| found == element));
}

/// A buffer that is left over from an earlier trip then fails the check.
fn each_with_a_new_byte(mut trip: impl FnMut(u8)) -> Timing {
    let mut bytes = (1..=u8::MAX).cycle();
    each(TRIPS, || trip(bytes.next().unwrap()))
}

/// Each trip starts by making its 1 MiB.
fn made_anew<T: Copy + PartialEq + From<u8>>(mut trip: impl FnMut(Vec<T>) -> Vec<T>) -> Timing {
    each_with_a_new_byte(|byte| {
        check(&trip(black_box(vec![byte.into(); MIB / size_of::<T>()])), byte.into(), MIB);
    })
}

/// Each trip takes what the last one gave.
fn passed_on(mut trip: impl FnMut(Vec<u8>) -> Vec<u8>) -> Timing {
    let mut vector = trip(vec![7; 100 * MIB]);
    each(2, || {
        vector = trip(std::mem::take(&mut vector));
        check(&vector, 7, 100 * MIB);
    })
}
