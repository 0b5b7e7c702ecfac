//! What the parent learns of a child's end, from an executed child and from a PID 1.

use std::arch::asm;
use std::hint::black_box;
use std::os::fd::AsRawFd;
use std::{process, ptr, thread};

use ipc_core::process::{Exit, Outcome, Spawner};
use ipc_core::sandbox::{Layer, Policy, Syscall};
use nix::fcntl::{FcntlArg, OFlag, fcntl};
use nix::libc::{self, SIGABRT, SIGBUS, SIGFPE, SIGILL, SIGKILL, SIGSEGV};
use nix::sys::mman::{MapFlags, ProtFlags, mmap};

use crate::actor::{
    ACTOR, Act, Props, assert_ends, blocked, executed_and_forked, finish, held_descriptors, run,
    run_with, start,
};
use crate::host::Host;

/// An address in the first page, which is never mapped.
pub(crate) const UNMAPPED: usize = 0x10;

pub(crate) fn write_to_unmapped_memory() {
    // SAFETY: the store faults, so it changes nothing and nothing runs after it.
    unsafe { ptr::without_provenance_mut::<u8>(UNMAPPED).write_volatile(1) };
}

fn overflow_the_stack(depth: usize) -> usize {
    let frame = black_box([depth; 512]);
    if frame[0] == usize::MAX { 0 } else { overflow_the_stack(depth + 1) + frame[1] }
}

fn read_past_the_end_of_a_file(mut props: Props) -> Outcome {
    let (file, length) = (props.take_file(), 1.try_into()?);
    // SAFETY: the mapping is new, and the load faults.
    unsafe {
        let page = mmap(None, length, ProtFlags::PROT_READ, MapFlags::MAP_SHARED, file, 0)?;
        page.cast::<u8>().read_volatile();
    }
    Ok(())
}

fn run_an_illegal_instruction(_: Props) -> Outcome {
    // SAFETY: the instruction faults.
    unsafe {
        #[cfg(target_arch = "x86_64")]
        asm!("ud2", options(noreturn));
        #[cfg(target_arch = "aarch64")]
        asm!("udf #0", options(noreturn));
    }
}

fn divide_by_zero(_: Props) -> Outcome {
    #[cfg(target_arch = "x86_64")]
    // SAFETY: the instruction faults, and its registers are declared.
    unsafe {
        asm!("div {0:e}", in(reg) 0, inout("eax") 1 => _, inout("edx") 0 => _);
    }
    // Division never faults on aarch64.
    Ok(nix::sys::signal::raise(nix::sys::signal::SIGFPE)?)
}

#[track_caller]
fn crash(exit: Exit) -> (i32, Option<usize>) {
    let Exit::Crashed { signal, address, .. } = exit else { panic!("it {exit}") };
    (signal.number(), address)
}

#[test]
fn a_forked_child_is_pid_1() {
    let [_, zygote] = executed_and_forked(Policy::baseline());
    let child = start(&zygote, &ACTOR, Props::default(), |_| Err(process::id().to_string().into()));
    if !child.layers().has(Layer::PidNamespace) {
        return test_skip::skip("pid-namespaces", "a fork runs without one");
    }
    assert_eq!(finish(&child), Exit::Failed("1".into()));
}

#[test]
fn a_blocked_call_is_told_by_name_and_number() {
    let exit = run(&Spawner::processes(), |_| Err(nix::unistd::getuid().to_string().into()));
    assert_eq!(
        exit.to_string(),
        format!("was killed by SIGSYS for the system call getuid ({})", libc::SYS_getuid)
    );
}

#[test]
fn a_blocked_call_on_another_thread_ends_the_whole_child() {
    assert_ends(Policy::baseline().threads(), blocked(Syscall::getuid), |_| {
        let _ = thread::spawn(nix::unistd::getuid).join();
        Ok(())
    });
}

#[test]
fn a_bad_store_is_told_with_its_address() {
    for spawner in executed_and_forked(Policy::baseline()) {
        let exit = run(&spawner, |_| {
            write_to_unmapped_memory();
            Ok(())
        });
        assert_eq!(exit.to_string(), "crashed with SIGSEGV at 0x10");
        assert_eq!(crash(exit), (SIGSEGV, Some(UNMAPPED)));
    }
}

#[test]
fn each_kind_of_crash_is_told_with_its_signal() {
    let crashes: [(Act, i32, bool); 5] = [
        (|_| Err(overflow_the_stack(0).to_string().into()), SIGSEGV, true),
        (|_| process::abort(), SIGABRT, false),
        (read_past_the_end_of_a_file, SIGBUS, true),
        (run_an_illegal_instruction, SIGILL, true),
        (divide_by_zero, SIGFPE, cfg!(target_arch = "x86_64")),
    ];
    for spawner in executed_and_forked(Policy::baseline()) {
        for (act, expected, has_address) in crashes {
            let (signal, address) = crash(run_with(&spawner, Props::empty_files(1), act));
            assert_eq!((signal, address.is_some()), (expected, has_address));
        }
    }
}

