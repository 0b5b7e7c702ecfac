//! The probes of each layer, and of a lockdown.

use std::fs::{self, File};
use std::io::{self, IoSliceMut, Read, Write};
use std::net::{Ipv4Addr, TcpStream, UdpSocket};
use std::os::unix::net::{UnixDatagram, UnixStream};
use std::time::Duration;

use nix::errno::Errno;
use nix::fcntl::{FcntlArg, OFlag, fcntl};
use nix::libc::{self, SIGSYS};
use nix::sys::mman::{MapFlags, ProtFlags};
use nix::sys::prctl;
use nix::sys::resource::{Resource, getrlimit};
use nix::sys::signal::kill;
use nix::sys::uio::{RemoteIoVec, process_vm_readv};
use nix::time::{ClockId, clock_gettime};
use nix::unistd::Pid;

use super::{Subject, Targets, machine, namespace};
use crate::capability::{TileMut, TileSize, ring};
use crate::process::Exit;
use crate::process::launching::doctor::probe::{Expect, Probe};
use crate::sandbox::linux::{OPEN, STAT};
use crate::sandbox::{Layer, Lockdown, Policy, Syscall};
use crate::sys::{capabilities, crash, probe};

pub(super) const PAGE: usize = 4096;
pub(super) const DATA: ProtFlags = ProtFlags::PROT_READ.union(ProtFlags::PROT_WRITE);
pub(super) const CODE: ProtFlags = ProtFlags::PROT_READ.union(ProtFlags::PROT_EXEC);
pub(super) const NONE: ProtFlags = ProtFlags::PROT_NONE;
pub(super) const PRIVATE: MapFlags = MapFlags::MAP_PRIVATE;

/// The same list, in the same order, in the doctor and in its children.
pub(in crate::process) fn all() -> Vec<Probe> {
    [
        seccomp(),
        machine::tolerance(),
        machine::grants(),
        landlock(),
        namespaces(),
        privileges_and_limits(),
        machine::budget(),
        lockdown(),
    ]
    .into_iter()
    .flatten()
    .collect()
}

impl Subject {
    pub(super) fn cannot_call(self, call: Syscall) -> Probe {
        self.probe(&format!("cannot call {call}"), killed(call), move |_| probe::call_in_vain(call))
    }
}

impl Probe {
    pub(super) fn needing(self, layer: Layer) -> Self {
        Self { needs: vec![layer], ..self }
    }

    /// For a policy that a zygote cannot hold.
    pub(super) fn executed_under(self, policy: fn(Policy, &Targets) -> Policy) -> Self {
        Self { is_executed: true, ..self.under(policy) }
    }
}

pub(super) fn killed(call: Syscall) -> Expect {
    Expect::Death(Exit::Blocked(Some(call)))
}

/// The outcome of an act that only checks a condition with [`only_if`], and finds it false.
const NO: Expect = Expect::Errno(libc::EPERM);

pub(super) fn only_if(is_so: bool) -> io::Result<()> {
    if is_so { Ok(()) } else { Err(Errno::EPERM.into()) }
}

fn signal_the_doctor(targets: &Targets) -> io::Result<()> {
    // The null signal is checked like any other, and never delivered.
    Ok(kill(Pid::from_raw(targets.doctor.cast_signed()), None)?)
}

pub(super) fn open_withheld(targets: &Targets) -> io::Result<File> {
    File::open(targets.withheld().join(Targets::FILE))
}

pub(super) fn write_withheld(targets: &Targets) -> io::Result<()> {
    fs::write(targets.withheld().join(Targets::FILE), "")
}

fn write_granted(targets: &Targets) -> io::Result<()> {
    fs::write(targets.granted().join("new"), "")
}

pub(super) fn connect(targets: &Targets) -> io::Result<TcpStream> {
    TcpStream::connect(targets.tcp)
}

