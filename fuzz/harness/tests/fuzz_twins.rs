//! Each fuzz target's twin: the same harness on the same seeds, with seeded damage for a fuzzer.

use std::collections::BTreeMap;
use std::path::Path;
use std::{fs, panic};

use fastrand::Rng;
use harness::Reached;

/// Lengths and tags at their edges, the markers of bincode's wider integers, and punctuation.
const TELLING_BYTES: &[u8] = b"\0\x01\x02\x7f\x80\xfb\xfc\xfd\xff\n .,:;=/\"<[019";

/// Runs the seeds and then damaged ones. A hundredth of them must reach each of `depths`.
fn twin(target: &str, harness: fn(&[u8]) -> Reached, inputs: usize, depths: &[Reached]) {
    let directory = Path::new(env!("CARGO_MANIFEST_DIR")).join("../seeds").join(target);
    let files = fs::read_dir(directory).unwrap();
    let mut seeds: Vec<_> = files.map(|file| fs::read(file.unwrap().path()).unwrap()).collect();
    seeds.sort();

    let mut random = Rng::with_seed(0);
    let damaged = std::iter::repeat_with(|| damage(&seeds, &mut random));
    let mut tally = BTreeMap::<_, usize>::new();
    for input in seeds.iter().cloned().chain(damaged).take(inputs) {
        let reached = panic::catch_unwind(|| harness(&input));
        let reached = reached.unwrap_or_else(|_| panic!("on b\"{}\"", input.escape_ascii()));
        *tally.entry(reached).or_default() += 1;
    }
    println!("{tally:?}");
    for depth in depths {
        assert!(tally.get(depth) >= Some(&(inputs / 100)), "few reach `{depth}`: {tally:?}");
    }
}

fn damage(seeds: &[Vec<u8>], random: &mut Rng) -> Vec<u8> {
    let mut input = random.choice(seeds).unwrap().clone();
    for _ in 0..random.usize(1..=4) {
        let Some(at) = random.choice(0..input.len()) else { break };
        let span = at..input.len().min(at + random.usize(1..=8));
        match random.u8(..6) {
            0 => input[at] ^= 1 << random.u8(..8),
            1 => input[at] = *random.choice(TELLING_BYTES).unwrap(),
            2 => random.fill(&mut input[span]),
            3 => drop(input.drain(span)),
            _ => {
                let donor = random.choice(seeds).unwrap();
                let graft = donor.iter().skip(random.usize(..donor.len())).take(random.usize(..32));
                input.splice(at..at, graft.copied());
            }
        }
    }
    input
}

#[test]
fn a_child_gets_only_the_callbacks_that_it_was_given() {
    twin("callbacks", harness::callbacks, 3_000, &["called back", "returned", "violation"]);
}

#[test]
fn cookies_stay_where_they_belong() {
    twin("cookies", harness::cookies, 20_000, &["stored", "refused"]);
}

#[test]
fn damaged_images_decode_or_are_broken() {
    twin("decode_image", harness::decode_image, 3_000, &["decoded", "broken"]);
}

#[test]
fn tampered_frames_are_legal_or_end_the_link() {
    twin("ipc_frame", harness::ipc_frame, 5_000, &["delivered", "bad frame", "bad body"]);
}

#[test]
fn damaged_payloads_are_refused_or_cross_again_unchanged() {
    twin("described", harness::described, 10_000, &["accepted", "refused"]);
}

#[test]
fn no_event_is_lost_and_tampered_ones_are_legal_or_end_the_link() {
    twin("events", harness::events, 2_000, &["delivered", "bad frame"]);
}

#[test]
fn no_item_is_lost_and_tampered_streams_are_legal_or_end_the_link() {
    twin("streams", harness::streams, 2_000, &["delivered", "bad frame"]);
}

#[test]
fn no_item_is_lost_and_tampered_uploads_are_legal_or_end_the_link() {
    twin("uploads", harness::uploads, 2_000, &["delivered", "bad frame"]);
}

#[test]
fn no_document_passes_for_an_opaque_resource() {
    twin("orb", harness::orb, 50_000, &["document", "blocked", "passed"]);
}

#[test]
fn scribbled_memory_gives_the_right_bytes_or_an_error() {
    let depths = ["wrapped", "corrupt ring", "intact", "survived", "corrupt link"];
    twin("shared_memory", harness::shared_memory, 10_000, &depths);
}

#[test]
fn no_url_or_redirect_leads_to_a_private_address() {
    twin("ssrf_url", harness::ssrf_url, 50_000, &["permitted", "refused", "names only"]);
}
