//! The files and sockets that the probes aim at, all the doctor's own.

use std::ffi::OsString;
use std::net::{Ipv4Addr, SocketAddr, TcpListener, UdpSocket};
use std::path::{Path, PathBuf};
use std::{env, fs, io, process};

use crate::Message;
use crate::process::platform::doctor::Identity;
use crate::sys::tree;

/// Removes its directory when dropped.
pub(super) struct Fixture {
    pub targets: Targets,
    _sockets: (TcpListener, UdpSocket),
}

/// What a probe needs to know of the fixture.
#[derive(Debug, Clone, Message)]
pub(in crate::process) struct Targets {
    pub(super) root: OsString,
    pub tcp: SocketAddr,
    pub udp: SocketAddr,
    pub doctor: u32,
    /// What the backend's probes compare themselves with.
    pub identity: Identity,
    /// `false` in a probe's control.
    pub is_confined: bool,
}

impl Fixture {
    pub(super) fn new() -> io::Result<Self> {
        let tcp = TcpListener::bind((Ipv4Addr::LOCALHOST, 0))?;
        let udp = UdpSocket::bind((Ipv4Addr::LOCALHOST, 0))?;
        let targets = Targets {
            tcp: tcp.local_addr()?,
            udp: udp.local_addr()?,
            root: tree::create(&env::temp_dir(), "doctor-")?.into(),
            doctor: process::id(),
            identity: Identity::default(),
            is_confined: false,
        };
        let fixture = Self { targets, _sockets: (tcp, udp) };
        for directory in [fixture.targets.granted(), fixture.targets.withheld()] {
            fs::create_dir(&directory)?;
            fs::write(directory.join(Targets::FILE), "")?;
        }
        Ok(fixture)
    }
}

impl Drop for Fixture {
    fn drop(&mut self) {
        let _ = tree::remove(Path::new(&self.targets.root));
    }
}

impl Targets {
    /// Exists in both directories.
    pub(in crate::process) const FILE: &str = "file";

    pub(in crate::process) fn granted(&self) -> PathBuf {
        Path::new(&self.root).join("granted")
    }

    pub(in crate::process) fn withheld(&self) -> PathBuf {
        Path::new(&self.root).join("withheld")
    }
}
