//! Checks a file's kind and access mode, as far as std can tell them.

use std::fs::{File, OpenOptions};
use std::io::{self, Read, Write};

use crate::sys::access::refusal;
use crate::sys::{Access, Kind};

/// Checks that `file` is of that kind, and open for at least that access.
///
/// Whatever is neither a regular file nor a directory counts as [`Kind::Other`].
///
/// # Errors
/// `InvalidInput`, which names what was expected and what was found.
pub fn expect(mut file: &File, kind: Kind, access: Access) -> io::Result<()> {
    let found = match file.metadata()? {
        metadata if metadata.is_file() => Kind::File,
        metadata if metadata.is_dir() => Kind::Directory,
        _ => Kind::Other,
    };
    kind.require(found)?;
    // std cannot ask for the mode, but moving no bytes fails without the right to move some.
    let has_access = found != Kind::File
        || ((access == Access::Write || file.read(&mut []).is_ok())
            && (access == Access::Read || file.write(&[]).is_ok()));
    if !has_access {
        return Err(refusal(format!("expected {kind} open for {access}, but it is not")));
    }
    Ok(())
}

pub(crate) fn options() -> OpenOptions {
    File::options()
}
