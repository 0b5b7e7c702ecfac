//! What a child can change, with namespaces and without.

use std::env;
use std::ffi::OsStr;
use std::fs::{self, File, FileTimes, Permissions};
use std::io::ErrorKind;
use std::os::fd::AsRawFd;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::{MetadataExt, OpenOptionsExt, PermissionsExt, chown, symlink};
use std::path::Path;
use std::time::{Duration, SystemTime};

use ipc_core::process::Exit;
use ipc_core::sandbox::Policy;
use nix::sys::stat::{Mode, umask};

use crate::actor::{Props, executed, run_with};
use crate::host::succeed_on_each_host;
use crate::view::{assert_works, make};

#[test]
fn a_write_grant_takes_modes_times_links_and_any_name() {
    succeed_on_each_host(|_| {
        make(&["out/file"]);
        for policy in [Policy::baseline(), Policy::tolerant()] {
            assert_works(policy.write("out"), |_| {
                let _ = fs::remove_dir_all("out/new");
                fs::create_dir("out/new/")?;
                fs::set_permissions("out/new", Permissions::from_mode(0o2775))?;
                env::set_current_dir("out/new")?;
                fs::copy("../file", OsStr::from_bytes(b"\xff"))?;
                fs::rename(OsStr::from_bytes(b"\xff"), "copy")?;
                symlink("copy", "link")?;
                fs::hard_link("copy", "same")?;
                fs::set_permissions("link", Permissions::from_mode(0o751))?;
                let time = SystemTime::UNIX_EPOCH + Duration::new(1_000_000_000, 5);
                File::open("copy")?.set_times(FileTimes::new().set_modified(time))?;
                let nameless = tempfile::tempfile_in(".")?;
                nameless.set_permissions(Permissions::from_mode(0o640))?;
                assert_eq!(fs::remove_file("link/").unwrap_err().kind(), ErrorKind::NotADirectory);
                assert_eq!(File::create_new("link").unwrap_err().kind(), ErrorKind::AlreadyExists);
                Ok(chown("copy", Some(nameless.metadata()?.uid()), None)?)
            });
            assert_eq!(fs::metadata("out/new").unwrap().mode() & 0o7777, 0o2775);
            let file = fs::metadata("out/new/link").unwrap();
            assert_eq!(
                (file.mode() & 0o7777, file.nlink(), file.mtime(), file.mtime_nsec()),
                (0o751, 2, 1_000_000_000, 5)
            );
        }
    });
}

#[test]
fn a_new_file_has_the_childs_umask_and_not_its_parents() {
    succeed_on_each_host(|_| {
        umask(Mode::from_bits_truncate(0o077));
        assert_works(Policy::tolerant().write("."), |_| {
            umask(Mode::from_bits_truncate(0o002));
            fs::create_dir("directory")?;
            Ok(fs::write("file", "")?)
        });
        assert_eq!(
            ["directory", "file"].map(|it| fs::metadata(it).unwrap().mode() & 0o777),
            [0o775, 0o664]
        );
    });
}

#[test]
fn no_attribute_changes_outside_a_write_grant_and_no_file_gains_a_setuid_bit() {
    succeed_on_each_host(|_| {
        make(&["out/file", "in/file", "secret"]);
        let facts = |path| {
            fs::metadata(path).map(|it| (it.mode(), it.mtime(), it.nlink(), it.len())).unwrap()
        };
        let before = ["in/file", "secret", "out/file"].map(facts);
        let nameless = tempfile::tempfile().unwrap();
        let held = [
            File::options().read(true).write(true).open("secret").unwrap(),
            nameless.try_clone().unwrap(),
        ];
        let props =
            Props { files: held.map(|file| file.try_into().unwrap()).into(), ..Props::default() };
        let exit =
            run_with(&executed(Policy::tolerant().read("in").write("out")), props, |mut props| {
                symlink("../in/file", "out/link")?;
                let files = [props.take_file(), props.take_file(), File::open("out/link")?];
                for file in files {
                    let name = format!("/proc/self/fd/{}", file.as_raw_fd());
                    assert!(file.set_permissions(Permissions::from_mode(0o777)).is_err());
                    assert!(file.set_modified(SystemTime::UNIX_EPOCH).is_err());
                    assert!(fs::set_permissions(&name, Permissions::from_mode(0o777)).is_err());
                    assert!(
                        File::create(&name).is_err() && nix::unistd::truncate(&*name, 0).is_err()
                    );
                    assert!(
                        fs::hard_link(&name, "out/stolen").is_err()
                            || !Path::new("out/stolen").is_file()
                    );
                }
                // Landlock does not govern a pipe, so this would be its other end.
                assert!(File::open("/proc/self/fd/1").is_err());
                assert!(fs::set_permissions("out/link", Permissions::from_mode(0o777)).is_err());
                assert!(
                    fs::hard_link("in/file", "out/same").is_err()
                        && fs::rename("in/file", "out/moved").is_err()
                );
                for mode in [0o4755, 0o2755] {
                    assert!(fs::set_permissions("out/file", Permissions::from_mode(mode)).is_err());
                    assert!(
                        File::options()
                            .write(true)
                            .create(true)
                            .mode(mode)
                            .open("out/new")
                            .is_err()
                    );
                }
                assert!(chown("out/file", Some(12345), None).is_err());
                Ok(())
            });
        assert_eq!(exit, Exit::Success);
        assert_eq!(["in/file", "secret", "out/file"].map(facts), before);
        assert_ne!(nameless.metadata().unwrap().mode() & 0o777, 0o777);
    });
}
