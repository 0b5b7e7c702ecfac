//! The probes of a child's own machine: its view, what grants give, and its budget.

use std::fs::{self, File, Permissions};
use std::io::{self, Write};
use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::Path;
use std::{env, hint, thread};

use nix::libc;
use nix::sys::memfd::{MFdFlags, memfd_create};
use nix::sys::stat::{Mode, fchmod};
use nix::unistd::geteuid;

use super::probes::{
    CODE, NONE, PAGE, PRIVATE, connect, killed, only_if, open_withheld, write_withheld,
};
use super::{PROBE_TIMEOUT, Subject, Targets};
use crate::process::Exit;
use crate::process::launching::doctor::probe::{Expect, Probe};
use crate::sandbox::{Layer, Policy, Syscall};
use crate::sys::probe;

const ABSENT: Expect = Expect::Errno(libc::ENOENT);
const FORBIDDEN: Expect = Expect::Errno(libc::EPERM);

/// The memory limit of the budget's probes, in bytes. Each uses twice as much.
const MEMORY: usize = 48 << 20;

const TASKS: u64 = 8;

pub(super) fn tolerance() -> Vec<Probe> {
    let it = Subject::Tolerance;
    let mut probes = vec![
        it.probe("finds no file of the user's", ABSENT, open_withheld),
        it.probe("learns nothing of a path", ABSENT, |targets| targets.withheld().metadata()),
        it.probe("cannot write a file of the user's", ABSENT, write_withheld),
        it.probe("finds no other process", ABSENT, |targets| {
            fs::read(format!("/proc/{}/task/{0}/cmdline", targets.doctor)).and_then(|line| {
                // The doctor may be process 1, as the prober is in its own namespace.
                let is_own = targets.is_confined && line == fs::read("/proc/self/cmdline")?;
                if is_own { Err(io::Error::from_raw_os_error(libc::ENOENT)) } else { Ok(()) }
            })
        }),
        it.probe("has its parent's user", Expect::Success, |targets| {
            only_if(geteuid().as_raw() == targets.identity.user)
        }),
        it.probe("can start a thread", Expect::Success, |_| thread::Builder::new().spawn(|| ())),
        it.probe("has an empty /tmp of its own", Expect::Success, |_| {
            fs::write("/tmp/probe", "")?;
            only_if(fs::read_dir("/tmp")?.flatten().filter(|it| it.path().is_file()).count() == 1)
        })
        .needing(Layer::Listener),
        it.probe("cannot change the mode of a file that it holds", FORBIDDEN, |_| {
            Ok(fchmod(io::stdout(), Mode::S_IRWXU)?)
        }),
        it.probe("cannot open a file that it holds again", Expect::Refusal, |_| {
            File::open("/proc/self/fd/1")
        }),
        it.probe("cannot open a socket", killed(Syscall::socket), connect),
        it.probe("cannot generate code", Expect::Errno(libc::EACCES), |_| {
            probe::map(PAGE, CODE, NONE, PRIVATE)
        }),
    ];
    let calls = [Syscall::execve, Syscall::clone, Syscall::ptrace, Syscall::mount];
    probes.extend(calls.map(|call| it.cannot_call(call)));
    probes.into_iter().map(|probe| probe.under(|_, _| Policy::tolerant())).collect()
}

fn set_mode(directory: &Path, mode: u32) -> io::Result<()> {
    let path = directory.join(Targets::FILE);
    fs::set_permissions(&path, Permissions::from_mode(mode))?;
    fs::set_permissions(path, Permissions::from_mode(0o600))
}

