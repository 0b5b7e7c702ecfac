//! Turns std's files and pipes into handles, and checks them on the way back.
//!
//! Sockets do not cross. Winsock keeps state with each, which it would read from a hostile process.

use std::any::Any;
use std::fs::File;
use std::io::{self, PipeReader, PipeWriter};
use std::net::{TcpListener, TcpStream, UdpSocket};
use std::os::windows::io::{AsHandle, BorrowedHandle, OwnedHandle};

use super::file::expect;
use crate::sys::{Access, Kind};

pub(in crate::sys::platform) trait Adopt: Sized {
    /// `None` if the handle is something else.
    fn adopt(_: OwnedHandle) -> io::Result<Option<Self>> {
        Ok(None)
    }
}

impl Adopt for TcpStream {}
impl Adopt for TcpListener {}
impl Adopt for UdpSocket {}

/// Any handle will do as a `File`, until [`expect`] has looked at it.
impl Adopt for File {
    fn adopt(handle: OwnedHandle) -> io::Result<Option<Self>> {
        Ok(Some(handle.into()))
    }
}

impl Adopt for PipeReader {
    fn adopt(handle: OwnedHandle) -> io::Result<Option<Self>> {
        expect(&handle, Kind::Pipe, Access::Read).map(|()| Some(handle.into()))
    }
}

impl Adopt for PipeWriter {
    fn adopt(handle: OwnedHandle) -> io::Result<Option<Self>> {
        expect(&handle, Kind::Pipe, Access::Write).map(|()| Some(handle.into()))
    }
}

/// The handle of one of the types that can be adopted.
pub(in crate::sys::platform) fn borrow(object: &dyn Any) -> io::Result<BorrowedHandle<'_>> {
    fn of<T: AsHandle + 'static>(object: &dyn Any) -> Option<BorrowedHandle<'_>> {
        object.downcast_ref::<T>().map(T::as_handle)
    }
    let kinds = [of::<OwnedHandle>, of::<File>, of::<PipeReader>, of::<PipeWriter>];
    kinds.iter().find_map(|of| of(object)).ok_or_else(|| {
        io::Error::new(
            io::ErrorKind::Unsupported,
            "a socket cannot be sent to another process on Windows; send its bytes through a ring",
        )
    })
}
