//! A stack overflow is named as one, and no other fault is.
#![expect(unsafe_code, reason = "faults on purpose, and C's threads")]

use std::ffi::c_void;
use std::hint::black_box;
use std::{mem, ptr, thread};

use ipc_core::process::Exit;
use ipc_core::sandbox::Policy;
use ipc_core::{Message, sandboxed};
use nix::libc;

use crate::exit_of;

#[derive(Debug, Clone, Copy, Message)]
enum Fault {
    SmallFrames,
    LargeFrames,
    WildPointer,
    /// Reads upwards from a local, until there is no more memory.
    Overrun,
    /// Moves the stack pointer to this address, or with `None` just off the stack, as a large frame of
    /// C's does. It then writes above it.
    #[cfg(target_arch = "x86_64")]
    StackPointer(Option<usize>),
}

fn descend<const FRAME: usize>(depth: usize) -> usize {
    let frame = black_box([1u8; FRAME]);
    if depth == 0 { 0 } else { descend::<FRAME>(depth - 1) + usize::from(frame[0]) }
}

fn cause(fault: Fault) {
    let local = black_box(0u8);
    match fault {
        Fault::SmallFrames => _ = black_box(descend::<1>(usize::MAX)),
        Fault::LargeFrames => _ = black_box(descend::<100_000>(usize::MAX)),
        // SAFETY: the store faults.
        Fault::WildPointer => unsafe { ptr::without_provenance_mut::<u8>(16).write_volatile(1) },
        Fault::Overrun => (0..).step_by(4096).for_each(|offset| {
            // SAFETY: nothing uses what is read, and the child ends by the fault.
            unsafe { ptr::from_ref(&local).wrapping_add(offset).read_volatile() };
        }),
        #[cfg(target_arch = "x86_64")]
        // SAFETY: the loop ends only by a fault, and writes back what it has read.
        Fault::StackPointer(address) => unsafe {
            std::arch::asm!(
                "mov rsp, {}", "2:", "sub rsp, 4096", "or byte ptr [rsp + 64], 0", "jmp 2b",
                in(reg) address.unwrap_or(ptr::from_ref(&local).addr() & !4095),
                options(noreturn),
            );
        },
    }
}

#[sandboxed(policy = || Policy::minimal().threads())]
fn faulty(fault: Fault, is_on_a_thread: bool) {
    if is_on_a_thread { thread::spawn(move || cause(fault)).join().unwrap() } else { cause(fault) }
}

#[test]
fn only_an_overflow_is_called_one_on_any_thread() {
    for (fault, expected) in [
        (Fault::SmallFrames, true),
        (Fault::LargeFrames, true),
        (Fault::WildPointer, false),
        (Fault::Overrun, false),
        #[cfg(target_arch = "x86_64")]
        (Fault::StackPointer(None), true),
        #[cfg(target_arch = "x86_64")]
        (Fault::StackPointer(Some(0x41_4141_4141)), false),
    ] {
        // The threads of a static executable get no signal stack.
        for is_on_a_thread in [false, !cfg!(target_feature = "crt-static")] {
            let exit = exit_of(faulty(fault, is_on_a_thread));
            let Exit::Crashed { overflowed_stack, address: Some(_), .. } = exit else {
                panic!("{fault:?} {is_on_a_thread}: {exit}")
            };
            assert_eq!(overflowed_stack, expected, "{fault:?} {is_on_a_thread}");
        }
    }
    let text = faulty(Fault::SmallFrames, false).unwrap_err().to_string();
    assert_eq!(text, "`faulty` crashed with SIGSEGV from a stack overflow");
}

/// Starts threads as C does, which end by `pthread_exit`, and adds up what they give.
#[sandboxed(policy = || Policy::tolerant().max_memory(64 << 20))]
fn sum_on_threads(count: usize) -> usize {
    type Routine = extern "C" fn(*mut c_void) -> *mut c_void;
    unsafe extern "C-unwind" {
        fn pthread_exit(result: *mut c_void) -> !;
    }
    extern "C-unwind" fn leave(number: *mut c_void) -> *mut c_void {
        // SAFETY: the frame has no destructor.
        unsafe { pthread_exit(number) }
    }
    // SAFETY: the routine differs only in that it may unwind, and each thread is joined once.
    let run = |number| unsafe {
        let (mut thread, mut result) = (mem::zeroed(), ptr::null_mut());
        let routine = mem::transmute::<*const (), Routine>(leave as *const ());
        let argument = ptr::without_provenance_mut(number);
        assert_eq!(libc::pthread_create(&raw mut thread, ptr::null(), routine, argument), 0);
        assert_eq!(libc::pthread_join(thread, &raw mut result), 0);
        result.addr()
    };
    (0..count).map(run).sum()
}

#[test]
fn a_thread_that_exits_gives_its_result_and_frees_its_signal_stack() {
    assert_eq!(sum_on_threads(3000).unwrap(), (0..3000).sum::<usize>());
}
