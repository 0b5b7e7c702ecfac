//! A sandbox's one budget of memory and tasks, with no cgroup.

use std::fs::{self, File};
use std::io::{self, Read};
use std::{env, ptr, thread};

use ipc_core::process::{Exit, Outcome};
use ipc_core::sandbox::Policy;
use nix::libc;
use nix::sys::memfd::{MFdFlags, memfd_create};

use crate::actor::{Act, GUARD, assert_ends, executed, run};
use crate::command::shell;
use crate::host::succeed_on_each_host;
use crate::programs::python;

const MIB: usize = 1 << 20;
const LIMIT: usize = 64 * MIB;

fn small() -> Policy {
    Policy::tolerant().max_memory(LIMIT as u64)
}

/// Two such waits fit in a host's time, so that a child which is spared fails an assertion.
fn wait_for_the_kill() -> Outcome {
    thread::sleep(GUARD / 3);
    Ok(())
}

fn fill(mut file: File, bytes: usize) -> io::Result<File> {
    io::copy(&mut io::repeat(1).take(bytes as u64), &mut file).map(|_| file)
}

fn memfd(bytes: usize) -> io::Result<File> {
    fill(memfd_create("hoard", MFdFlags::empty())?.into(), bytes)
}

/// Maps new memory, and fills it.
fn map(bytes: usize, flags: libc::c_int) -> io::Result<*mut libc::c_void> {
    let access = libc::PROT_READ | libc::PROT_WRITE;
    // SAFETY: the kernel picks the address, and the mapping has that length.
    unsafe {
        let start = libc::mmap(ptr::null_mut(), bytes, access, flags | libc::MAP_ANONYMOUS, -1, 0);
        if start == libc::MAP_FAILED {
            return Err(io::Error::last_os_error());
        }
        start.write_bytes(1, bytes);
        Ok(start)
    }
}

#[test]
fn each_kind_of_memory_counts_and_they_count_together() {
    succeed_on_each_host(|_| {
        let strict: [Act; 3] = [
            |_| memfd(LIMIT + MIB).map(|_held| wait_for_the_kill())?,
            |_| {
                for _ in 0..10 {
                    // SAFETY: nothing refers to the mapping.
                    unsafe {
                        libc::mprotect(map(8 * MIB, libc::MAP_PRIVATE)?, 8 * MIB, libc::PROT_READ)
                    };
                }
                wait_for_the_kill()
            },
            |_| {
                // Only a page of each is mapped, and no descriptor is left.
                for _ in 0..10 {
                    let (file, access) = (memfd(8 * MIB)?, libc::PROT_READ);
                    // SAFETY: the kernel picks the address.
                    unsafe {
                        libc::mmap(
                            ptr::null_mut(),
                            1,
                            access,
                            libc::MAP_SHARED,
                            std::os::fd::AsRawFd::as_raw_fd(&file),
                            0,
                        )
                    };
                }
                wait_for_the_kill()
            },
        ];
        for act in strict {
            assert_ends(Policy::minimal().max_memory(LIMIT as u64), Exit::OutOfMemory, act);
        }
        let tolerant: [Act; 2] = [
            |_| fill(tempfile::tempfile()?, LIMIT + MIB).map(|_held| wait_for_the_kill())?,
            |_| {
                let part = LIMIT / 4 + MIB;
                let _held =
                    (memfd(part)?, map(part, libc::MAP_PRIVATE)?, map(part, libc::MAP_SHARED)?);
                fill(File::create(env::temp_dir().join("file"))?, part)?;
                wait_for_the_kill()
            },
        ];
        tolerant.into_iter().for_each(|act| assert_ends(small(), Exit::OutOfMemory, act));
    });
}

#[test]
fn shared_memory_counts_in_full_while_any_of_it_is_mapped() {
    assert_ends(
        small(),
        Exit::Failed(io::Error::from_raw_os_error(libc::ENOMEM).to_string().into()),
        |_| {
            for _ in 0..10 {
                // SAFETY: nothing refers to the mapping, and its last page stays.
                unsafe { libc::munmap(map(20 * MIB, libc::MAP_SHARED)?, 20 * MIB - (64 << 10)) };
            }
            Ok(())
        },
    );
}

