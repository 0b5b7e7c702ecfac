//! A role's rights, as data that says nothing of how they are enforced.

use std::collections::{BTreeMap, BTreeSet};
use std::ffi::OsString;
use std::path::Path;

use serde::{Deserialize, Serialize};

use super::Syscall;

/// What a sandboxed role may do. Anything else kills it.
///
/// [`Policy::baseline`] suits Rust code of your own that computes on what it is sent, and
/// [`Policy::tolerant`] code that others wrote. Each method adds to one of them.
///
/// ```
/// use ipc_core::sandbox::Policy;
///
/// let policy = Policy::baseline().threads().read("/usr/share/fonts").max_memory(1 << 30);
/// ```
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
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

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub(crate) enum Grant {
    Threads,
    AsyncRuntime,
    Network,
    Dns,
    ExecutableMemory,
    AnyIoctl,
    Ioctl(u32),
    /// No right at all: harmless calls fail in place of a kill.
    Tolerance,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub(crate) enum Resource {
    Memory,
    AddressSpace,
    Descriptors,
    FileSize,
    CoreFile,
}

impl Policy {
    /// I/O on descriptors that the role holds, memory that is not executable, futexes, time,
    /// randomness, signals to itself, and making links and shared memory.
    ///
    /// The role cannot open a file or a socket, start a thread or run a program.
    pub fn baseline() -> Self {
        Self::default()
    }

    /// The baseline, for code that looks around and copes with what it finds missing.
    ///
    /// Every file is absent but `/dev/null`. Asking the kernel about the machine or its user
    /// fails, and so does starting a thread. Running a program, opening a socket, executable memory
    /// and the like still kill. The memory limit is 2 GiB.
    pub fn tolerant() -> Self {
        Self::baseline().grant(Grant::Tolerance)
    }

    /// Allows threads. Opening a file then fails with `EACCES` in place of a kill, because glibc
    /// and std read tuning files once a program has threads.
    pub fn threads(self) -> Self {
        self.grant(Grant::Threads)
    }

    /// Allows what a single-threaded async runtime such as tokio's needs.
    pub fn async_runtime(self) -> Self {
        self.grant(Grant::AsyncRuntime)
    }

    /// Allows outbound TCP and UDP on the host's network. `bind` fails, and `listen` kills.
    pub fn network(self) -> Self {
        self.grant(Grant::Network)
    }

    /// Allows the network, and looking names up with the C library, as `ToSocketAddrs` does.
    ///
    /// The role may read the resolver's files, and uses the hosts file and DNS alone, whatever
    /// `nsswitch.conf` says: other sources are libraries that a sandbox cannot load.
    pub fn dns(self) -> Self {
        let files = ["/etc/hosts", "/etc/resolv.conf", "/etc/host.conf", "/etc/gai.conf"];
        let present = files.into_iter().filter(|file| Path::new(file).exists());
        present.fold(self.network().grant(Grant::Dns), Self::read)
    }

    /// Allows executable memory, for a JIT. Injected code can then run, inside the same policy.
    pub fn executable_memory(self) -> Self {
        self.grant(Grant::ExecutableMemory)
    }

    /// Allows reading a file, or everything beneath a directory. The path must exist.
    ///
    /// The role can then also learn the metadata of any other path, which Landlock does not hide.
    pub fn read(mut self, path: impl AsRef<Path>) -> Self {
        self.readable.insert(path.as_ref().into());
        self
    }

    /// Allows reading and writing a file, or everything beneath a directory. The path must exist.
    pub fn write(mut self, path: impl AsRef<Path>) -> Self {
        self.writable.insert(path.as_ref().into());
        self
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

    /// Limits the heap and other private memory, in bytes: `RLIMIT_DATA`, and `memory.max` where
    /// there is a cgroup. The default is 512 MiB, and 2 GiB for a tolerant policy.
    pub fn max_memory(self, bytes: u64) -> Self {
        self.limit(Resource::Memory, bytes)
    }

    /// Limits all mappings together, in bytes. The default is 16 GiB.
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

    /// Adds the rights of `other`. Where both set one limit or one system call, `other` decides.
    pub fn and(mut self, other: Self) -> Self {
        self.grants.extend(other.grants);
        self.readable.extend(other.readable);
        self.writable.extend(other.writable);
        self.syscalls.extend(other.syscalls);
        self.limits.extend(other.limits);
        self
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
    pub(crate) fn has(&self, grant: Grant) -> bool {
        self.grants.contains(&grant)
    }

    pub(crate) fn has_paths(&self) -> bool {
        !self.readable.is_empty() || !self.writable.is_empty() || self.has(Grant::Dns)
    }

    pub(crate) fn limit_on(&self, resource: Resource) -> u64 {
        self.limits.get(&resource).copied().unwrap_or(match resource {
            Resource::Memory if self.has(Grant::Tolerance) => 2 << 30,
            Resource::Memory => 512 << 20,
            Resource::AddressSpace => 16 << 30,
            Resource::Descriptors => 1024,
            Resource::FileSize => 1 << 30,
            Resource::CoreFile => 0,
        })
    }
}

/// The policy method that most likely grants what a role wanted from `syscall`.
pub(crate) fn remedy(syscall: Syscall) -> String {
    let method = match syscall.name() {
        "clone" | "clone3" | "set_robust_list" | "rseq" => "threads()",
        "socket" | "connect" | "setsockopt" | "sendmmsg" => "network()",
        "open" | "openat" | "openat2" | "stat" | "statx" | "newfstatat" | "fstatat"
        | "getdents64" | "readlink" | "readlinkat" | "access" | "faccessat" | "faccessat2"
        | "getcwd" => "read(path)",
        "mkdir" | "mkdirat" | "unlink" | "unlinkat" | "rmdir" | "rename" | "renameat"
        | "renameat2" => "write(path)",
        "mmap" | "mprotect" => "executable_memory()",
        "fcntl" | "timerfd_create" => "async_runtime()",
        "ioctl" => "ioctl(request)",
        name => return format!("Policy::allow(Syscall::{name})"),
    };
    format!("Policy::{method}")
}
