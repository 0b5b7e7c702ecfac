//! Values past the 16 MiB that follow a header.

use std::time::Duration;

use ipc_core::capability::SealedBytes;
#[cfg(linux_backend)]
use ipc_core::sandbox::Policy;
use ipc_core::{Function, Role, Serde, sandboxed};
use serde::{Deserialize, Serialize};

use crate::assert_mentions;

const MIB: usize = 1 << 20;

/// Generous, since a debug build copies slowly on a busy machine.
const TIMEOUT: Duration = Duration::from_secs(120);

/// Has every value of a byte, and a period that no buffer's size shares.
fn pattern(length: usize) -> Vec<u8> {
    let mut bytes = (0..=256).map(|index| index as u8).collect::<Vec<_>>().repeat(length / 257 + 1);
    bytes.truncate(length);
    bytes
}

#[derive(Serialize, Deserialize)]
struct Picture {
    pixels: Vec<u8>,
}

#[sandboxed]
fn wrap(bytes: &[u8]) -> Picture {
    Picture { pixels: bytes.to_vec() }
}

#[sandboxed(reuse)]
fn echo(bytes: Vec<u8>) -> Vec<u8> {
    bytes
}

#[test]
fn a_hundred_mebibytes_go_each_way_with_no_option() {
    let bytes = pattern(100 * MIB);
    assert!(wrap(&bytes).unwrap().pixels == bytes);
    assert!(echo(bytes.clone()).unwrap() == bytes);
}

#[test]
fn sizes_around_the_largest_inline_body_arrive_whole() {
    for length in (16 * MIB + 1015)..(16 * MIB + 1022) {
        let bytes = pattern(length);
        assert!(echo(bytes.clone()).unwrap() == bytes, "{length}");
    }
}

#[sandboxed]
fn length(bytes: &[u8]) -> usize {
    bytes.len()
}

#[sandboxed(max_size = 300 * MIB)]
fn length_of_more(bytes: &[u8]) -> usize {
    bytes.len()
}

#[test]
fn the_limit_is_named_and_can_be_raised() {
    let bytes = vec![0; 256 * MIB];
    assert_mentions(length(&bytes).unwrap_err(), "over its limit of 268435456; raise `max_size`");
    assert_eq!(length_of_more(&bytes).unwrap(), bytes.len());
}

static PLAIN: Role<Function<Vec<u8>, Serde<Picture>>> =
    Role::function("plain", |pixels| Serde(Picture { pixels }));
static SEALED: Role<Function<SealedBytes, usize>> =
    Role::function("sealed", |bytes: SealedBytes| bytes.len()).max_size(100 * MIB);
ipc_core::register!(PLAIN, SEALED);

#[test]
fn a_function_role_can_raise_its_limits_and_take_a_serde_type() {
    let bytes = pattern(20 * MIB);
    assert_mentions(PLAIN.call(bytes.clone(), TIMEOUT).err().unwrap(), "raise `max_size`");
    assert!(PLAIN.max_size(21 * MIB).call(bytes.clone(), TIMEOUT).unwrap().0.pixels == bytes);
    assert_eq!(SEALED.call(SealedBytes::new(&bytes), TIMEOUT).unwrap(), bytes.len());
}

#[cfg(linux_backend)]
#[sandboxed(policy = || Policy::tolerant().max_file_size(1 << 20))]
fn blank(length: usize) -> Vec<u8> {
    vec![0; length]
}

#[test]
#[cfg(linux_backend)]
fn a_result_over_the_limit_on_files_names_that_limit() {
    assert_mentions(blank(17 * MIB).unwrap_err(), "raise `Policy::max_file_size`");
}

#[cfg(linux_backend)]
#[sandboxed(reuse, policy = || Policy::tolerant().max_memory(64 << 20))]
fn can_reserve(bytes: usize, _beside: &[u8]) -> bool {
    Vec::<u8>::new().try_reserve_exact(bytes).is_ok()
}

#[test]
#[cfg(linux_backend)]
fn a_large_message_leaves_a_small_process_its_memory() {
    assert!(can_reserve(52 * MIB, &[]).unwrap());
    can_reserve(0, &pattern(15 * MIB)).unwrap();
    assert!(can_reserve(52 * MIB, &[]).unwrap());
}
