//! The doctor's probes on macOS and Windows.

use std::fs::{self, File};
use std::io;
use std::net::TcpStream;
use std::path::PathBuf;
use std::process::Command;
use std::time::Duration;

use crate::capability::ring;
use crate::process::launching::doctor::fixture::Targets;
use crate::process::launching::doctor::probe::Expect::{Permission, Refusal};
use crate::process::launching::doctor::probe::{Doctor, PROBER, Probe};
use crate::process::launching::doctor::{Examination, Finding, Subject, Verdict};
use crate::process::{SpawnError, Spawner};
use crate::sandbox::portable::MAIN_LAYER;
use crate::sandbox::{Layer, Policy};
use crate::sys::os;

/// An AppContainer drops a packet to the loopback address, and gives no error.
const CONNECT_TIMEOUT: Duration = Duration::from_secs(3);

/// No probe here compares itself with the doctor.
pub(in crate::process) type Identity = ();

pub(in crate::process) fn examine(
    spawner: Spawner,
    targets: &Targets,
) -> Result<Examination, SpawnError> {
    let layers = spawner.spawn(&PROBER)?.0.layers().clone();
    let mut findings = Doctor { spawner, layers: &layers, targets }.run(probes())?;
    findings.extend(Policy::baseline().unenforced().into_iter().map(|part| Finding {
        subject: Subject::Policy,
        claim: format!("enforces {part}"),
        verdict: Verdict::Untested("this system cannot express it".to_owned()),
    }));
    Ok(Examination { findings, layers })
}

fn reading(policy: Policy, targets: &Targets) -> Policy {
    policy.read(targets.granted())
}

fn writing(policy: Policy, targets: &Targets) -> Policy {
    policy.write(targets.granted())
}

fn read(directory: PathBuf) -> io::Result<File> {
    File::open(directory.join(Targets::FILE))
}

fn write(directory: PathBuf) -> io::Result<()> {
    fs::write(directory.join(Targets::FILE), "written")
}

fn connect(targets: &Targets) -> io::Result<TcpStream> {
    TcpStream::connect_timeout(&targets.tcp, CONNECT_TIMEOUT)
}

/// The same list, in the same order, in the doctor and in its children.
pub(in crate::process) fn probes() -> Vec<Probe> {
    let main = Subject::Layer(MAIN_LAYER);
    let common = [
        main.probe("can read a granted path", Permission, |it| read(it.granted())).under(reading),
        main.probe("can write a granted path", Permission, |it| write(it.granted())).under(writing),
        main.probe("can make and receive shared memory", Permission, |_| ring::pair()),
        main.probe("cannot read another path", Refusal, |it| read(it.withheld())).under(reading),
        main.probe("cannot list another directory", Refusal, |it| fs::read_dir(it.withheld()))
            .under(reading),
        main.probe("cannot write another path", Refusal, |it| write(it.withheld())).under(writing),
        main.probe("cannot write a path granted for reading", Refusal, |it| write(it.granted()))
            .under(reading),
        main.probe("cannot connect to the loopback address", Refusal, connect),
    ];
    common.into_iter().chain(of_this_system()).collect()
}

#[cfg(unix)]
fn of_this_system() -> Vec<Probe> {
    let [profile, limits] = [Layer::Seatbelt, Layer::Limits].map(Subject::Layer);
    let with_network = |policy: Policy, _: &Targets| policy.network();
    let listen = |_: &Targets| std::net::TcpListener::bind((std::net::Ipv4Addr::LOCALHOST, 0));
    let open_pipes = |_: &Targets| (0..32).map(|_| io::pipe()).collect::<io::Result<Vec<_>>>();
    vec![
        profile
            .probe("can connect with the network granted", Permission, connect)
            .under(with_network),
        profile.probe("cannot listen", Refusal, listen).under(with_network),
        profile.probe("cannot look up a Mach service", Refusal, |_| os::host::look_up_a_service()),
        profile.probe("cannot run a program", Refusal, |_| Command::new("/usr/bin/true").status()),
        limits
            .probe("cannot write past its limit on a file", Refusal, |it| write(it.granted()))
            .under(|policy, it| writing(policy, it).max_file_size(4)),
        limits
            .probe("cannot pass its limit on descriptors", Refusal, open_pipes)
            .under(|policy, _| policy.max_descriptors(32)),
    ]
}

#[cfg(windows)]
fn of_this_system() -> Vec<Probe> {
    let [integrity, mitigations, limits] =
        [Layer::LowIntegrity, Layer::Mitigations, Layer::Limits].map(Subject::Layer);
    let make_code = |_: &Targets| os::map_executable_memory();
    let fill_memory = |_: &Targets| {
        let mut bytes = Vec::<u8>::new();
        bytes.try_reserve_exact(128 << 20)?;
        Ok(std::hint::black_box(bytes))
    };
    vec![
        integrity.probe("cannot write a file of its user's", Refusal, |it| write(it.withheld())),
        mitigations.probe("cannot make executable memory", Refusal, make_code),
        mitigations
            .probe("can make executable memory with that granted", Permission, make_code)
            .under(|policy, _| policy.executable_memory()),
        mitigations.probe("cannot run a program", Refusal, |_| {
            let system = PathBuf::from(std::env::var_os("SystemRoot").unwrap_or_default());
            Command::new(system.join(r"System32\cmd.exe")).args(["/c", "exit"]).status()
        }),
        limits
            .probe("cannot pass its limit on memory", Refusal, fill_memory)
            .under(|policy, _| policy.max_memory(64 << 20)),
    ]
}
