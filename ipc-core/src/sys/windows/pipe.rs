//! A pipe between a parent and its child. Its calls block, and handles cross it.
//!
//! A handle crosses as its number in the child. The parent does all the copying, so a child needs
//! no access to any process.

use std::fs::File;
use std::io::{self, Read};
use std::os::windows::fs::OpenOptionsExt;
use std::os::windows::io::{AsRawHandle, BorrowedHandle, OwnedHandle};
use std::sync::{Arc, OnceLock};
use std::time::Duration;
use std::{process, ptr};

use parking_lot::Mutex;
use windows_sys::Win32::Foundation::{
    DUPLICATE_SAME_ACCESS, DuplicateHandle, ERROR_IO_PENDING, ERROR_OPERATION_ABORTED, FALSE,
    HANDLE, TRUE, WAIT_OBJECT_0,
};
use windows_sys::Win32::Storage::FileSystem::{
    FILE_FLAG_FIRST_PIPE_INSTANCE, FILE_FLAG_OVERLAPPED, FlushFileBuffers, PIPE_ACCESS_DUPLEX,
    ReadFile, WriteFile,
};
use windows_sys::Win32::System::IO::{CancelIoEx, GetOverlappedResult, OVERLAPPED};
use windows_sys::Win32::System::Pipes::{
    CreateNamedPipeW, PIPE_REJECT_REMOTE_CLIENTS, PeekNamedPipe,
};
use windows_sys::Win32::System::Threading::{
    CreateEventW, GetCurrentProcess, INFINITE, SetEvent, WaitForMultipleObjects,
    WaitForSingleObject,
};
use windows_sys::core::BOOL;
use zerocopy::FromBytes;

use super::super::random_name;
use super::{Process, check, own, wide};

/// Bytes that the system buffers in each direction.
const BUFFER: u32 = 64 << 10;

/// No process has a handle with so high a number. Those above stand for the caller's own process,
/// thread or token, so copying one from a child would copy the parent's.
const HANDLE_LIMIT: u32 = 1 << 26;

#[derive(Debug)]
pub(crate) struct Pipe {
    /// It is open for overlapped I/O, so that a read and a write can wait at once.
    handle: OwnedHandle,
    stopped: OwnedHandle,
    /// The events that tell of a read's end and of a write's.
    has_read: Mutex<OwnedHandle>,
    has_written: Mutex<OwnedHandle>,
    /// In a parent, the process at the other end.
    pub(super) child: OnceLock<Arc<Process>>,
}

impl Pipe {
    /// The parent's end, and the handle for its child.
    ///
    /// The pipe has a name, but room for only one client, and it fails if another has come first.
    pub(super) fn pair(is_far_end_overlapped: bool) -> io::Result<(Self, OwnedHandle)> {
        let name = format!(r"\\.\pipe\ipc-core.{}.{}", process::id(), random_name());
        let mode = PIPE_ACCESS_DUPLEX | FILE_FLAG_FIRST_PIPE_INSTANCE | FILE_FLAG_OVERLAPPED;
        let wide_name = wide(&name)?;
        // SAFETY: the name ends in NUL, and the call makes a new handle.
        let ours = unsafe {
            own(CreateNamedPipeW(
                wide_name.as_ptr(),
                mode,
                PIPE_REJECT_REMOTE_CLIENTS,
                1,
                BUFFER,
                BUFFER,
                0,
                ptr::null(),
            ))
        }?;
        let flags = if is_far_end_overlapped { FILE_FLAG_OVERLAPPED } else { 0 };
        let theirs = File::options().read(true).write(true).custom_flags(flags).open(name)?;
        Ok((Self::new(ours)?, theirs.into()))
    }

    #[cfg(test)]
    pub(crate) fn pair_in_one_process() -> io::Result<(Self, Self)> {
        Self::pair(true).and_then(|(parent, child)| Ok((parent, Self::new(child)?)))
    }

    pub(super) fn new(handle: OwnedHandle) -> io::Result<Self> {
        Ok(Self {
            handle,
            stopped: event()?,
            has_read: Mutex::new(event()?),
            has_written: Mutex::new(event()?),
            child: OnceLock::new(),
        })
    }

    /// Makes writes fail, and reads end after what has arrived. It wakes those that are blocked.
    pub(crate) fn stop(&self) {
        // SAFETY: the handle is an event's.
        unsafe { SetEvent(self.stopped.as_raw_handle()) };
    }

    fn is_stopped(&self) -> bool {
        // SAFETY: the handle is an event's.
        unsafe { WaitForSingleObject(self.stopped.as_raw_handle(), 0) == WAIT_OBJECT_0 }
    }

    /// Whether a read would not block, or would not after waiting for `patience`.
    pub(crate) fn is_readable(&self, patience: Option<Duration>) -> bool {
        if patience != Some(Duration::ZERO) {
            // A read of no bytes waits until there are some.
            let _ = self.read_within(&mut [], patience);
        }
        self.unread() != Some(0) || self.is_stopped()
    }

    /// `None` if the other end has closed.
    fn unread(&self) -> Option<u32> {
        let mut bytes = 0;
        // SAFETY: the call writes one integer, and takes null for the rest.
        let peeked = unsafe {
            PeekNamedPipe(
                self.handle.as_raw_handle(),
                ptr::null_mut(),
                0,
                ptr::null_mut(),
                &raw mut bytes,
                ptr::null_mut(),
            )
        };
        check(peeked).ok().map(|()| bytes)
    }

