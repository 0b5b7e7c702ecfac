//! A grant of one server reaches that server, and nothing else.

use std::io::{self, Read, Write};
use std::net::{Shutdown, TcpListener, TcpStream, UdpSocket};
use std::thread::{self, JoinHandle};

use ipc_core::process::Exit;
use ipc_core::sandbox::Policy;
use nix::sched::{CloneFlags, unshare};

use crate::actor::{ACTOR, GUARD, Props, executed, run_with, start};
use crate::command::{printed, shell};
use crate::host::{Host, has_namespaces};
use crate::programs::python;

/// Answers one connection with all that it sent, once it has sent all.
fn echo(address: &str) -> (u16, JoinHandle<usize>) {
    let listener = TcpListener::bind(address).unwrap();
    let port = listener.local_addr().unwrap().port();
    let serve = move || {
        let (mut stream, mut bytes) = (listener.accept().unwrap().0, Vec::new());
        stream.read_to_end(&mut bytes).unwrap();
        let _ = stream.write_all(&bytes);
        bytes.len()
    };
    (port, thread::spawn(serve))
}

fn is_skipped() -> bool {
    if !has_namespaces() {
        test_skip::skip("user-namespace", "`connect` needs one");
    }
    !has_namespaces()
}

fn talk(props: Props) -> ipc_core::process::Outcome {
    let (mut stream, sent) = (TcpStream::connect(&props.text)?, "0123456789".repeat(300_000));
    stream.write_all(sent.as_bytes())?;
    stream.shutdown(Shutdown::Write)?;
    assert!(io::read_to_string(stream)? == sent);
    Ok(())
}

#[test]
fn bytes_pass_both_ways_by_name_and_by_address() {
    if is_skipped() {
        return;
    }
    for (policy, host) in [
        (Policy::minimal(), "127.0.0.1"),
        (Policy::baseline(), "localhost"),
        (Policy::tolerant(), "LocalHost"),
    ] {
        let (port, server) = echo("127.0.0.1:0");
        let address = format!("{host}:{port}");
        assert_eq!(
            run_with(&executed(policy.connect(&address)), Props::text(address), talk),
            Exit::Success
        );
        server.join().unwrap();
    }
}

/// It runs in namespaces of its own, where it can have any name and address.
#[test]
fn a_name_or_an_address_of_another_host_is_reached_and_its_neighbours_are_not() {
    if is_skipped() || python("").is_none() {
        return;
    }
    if !nix::unistd::geteuid().is_root() {
        return test_skip::skip("root", "the test's own network needs it");
    }
    Host::new(|_| {
        unshare(CloneFlags::CLONE_NEWNET | CloneFlags::CLONE_NEWNS).unwrap();
        std::fs::write("hosts", "192.0.2.7 api.test other.test\n").unwrap();
        let set_up = "import fcntl, socket, struct, subprocess\n\
            fcntl.ioctl(socket.socket(), 0x8914, struct.pack('16sH22x', b'lo', 1))\n\
            fcntl.ioctl(socket.socket(), 0x8916, struct.pack('16sH2x4s16x', b'lo:1', 2, bytes([192, 0, 2, 7])))\n\
            subprocess.run('mount --make-rprivate / && mount --bind hosts /etc/hosts', shell=True, check=True)";
        assert!(std::process::Command::new("/usr/bin/python3").args(["-c", set_up]).status().unwrap().success());
        let _neighbour = TcpListener::bind("192.0.2.7:444").unwrap();
        for (address, policy) in
            [("api.test:443", Policy::tolerant()), ("192.0.2.7:443", Policy::tolerant()), ("api.test:443", Policy::tolerant().read("/"))]
        {
            let (_, server) = echo("192.0.2.7:443");
            let (host, _) = address.split_once(':').unwrap();
            let script = format!(
                "import socket\n\
                 for other in [('other.test', 443), ('{host}', 444), ('192.0.2.7', 444)]:\n    \
                     try: socket.create_connection(other); print('reached', other)\n    \
                     except OSError: pass\n\
                 s = socket.create_connection(('{host}', 443)); s.sendall(b'hi'); s.shutdown(1); print(s.recv(9))"
            );
            assert_eq!(printed(python(&script).unwrap().policy(policy.connect(address))), "b'hi'\n");
            server.join().unwrap();
        }
    })
    .succeed();
}

