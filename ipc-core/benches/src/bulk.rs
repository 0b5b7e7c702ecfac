//! A large vector, to a sandboxed function or there and back.

use std::hint::black_box;
use std::mem::MaybeUninit;

use crate::iceoryx;
use crate::race::{Race, checksum, checksum_of_fill, entrant};
use crate::timing::{Timing, each};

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
    let large = |name, bytes, count, targets| Race {
        name,
        entrants: vec![
            entrant("Vec<u8>", move || passed_on(bytes, count, |bytes| same_bytes(bytes).unwrap())),
            entrant("four clones", move || {
                passed_on(bytes, count, |bytes| {
                    (0..4).fold(bytes, |bytes, _| black_box(bytes.clone()))
                })
            }),
        ],
        targets,
    };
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
                entrant("Vec<u8>", || made_anew(7, |bytes| same_bytes(bytes).unwrap())),
                entrant("iceoryx2", || {
                    iceoryx::with_echo::<MIB>(|ports| {
                        each(TRIPS, || {
                            ports.send(|sample| sample.fill(MaybeUninit::new(7)));
                            ports.receive(|sample| check(sample, 7, MIB));
                        })
                    })
                }),
                entrant("Vec<f32>", || made_anew(0.7, |floats| same_floats(floats).unwrap())),
            ],
            targets: vec![("Vec<u8>", "iceoryx2", 0.5)],
        },
        large("there and back, 15 MiB", 15 * MIB, 20, Vec::new()),
        large("there and back, 100 MiB", 100 * MIB, 2, vec![("Vec<u8>", "four clones", 2.0)]),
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

/// Each trip starts by making its 1 MiB.
fn made_anew<T: Copy + PartialEq>(element: T, mut trip: impl FnMut(Vec<T>) -> Vec<T>) -> Timing {
    each(TRIPS, || check(&trip(black_box(vec![element; MIB / size_of::<T>()])), element, MIB))
}

/// Each trip takes what the last one gave.
fn passed_on(bytes: usize, count: u32, mut trip: impl FnMut(Vec<u8>) -> Vec<u8>) -> Timing {
    let mut vector = trip(vec![7; bytes]);
    each(count, || {
        vector = trip(std::mem::take(&mut vector));
        check(&vector, 7, bytes);
    })
}