    fn read_within(&self, buffer: &mut [u8], patience: Option<Duration>) -> io::Result<usize> {
        let (start, length) = (buffer.as_mut_ptr(), buffer.len().min(BUFFER as usize) as u32);
        // SAFETY: the buffer has that length, and is borrowed until the read is over.
        self.complete(&self.has_read.lock(), patience, |pipe, state| unsafe {
            ReadFile(pipe, start, length, ptr::null_mut(), state)
        })
    }

    /// Has `start` begin a read or a write, and returns only once the system is done with it.
    fn complete(
        &self,
        done: &OwnedHandle,
        patience: Option<Duration>,
        start: impl FnOnce(HANDLE, *mut OVERLAPPED) -> BOOL,
    ) -> io::Result<usize> {
        let pipe = self.handle.as_raw_handle();
        let mut state = OVERLAPPED { hEvent: done.as_raw_handle(), ..OVERLAPPED::default() };
        let state = &raw mut state;
        let is_pending = match check(start(pipe, state)) {
            Err(error) if error.raw_os_error() == Some(ERROR_IO_PENDING.cast_signed()) => true,
            outcome => outcome.map(|()| false)?,
        };
        let events = [done.as_raw_handle(), self.stopped.as_raw_handle()];
        let timeout =
            patience.and_then(|patience| patience.as_millis().try_into().ok()).unwrap_or(INFINITE);
        let mut moved = 0;
        // SAFETY: `state` is that of a call on this pipe, and stays in place until the last line
        // has waited for that call to end. Starting the call has reset the event.
        let finished = unsafe {
            if is_pending
                && WaitForMultipleObjects(2, events.as_ptr(), FALSE, timeout) != WAIT_OBJECT_0
            {
                CancelIoEx(pipe, state);
            }
            GetOverlappedResult(pipe, state, &raw mut moved, TRUE)
        };
        match check(finished) {
            Err(error) if error.raw_os_error() == Some(ERROR_OPERATION_ABORTED.cast_signed()) => {
                Err(io::ErrorKind::BrokenPipe.into())
            }
            outcome => outcome.map(|()| moved as usize),
        }
    }

    pub(crate) fn send(&self, mut bytes: &[u8]) -> io::Result<()> {
        while !bytes.is_empty() {
            if self.is_stopped() {
                return Err(io::ErrorKind::BrokenPipe.into());
            }
            let (start, length) = (bytes.as_ptr(), bytes.len().min(BUFFER as usize) as u32);
            // SAFETY: there are that many bytes, and they are borrowed until the write is over.
            let sent = self.complete(&self.has_written.lock(), None, |pipe, state| unsafe {
                WriteFile(pipe, start, length, ptr::null_mut(), state)
            })?;
            bytes = &bytes[sent..];
        }
        Ok(())
    }

    pub(crate) fn send_object(&self, object: BorrowedHandle<'_>) -> io::Result<()> {
        let number = |handle: HANDLE| (handle.addr() as u32).to_le_bytes();
        if let Some(child) = self.child.get() {
            return self.send(&number(copy(this_process(), object.as_raw_handle(), child.raw())?));
        }
        // The parent reads the last byte once it has its copy. Until then this one must stay open.
        self.send(&number(object.as_raw_handle()))?;
        self.send(&[0])?;
        // SAFETY: the call takes a handle, and waits until all that was written has been read.
        check(unsafe { FlushFileBuffers(self.handle.as_raw_handle()) })
    }

    pub(crate) fn receive_object(mut self: &Self) -> io::Result<OwnedHandle> {
        let number = u32::read_from_io(self)?;
        if !(1..HANDLE_LIMIT).contains(&number) {
            return Err(io::Error::other("it sent a number that is no handle"));
        }
        let handle = ptr::without_provenance_mut(number as usize);
        let Some(child) = self.child.get() else {
            // SAFETY: the parent has just made this handle, for this process to own.
            return unsafe { own(handle) };
        };
        // SAFETY: the copy is new.
        let object = unsafe { own(copy(child.raw(), handle, this_process())?) }?;
        self.read_exact(&mut [0]).map(|()| object)
    }
}

impl Read for &Pipe {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        loop {
            match self.read_within(buffer, None) {
                // An empty write is not the end.
                Ok(0) if !buffer.is_empty() => {}
                // It was stopped just as bytes arrived.
                Err(_) if self.is_stopped() && self.unread() > Some(0) => {}
                Err(error) if error.kind() == io::ErrorKind::BrokenPipe => return Ok(0),
                outcome => return outcome,
            }
        }
    }
}

fn event() -> io::Result<OwnedHandle> {
    // SAFETY: the call takes null for the security attributes and the name, and makes a new handle.
    unsafe { own(CreateEventW(ptr::null(), TRUE, FALSE, ptr::null())) }
}

fn this_process() -> HANDLE {
    // SAFETY: the call has no preconditions.
    unsafe { GetCurrentProcess() }
}

/// Gives the number of a new handle in `to`, with the same rights as `handle` has in `from`.
fn copy(from: HANDLE, handle: HANDLE, to: HANDLE) -> io::Result<HANDLE> {
    let mut copy = ptr::null_mut();
    // SAFETY: the system checks all three handles, and writes one.
    match check(unsafe {
        DuplicateHandle(from, handle, to, &raw mut copy, 0, FALSE, DUPLICATE_SAME_ACCESS)
    }) {
        // That is the answer for a process that is ending.
        Err(error) if error.kind() == io::ErrorKind::PermissionDenied => {
            Err(io::ErrorKind::BrokenPipe.into())
        }
        outcome => outcome.map(|()| copy),
    }
}
