//! A parent's bridge, against a child that writes whatever it likes to a real pipe.

use std::collections::VecDeque;
use std::io::{self, Read};
use std::num::NonZeroUsize;
use std::sync::Arc;
use std::thread::{self, JoinHandle};

use zerocopy::{FromBytes, IntoBytes};

use super::record::{CLOSE, FREED, Header, SOCKET, SocketId, WRITE};
use super::{Bridge, Kin};
use crate::sys::memory::{Sealed, Shared};
use crate::sys::os::{self, Pipe};
use crate::sys::{
    Deadline, Flow, Handle, Interest, Load, MAX_BYTES, MAX_HELD, MAX_WRITES, Socket, SocketError,
    is_ready, sleep,
};

struct Hostile {
    pipe: Pipe,
    bridge: Arc<Bridge>,
    /// The parent's first socket.
    socket: Socket,
    receiver: JoinHandle<io::Result<()>>,
}

impl Hostile {
    fn new() -> Self {
        let (ours, pipe) = Pipe::pair_in_one_process().unwrap();
        let (bridge, socket) = Bridge::open(ours, Kin::Parent).unwrap();
        let receiving = bridge.clone();
        Self { pipe, bridge, socket, receiver: thread::spawn(move || receiving.receive()) }
    }

    fn say(&self, kind: u32, socket: SocketId, load: Load, rest: &[u8]) {
        self.pipe.send(&[Header::new(kind, socket, load).as_bytes(), rest].concat()).unwrap();
    }

    /// One byte, and this many new sockets.
    fn write(&self, socket: SocketId, handles: usize) {
        let rest = [&[7][..], &SOCKET.as_bytes().repeat(handles)].concat();
        self.say(WRITE, socket, Load { bytes: 1, writes: 1, handles }, &rest);
    }

    fn end(self) {
        self.bridge.hang_up();
        self.receiver.join().unwrap().unwrap();
    }

    /// The error that ended the bridge, which the parent's socket must give too.
    fn refusal(self) -> String {
        let error = self.receiver.join().unwrap().unwrap_err().to_string();
        let Err(SocketError::Io(told)) = self.socket.write([&[0], &[]], &[]) else {
            panic!("it is open")
        };
        assert_eq!(told.to_string(), error);
        error
    }
}

#[track_caller]
fn assert_refused(act: impl FnOnce(&Hostile), reason: &str) {
    let hostile = Hostile::new();
    act(&hostile);
    let error = hostile.refusal();
    assert!(error.contains(reason), "{error}");
}

#[test]
fn a_record_that_breaks_a_rule_ends_the_bridge() {
    let load = |bytes, handles| Load { bytes, writes: 1, handles };
    assert_refused(|child| child.say(9, 0, Load::default(), &[]), "no record");
    for impossible in
        [load(0, 0), load(MAX_BYTES + 1, 0), load(u32::MAX as usize, 0), load(1, 1 << 20)]
    {
        assert_refused(|child| child.say(WRITE, 0, impossible, &[]), "impossible size");
    }
    assert_refused(|child| child.say(FREED, 0, load(1, 0), &[]), "read more than it was sent");
    // One write goes into the reserve.
    assert_refused(
        |child| (0..MAX_WRITES + 2).for_each(|_| child.write(0, 0)),
        "link that was full",
    );
}

#[test]
fn sockets_that_are_nested_and_closed_still_count() {
    let nest = |child: &Hostile| {
        child.write(0, 1);
        for id in (1..=MAX_HELD as u64).map(|count| 2 * count + 1) {
            child.write(id, 1);
            if id < 2 * MAX_HELD as u64 {
                child.say(CLOSE, id, Load::default(), &[]);
            }
        }
    };
    assert_refused(nest, "more than 1024 links and handles");
}

#[test]
fn a_socket_cannot_be_put_inside_itself() {
    let hostile = Hostile::new();
    hostile.write(3, 1);
    let bridge = hostile.bridge.clone();
    hostile.end();
    // Until the writer's thread ends, it may hold the socket whose closing it is passing on.
    while Arc::strong_count(&bridge) > 1 {
        thread::yield_now();
    }
    assert_eq!(bridge.footprint().1, 0);
}

#[test]
fn sockets_that_come_and_go_leave_nothing_behind_a_writer_that_is_stuck() {
    let hostile = Hostile::new();
    // Together these are more than the pipe holds.
    let full: Vec<_> = (0..16).map(|_| Socket::pair().unwrap()).collect();
    for (ours, theirs) in &full {
        ours.write([&vec![0; MAX_BYTES], &[]], &[]).unwrap();
        hostile.socket.write([&[0], &[]], &[Arc::new(theirs.clone().into())]).unwrap();
    }
    for id in (1..=500).map(|count| 2 * count + 1) {
        hostile.write(SocketId::MAX, 1);
        hostile.say(CLOSE, id, Load::default(), &[]);
    }
    hostile.write(0, 0);
    while !is_ready(&hostile.socket, Interest::READ) {
        sleep(&hostile.socket, Interest::READ, None, Deadline::NEVER).unwrap();
    }
    let (queued, held) = hostile.bridge.footprint();
    // The writer may hold one.
    assert!(queued <= full.len() + 1 && held <= 1, "{queued} queued and {held} held");
    hostile.end();
}

