//! A descriptor or a Windows handle, of which nothing is known until its receiver asks the system.

use std::io;
use std::sync::Arc;

use super::os::{self, Adopt};
use crate::sys::Handle;

/// Sockets and objects that one child can make its parent hold at once. A socket can hold 208 KiB.
pub(super) const MAX_HELD: usize = 1024;

#[derive(Debug)]
pub(super) struct Object {
    pub owned: os::Owned,
    /// Its bytes by its maker's account, if it is shared memory. Systems round the true size up.
    pub length: usize,
    pub _charge: Option<Charge>,
}

/// Counts what a child has sent that is still held.
#[derive(Debug, Default)]
pub(super) struct Budget(Arc<()>);

/// One place in a [`Budget`], until it is dropped.
#[derive(Debug)]
pub(in crate::sys::platform) struct Charge(
    #[expect(dead_code, reason = "it is only counted")] Arc<()>,
);

impl Budget {
    pub(super) fn held(&self) -> usize {
        Arc::strong_count(&self.0) - 1
    }

    pub(super) fn charge(&self) -> io::Result<Charge> {
        if self.held() == MAX_HELD {
            return Err(io::Error::other(format!(
                "it sent more than {MAX_HELD} links and handles that are still open or unread"
            )));
        }
        Ok(Charge(self.0.clone()))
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
