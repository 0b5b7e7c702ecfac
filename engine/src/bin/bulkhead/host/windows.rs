//! Windows.

use std::ffi::OsString;
use std::fs::{File, Metadata};
use std::io::{self, Write};
use std::os::windows::io::AsHandle;
use std::path::Path;

use file_id::FileId;
pub(crate) use file_id::get_low_res_file_id as identify_path;

pub(crate) fn os_string(bytes: &[u8]) -> OsString {
    String::from_utf8_lossy(bytes).into_owned().into()
}

pub(crate) fn stdout() -> io::Result<File> {
    io::stdout().as_handle().try_clone_to_owned().map(File::from)
}

pub(crate) fn identify(stream: impl AsHandle) -> Option<(Metadata, FileId)> {
    let file = File::from(stream.as_handle().try_clone_to_owned().ok()?);
    let found = winapi_util::file::information(&file).ok()?;
    let id = FileId::new_low_res(found.volume_serial_number() as u32, found.file_index());
    Some((file.metadata().ok()?, id))
}

/// It goes through std, which turns UTF-8 into what a console takes.
pub(crate) fn write_now(mut stream: impl Write, bytes: &[u8]) -> io::Result<usize> {
    stream.write_all(bytes).and_then(|()| stream.flush()).map(|()| bytes.len())
}

pub(crate) fn is_replaceable(_: &Metadata, directory: &Path) -> bool {
    tempfile::tempfile_in(directory).is_ok()
}

pub(crate) fn link(_: &File, _: &Path) -> io::Result<()> {
    Err(io::ErrorKind::Unsupported.into())
}

/// Never, since it would lack the old file's access list and its other names.
pub(crate) fn stand_in(_draft: &Path, _old: &Metadata) -> bool {
    false
}

pub(crate) fn check_written(_: &File) -> io::Result<()> {
    Ok(())
}