/// In a static executable that dispatches from `main`, std gives each new thread such a stack.
#[test]
fn a_report_fits_the_signal_stack_that_std_gives_a_thread() {
    assert_ends(Policy::baseline(), blocked(Syscall::getuid), |_| {
        /// Bytes below the stack that fault. No page is larger.
        const FENCE: usize = 64 << 10;
        // SAFETY: the mapping is new and never unmapped, and the stack lies within it.
        unsafe {
            let size = libc::SIGSTKSZ.max(libc::getauxval(libc::AT_MINSIGSTKSZ) as usize);
            let (length, private) = ((FENCE + size).try_into()?, MapFlags::MAP_PRIVATE);
            let fence =
                nix::sys::mman::mmap_anonymous(None, length, ProtFlags::PROT_NONE, private)?;
            let base = fence.byte_add(FENCE);
            nix::sys::mman::mprotect(base, size, ProtFlags::PROT_READ | ProtFlags::PROT_WRITE)?;
            let stack = libc::stack_t { ss_sp: base.as_ptr(), ss_flags: 0, ss_size: size };
            assert_eq!(libc::sigaltstack(&raw const stack, ptr::null_mut()), 0);
        }
        Err(nix::unistd::getuid().to_string().into())
    });
}

#[test]
fn a_panic_is_told_with_its_escaped_message_whatever_the_backtrace_setting() {
    for setting in ["0", "1", "full"] {
        let mut host = Host::new(|_| {
            for spawner in executed_and_forked(Policy::baseline()) {
                let text = run(&spawner, |_| panic!("bad\n\x1b[2J")).to_string();
                let start = format!(r"panicked: bad\n\u{{1b}}[2J (at {}:", file!());
                assert!(text.starts_with(&start), "{text}");
            }
        });
        host.command.env("RUST_BACKTRACE", setting);
        host.succeed();
    }
}

#[test]
fn a_long_message_is_cut_between_characters() {
    let exit = run(&Spawner::processes(), |_| panic!("x{}", "é".repeat(100_000)));
    let Exit::Panicked(message) = exit else { panic!("it {exit}") };
    assert!(
        message.as_raw().len() < 4096 && message.as_raw().contains(&format!("é (at {}:", file!()))
    );
}

/// The kinds of report, as they go down the pipe.
const BLOCKED: u32 = 0;
const FAULT: u32 = 1;
const PANIC: u32 = 3;
const FAILURE: u32 = 4;

/// Writes a report to the one pipe that a child holds beyond its standard streams.
fn forge(kind: u32, number: i32) {
    let mut pipes = held_descriptors().filter(|held| {
        let flags = OFlag::from_bits_retain(fcntl(held, FcntlArg::F_GETFL).unwrap());
        held.as_raw_fd() > libc::STDERR_FILENO && flags & OFlag::O_ACCMODE == OFlag::O_WRONLY
    });
    let report = [&kind.to_ne_bytes()[..], &number.to_ne_bytes(), &[0; 8], b"forged"].concat();
    nix::unistd::write(pipes.next().unwrap(), &report).unwrap();
}

#[test]
fn a_forged_report_counts_only_where_the_kernel_agrees() {
    let cases = [
        // The control, which shows that the forgeries arrive.
        (PANIC, 0, 101, Exit::Panicked("forged".into())),
        (PANIC, 0, 0, Exit::Success),
        (FAILURE, 0, 2, Exit::Code(2)),
        (BLOCKED, 0, 0, Exit::Success),
        (BLOCKED, 0, 128 + libc::SIGSYS, Exit::Code(128 + libc::SIGSYS)),
        (FAULT, SIGSEGV, 3, Exit::Code(3)),
        (FAULT, -128, 0, Exit::Success),
        (FAULT, i32::MAX, 0, Exit::Success),
        (u32::MAX, 0, 0, Exit::Success),
    ];
    let [_, zygote] = executed_and_forked(Policy::baseline());
    for (kind, number, status, expected) in cases {
        let exit = run_with(&zygote, Props::text(format!("{kind} {number} {status}")), |props| {
            let words: Vec<_> = props.text.split(' ').collect();
            forge(words[0].parse()?, words[1].parse()?);
            // SAFETY: `_exit` has no preconditions.
            unsafe { libc::_exit(words[2].parse()?) }
        });
        assert_eq!(exit, expected);
    }
}

#[test]
fn a_forged_report_hides_neither_a_blocked_call_nor_a_kill() {
    assert_ends(Policy::baseline(), Exit::Blocked(None), |_| {
        forge(FAILURE, 0);
        Err(nix::unistd::getuid().to_string().into())
    });
    let exit = run(&Spawner::processes(), |_| {
        forge(FAULT, SIGKILL);
        nix::sys::signal::raise(nix::sys::signal::SIGKILL)?;
        Ok(())
    });
    assert_eq!(exit.to_string(), "was killed by SIGKILL");
}

#[cfg(target_arch = "x86_64")]
#[test]
fn the_32_bit_abi_kills() {
    /// Its number is that of `writev` in the 64-bit table, which the baseline allows.
    fn getpid_of_i386() -> u32 {
        let mut result = 20;
        // SAFETY: the call takes no arguments, and the registers that it may clear are declared.
        unsafe {
            asm!("int 0x80", inout("eax") result, out("r8") _, out("r9") _, out("r10") _, out("r11") _);
        }
        result
    }
    if !Host::new(|_| assert_eq!(getpid_of_i386(), process::id())).output().status.success() {
        return test_skip::skip("i386-abi", "the kernel has no 32-bit system calls");
    }
    assert_ends(Policy::baseline(), Exit::Blocked(None), |_| {
        Err(getpid_of_i386().to_string().into())
    });
}