#[test]
fn another_port_and_udp_are_out_of_reach() {
    if is_skipped() {
        return;
    }
    let (other, udp) =
        (TcpListener::bind("127.0.0.1:0").unwrap(), UdpSocket::bind("127.0.0.1:0").unwrap());
    let props =
        Props::text(format!("{} {}", other.local_addr().unwrap(), udp.local_addr().unwrap()));
    let policy = Policy::tolerant().connect(udp.local_addr().unwrap().to_string());
    let exit = run_with(&executed(policy), props, |props| {
        use nix::sys::socket::{AddressFamily, SockFlag, SockType, socket};
        let (tcp, udp) = props.text.split_once(' ').unwrap();
        assert!(TcpStream::connect(tcp).is_err());
        let socket = UdpSocket::from(socket(
            AddressFamily::Inet,
            SockType::Datagram,
            SockFlag::empty(),
            None,
        )?);
        Ok(socket.send_to(b"a", udp).map(drop)?)
    });
    assert_eq!(exit, Exit::Success);
    udp.set_nonblocking(true).unwrap();
    assert_eq!(udp.recv(&mut [0]).unwrap_err().kind(), io::ErrorKind::WouldBlock);
}

#[test]
fn what_a_child_sends_just_before_it_ends_arrives() {
    if is_skipped() {
        return;
    }
    let (port, server) = echo("127.0.0.1:0");
    let address = format!("127.0.0.1:{port}");
    let exit =
        run_with(&executed(Policy::baseline().connect(&address)), Props::text(&address), |props| {
            Ok(TcpStream::connect(&props.text)?.write_all(&[7; 200_000])?)
        });
    assert_eq!((exit, server.join().unwrap()), (Exit::Success, 200_000));
}

/// Otherwise it would keep one of the child's places for as long as the server is silent.
#[test]
fn a_connection_that_the_child_resets_is_reset_at_the_server() {
    if is_skipped() {
        return;
    }
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let address = listener.local_addr().unwrap().to_string();
    let spawner = executed(Policy::baseline().connect(&address));
    let child = start(&spawner, &ACTOR, Props::text(&address), |props| {
        // Closing a socket with unread bytes resets it.
        TcpStream::connect(&props.text)?.peek(&mut [0])?;
        thread::sleep(GUARD);
        Ok(())
    });
    let (mut stream, _) = listener.accept().unwrap();
    stream.set_read_timeout(Some(GUARD / 2)).unwrap();
    stream.write_all(b"unread").unwrap();
    assert_eq!(stream.read(&mut [0]).unwrap_err().kind(), io::ErrorKind::ConnectionReset);
    child.kill();
}

#[test]
fn a_server_that_is_down_is_an_error_and_not_an_empty_answer() {
    if is_skipped() {
        return;
    }
    // Its port is taken, and nothing listens there.
    let taken = tokio::net::TcpSocket::new_v4().unwrap();
    taken.bind(([127, 0, 0, 1], 0).into()).unwrap();
    let address = taken.local_addr().unwrap().to_string();
    let exit =
        run_with(&executed(Policy::baseline().connect(&address)), Props::text(&address), |props| {
            let answer = TcpStream::connect(&props.text).and_then(|stream| {
                stream.set_read_timeout(Some(GUARD))?;
                io::read_to_string(stream)
            });
            assert_eq!(answer.unwrap_err().kind(), io::ErrorKind::ConnectionReset);
            Ok(())
        });
    assert_eq!(exit, Exit::Success);
}

#[test]
fn a_bad_server_or_a_host_without_namespaces_fails_the_spawn() {
    for server in [
        "example.test",
        "https://example.test:443",
        "a b:1",
        "a\n1.2.3.4 b:1",
        ":1",
        "a:0",
        "0.0.0.0:1",
    ] {
        let error = executed(Policy::tolerant().connect(server)).spawn(&ACTOR).unwrap_err();
        assert!(error.to_string().contains("needs a host and a port"), "{error}");
    }
    let host = Host::new(|_| {
        let policy = Policy::tolerant().connect("localhost:1");
        for error in [
            executed(policy.clone()).spawn(&ACTOR).unwrap_err(),
            shell("").policy(policy).spawn().unwrap_err(),
        ] {
            assert!(error.to_string().contains("`connect` cannot be enforced"), "{error}");
        }
    });
    host.without_namespaces().succeed();
}

#[test]
fn a_command_has_sockets_of_its_own_and_none_of_the_hosts() {
    if is_skipped() {
        return;
    }
    let directory = tempfile::tempdir().unwrap();
    let _service =
        std::os::unix::net::UnixListener::bind(directory.path().join("service")).unwrap();
    let hosts = TcpListener::bind("127.0.0.1:0").unwrap();
    let script = format!(
        "import socket\n\
         for family, address in [(socket.AF_INET, ('localhost', 8080)), (socket.AF_UNIX, '/tmp/own')]:\n    \
             server = socket.create_server(address, family=family); socket.socket(family).connect(address)\n\
         print(socket.socket().connect_ex(('127.0.0.1', {})) != 0)",
        hosts.local_addr().unwrap().port()
    );
    let Some(mut own) = python(&script) else { return };
    assert_eq!(printed(&mut own), "True\n");
    let script = format!(
        "import socket; socket.socket(socket.AF_UNIX).connect({:?})",
        directory.path().join("service")
    );
    assert_eq!(
        python(&script).unwrap().policy(Policy::tolerant().read("/")).output().unwrap().exit,
        Exit::Code(1)
    );
}
