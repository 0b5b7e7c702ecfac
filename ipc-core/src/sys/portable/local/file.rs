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
pub fn expect(file: &File, kind: Kind, access: Access) -> io::Result<()> {
    kind.require(kind_of(file)?)?;
    let has_access = kind != Kind::File
        || access_of(file)?.is_some_and(|found| found == access || found == Access::ReadWrite);
    if !has_access {
        return Err(refusal(format!("expected {kind} open for {access}, but it is not")));
    }
    Ok(())
}

pub(crate) fn kind_of(file: &File) -> io::Result<Kind> {
    Ok(match file.metadata()? {
        metadata if metadata.is_file() => Kind::File,
        metadata if metadata.is_dir() => Kind::Directory,
        _ => Kind::Other,
    })
}

/// For a regular file. `None` stands for neither reading nor writing.
pub(crate) fn access_of(mut file: &File) -> io::Result<Option<Access>> {
    // std cannot ask for the mode, but moving no bytes fails without the right to move some.
    Ok(match (file.read(&mut []).is_ok(), file.write(&[]).is_ok()) {
        (true, true) => Some(Access::ReadWrite),
        (true, false) => Some(Access::Read),
        (false, true) => Some(Access::Write),
        (false, false) => None,
    })
}

pub(crate) fn options() -> OpenOptions {
    File::options()
}
