//! What a child prints reaches stderr as harmless lines, and can hold up nothing but the child.

use std::io::{self, Write};
use std::os::fd::AsFd;
use std::os::unix::net::UnixDatagram;
use std::process::Stdio;
use std::thread;
use std::time::Duration;

use ipc_core::process::{Exit, Spawner};
use ipc_core::sandbox::Policy;
use nix::poll::{PollFd, PollFlags, PollTimeout, poll};

use crate::actor::{ACTOR, GUARD, Props, assert_ends, executed_and_forked, finish, run, start};
use crate::host::Host;

/// Leaves out the warnings of a host that lacks a layer.
fn relayed(stderr: &str) -> Vec<&str> {
    stderr.lines().filter(|line| !line.starts_with("warning: ")).collect()
}

#[test]
fn both_streams_arrive_escaped_and_under_the_roles_name() {
    let host = Host::new(|_| {
        assert_ends(Policy::baseline(), Exit::Success, |_| {
            println!("café\n");
            eprintln!("\x1b[2J\rforged\u{202e}");
            io::stderr().write_all(b"\xff\x9b\n")?;
            print!("unfinished");
            Ok(())
        });
    });
    let expected = [
        "[actor] café",
        "[actor] ",
        r"[actor] \u{1b}[2J\rforged\u{202e}",
        "[actor] \u{fffd}\u{fffd}",
        "[actor] unfinished",
    ];
    assert_eq!(relayed(&host.succeed()), expected.repeat(2));
}

#[test]
fn a_panic_on_another_thread_is_printed() {
    let host = Host::new(|_| {
        assert_ends(Policy::baseline().threads(), Exit::Success, |_| {
            assert!(thread::spawn(|| panic!("lost")).join().is_err());
            Ok(())
        });
    });
    assert_eq!(host.succeed().matches("[actor] a thread panicked: lost (at ").count(), 2);
}

/// Between two writes another thread may end a line, and the next would start without a prefix.
#[test]
fn every_write_to_stderr_is_whole_lines() {
    const ESCAPES: usize = 3000;
    let mut host = Host::new(|_| {
        let exit = run(&Spawner::processes(), |_| {
            println!("{}\nend", "\x1b".repeat(ESCAPES));
            Ok(())
        });
        assert_eq!(exit, Exit::Success);
        // The relay may still hold some.
        io::read_to_string(io::stdin()).unwrap();
    });
    // Datagrams keep the boundaries of the writes.
    let (ours, theirs) = UnixDatagram::pair().unwrap();
    ours.set_read_timeout(Some(GUARD)).unwrap();
    host.command.stdin(Stdio::piped()).stderr(std::os::fd::OwnedFd::from(theirs));
    let mut process = host.command.spawn().unwrap();
    let (mut writes, mut buffer) = (Vec::<String>::new(), [0; 1 << 16]);
    while !writes.last().is_some_and(|write| write.ends_with("end\n")) {
        let length = ours.recv(&mut buffer).unwrap();
        writes.push(String::from_utf8(buffer[..length].to_vec()).unwrap());
    }
    assert!(process.wait().unwrap().success());

    let writes: Vec<_> =
        writes.into_iter().skip_while(|write| !write.starts_with("[actor] ")).collect();
    assert!(writes.iter().all(|write| write.starts_with("[actor] ") && write.ends_with('\n')));
    let text = writes.concat().replace("[actor] ", "").replace('\n', "");
    assert_eq!(text, r"\u{1b}".repeat(ESCAPES) + "end");
}

#[test]
fn a_flood_that_nobody_reads_stops_neither_deadlines_nor_spawning_nor_reaping() {
    let mut host = Host::new(|_| {
        let stderr = io::stderr();
        let has_room = || {
            poll(&mut [PollFd::new(stderr.as_fd(), PollFlags::POLLOUT)], PollTimeout::ZERO) != Ok(0)
        };
        let spawners = executed_and_forked(Policy::baseline());
        for spawner in &spawners {
            let flooder = start(spawner, &ACTOR, Props::default(), |_| {
                loop {
                    println!("{:x<1000}", "");
                }
            });
            // No event tells a writer that a pipe has filled.
            while has_room() {
                thread::yield_now();
            }
            flooder.kill_after(Duration::from_millis(20));
            assert_eq!(finish(&flooder), Exit::TimedOut);
            assert_eq!(run(spawner, |_| Ok(writeln!(io::stdout(), "brief")?)), Exit::Success);
        }
    });
    let (_unread, stderr) = io::pipe().unwrap();
    assert!(host.command.stderr(stderr).status().unwrap().success());
}
