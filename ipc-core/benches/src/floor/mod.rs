//! A call with every check that ipc-core makes and nothing else, which shows the least that it can cost.

pub mod fresh;

use std::hint::{black_box, spin_loop};
use std::io::{self, ErrorKind, Read, Write};
use std::sync::Mutex;
use std::sync::atomic::{AtomicU64, Ordering, fence};
use std::time::Instant;

use nix::fcntl::{FcntlArg, OFlag, fcntl};

use crate::host::{Bare, Forked, spin_until};
use crate::messages::{PAYLOAD, Payload};
use crate::timing::{Timing, each};

/// Bytes in a slot: its sequence word, a header and a payload, in a pair of cache lines.
const SLOT: usize = 128;
const SLOTS: usize = 2048;

#[derive(Clone, Copy)]
#[repr(C)]
struct Frame {
    /// The purpose, the message, the length, the count of states and the call's number.
    header: [u32; 5],
    payload: Payload,
}

/// One side's lanes, behind the lock that lets threads share a link.
struct Link<'a> {
    memory: &'a Bare,
    side: usize,
    counts: Mutex<[u64; 2]>,
}

impl Link<'_> {
    fn slot(&self, writer: usize, number: u64) -> (&AtomicU64, *mut Frame) {
        let offset = (writer * SLOTS + number as usize % SLOTS) * SLOT;
        // SAFETY: a slot is its writer's until its word is set, and one call is in flight at a time.
        let start = unsafe { self.memory.bytes(offset, SLOT) }.as_mut_ptr();
        // SAFETY: the word is aligned, and only ever used as an atomic.
        (unsafe { AtomicU64::from_ptr(start.cast()) }, start.wrapping_add(8).cast())
    }

    fn send(&self, payload: Payload) {
        let [sent, _] = &mut *self.counts.lock().unwrap();
        *sent += 1;
        let (word, place) = self.slot(self.side, *sent);
        let header = [self.side as u32, 0, size_of::<Payload>() as u32, 0, *sent as u32];
        // SAFETY: as in `slot`.
        unsafe { place.write(Frame { header, payload }) };
        word.store(*sent, Ordering::Release);
        fence(Ordering::SeqCst);
        assert_eq!(self.memory.counters()[self.side].load(Ordering::Relaxed), 0, "it sleeps");
    }

    fn receive(&self) -> Payload {
        let [_, received] = &mut *self.counts.lock().unwrap();
        *received += 1;
        let (word, place) = self.slot(1 - self.side, *received);
        while word.load(Ordering::Acquire) != *received {
            spin_loop();
        }
        // SAFETY: as in `slot`.
        let Frame { header, payload } = black_box(unsafe { place.read() });
        let length = size_of::<Payload>() as u32;
        assert_eq!(header, [1 - self.side as u32, 0, length, 0, *received as u32]);
        payload
    }
}

fn with_echo(after_each: impl Fn(), measure: impl FnOnce(&Link<'_>) -> Timing) -> Timing {
    let memory = Bare::new(2 * SLOTS * SLOT);
    let link = |side| Link { memory: &memory, side, counts: Mutex::default() };
    let _peer = Forked::run(|| {
        let link = link(1);
        loop {
            let payload = link.receive();
            after_each();
            link.send(payload);
        }
    });
    measure(&link(0))
}

fn bounce(link: &Link<'_>) {
    link.send(PAYLOAD);
    assert!(link.receive() == PAYLOAD);
}

pub fn round_trip() -> Timing {
    with_echo(|| (), |link| each(200_000, || bounce(link)))
}

/// A reused function must also run in its caller's working directory, within its timeout, and have
/// its output passed on before it returns.
pub fn reused_call() -> Timing {
    let (mut output, _printer) = io::pipe().unwrap();
    fcntl(&output, FcntlArg::F_SETFL(OFlag::O_NONBLOCK)).unwrap();
    let (directory, mut path) = (std::env::current_dir().unwrap(), [0u8; 4096]);
    let flush = || {
        io::stdout().flush().unwrap();
        // SAFETY: a null stream stands for all of them.
        unsafe { nix::libc::fflush(std::ptr::null_mut()) };
    };
    with_echo(flush, |link| {
        each(200_000, || {
            // SAFETY: the buffer has that length.
            unsafe { nix::libc::getcwd(path.as_mut_ptr().cast(), path.len()) };
            assert!(path.starts_with(directory.as_os_str().as_encoded_bytes()));
            link.send(PAYLOAD);
            black_box(Instant::now());
            assert!(link.receive() == PAYLOAD);
            assert_eq!(output.read(&mut [0]).unwrap_err().kind(), ErrorKind::WouldBlock);
        })
    })
}

/// One word, there and back.
pub fn cache_line() -> Timing {
    let memory = Bare::new(0);
    let [line, _] = memory.counters();
    let _peer = Forked::run(|| {
        for ping in (1..).step_by(2) {
            spin_until(line, ping);
            line.store(ping + 1, Ordering::Release);
        }
    });
    each(200_000, || spin_until(line, line.fetch_add(1, Ordering::AcqRel) + 2))
}