#[test]
fn an_object_that_is_named_but_not_sent_ends_the_bridge() {
    // On Windows these bytes are -2, which would stand for the parent's own thread.
    let rest = [&[7][..], &[0; 8], &(-2i32).to_le_bytes()].concat();
    let reason = if cfg!(windows) { "no handle" } else { "left a descriptor out" };
    assert_refused(
        |child| child.say(WRITE, 0, Load { bytes: 1, writes: 1, handles: 1 }, &rest),
        reason,
    );
}

#[test]
fn what_was_written_before_a_hang_up_arrives_though_the_far_end_stays_open() {
    let hostile = Hostile::new();
    hostile.write(0, 0);
    hostile.write(99, 0);
    hostile.bridge.hang_up();
    hostile.receiver.join().unwrap().unwrap();
    let read = || hostile.socket.read(&mut [0; 8], &mut VecDeque::new()).unwrap();
    assert_eq!([read(), read()], [Flow::Moved(1), Flow::Closed]);
}

#[test]
fn a_child_that_reads_nothing_never_blocks_its_parent() {
    let hostile = Hostile::new();
    let write = || hostile.socket.write([&[0; 4096], &[]], &[]).unwrap();
    let taken = std::iter::repeat_with(write).take_while(|&flow| flow != Flow::Blocked).count();
    assert_eq!(taken * 4096, MAX_BYTES);
    hostile.end();
}

#[test]
fn a_wake_up_that_finds_no_room_is_sent_once_there_is_some() {
    let hostile = Hostile::new();
    let take = || {
        assert_eq!(Header::read_from_io(&hostile.pipe).unwrap().kind.get(), WRITE);
        (&hostile.pipe).read_exact(&mut [0]).unwrap();
    };
    (0..=MAX_WRITES).for_each(|_| hostile.socket.wake_peer());
    (0..MAX_WRITES).for_each(|_| take());
    hostile.say(FREED, 0, Load { bytes: MAX_WRITES, writes: MAX_WRITES, handles: 0 }, &[]);
    take();
    hostile.say(CLOSE, 0, Load::default(), &[]);
    while !hostile.socket.has_hung_up() {
        sleep(&hostile.socket, Interest::READ, None, Deadline::NEVER).unwrap();
    }
}

fn length(bytes: usize) -> NonZeroUsize {
    bytes.try_into().unwrap()
}

fn claiming(owned: os::Owned, length: usize) -> Handle {
    Handle::of_object(owned, length, None)
}

#[test]
fn memory_is_held_to_its_true_size_whatever_its_label_says() {
    let memory = os::memory::create(length(4096)).unwrap();
    let error = Shared::verify(claiming(memory, 1 << 20), length(1 << 20)).unwrap_err();
    assert!(error.to_string().contains("not the 1048576 claimed"), "{error}");
}

#[test]
fn sealed_bytes_keep_their_value_when_the_sender_writes_again() {
    let memory = Shared::new(length(4)).unwrap();
    let view = memory.clone().map().unwrap();
    view.copy_in(0, b"kept");
    let sealed = Sealed::verify(memory.into_descriptor().duplicate(), length(4)).unwrap();
    view.copy_in(0, b"lost");
    assert_eq!(*sealed, *b"kept");
}

#[test]
#[cfg(windows)]
#[expect(unsafe_code, reason = "a compromised child")]
fn a_section_that_is_only_reserved_is_refused() {
    use std::os::windows::io::{FromRawHandle, OwnedHandle};
    use std::ptr::null;

    use windows_sys::Win32::Foundation::INVALID_HANDLE_VALUE;
    use windows_sys::Win32::System::Memory::{CreateFileMappingW, PAGE_READWRITE, SEC_RESERVE};

    // SAFETY: the call makes a new handle, or gives null, which the assertion catches.
    let section = unsafe {
        let section = CreateFileMappingW(
            INVALID_HANDLE_VALUE,
            null(),
            PAGE_READWRITE | SEC_RESERVE,
            0,
            4096,
            null(),
        );
        assert!(!section.is_null());
        OwnedHandle::from_raw_handle(section)
    };
    let error = Shared::verify(claiming(section, 4096), length(4096)).unwrap_err();
    assert!(error.to_string().contains("not ordinary shared memory"), "{error}");
}
