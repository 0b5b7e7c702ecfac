//! Large arguments and results.

use std::io::{PipeReader, PipeWriter, Read, Write};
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
fn sizes_around_those_at_which_the_route_changes_arrive_whole() {
    for edge in [64 << 10, 256 << 10, 16 * MIB + 1024] {
        for length in edge - 8..edge + 2 {
            let bytes = pattern(length);
            assert!(echo(bytes.clone()).unwrap() == bytes, "{length}");
            assert!(join(&bytes, "", Vec::new(), None).unwrap() == bytes, "{length}");
        }
    }
}

#[sandboxed(reuse)]
fn join(lent: &[u8], text: &str, moved: Vec<u8>, nested: Option<Option<Vec<u8>>>) -> Vec<u8> {
    let marker = matches!(nested, Some(None)).then_some(b'?');
    [lent, text.as_bytes(), &moved, &nested.flatten().unwrap_or_default(), marker.as_slice()]
        .concat()
}

#[test]
fn any_mix_of_large_and_small_arguments_arrives_whatever_came_before() {
    let mut random = fastrand::Rng::with_seed(5);
    for round in 0..150 {
        let [lent, text, moved, nested] = [(); 4].map(|()| {
            let most = random.choice([1, 100, 70_000, 600_000]).unwrap();
            let mut bytes = pattern(random.usize(..most));
            bytes.iter_mut().take(8).for_each(|byte| *byte = round);
            bytes
        });
        let (text, nested) = ("é".repeat(text.len() / 2), random.bool().then_some(nested));
        let last = nested.as_deref().unwrap_or(b"?");
        let expected = [&lent, text.as_bytes(), &moved, last].concat();
        assert!(join(&lent, &text, moved, Some(nested)).unwrap() == expected, "round {round}");
    }
}

#[test]
#[cfg(linux_backend)]
fn a_large_argument_is_borrowed_from_memory_that_is_reused_and_that_the_child_cannot_write() {
    use nix::errno::Errno;
    use nix::sys::mman::{ProtFlags, mprotect};
    use nix::unistd::{SysconfVar, sysconf};

    #[sandboxed]
    #[expect(unsafe_code, reason = "a compromised child")]
    fn make_writable(bytes: &[u8]) -> Result<(), i32> {
        let page = sysconf(SysconfVar::PAGE_SIZE).unwrap().unwrap() as usize;
        let start = std::ptr::NonNull::from(&bytes[bytes.as_ptr().align_offset(page)]);
        // SAFETY: the page stays readable, and nothing writes it.
        let outcome =
            unsafe { mprotect(start.cast(), 1, ProtFlags::PROT_READ | ProtFlags::PROT_WRITE) };
        outcome.map_err(|errno| errno as i32)
    }

    #[sandboxed(reuse)]
    fn mapping_of(bytes: &[u8]) -> String {
        let holds = |line: &&str| {
            let (start, end) = line.split(' ').next().unwrap().split_once('-').unwrap();
            let [start, end] = [start, end].map(|it| usize::from_str_radix(it, 16).unwrap());
            (start..end).contains(&bytes.as_ptr().addr())
        };
        std::fs::read_to_string("/proc/self/maps").unwrap().lines().find(holds).unwrap().into()
    }

    let first = mapping_of(&pattern(MIB)).unwrap();
    assert!(first.contains(" r--s ") && first.contains("memfd:"), "{first}");
    assert_eq!(mapping_of(&pattern(MIB / 2)).unwrap(), first);
    assert_eq!(make_writable(&pattern(MIB)).unwrap(), Err(Errno::EACCES as i32));
}

struct Reader;

#[sandboxed]
impl Reader {
    fn new() -> Self {
        Self
    }

    /// Says that it has begun, and reads `bytes` once `gate` has closed.
    async fn read_later(
        &self,
        bytes: &[u8],
        begun: PipeWriter,
        mut gate: PipeReader,
        mut seen: PipeWriter,
    ) {
        drop(begun);
        gate.read_to_end(&mut Vec::new()).unwrap();
        seen.write_all(&[bytes[0], bytes[bytes.len() - 1]]).unwrap();
    }

    async fn first(&self, bytes: &[u8]) -> u8 {
        bytes[0]
    }
}