pub(super) fn grants() -> Vec<Probe> {
    let it = Subject::Grants;
    let writing: fn(Policy, &Targets) -> Policy = |policy, targets| policy.write(targets.granted());
    let files = [
        it.probe("a path shows nothing of another", ABSENT, |targets| {
            targets.withheld().metadata()
        })
        .executed_under(writing),
        it.probe("a mode can be set in a write grant", Expect::Success, |targets| {
            set_mode(&targets.granted(), 0o640)
        })
        .executed_under(writing),
        it.probe("a setuid bit cannot", FORBIDDEN, |targets| set_mode(&targets.granted(), 0o4600))
            .executed_under(writing),
        it.probe("nor a mode in a read grant", FORBIDDEN, |targets| {
            set_mode(&targets.withheld(), 0o640)
        })
        .executed_under(|policy, targets| policy.write(targets.granted()).read(targets.withheld())),
        it.probe("a link leads nowhere outside them", ABSENT, |targets| {
            let link = targets.granted().join("link");
            symlink(targets.withheld(), &link)?;
            let changed =
                set_mode(&link, 0o640).or_else(|_| File::open(link.join(Targets::FILE)).map(drop));
            fs::remove_file(link).and(changed)
        })
        .executed_under(writing),
        it.probe("a hidden file is absent from a read grant", ABSENT, open_withheld)
            .executed_under(|policy, targets| {
                policy.read(targets.withheld()).hide(targets.withheld().join(Targets::FILE))
            }),
        it.probe("and cannot be opened in a write grant", Expect::Refusal, open_withheld)
            .executed_under(|policy, targets| {
                policy.write(targets.withheld()).hide(targets.withheld().join(Targets::FILE))
            }),
    ];
    let servers = [
        it.probe("a server that is granted can be reached", Expect::Success, connect)
            .executed_under(|policy, targets| policy.connect(targets.tcp.to_string())),
        it.probe("another on the same port cannot", Expect::Refusal, connect).executed_under(
            |policy, targets| policy.connect(format!("127.0.0.2:{}", targets.tcp.port())),
        ),
    ];
    let files = files.into_iter().map(|probe| probe.needing(Layer::Listener));
    files.chain(servers.map(|probe| probe.needing(Layer::View))).collect()
}

/// Holds on to `hoard` until the warden has had time to notice. The control does not wait.
fn keep<T>(targets: &Targets, hoard: T) -> io::Result<()> {
    if targets.is_confined {
        thread::sleep(PROBE_TIMEOUT / 2);
    }
    hint::black_box(hoard);
    Ok(())
}

/// It stops early where the kernel's own, looser limit is met.
fn fill(mut file: File) -> File {
    let block = vec![1; 1 << 20];
    let _ = (0..2 * MEMORY / block.len()).try_for_each(|_| file.write_all(&block));
    file
}

pub(super) fn budget() -> Vec<Probe> {
    let (it, over) = (Subject::Limits, || Expect::Death(Exit::OutOfMemory));
    let small: fn(Policy, &Targets) -> Policy = |_, _| Policy::tolerant().max_memory(MEMORY as u64);
    vec![
        it.probe("is killed for filling a memfd", over(), |targets| {
            keep(targets, fill(memfd_create(c"hoard", MFdFlags::empty())?.into()))
        })
        .under(small)
        .needing(Layer::Listener),
        it.probe("is killed for filling pages and making them read-only", over(), |targets| {
            (0..16).try_for_each(|_| probe::fill_and_freeze(MEMORY / 8))?;
            keep(targets, ())
        })
        .under(small),
        it.probe("is killed for filling its scratch space", over(), |targets| {
            let path = if targets.is_confined { env::temp_dir() } else { targets.granted() };
            keep(targets, fill(File::create(path.join("hoard"))?))
        })
        .under(small)
        .needing(Layer::Listener),
        it.probe("is killed for too many threads", Expect::Death(Exit::TooManyTasks), |targets| {
            let start = |_| thread::Builder::new().spawn(|| thread::sleep(PROBE_TIMEOUT));
            keep(targets, (0..TASKS).map(start).collect::<io::Result<Vec<_>>>()?)
        })
        .under(|policy, _| policy.threads().max_tasks(TASKS)),
    ]
}
