//! What a link over shared memory costs when it is busy and when it is idle.

#![expect(unsafe_code, reason = "an allocator is an unsafe trait, and `_exit` a foreign function")]

use std::alloc::{GlobalAlloc, Layout, System};
use std::cell::Cell;
use std::os::unix::fs::MetadataExt;
use std::thread;
use std::time::Duration;

use chat::server::InOpen;
use ipc_core::capability::SealedBytes;
use ipc_core::process::Exit;
use ipc_core::sandbox::Syscall;
use ipc_core::testing::Forgery;
use ipc_core::{Endpoint, Protocol, Role, Transport, link_over};
use nix::sys::resource::{UsageWho, getrusage};
use nix::sys::time::TimeValLike;

use crate::harness::*;

/// Exchanges that take both lanes round more than once.
const BUSY: u64 = 4000;

/// The most descriptors in a frame.
const MAX_DESCRIPTORS: usize = 64;

thread_local! {
    static ALLOCATIONS: Cell<usize> = const { Cell::new(0) };
}

struct Counting;

#[global_allocator]
static ALLOCATOR: Counting = Counting;

// SAFETY: every call goes to `System` unchanged, and the counter neither allocates nor unwinds.
unsafe impl GlobalAlloc for Counting {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        ALLOCATIONS.set(ALLOCATIONS.get() + 1);
        // SAFETY: the caller's promises are the ones that `System` needs.
        unsafe { System.alloc(layout) }
    }

    unsafe fn dealloc(&self, block: *mut u8, layout: Layout) {
        // SAFETY: as in `alloc`, and `block` came from `System`.
        unsafe { System.dealloc(block, layout) }
    }
}

/// Both ends on one thread. Neither ever finds its lane empty, which is what makes a link busy.
struct Conversation(chat::Client, chat::Server);

impl Conversation {
    fn warmed_up(transport: Transport) -> Self {
        let (client, server) = link_over::<chat::Client>(transport).unwrap();
        let mut conversation = Self(client.open().unwrap(), server.open().unwrap());
        // The second exchange takes the place of the frames that the hellos had.
        conversation.exchange(2);
        conversation
    }

    /// A step and a call, so many times.
    fn exchange(&mut self, times: u64) {
        let Self(client, server) = self;
        for number in 0..times {
            client.say([number as u8; 64]).unwrap();
            assert!(matches!(server.recv(), Ok(InOpen::Say(bytes)) if bytes == [number as u8; 64]));
            let echo = client.echo(number);
            let Ok(InOpen::Echo(heard, reply)) = server.recv() else { panic!("no call came") };
            reply.send(heard).unwrap();
            assert_eq!(echo.wait().unwrap(), number);
        }
    }
}

#[derive(Protocol)]
pub(crate) enum Monologue {
    #[step]
    Start { over_shared_memory: bool },
}

/// Any system call in its conversation kills it.
pub(crate) static TALKS_TO_ITSELF: Role<monologue::Server> =
    Role::new("talks to itself", |mut link: monologue::Server| {
        let monologue::server::InOpen::Start { over_shared_memory } = link.recv()?;
        let transport =
            if over_shared_memory { Transport::SharedMemory } else { Transport::Socket };
        let mut conversation = Conversation::warmed_up(transport);
        allow_only(&[Syscall::exit_group]);
        conversation.exchange(BUSY);
        // SAFETY: it ends the process, and runs nothing on the way.
        unsafe { nix::libc::_exit(0) }
    })
    .policy(may_add_a_filter);

#[test]
fn a_small_message_or_call_allocates_nothing() {
    let mut conversation = Conversation::warmed_up(Transport::SharedMemory);
    let before = ALLOCATIONS.get();
    assert_ne!(before, 0, "the allocator does not count");
    conversation.exchange(BUSY);
    assert_eq!(ALLOCATIONS.get() - before, 0);
}

#[test]
fn a_busy_link_makes_no_system_call() {
    let exit = |over_shared_memory| {
        let (child, link) = TALKS_TO_ITSELF.spawn().unwrap();
        link.start(over_shared_memory).unwrap();
        child.wait()
    };
    assert_eq!(exit(true), Exit::Success);
    assert!(matches!(exit(false), Exit::Blocked(_)), "the control survived");
}

#[test]
fn an_idle_link_neither_spins_nor_polls() {
    const IDLE: Duration = Duration::from_millis(500);
    let usage = || {
        let usage = getrusage(UsageWho::RUSAGE_THREAD).unwrap();
        let processor = usage.user_time() + usage.system_time();
        (
            Duration::from_micros(processor.num_microseconds() as u64),
            usage.voluntary_context_switches(),
        )
    };
    let Conversation(_client, mut server) = Conversation::warmed_up(Transport::SharedMemory);
    let before = usage();
    assert!(matches!(server.recv_timeout(IDLE), Err(ipc_core::Error::TimedOut)));
    let after = usage();
    let (busy, sleeps) = (after.0 - before.0, after.1 - before.1);
    // One sleep is enough, but a page fault can be another.
    assert!(busy < IDLE / 20 && sleeps < 20, "it ran for {busy:?}, and slept {sleeps} times");
}

#[test]
fn a_quiet_link_takes_two_pages_for_each_direction() {
    let (client, server, memory) = exposed_link();
    Conversation(client, server).exchange(1);
    let memory = memory.metadata().unwrap();
    assert!(memory.blocks() * 512 <= 4 * memory.blksize(), "{memory:?}");
}

#[test]
fn messages_with_and_without_descriptors_keep_their_order() {
    let attachments = |number: u8| usize::from(number) * 7 % (MAX_DESCRIPTORS + 1);
    let Conversation(client, mut server) = Conversation::warmed_up(Transport::SharedMemory);
    let sender = thread::spawn(move || {
        for number in 0..40 {
            let sealed = (0..attachments(number)).map(|_| SealedBytes::new(&[number]));
            client.attach(sealed.collect()).unwrap();
            client.say([number; 64]).unwrap();
        }
    });
    for number in 0..40 {
        let Ok(InOpen::Attach(sealed)) = server.recv_timeout(GUARD) else { panic!("at {number}") };
        assert_eq!(sealed.len(), attachments(number));
        assert!(sealed.into_iter().all(|bytes| *bytes.map().unwrap() == [number]));
        assert!(matches!(server.recv_timeout(GUARD), Ok(InOpen::Say(bytes)) if bytes[0] == number));
    }
    sender.join().unwrap();
}

#[test]
fn a_frame_with_too_many_descriptors_is_sent_and_refused() {
    let Conversation(client, mut server) = Conversation::warmed_up(Transport::SharedMemory);
    client.set_nonblocking(true);
    let attach = |forgery: Forgery<Chat>, _| forgery.descriptor(memfd(1, IMMUTABLE));
    (0..=MAX_DESCRIPTORS).fold(Forgery::named("Attach"), attach).send(&client).unwrap();
    assert_violation(server.recv_timeout(GUARD), "too many descriptors", "one over");
}
