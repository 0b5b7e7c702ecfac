//! A role's rights, as data that says nothing of how they are enforced.

use std::collections::{BTreeMap, BTreeSet};
use std::ffi::{OsStr, OsString};
use std::path::Path;
use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::Syscall;

/// What a sandboxed role may do. Anything else kills it, or under [`tolerant`](Self::tolerant) may fail instead.
///
/// That, and what each method says, is how it is on Linux. On macOS and Windows a forbidden act fails
/// instead, and some parts of a policy are [not enforced](Self::unenforced).
///
/// [`Policy::baseline`] suits Rust code of your own that computes on what it is sent, and
/// [`Policy::tolerant`] code that others wrote. Each method adds to one of them. To find what some
/// code needs, run it in [audit mode](crate::process::Spawner::audit). A policy displays as the Rust
/// that makes it.
///
/// ```
/// use ipc_core::sandbox::Policy;
///
/// let policy = Policy::baseline().threads().read("/usr/share/fonts").max_memory(1 << 30);
/// ```
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[must_use]
pub struct Policy {
    pub(crate) grants: BTreeSet<Grant>,
    /// `OsString`, because serde refuses a `PathBuf` that is not UTF-8.
    pub(crate) readable: BTreeSet<OsString>,
    pub(crate) writable: BTreeSet<OsString>,
    /// By number: `None` allows the call, and `Some` answers it with that errno.
    pub(crate) syscalls: BTreeMap<i32, Option<u16>>,
    pub(crate) limits: BTreeMap<Resource, u64>,
}