#[test]
fn memory_that_is_given_back_no_longer_counts() {
    succeed_on_each_host(|_| {
        assert_ends(small(), Exit::Success, |_| {
            for _ in 0..12 {
                drop(memfd(LIMIT / 4)?);
                map(4096, libc::MAP_SHARED)?;
                // SAFETY: nothing refers to the mapping.
                unsafe { libc::munmap(map(LIMIT / 8, libc::MAP_SHARED)?, LIMIT / 8) };
                fill(File::create("/tmp/file")?, LIMIT / 8)?;
                fs::remove_file("/tmp/file")?;
            }
            Ok((0..3000).try_for_each(|_| memfd(1).map(drop))?)
        });
        let script = "import os\nos.open('/bin/sh', os.O_PATH)\nfor _ in range(40):\n    \
                      with open(os.memfd_create(''), 'wb') as file: file.write(b'1' * (8 << 20))";
        let exit = python(script).map(|mut python| python.policy(small()).status().unwrap());
        assert!(exit.is_none_or(|exit| exit == Exit::Success));
    });
}

#[test]
fn a_commands_processes_count_together_and_what_they_share_counts_once() {
    succeed_on_each_host(|_| {
        let family = |before: &str, after: &str, seconds: u32| {
            let script = format!(
                "import os, subprocess, time\n{before}\nfor _ in range(4):\n    if os.fork() == 0:\n        \
                 {after}; time.sleep({seconds}); os._exit(0)\nfor _ in range(20): subprocess.run('true')\n\
                 for _ in range(4): os.wait()"
            );
            python(&script).map(|mut python| python.policy(small()).status().unwrap())
        };
        let hoard = "hoard = b'1' * (36 << 20)";
        assert!(family("", hoard, 30).is_none_or(|exit| exit == Exit::OutOfMemory));
        assert!(family(hoard, "pass", 1).is_none_or(|exit| exit == Exit::Success));
        let (before, after) =
            ("hoard = bytearray(24 << 20)", "for i in range(24 << 8): hoard[i << 12] = 1");
        let overwrite = format!("exec({after:?})");
        assert!(family(before, &overwrite, 30).is_none_or(|exit| exit == Exit::OutOfMemory));

        let files =
            "mkdir -m 300 $TMPDIR/closed; head -c 70M /dev/zero >$TMPDIR/closed/file; sleep 30";
        assert_eq!(shell(files).policy(small()).status().unwrap(), Exit::OutOfMemory);
    });
}

#[test]
fn shared_pages_count_once_while_their_processes_come_and_go() {
    succeed_on_each_host(|_| {
        let script = "import os, subprocess\nhoard = b'1' * (48 << 20)\nfor _ in range(60):\n    \
                      for _ in range(4): os.fork() or os._exit(0)\n    \
                      for _ in range(4): os.wait()\n    \
                      for _ in range(4): subprocess.run('true')";
        if let Some(mut python) = python(script) {
            assert_eq!(python.policy(small()).status().unwrap(), Exit::Success);
        }
    });
}

#[test]
fn threads_and_processes_are_bounded_even_as_orphans() {
    succeed_on_each_host(|_| {
        let policy = Policy::tolerant().max_tasks(10);
        assert_ends(policy.clone(), Exit::TooManyTasks, |_| {
            (0..10).for_each(|_| drop(thread::spawn(|| thread::sleep(GUARD))));
            wait_for_the_kill()
        });
        let exit = run(&executed(policy.clone()), |_| {
            (0..9)
                .map(|_| thread::spawn(|| thread::sleep(GUARD / 300)))
                .collect::<Vec<_>>()
                .into_iter()
                .for_each(|it| it.join().unwrap());
            Ok(())
        });
        assert_eq!(exit, Exit::Success);
        let orphans = "for i in 0 1 2 3 4 5 6 7 8 9; do (setsid sleep 60 &); done; sleep 30";
        let output = shell(orphans).policy(policy).output().unwrap();
        assert!(
            output.exit == Exit::TooManyTasks && output.to_string().contains("max_tasks"),
            "{output}"
        );
    });
}

#[test]
fn address_space_that_is_only_reserved_is_free() {
    assert_ends(small(), Exit::Success, |_| {
        // V8 reserves this much for each Wasm memory.
        for _ in 0..4 {
            let flags = libc::MAP_PRIVATE | libc::MAP_ANONYMOUS | libc::MAP_NORESERVE;
            // SAFETY: the kernel picks the address.
            let start = unsafe { libc::mmap(ptr::null_mut(), 10 << 30, 0, flags, -1, 0) };
            assert_ne!(start, libc::MAP_FAILED);
        }
        Ok(())
    });
}
