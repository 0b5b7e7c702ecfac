//! A large vector, to a sandboxed function and back.

use std::hint::black_box;
use std::mem::MaybeUninit;

use crate::iceoryx;
use crate::race::{Race, entrant};
use crate::timing::{Timing, each};

const MIB: usize = 1 << 20;

#[ipc_core::sandboxed(reuse)]
fn same_bytes(bytes: Vec<u8>) -> Vec<u8> {
    bytes
}

#[ipc_core::sandboxed(reuse)]
fn same_floats(floats: Vec<f32>) -> Vec<f32> {
    floats
}

pub fn races() -> Vec<Race> {
    let large = |name, bytes, count| Race {
        name,
        entrants: vec![
            entrant("Vec<u8>", move || passed_on(bytes, count, |bytes| same_bytes(bytes).unwrap())),
            entrant("four copies", move || {
                let mut other = vec![0; bytes];
                passed_on(bytes, count, |bytes| copy_four_times(bytes, &mut other))
            }),
            entrant("four clones", move || {
                passed_on(bytes, count, |bytes| {
                    (0..4).fold(bytes, |bytes, _| black_box(bytes.clone()))
                })
            }),
        ],
        targets: vec![("Vec<u8>", "four copies", 0.5)],
    };
    vec![
        Race {
            name: "there and back, 1 MiB",
            entrants: vec![
                entrant("Vec<u8>", || made_anew(7, |bytes| same_bytes(bytes).unwrap())),
                entrant("Vec<f32>", || made_anew(0.7, |floats| same_floats(floats).unwrap())),
                entrant("four copies", || {
                    let mut other = vec![0; MIB];
                    made_anew(7, |bytes| copy_four_times(bytes, &mut other))
                }),
                entrant("iceoryx2", || {
                    iceoryx::with_echo::<MIB>(|ports| {
                        each(1000, || {
                            ports.send(|sample| sample.fill(MaybeUninit::new(7)));
                            ports.receive(|sample| check(sample, 7, MIB));
                        })
                    })
                }),
            ],
            targets: vec![("Vec<u8>", "four copies", 0.25), ("Vec<f32>", "four copies", 0.25)],
        },
        large("there and back, 15 MiB", 15 * MIB, 40),
        large("there and back, 100 MiB", 100 * MIB, 4),
    ]
}

/// Looks at one element in every page, so that checking does not outweigh the work.
fn check<T: Copy + PartialEq>(elements: &[T], element: T, bytes: usize) {
    assert_eq!(size_of_val(elements), bytes);
    assert!(elements.iter().step_by(4096 / size_of::<T>()).all(|&found| found == element));
}

/// Each trip starts by making its 1 MiB.
fn made_anew<T: Copy + PartialEq>(element: T, mut trip: impl FnMut(Vec<T>) -> Vec<T>) -> Timing {
    each(1000, || check(&trip(black_box(vec![element; MIB / size_of::<T>()])), element, MIB))
}

/// Each trip takes what the last one gave.
fn passed_on(bytes: usize, count: u32, mut trip: impl FnMut(Vec<u8>) -> Vec<u8>) -> Timing {
    let mut vector = trip(vec![7; bytes]);
    each(count, || {
        vector = trip(std::mem::take(&mut vector));
        check(&vector, 7, bytes);
    })
}

/// Both buffers already have their pages.
fn copy_four_times(mut bytes: Vec<u8>, other: &mut [u8]) -> Vec<u8> {
    for _ in 0..2 {
        black_box(&mut *other).copy_from_slice(&bytes);
        black_box(&mut bytes).copy_from_slice(other);
    }
    bytes
}
