//! std's `File` as an argument and a result.

use std::fs::{self, File};
use std::io::{self, Read, Seek, Write};

use ipc_core::sandbox::Policy;
use ipc_core::sandboxed;

#[sandboxed(policy = Policy::minimal)]
fn use_both_ways(mut file: File) -> (bool, bool, File) {
    (file.read(&mut [0]).is_ok(), file.write(b"!").is_ok(), file)
}

#[test]
fn a_file_crosses_both_ways_with_the_access_that_it_was_opened_for() {
    let directory = tempfile::tempdir().unwrap();
    let path = directory.path().join("notes");
    for (read, write, after) in [(true, false, "abc"), (false, true, "!bc"), (true, true, "a!c")] {
        fs::write(&path, "abc").unwrap();
        let file = File::options().read(read).write(write).open(&path).unwrap();
        let (has_read, has_written, mut file) = use_both_ways(file).unwrap();
        assert_eq!((has_read, has_written), (read, write));
        assert_eq!(fs::read_to_string(&path).unwrap(), after);
        file.rewind().unwrap();
        assert_eq!(io::read_to_string(file).ok().as_deref(), read.then_some(after));
    }
}

#[sandboxed]
fn copy_two_bytes(from: &File, to: &mut File) -> io::Result<u64> {
    io::copy(&mut from.take(2), to)
}

#[test]
fn a_file_that_is_lent_shares_its_position_with_the_callers() {
    let [mut from, mut to] = [(); 2].map(|()| tempfile::tempfile().unwrap());
    from.write_all(b"abc").and_then(|()| from.rewind()).unwrap();
    assert_eq!(copy_two_bytes(&from, &mut to).unwrap().unwrap(), 2);
    assert_eq!(to.stream_position().unwrap(), 2);
    assert_eq!(io::read_to_string(from).unwrap(), "c");
}

#[cfg(unix)]
#[track_caller]
fn assert_unsent(file: File, remedy: &str) {
    use ipc_core::Error;
    use ipc_core::process::Failure;

    match use_both_ways(file) {
        Err(Failure::Link(Error::Encode(error))) => crate::assert_mentions(error, remedy),
        other => panic!("expected the sender to refuse it, got {other:?}"),
    }
}

#[cfg(unix)]
#[test]
fn the_sender_refuses_what_is_no_regular_file_and_names_the_remedy() {
    let directory = tempfile::tempdir().unwrap();
    assert_unsent(File::open(directory.path()).unwrap(), "`ReadDir`");
    assert_unsent(File::open("/dev/null").unwrap(), "`impl Read` or `impl Write`");
    let pipe = std::os::fd::OwnedFd::from(io::pipe().unwrap().0);
    assert_unsent(pipe.into(), "`impl Read` or `impl Write`");
}

#[cfg(target_os = "linux")]
#[test]
fn the_sender_refuses_a_descriptor_that_is_only_a_path() {
    use nix::fcntl::{OFlag, open};

    let file = tempfile::NamedTempFile::new().unwrap();
    let path = open(file.path(), OFlag::O_PATH, nix::sys::stat::Mode::empty()).unwrap();
    assert_unsent(path.into(), "`O_PATH`");
}

#[cfg(linux_backend)]
#[sandboxed]
fn open_scratch() -> File {
    File::open("/tmp").unwrap()
}

#[cfg(linux_backend)]
#[test]
fn a_directory_does_not_come_back_either() {
    crate::assert_mentions(open_scratch().unwrap_err(), "this `File` is a directory");
}