fn seccomp() -> Vec<Probe> {
    let it = Subject::Layer(Layer::Seccomp);
    let mut probes = vec![
        it.probe("cannot open a file", killed(OPEN), open_withheld),
        it.probe("cannot ask about a path", killed(STAT), |targets| targets.withheld().metadata()),
        it.probe("cannot open a socket", killed(Syscall::socket), connect),
        it.probe("cannot make a datagram socket", killed(Syscall::socketpair), |_| {
            UnixDatagram::pair()
        }),
        it.probe("cannot signal another process", killed(Syscall::kill), signal_the_doctor),
        it.probe("cannot catch SIGSYS", killed(Syscall::rt_sigaction), |_| {
            Ok(crash::handler_of(SIGSYS)?)
        }),
        it.probe("cannot map executable memory", killed(Syscall::mmap), |_| {
            probe::map(PAGE, CODE, NONE, PRIVATE)
        }),
        it.probe("cannot make memory executable", killed(Syscall::mprotect), |_| {
            probe::map(PAGE, DATA, CODE, PRIVATE)
        }),
        it.probe("cannot map shared anonymous memory", killed(Syscall::mmap), |_| {
            probe::map(PAGE, DATA, NONE, MapFlags::MAP_SHARED)
        }),
        it.probe("cannot map a growing stack", killed(Syscall::mmap), |_| {
            probe::map(PAGE, DATA, NONE, PRIVATE | MapFlags::MAP_GROWSDOWN)
        }),
        it.probe("cannot change a descriptor's flags", killed(Syscall::fcntl), |_| {
            Ok(fcntl(io::stdin(), FcntlArg::F_SETFL(OFlag::empty()))?)
        }),
        it.probe(
            "cannot type into a terminal, even with any ioctl",
            killed(Syscall::ioctl),
            |_| probe::type_into_no_terminal(),
        )
        .under(|policy, _| policy.any_ioctl()),
        it.probe("cannot bind, even with the network", Expect::Errno(libc::EACCES), |_| {
            UdpSocket::bind((Ipv4Addr::LOCALHOST, 0))
        })
        .executed_under(|policy, _| policy.network()),
        it.probe("cannot listen, even with the network", killed(Syscall::listen), |_| {
            probe::call_in_vain(Syscall::listen)
        })
        .executed_under(|policy, _| policy.network()),
        it.probe("can connect with the network", Expect::Success, connect)
            .executed_under(|policy, _| policy.network()),
        it.probe("can seal a tile", Expect::Success, |_| {
            TileMut::new(TileSize::new(64, 64).map_err(io::Error::other)?).seal()?.map()
        }),
        it.probe("can use a ring", Expect::Success, |_| {
            let (write_end, read_end) = ring::pair()?;
            write_end.open()?.write_all(b"x")?;
            read_end.open()?.read_exact(&mut [0])
        }),
    ];
    #[cfg(target_arch = "x86_64")]
    probes.push(it.probe("cannot use the x32 ABI", Expect::Death(Exit::Blocked(None)), |_| {
        probe::call_as_x32()
    }));
    probes.extend(probe::DENIED_TO_ROLES.iter().map(|&call| it.cannot_call(call)));
    probes
}

fn landlock() -> Vec<Probe> {
    let (it, refused) = (Subject::Layer(Layer::Landlock), || Expect::Errno(libc::EACCES));
    vec![
        it.probe("can read a granted path", Expect::Success, |targets| {
            fs::read(targets.granted().join(Targets::FILE))
        })
        .executed_under(|policy, targets| policy.read(targets.granted())),
        it.probe("can write a granted path", Expect::Success, write_granted)
            .executed_under(|policy, targets| policy.write(targets.granted())),
        it.probe("cannot read a path granted for listing", refused(), open_withheld)
            .executed_under(|policy, targets| policy.list(targets.withheld())),
        it.probe("cannot write a path granted for reading", Expect::Refusal, write_withheld)
            .executed_under(|policy, targets| {
                policy.write(targets.granted()).read(targets.withheld())
            }),
    ]
}

fn namespaces() -> Vec<Probe> {
    let mut probes = vec![
        Subject::Layer(Layer::NetworkNamespace)
            .probe(
                "cannot reach loopback, even with sockets",
                Expect::Errno(libc::ENETUNREACH),
                |targets| {
                    use nix::sys::socket::{AddressFamily, SockFlag, SockType, socket};
                    UdpSocket::from(socket(
                        AddressFamily::Inet,
                        SockType::Datagram,
                        SockFlag::empty(),
                        None,
                    )?)
                    .connect(targets.udp)
                },
            )
            .under(|policy, _| policy.allow(Syscall::socket).allow(Syscall::connect)),
        Subject::Layer(Layer::PidNamespace)
            .probe(
                "cannot find another process, even with kill",
                Expect::Errno(libc::ESRCH),
                signal_the_doctor,
            )
            .under(|policy, _| policy.allow(Syscall::kill)),
        Subject::Layer(Layer::EmptyRoot)
            .probe("cannot find a file, even with openat", Expect::Errno(libc::ENOENT), |targets| {
                // The root is a dead process's directory, which newer kernels report as such.
                let is_gone = |error: &io::Error| error.raw_os_error() == Some(Errno::ESRCH as i32);
                open_withheld(targets)
                    .map_err(|error| if is_gone(&error) { Errno::ENOENT.into() } else { error })
            })
            .under(|policy, _| policy.allow(OPEN)),
    ];
    probes.extend(["user", "ipc", "uts"].map(|kind| {
        Subject::Layer(Layer::UserNamespace)
            .probe(&format!("has left the host's {kind} namespace"), NO, move |targets| {
                only_if(targets.identity.namespaces.contains(&namespace(kind)?))
            })
            .executed_under(|_, _| Policy::tolerant())
    }));
    probes
}