#[tokio::test]
async fn the_arguments_of_an_abandoned_call_stay_as_they_were_while_it_runs() {
    let (reader, [(mut begun, begins), (gate, opener), (mut seen, sees)]) =
        (Reader::new().unwrap(), [(); 3].map(|()| std::io::pipe().unwrap()));
    let (ones, twos) = (vec![1; MIB], vec![2; MIB]);
    let has_begun = tokio::task::spawn_blocking(move || begun.read_to_end(&mut Vec::new()));
    tokio::select! {
        outcome = reader.read_later(&ones, begins, gate, sees) => panic!("{outcome:?}"),
        _ = has_begun => {}
    }
    // The next call is written before the gate opens.
    let (first, ()) = tokio::join!(biased; reader.first(&twos), async { drop(opener) });
    let mut bytes = [0; 2];
    seen.read_exact(&mut bytes).unwrap();
    assert_eq!((bytes, first.unwrap()), ([1, 1], 2));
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
fn a_function_role_has_the_same_limit_and_can_change_it() {
    let bytes = pattern(20 * MIB);
    assert!(PLAIN.call(bytes.clone(), TIMEOUT).unwrap().0.pixels == bytes);
    let refusal = PLAIN.max_size(MIB).call(bytes.clone(), TIMEOUT).err().unwrap();
    assert_mentions(refusal, "raise `max_size`");
    assert_eq!(SEALED.call(SealedBytes::new(&bytes), TIMEOUT).unwrap(), bytes.len());
}

#[cfg(linux_backend)]
#[sandboxed(policy = || Policy::tolerant().max_file_size(1 << 20))]
fn blank(length: usize) -> Vec<u8> {
    vec![0; length]
}

#[test]
#[cfg(linux_backend)]
fn the_limit_on_files_does_not_bound_a_result() {
    assert_eq!(blank(17 * MIB).unwrap().len(), 17 * MIB);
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

#[cfg(linux_backend)]
#[sandboxed(policy = || Policy::tolerant().max_memory(256 << 20))]
fn named_length(name: &str, bytes: Vec<u8>) -> usize {
    name.len() + bytes.len()
}

#[test]
#[cfg(linux_backend)]
fn a_large_vector_after_a_string_is_held_at_most_twice() {
    assert_eq!(named_length("a", vec![1; 100 * MIB]).unwrap(), 100 * MIB + 1);
}

#[test]
#[cfg(linux_backend)]
fn a_very_large_argument_is_let_go_with_its_call() {
    #[sandboxed(reuse)]
    fn largest_shared_mapping(_bytes: &[u8]) -> usize {
        let size = |line: &str| {
            let (start, end) = line.split(' ').next().unwrap().split_once('-').unwrap();
            usize::from_str_radix(end, 16).unwrap() - usize::from_str_radix(start, 16).unwrap()
        };
        let maps = std::fs::read_to_string("/proc/self/maps").unwrap();
        maps.lines().filter(|line| line.contains(" r--s ")).map(size).max().unwrap()
    }

    assert!(largest_shared_mapping(&vec![1; 40 * MIB]).unwrap() >= 40 * MIB);
    assert!(largest_shared_mapping(&vec![1; MIB]).unwrap() < 2 * MIB);
}

struct Late;

#[sandboxed(spawner = ipc_core::process::Spawner::unsandboxed, timeout = Duration::from_secs(2))]
impl Late {
    fn new() -> Self {
        Self
    }

    fn read(&self, bytes: &[u8], mut gate: PipeReader, mut seen: PipeWriter) {
        gate.read_to_end(&mut Vec::new()).unwrap();
        seen.write_all(&bytes[..1]).unwrap();
    }

    fn first(&self, bytes: &[u8]) -> u8 {
        bytes[0]
    }
}

#[test]
fn the_arguments_of_a_thread_that_outlives_its_timeout_stay_as_they_were() {
    let (late, [(gate, opener), (mut seen, sees)]) =
        (Late::new().unwrap(), [(); 2].map(|()| std::io::pipe().unwrap()));
    late.read(&vec![1; MIB], gate, sees).unwrap_err();
    late.first(&vec![2; MIB]).unwrap_err();
    drop(opener);
    let mut byte = [0];
    seen.read_exact(&mut byte).unwrap();
    assert_eq!(byte, [1]);
}