/// A policy may have been stored, so new variants go last, here and in [`Resource`].
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub(crate) enum Grant {
    Threads,
    AsyncRuntime,
    Network,
    Dns,
    ExecutableMemory,
    AnyIoctl,
    Ioctl(u32),
    /// What the tolerant policy has beyond the baseline.
    Tolerance,
    /// What the baseline has beyond the minimal policy.
    Conveniences,
    Variable(OsString),
    TimeZone,
    Locale,
    TempDir,
    ChildProcesses,
    Listing(OsString),
    /// No right at all: it takes a path away from the others.
    Hidden(OsString),
    /// A host and a port, as the user wrote them.
    Connection(String),
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub(crate) enum Resource {
    Memory,
    AddressSpace,
    Descriptors,
    FileSize,
    CoreFile,
    /// In seconds.
    ProcessorTime,
    Tasks,
}

impl Default for Policy {
    fn default() -> Policy {
        Self::baseline()
    }
}

impl Policy {
    /// I/O on descriptors that the role holds, memory that is not executable, futexes, time,
    /// randomness, signals to itself, and making links and shared memory. That includes what std does
    /// with a descriptor, such as to copy it, lock it or set a timeout on it.
    ///
    /// The role cannot open a file or a socket, start a thread or run a program.
    pub fn baseline() -> Self {
        Self::minimal().grant(Grant::Conveniences)
    }

    /// The baseline without what std and libc need only now and then, for the least exposure of
    /// the kernel.
    ///
    /// The role cannot copy a descriptor, lock a file, set a socket's options, format a backtrace or
    /// ask how much memory there is.
    pub fn minimal() -> Self {
        Self {
            grants: BTreeSet::new(),
            readable: BTreeSet::new(),
            writable: BTreeSet::new(),
            syscalls: BTreeMap::new(),
            limits: BTreeMap::new(),
        }
    }

    /// A small private machine, in which other people's code gives its usual result and finds
    /// nothing of the user's.
    ///
    /// - It reads installed software and the host's public settings, such as fonts and time zones.
    ///   Every other file is absent until it is granted.
    /// - It has an empty `/tmp`, `/dev/shm` and home of its own, a few devices, and its own `/proc`.
    /// - It has this process's user, umask, time zone and locale.
    /// - It may start threads and load libraries. A [`Command`](crate::process::Command) may also
    ///   start processes, and has a loopback interface and Unix sockets of its own.
    ///
    /// Tracing, mounting and the like kill it. So does a role's attempt to start a program or to
    /// use the network. The memory limit is 2 GiB.
    pub fn tolerant() -> Self {
        Self::baseline().grant(Grant::Tolerance)
    }

    /// Allows threads. If no path is granted, looking for a file then fails with `EACCES` in place
    /// of a kill, because glibc and std read tuning files once a program has threads.
    pub fn threads(self) -> Self {
        self.grant(Grant::Threads)
    }

    /// Allows what a single-threaded async runtime such as tokio's needs.
    pub fn async_runtime(self) -> Self {
        self.grant(Grant::AsyncRuntime)
    }

    /// Allows outbound TCP and UDP on the host's network. **That includes this host's own services**,
    /// such as a database on `localhost`, and all of its private network. To allow one server
    /// alone, use [`connect`](Self::connect).
    ///
    /// `listen` kills, and `bind` fails but for a client's `UdpSocket::bind("0.0.0.0:0")`.
    pub fn network(self) -> Self {
        self.grant(Grant::Network)
    }

    /// Allows TCP to one server, such as `"api.example.com:443"` or `"10.0.0.5:5432"`, and nothing else.
    ///
    /// The child connects as it always does, with no proxy setting. This process looks the name up
    /// and passes the bytes on, so TLS stays end to end. The spawn fails on a host without user
    /// namespaces, and on macOS and Windows.
    pub fn connect(self, host_and_port: impl Into<String>) -> Self {
        self.grant(Grant::Connection(host_and_port.into()))
    }

    /// Allows the network, and looking names up with the C library, as `ToSocketAddrs` does.
    ///
    /// The role may read the resolver's files, and uses the hosts file and DNS alone, whatever
    /// `nsswitch.conf` says: other sources are libraries that a sandbox cannot load.
    pub fn dns(self) -> Self {
        self.grant(Grant::Dns)
    }

    /// Passes on an environment variable, with the value that it has here at each spawn.
    ///
    /// A warm-up sees it too. In a zygote, that needs all the zygote's roles to have the grant.
    pub fn env(self, name: impl AsRef<OsStr>) -> Self {
        self.grant(Grant::Variable(name.as_ref().into()))
    }

    /// Gives the role this process's local time: `TZ`, and the system's time zone files.
    pub fn time_zone(self) -> Self {
        self.grant(Grant::TimeZone)
    }

    /// Gives the role this process's locale: `LANG` and its like, and the system's locale files.
    pub fn locale(self) -> Self {
        self.grant(Grant::Locale)
    }

    /// Gives each child an empty directory of its own to write in, and names it in `TMPDIR`.
    ///
    /// Its files count against the [memory limit](Self::max_memory), and are gone when the child ends.
    pub fn temp_dir(self) -> Self {
        self.grant(Grant::TempDir)
    }

    /// Lets a [`Command`](crate::process::Command) start other processes. They have the same
    /// policy, and are killed when it ends. A role cannot start any, even with this grant.
    pub fn child_processes(self) -> Self {
        self.grant(Grant::ChildProcesses)
    }

    /// Allows executable memory, for a JIT. Injected code can then run, inside the same policy.
    pub fn executable_memory(self) -> Self {
        self.grant(Grant::ExecutableMemory)
    }

    /// Allows reading a file, or everything beneath a directory. The path must exist.
    pub fn read(mut self, path: impl AsRef<Path>) -> Self {
        self.readable.insert(path.as_ref().into());
        self
    }

    /// Allows listing a directory and those beneath it, but not reading their files. The path must
    /// exist.
    pub fn list(self, path: impl AsRef<Path>) -> Self {
        self.grant(Grant::Listing(path.as_ref().into()))
    }

    /// Allows reading and writing a file, or everything beneath a directory. The path must exist.
    ///
    /// The child can also set modes and times there, and make links. It cannot give a regular file a
    /// setuid or setgid bit, write extended attributes, or give a file away. **A symbolic link that it
    /// makes can point anywhere**, so do not follow one when you read what it has written.
    pub fn write(mut self, path: impl AsRef<Path>) -> Self {
        self.writable.insert(path.as_ref().into());
        self
    }

    /// Takes a file or a directory away from the grants that it is inside.
    ///
    /// ```
    /// let policy = ipc_core::sandbox::Policy::tolerant().read("project").hide("project/.env");
    /// ```
    ///
    /// Inside a read grant it is absent. Inside a write grant it must exist, and its name stays in
    /// sight, but it cannot be opened, replaced or moved. Where that cannot be enforced, the spawn fails.
    pub fn hide(self, path: impl AsRef<Path>) -> Self {
        self.grant(Grant::Hidden(path.as_ref().into()))
    }

    /// Allows one `ioctl` request.
    pub fn ioctl(self, request: u32) -> Self {
        self.grant(Grant::Ioctl(request))
    }

    /// Allows every `ioctl` request but those that type into a terminal or signal another process.
    pub fn any_ioctl(self) -> Self {
        self.grant(Grant::AnyIoctl)
    }

    /// Allows one more system call, with any arguments.
    pub fn allow(mut self, syscall: Syscall) -> Self {
        self.syscalls.insert(syscall.id(), None);
        self
    }

    /// Makes every use of a system call fail with `errno`, such as `libc::EPERM`.
    ///
    /// # Panics
    /// If `errno` is not from 1 to 4095.
    #[track_caller]
    pub fn refuse(mut self, syscall: Syscall, errno: i32) -> Self {
        assert!((1..4096).contains(&errno), "an errno is from 1 to 4095, not {errno}");
        self.syscalls.insert(syscall.id(), Some(errno as u16));
        self
    }

    /// Limits the sandbox's memory, in bytes: that of all its processes, their shared memory and
    /// their temporary files together. The default is 512 MiB, and 2 GiB for a tolerant policy.
    ///
    /// Going over ends it as [`Exit::OutOfMemory`](crate::process::Exit::OutOfMemory). A role is
    /// also refused any allocation that would take its heap alone over the limit.
    pub fn max_memory(self, bytes: u64) -> Self {
        self.limit(Resource::Memory, bytes)
    }

    /// Limits the sandbox's processes and threads together. The default is 1024.
    ///
    /// Going over ends it as [`Exit::TooManyTasks`](crate::process::Exit::TooManyTasks).
    pub fn max_tasks(self, count: u64) -> Self {
        self.limit(Resource::Tasks, count)
    }

    /// Limits each process's mappings together, used or not, in bytes. The default is no limit.
    pub fn max_address_space(self, bytes: u64) -> Self {
        self.limit(Resource::AddressSpace, bytes)
    }

    /// Limits open descriptors. The default is 1024, and `u64::MAX` means the host's hard limit.
    ///
    /// A role cannot send a descriptor while its user has more than this many unread in any links.
    pub fn max_descriptors(self, count: u64) -> Self {
        self.limit(Resource::Descriptors, count)
    }

    /// Limits each file and memfd that the role writes, in bytes. The default is 1 GiB.
    pub fn max_file_size(self, bytes: u64) -> Self {
        self.limit(Resource::FileSize, bytes)
    }

    /// Limits core files, in bytes. The default is none at all.
    pub fn max_core_file(self, bytes: u64) -> Self {
        self.limit(Resource::CoreFile, bytes)
    }

    /// Limits the processor time of all the role's threads together, over its whole life. It is
    /// rounded up to whole seconds. The default is no limit.
    ///
    /// The role then ends as [`Exit::OutOfProcessorTime`](crate::process::Exit::OutOfProcessorTime).
    /// One that ignores the signal is killed after one more second.
    pub fn max_processor_time(self, time: Duration) -> Self {
        let seconds = time.as_secs().saturating_add(u64::from(time.subsec_nanos() > 0));
        self.limit(Resource::ProcessorTime, seconds.max(1))
    }

    /// Adds the rights of `other`. Where both set one limit or one system call, `other` decides.
    pub fn and(mut self, other: Self) -> Self {
        self.grants.extend(other.grants);
        self.readable.extend(other.readable);
        self.writable.extend(other.writable);
        self.syscalls.extend(other.syscalls);
        self.limits.extend(other.limits);
        self
    }

    /// Like [`and`](Self::and), but leaves out each part that would fail a spawn on this system
    /// because it cannot be [enforced](Self::unenforced). Use it only for a second line of defence.
    ///
    /// ```
    /// use ipc_core::sandbox::Policy;
    ///
    /// let where_possible = Policy::minimal().max_address_space(4 << 30).max_tasks(8);
    /// let policy = Policy::baseline().threads().and_if_enforced(where_possible);
    /// ```
    pub fn and_if_enforced(self, other: Self) -> Self {
        let rights = other.rights().into_iter();
        #[cfg(portable_processes)]
        let rights = rights.filter(super::portable::can_express);
        self.with(rights)
    }

    /// Each part of this policy that this system cannot hold a process to, in words. Linux has none.
    ///
    /// ```
    /// for part in ipc_core::sandbox::Policy::baseline().unenforced() {
    ///     println!("not enforced here: {part}");
    /// }
    /// ```
    pub fn unenforced(&self) -> Vec<String> {
        #[cfg(feature = "multi-process")]
        return super::platform::unenforced(self);
        #[cfg(not(feature = "multi-process"))]
        vec!["all of it, since the `multi-process` feature is off".to_owned()]
    }

    fn grant(mut self, grant: Grant) -> Self {
        self.grants.insert(grant);
        self
    }

    fn limit(mut self, resource: Resource, value: u64) -> Self {
        self.limits.insert(resource, value);
        self
    }
}

#[cfg(feature = "multi-process")]
impl Policy {
    /// Whether it has this grant, or another that includes it.
    pub(crate) fn has(&self, grant: Grant) -> bool {
        use Grant::*;
        self.grants.contains(&grant)
            || match grant {
                Threads | AsyncRuntime | TimeZone | Locale | TempDir | ChildProcesses => {
                    self.has(Tolerance)
                }
                Network => self.grants.contains(&Dns),
                // On the host's network, that is what it takes to reach a server by its name.
                Dns => self.grants.contains(&Network) && self.connections().next().is_some(),
                _ => false,
            }
    }

    /// Where on the host a child may write.
    pub(crate) fn written(&self) -> impl Iterator<Item = OsString> {
        let temp_dir = self.grants.contains(&Grant::TempDir).then(|| std::env::temp_dir().into());
        self.writable.iter().cloned().chain(temp_dir)
    }

    pub(crate) fn listed(&self) -> impl Iterator<Item = &Path> {
        self.grants.iter().filter_map(|grant| match grant {
            Grant::Listing(path) => Some(path.as_ref()),
            _ => None,
        })
    }

    pub(crate) fn hidden(&self) -> impl Iterator<Item = &Path> {
        self.grants.iter().filter_map(|grant| match grant {
            Grant::Hidden(path) => Some(path.as_ref()),
            _ => None,
        })
    }

    pub(crate) fn connections(&self) -> impl Iterator<Item = &str> {
        self.grants.iter().filter_map(|grant| match grant {
            Grant::Connection(server) => Some(&**server),
            _ => None,
        })
    }

    /// The paths that it grants or hides.
    pub(crate) fn paths(&self) -> impl Iterator<Item = &Path> {
        let granted = self.readable.iter().chain(&self.writable).map(Path::new);
        granted.chain(self.listed()).chain(self.hidden())
    }

    /// Those and the settings that it grants, all of which may be replaced. `None` if it has no files.
    pub(crate) fn paths_that_may_change(&self) -> Option<Vec<std::path::PathBuf>> {
        let settings = self.grants.iter().flat_map(|grant| match grant {
            Grant::Dns => &["/etc/hosts", "/etc/resolv.conf"][..],
            Grant::TimeZone => &["/etc/localtime"],
            _ => &[],
        });
        let paths: Vec<_> = self.paths().chain(settings.map(Path::new)).map(Into::into).collect();
        (!paths.is_empty() || self.has(Grant::TempDir) || self.has(Grant::Locale)).then_some(paths)
    }

    pub(crate) fn limit_on(&self, resource: Resource) -> u64 {
        self.limits.get(&resource).copied().unwrap_or(match resource {
            Resource::Memory if self.has(Grant::Tolerance) => 2 << 30,
            Resource::Memory => 512 << 20,
            Resource::Descriptors | Resource::Tasks => 1024,
            Resource::FileSize => 1 << 30,
            Resource::CoreFile => 0,
            Resource::AddressSpace | Resource::ProcessorTime => u64::MAX,
        })
    }
}