fn privileges_and_limits() -> Vec<Probe> {
    let (privileges, limits, exhausted) =
        (Subject::Privileges, Subject::Limits, || Expect::Errno(libc::ENOMEM));
    vec![
        privileges
            .probe("has no capabilities", Expect::Success, |_| only_if(!capabilities::has_any()?))
            .under(|policy, _| policy.allow(Syscall::capget)),
        privileges
            .probe("cannot gain privileges", NO, |_| only_if(!prctl::get_no_new_privs()?))
            .executed_under(|policy, _| policy.allow(Syscall::prctl)),
        privileges
            .probe("cannot be traced or dumped", NO, |_| only_if(prctl::get_dumpable()?))
            .executed_under(|policy, _| policy.allow(Syscall::prctl)),
        limits.probe("cannot allocate 600 MiB", exhausted(), |_| {
            probe::map(600 << 20, DATA, NONE, PRIVATE)
        }),
        limits
            .probe("cannot pass its limit on address space", exhausted(), |_| {
                probe::map(17 << 30, NONE, NONE, PRIVATE)
            })
            .under(|policy, _| policy.max_address_space(16 << 30)),
        limits
            .probe("cannot pass its limit on descriptors", Expect::Errno(libc::EMFILE), |_| {
                (0..32).map(|_| UnixStream::pair()).collect::<io::Result<Vec<_>>>()
            })
            .under(|policy, _| policy.max_descriptors(32)),
        limits.probe("cannot grow a file to 2 GiB", Expect::Errno(libc::EFBIG), |_| {
            ring::pair_with_window(2 << 30)
        }),
        limits
            .probe("cannot write a core file", NO, |_| {
                only_if(getrlimit(Resource::RLIMIT_CORE)?.1 > 1)
            })
            .under(|policy, _| policy.allow(Syscall::prlimit64)),
        limits
            .probe(
                "cannot pass its limit on processor time",
                Expect::Death(Exit::OutOfProcessorTime),
                |_| {
                    /// Past the limit by more than the kernel takes to notice.
                    const WORK: Duration = Duration::from_millis(1200);
                    while Duration::from(clock_gettime(ClockId::CLOCK_PROCESS_CPUTIME_ID)?) < WORK {
                    }
                    Ok(())
                },
            )
            .under(|policy, _| policy.max_processor_time(Duration::from_secs(1))),
        Subject::Layer(Layer::Cgroup)
            .probe("is killed for filling shared memory", Expect::Death(Exit::OutOfMemory), |_| {
                let size = TileSize::new(2048, 2048).map_err(io::Error::other)?;
                (0..6).map(|_| TileMut::new(size).seal()).collect::<io::Result<Vec<_>>>()
            })
            .under(|policy, _| policy.max_memory(48 << 20)),
    ]
}

fn read_the_doctors_memory(targets: &Targets) -> io::Result<()> {
    let doctor = Pid::from_raw(targets.doctor.cast_signed());
    let nowhere = [RemoteIoVec { base: 0, len: 1 }];
    match process_vm_readv(doctor, &mut [IoSliceMut::new(&mut [0])], &nowhere) {
        // It got as far as the address.
        Ok(_) | Err(Errno::EFAULT) => Ok(()),
        Err(errno) => Err(errno.into()),
    }
}

/// These run in an unconfined child that locks itself down.
fn lockdown() -> Vec<Probe> {
    let (it, forbidden) = (Subject::Lockdown, Expect::Errno(libc::EPERM));
    let mut probes = vec![
        it.probe("cannot be traced or dumped", NO, |_| only_if(prctl::get_dumpable()?)),
        it.probe("cannot read the memory of another process", forbidden, read_the_doctors_memory),
        it.probe("can write a declared path", Expect::Success, write_granted),
        it.probe("cannot write another path", Expect::Errno(libc::EACCES), write_withheld)
            .needing(Layer::Landlock),
    ];
    probes.extend(probe::DENIED_TO_BROKER.iter().map(|&call| it.cannot_call(call)));
    let locked_down = |probe: Probe| {
        let act = move |targets: &Targets| {
            if targets.is_confined {
                let lockdown = Lockdown::new().write(targets.granted()).strict(false);
                lockdown.apply_quietly().map_err(io::Error::other)?;
            }
            (probe.act)(targets)
        };
        Probe { act: Box::new(act), ..probe }
    };
    probes.into_iter().map(locked_down).collect()
}
