//! A descriptor or a Windows handle, of which nothing is known until its receiver asks the system.

use std::io;
use std::sync::Arc;

use super::os::{self, Adopt};
use crate::sys::Handle;
use crate::sys::platform::socket::{Socket, SocketEnd};

/// Sockets and objects that one child can make its parent hold at once. A socket can hold 208 KiB.
pub(crate) const MAX_HELD: usize = 1024;

#[derive(Debug)]
pub(super) struct Object {
    pub owned: os::Owned,
    /// Its bytes by its maker's account, if it is shared memory. Systems round the true size up.
    pub length: usize,
    pub _charge: Option<Charge>,
}

/// Counts what a child has sent that is still held.
#[derive(Debug, Default)]
pub(crate) struct Budget(Arc<()>);

/// One place in a [`Budget`], until it is dropped.
#[derive(Debug)]
pub(crate) struct Charge(#[expect(dead_code, reason = "it is only counted")] Arc<()>);

impl Budget {
    pub(crate) fn held(&self) -> usize {
        Arc::strong_count(&self.0) - 1
    }

    pub(crate) fn charge(&self) -> io::Result<Charge> {
        if self.held() == MAX_HELD {
            return Err(io::Error::other(format!(
                "it sent more than {MAX_HELD} links and handles that are still open or unread"
            )));
        }
        Ok(Charge(self.0.clone()))
    }
}

impl Handle {
    /// For what another process has sent.
    pub(crate) fn of_object(owned: os::Owned, length: usize, charge: Option<Charge>) -> Self {
        Self(Arc::new(Object { owned, length, _charge: charge }))
    }
}

impl Socket {
    /// Keeps `charge` for as long as either end is held.
    pub(crate) fn count_as(&self, charge: Option<Charge>) {
        self.0.pair.lock().charge = charge;
    }
}

/// A handle that is able to cross.
pub(crate) enum Parcel<'a> {
    Socket(Socket),
    Object(os::Borrowed<'a>, usize),
}

impl<'a> Parcel<'a> {
    pub(crate) fn of(handle: &'a Handle) -> io::Result<Self> {
        if let Ok(end) = handle.0.clone().downcast::<SocketEnd>() {
            return Ok(Self::Socket(Socket(end)));
        }
        Ok(match handle.0.downcast_ref::<Object>() {
            Some(object) => Self::Object(os::borrow(&object.owned)?, object.length),
            None => Self::Object(os::borrow(&*handle.0)?, 0),
        })
    }
}

/// Makes a `T` of a handle that another process sent, if the system says that it is one.
pub(in crate::sys::platform) fn adopt<T: Adopt>(
    handle: Handle,
    description: &str,
) -> io::Result<T> {
    let owned = match Arc::try_unwrap(handle.downcast::<Object>(description)?) {
        Ok(object) => object.owned,
        Err(shared) => shared.owned.try_clone()?,
    };
    T::adopt(owned)?.ok_or_else(|| crate::sys::platform::handle::wrong_kind(description))
}
