//! The frames of a crash and of a timeout, when the parent has `RUST_BACKTRACE` set.
#![expect(unsafe_code, reason = "C code that crashes, and a compromised child")]

use std::hint::{black_box, spin_loop};
use std::io::{self, PipeWriter, Read, Write};
use std::time::Duration;
use std::{mem, process, ptr, thread};

use ipc_core::process::{Exit, Spawner};
use ipc_core::sandbox::Policy;
use ipc_core::{Function, Message, Role, sandboxed};
use nix::libc;
use nix::sys::signal::{SigHandler, SigSet, Signal, signal};

use crate::output::stderr_of;
use crate::{assert_mentions, exit_of};

const UNMAPPED: usize = 0x10;

#[inline(never)]
fn misuse_libc() {
    // SAFETY: the call faults.
    black_box(unsafe { libc::puts(ptr::without_provenance(UNMAPPED)) });
}

#[sandboxed(policy = || Policy::minimal().threads())]
fn crashing(is_on_a_thread: bool) {
    if is_on_a_thread { thread::spawn(misuse_libc).join().unwrap() } else { misuse_libc() }
}

#[test]
fn a_crash_in_c_shows_its_frames_only_when_the_parent_asks() {
    let work = || [false, true].into_iter().for_each(|it| eprintln!("{}", exit_of(crashing(it))));
    let [with, without] = ["1", "0"].map(|backtrace| stderr_of(backtrace, work));
    assert_eq!(without.lines().count(), 2, "{without}");
    let crashes: Vec<_> =
        with.split("`crashing` crashed; its stack backtrace:\n").skip(1).collect();
    assert!(!crashes.is_empty() && !with.contains("on_signal"), "{with}");
    if !cfg!(target_feature = "crt-static") {
        assert_eq!(crashes.len(), 2, "{with}");
        for frames in crashes {
            assert_mentions(frames, "puts (libc.so.6+0x");
            assert_mentions(frames, "misuse_libc\n");
        }
    }
}

/// Returns only if there is no such library.
#[sandboxed]
fn crash_in_zlib() {
    type Checksum = unsafe extern "C" fn(libc::c_ulong, usize, usize) -> libc::c_ulong;
    // SAFETY: that is the function's type, and the call faults.
    unsafe {
        let zlib = libc::dlopen(c"libz.so.1".as_ptr(), libc::RTLD_NOW);
        if !zlib.is_null() {
            let checksum = libc::dlsym(zlib, c"adler32_z".as_ptr());
            mem::transmute::<*mut libc::c_void, Checksum>(checksum)(1, UNMAPPED, 1);
        }
    }
}

#[test]
fn a_library_that_only_the_child_has_loaded_is_named_with_its_symbol() {
    let printed = stderr_of("1", || drop(crash_in_zlib()));
    if crash_in_zlib().is_ok() {
        return test_skip::skip("system-libraries", "zlib cannot be loaded");
    }
    assert_mentions(printed, "\n   0: adler32_z (libz.so.1+0x");
}

/// Writes the report of a crash, whose frames are `frames`, to each pipe that may be the right one.
#[sandboxed]
fn forge(frames: Vec<u8>) {
    const FAULT: u32 = 1;
    let report =
        [&FAULT.to_ne_bytes()[..], &libc::SIGABRT.to_ne_bytes(), &[0; 8], &frames].concat();
    // SAFETY: the calls only read the report.
    (3..64).for_each(|number| unsafe {
        if libc::fcntl(number, libc::F_GETFL) & libc::O_ACCMODE == libc::O_WRONLY {
            libc::write(number, report.as_ptr().cast(), report.len());
        }
    });
    process::abort();
}

#[test]
fn forged_frames_are_escaped_and_bounded() {
    let printed = stderr_of("1", || {
        let frame = [&[0xff; 4][..], &3u16.to_ne_bytes(), &4u16.to_ne_bytes(), b"/a\n\x1b[2J"];
        forge(frame.concat().repeat(400)).unwrap_err();
        forge(vec![0xff; 64]).unwrap_err();
    });
    assert_mentions(&printed, "\n   0: \\u{1b}[2J (/a\\n+0xffffffff)\n");
    assert_eq!(printed.lines().count(), 1 + 128);
}

#[derive(Debug, Clone, Copy, Message)]
enum Stance {
    Plain,
    Blocks,
    Ignores,
    ExitsWell,
}

#[inline(never)]
fn spin_for_ever(mut ready: PipeWriter) {
    ready.write_all(b"!").unwrap();
    loop {
        spin_loop();
    }
}

static STUCK: Role<Function<(Stance, PipeWriter), ()>> =
    Role::function("stuck", |(stance, ready)| {
        extern "C" fn exit_well(_: libc::c_int) {
            // SAFETY: `_exit` has no preconditions.
            unsafe { libc::_exit(0) }
        }
        // SAFETY: each handler is async-signal-safe.
        let handle = |handler| _ = unsafe { signal(Signal::SIGURG, handler) }.unwrap();
        match stance {
            Stance::Plain => {}
            Stance::Blocks => SigSet::all().thread_block().unwrap(),
            Stance::Ignores => handle(SigHandler::SigIgn),
            Stance::ExitsWell => handle(SigHandler::Handler(exit_well)),
        }
        spin_for_ever(ready);
    });
ipc_core::register!(STUCK);

fn time_out(stance: Stance) {
    for spawner in [Spawner::processes(), Spawner::processes().zygote(&[&STUCK]).unwrap()] {
        let ((child, stuck), (mut ready, theirs)) =
            (spawner.spawn(&STUCK).unwrap(), io::pipe().unwrap());
        let _call = stuck.call((stance, theirs));
        ready.read_exact(&mut [0]).unwrap();
        child.kill_after(Duration::ZERO);
        assert_eq!(child.wait(), Exit::TimedOut);
    }
}

#[test]
fn a_timeout_shows_its_frames_only_when_the_parent_asks() {
    let [with, without] = ["1", "0"].map(|it| stderr_of(it, || time_out(Stance::Plain)));
    assert_eq!(with.matches("`stuck` timed out; its stack backtrace:\n").count(), 2, "{with}");
    if cfg!(target_env = "gnu") {
        assert_eq!(with.matches("spin_for_ever\n").count(), 2, "{with}");
    }
    assert_eq!(without, "");
}

#[sandboxed(timeout = Duration::from_millis(500))]
fn hang() {
    loop {
        thread::park();
    }
}

#[test]
fn a_calls_frames_are_printed_although_the_program_exits_at_its_timeout() {
    let printed = stderr_of("1", || assert_eq!(exit_of(hang()), Exit::TimedOut));
    assert_mentions(printed, "`hang` timed out; its stack backtrace:\n");
}

#[test]
fn a_child_that_withholds_its_frames_still_ends_as_timed_out() {
    let work =
        || [Stance::Blocks, Stance::Ignores, Stance::ExitsWell].into_iter().for_each(time_out);
    assert_eq!(stderr_of("1", work), "");
}
