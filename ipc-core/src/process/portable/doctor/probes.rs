//! What each probe tries, under which policy, and whether it should succeed.

use std::ffi::OsString;
use std::fs::{self, File};
use std::io;
use std::net::{SocketAddr, TcpStream};
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Duration;

use crate::Message;
use crate::sandbox::portable::MAIN_LAYER;
use crate::sandbox::{Layer, Policy};
use crate::sys::os;

/// An AppContainer drops a packet to the loopback address, and gives no error.
const CONNECT_TIMEOUT: Duration = Duration::from_secs(3);

/// The doctor's own files and socket.
#[derive(Debug, Clone, Message)]
pub(in crate::process) struct Targets {
    pub root: OsString,
    pub tcp: SocketAddr,
}

impl Targets {
    /// Exists in both directories.
    pub(super) const FILE: &str = "file";

    pub(super) fn granted(&self) -> PathBuf {
        Path::new(&self.root).join("granted")
    }

    pub(super) fn withheld(&self) -> PathBuf {
        Path::new(&self.root).join("withheld")
    }
}

type Act = fn(&Targets) -> io::Result<()>;

pub(super) struct Probe {
    pub layer: Layer,
    pub claim: &'static str,
    pub policy: fn(&Targets) -> Policy,
    pub act: Act,
    pub is_allowed: bool,
}

fn denied(layer: Layer, claim: &'static str, policy: fn(&Targets) -> Policy, act: Act) -> Probe {
    Probe { layer, claim, policy, act, is_allowed: false }
}

fn allowed(layer: Layer, claim: &'static str, policy: fn(&Targets) -> Policy, act: Act) -> Probe {
    Probe { layer, claim, policy, act, is_allowed: true }
}

fn baseline(_: &Targets) -> Policy {
    Policy::baseline()
}

fn reading(targets: &Targets) -> Policy {
    Policy::baseline().read(targets.granted())
}

fn writing(targets: &Targets) -> Policy {
    Policy::baseline().write(targets.granted())
}

fn read(directory: PathBuf) -> io::Result<()> {
    File::open(directory.join(Targets::FILE)).map(drop)
}

fn write(directory: PathBuf) -> io::Result<()> {
    fs::write(directory.join(Targets::FILE), "written")
}

pub(super) fn all() -> Vec<Probe> {
    let common = [
        allowed(MAIN_LAYER, "can read a granted path", reading, |it| read(it.granted())),
        allowed(MAIN_LAYER, "can write a granted path", writing, |it| write(it.granted())),
        allowed(MAIN_LAYER, "can make and receive shared memory", baseline, |_| {
            crate::capability::ring::pair().map(drop)
        }),
        denied(MAIN_LAYER, "cannot read another path", reading, |it| read(it.withheld())),
        denied(MAIN_LAYER, "cannot list another directory", reading, |it| {
            fs::read_dir(it.withheld()).map(drop)
        }),
        denied(MAIN_LAYER, "cannot write another path", writing, |it| write(it.withheld())),
        denied(MAIN_LAYER, "cannot write a path granted for reading", reading, |it| {
            write(it.granted())
        }),
        denied(MAIN_LAYER, "cannot connect to the loopback address", baseline, |it| {
            TcpStream::connect_timeout(&it.tcp, CONNECT_TIMEOUT).map(drop)
        }),
    ];
    common.into_iter().chain(of_this_system()).collect()
}

#[cfg(unix)]
fn of_this_system() -> Vec<Probe> {
    let with_network = |_: &Targets| Policy::baseline().network();
    vec![
        allowed(Layer::Seatbelt, "can connect with the network granted", with_network, |it| {
            TcpStream::connect(it.tcp).map(drop)
        }),
        denied(Layer::Seatbelt, "cannot listen", with_network, |_| {
            std::net::TcpListener::bind((std::net::Ipv4Addr::LOCALHOST, 0)).map(drop)
        }),
        denied(Layer::Seatbelt, "cannot look up a Mach service", baseline, |_| {
            os::host::look_up_a_service()
        }),
        denied(Layer::Seatbelt, "cannot run a program", baseline, |_| {
            Command::new("/usr/bin/true").status().map(drop)
        }),
        denied(
            Layer::Limits,
            "cannot write past its limit on a file",
            |it| writing(it).max_file_size(4),
            |it| write(it.granted()),
        ),
        denied(
            Layer::Limits,
            "cannot pass its limit on descriptors",
            |_| Policy::baseline().max_descriptors(32),
            |_| (0..32).map(|_| io::pipe()).collect::<io::Result<Vec<_>>>().map(drop),
        ),
    ]
}

#[cfg(windows)]
fn of_this_system() -> Vec<Probe> {
    let with_code = |_: &Targets| Policy::baseline().executable_memory();
    vec![
        denied(Layer::LowIntegrity, "cannot write a file of its user's", baseline, |it| {
            write(it.withheld())
        }),
        denied(Layer::Mitigations, "cannot make executable memory", baseline, |_| {
            os::map_executable_memory()
        }),
        allowed(
            Layer::Mitigations,
            "can make executable memory with that granted",
            with_code,
            |_| os::map_executable_memory(),
        ),
        denied(Layer::Mitigations, "cannot run a program", baseline, |_| {
            let system = std::env::var_os("SystemRoot").unwrap_or_default();
            Command::new(Path::new(&system).join(r"System32\cmd.exe"))
                .args(["/c", "exit"])
                .status()
                .map(drop)
        }),
        denied(
            Layer::Limits,
            "cannot pass its limit on memory",
            |_| Policy::baseline().max_memory(64 << 20),
            |_| {
                let mut bytes = Vec::<u8>::new();
                bytes.try_reserve_exact(128 << 20)?;
                std::hint::black_box(bytes);
                Ok(())
            },
        ),
    ]
}
