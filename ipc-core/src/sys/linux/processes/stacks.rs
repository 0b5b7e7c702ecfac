//! Gives threads a stack for signal handlers, and recognises a thread that has run out of its own.
//!
//! Without a signal stack, the kernel kills a thread that overflows and runs no handler. A new thread
//! inherits none, and std provides one only in a program whose `main` has started.

use std::cell::OnceCell;
use std::ffi::{c_int, c_void};
use std::sync::OnceLock;
use std::{io, mem, ptr};

use nix::errno::Errno;
use nix::libc::{self, pthread_attr_t, pthread_t};

use super::module::Module;

/// Bytes of a signal stack. The kernel's frame alone can take 12 KiB.
pub(super) const SIGNAL_STACK: usize = 64 << 10;

/// The calling thread's signal stack, until it is dropped.
pub(super) struct SignalStack {
    _memory: Vec<u8>,
}

impl SignalStack {
    pub(super) fn install() -> io::Result<Self> {
        let mut memory = Vec::<u8>::new();
        memory.try_reserve_exact(SIGNAL_STACK)?;
        let ss_sp = memory.as_mut_ptr().cast();
        let stack = libc::stack_t { ss_sp, ss_flags: 0, ss_size: SIGNAL_STACK };
        // SAFETY: nothing else uses the memory, and `drop` withdraws it before it is freed.
        Errno::result(unsafe { libc::sigaltstack(&raw const stack, ptr::null_mut()) })?;
        Ok(Self { _memory: memory })
    }
}

impl Drop for SignalStack {
    fn drop(&mut self) {
        let none = libc::stack_t {
            ss_sp: ptr::null_mut(),
            ss_flags: libc::SS_DISABLE,
            ss_size: SIGNAL_STACK,
        };
        // SAFETY: the call only reads the structure.
        unsafe { libc::sigaltstack(&raw const none, ptr::null_mut()) };
    }
}

/// It may unwind, since `pthread_exit` does.
type Routine = unsafe extern "C-unwind" fn(*mut c_void) -> *mut c_void;
type Create =
    unsafe extern "C" fn(*mut pthread_t, *const pthread_attr_t, Routine, *mut c_void) -> c_int;

static PTHREAD_CREATE: OnceLock<Create> = OnceLock::new();

/// From now on, each thread that this module's code starts has a signal stack.
///
/// Neither std nor the C library has a hook for a new thread, so this redirects the module's import of
/// `pthread_create`. A static executable imports nothing, and stays as it is.
pub(crate) fn give_new_threads_a_signal_stack() {
    let (Some(module), None) = (Module::own(), PTHREAD_CREATE.get()) else { return };
    let original = libc::pthread_create as *const ();
    // SAFETY: the type is the function's own, but for allowing the routine to unwind.
    PTHREAD_CREATE.get_or_init(|| unsafe { mem::transmute::<*const (), Create>(original) });
    // SAFETY: `create` has the same signature, and does all that the original does.
    unsafe { module.redirect_import(original, create as Create as *const ()) };
}

/// # Safety
/// As for `pthread_create`.
unsafe extern "C" fn create(
    thread: *mut pthread_t,
    attributes: *const pthread_attr_t,
    routine: Routine,
    argument: *mut c_void,
) -> c_int {
    let Some(original) = PTHREAD_CREATE.get() else { return libc::EAGAIN };
    let work = Box::into_raw(Box::new((routine, argument)));
    // SAFETY: the caller's promise. The new thread takes the box, or if there is none, this one does.
    unsafe {
        let error = original(thread, attributes, start, work.cast());
        if error != 0 {
            drop(Box::from_raw(work));
        }
        error
    }
}

/// # Safety
/// `work` is the box from [`create`].
unsafe extern "C-unwind" fn start(work: *mut c_void) -> *mut c_void {
    thread_local! {
        /// Not a local, since `pthread_exit` must find no destructor in the frames that it unwinds.
        static STACK: OnceCell<Option<SignalStack>> = const { OnceCell::new() };
    }
    STACK.with(|stack| _ = stack.set(SignalStack::install().ok()));
    // SAFETY: the caller's promise, and that of whoever asked for the thread.
    unsafe {
        let (routine, argument) = *Box::from_raw(work.cast::<(Routine, *mut c_void)>());
        routine(argument)
    }
}

/// Whether a fault at `address` means that the thread's stack is used up. It is async-signal-safe.
pub(super) fn is_overflow(address: usize, stack_pointer: usize) -> bool {
    /// Bytes below the stack pointer that a push, a probe or a leaf function may touch.
    const BELOW: usize = 4096;
    /// Bytes by which C code, which need not probe, is taken to move the stack pointer at once.
    const MAX_FRAME: usize = 64 << 20;
    /// Bytes of the smallest stack that a thread can have.
    const MIN_STACK: usize = 16 << 10;

    let is_in_frame = match address.checked_sub(stack_pointer) {
        None => stack_pointer - address <= BELOW,
        // A buffer that is overrun past the stack's top also faults there, but with stack to spare.
        Some(above) => above < MAX_FRAME && !is_readable(stack_pointer),
    };
    // A stack pointer that was overwritten has no stack above it.
    let mut above = (address..address.saturating_add(MAX_FRAME)).step_by(MIN_STACK);
    is_in_frame && above.any(is_readable)
}

/// Asks with a futex wait that returns at once, since every policy allows that call.
fn is_readable(address: usize) -> bool {
    let (word, operation) = (address & !3, libc::FUTEX_WAIT | libc::FUTEX_PRIVATE_FLAG);
    let no_time = libc::timespec { tv_sec: 0, tv_nsec: 0 };
    // SAFETY: only the kernel reads the word, and it fails where that cannot be read.
    let result = unsafe { libc::syscall(libc::SYS_futex, word, operation, 1, &raw const no_time) };
    Errno::result(result) != Err(Errno::EFAULT)
}
