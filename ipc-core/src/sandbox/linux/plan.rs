//! What a policy comes to on Linux: the paths, the verdict on each call, and the limits.
//!
//! Nothing here asks the host anything. Enforcement, audit and advice all read this one plan.

use std::ffi::OsString;
use std::path::Path;

use nix::libc::c_long;
use nix::sys::resource::Resource as Rlimit;
use nix::unistd::Pid;
use serde::{Deserialize, Serialize};

use super::filter::{Rules, Verdict};
use super::{allowlist, file_calls, network, program, public, tolerance};
use crate::sandbox::Policy;
use crate::sandbox::environment::{Environment, TIME_ZONE};
use crate::sandbox::policy::{Grant, Resource};

/// What a policy is applied to.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) enum Subject {
    Role,
    Program,
}

/// What may be done with a path, and all beneath it. Each level includes those before it.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub(crate) enum Access {
    List,
    Read,
    /// Reading and writing a device or a pipe, which changes no file.
    Use,
    Write,
}

/// How a child's calls on paths are kept to its view.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) enum Files {
    /// Nothing else is mounted, and Landlock stands behind that.
    Mounted,
    /// The warden makes each call for it.
    Answered,
    /// Landlock alone, which leaves other files' metadata in sight.
    Guarded,
    /// No such call runs.
    None,
}

/// What the host has given a child, as far as that changes the verdict on a call.
#[derive(Debug, Clone, Copy, Serialize, Deserialize)]
pub(crate) struct Footing {
    pub files: Files,
    pub has_listener: bool,
    /// An Internet socket reaches only the child's own loopback.
    pub has_own_network: bool,
    /// A Unix socket reaches none of the host's services.
    pub has_own_sockets: bool,
    pub has_own_processes: bool,
    /// The version of Landlock, or zero.
    pub landlock: u32,
    /// `None` for a zygote that cannot know its children's.
    #[serde(skip)]
    pub own_pid: Option<Pid>,
}

impl Footing {
    /// That of a host which withholds nothing.
    pub(crate) const fn full(own_pid: Pid) -> Self {
        Self {
            files: Files::Mounted,
            has_listener: true,
            has_own_network: true,
            has_own_sockets: true,
            has_own_processes: true,
            landlock: u32::MAX,
            own_pid: Some(own_pid),
        }
    }
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) struct Plan {
    pub subject: Subject,
    pub policy: Policy,
    /// A program's own file, and its interpreter.
    pub own_files: Vec<OsString>,
}

impl Plan {
    pub(crate) fn for_role(policy: Policy) -> Self {
        Self { subject: Subject::Role, policy, own_files: Vec::new() }
    }

    pub(crate) fn is_program(&self) -> bool {
        self.subject == Subject::Program
    }

    pub(crate) fn is_tolerant(&self) -> bool {
        self.policy.has(Grant::Tolerance)
    }

    /// Whether it has installed software, devices and `/proc`.
    pub(super) fn has_software(&self) -> bool {
        self.is_program() || self.is_tolerant()
    }

    /// Whether it can open anything by its name.
    pub(crate) fn has_view(&self) -> bool {
        self.has_software() || self.needs_paths()
    }

    /// Whether it needs paths that the tolerant policy lacks, or has some without being tolerant.
    pub(crate) fn needs_paths(&self) -> bool {
        let has = |grant| self.policy.has(grant);
        self.granted().next().is_some()
            || self.policy.connections().next().is_some()
            || has(Grant::Dns)
            || (!self.is_tolerant()
                && [Grant::TimeZone, Grant::Locale, Grant::TempDir].into_iter().any(has))
    }

    pub(crate) fn has_scratch(&self) -> bool {
        self.policy.has(Grant::TempDir)
    }

    /// Whether its policy asks for a temporary directory, and so cannot do without one.
    pub(crate) fn needs_scratch(&self) -> bool {
        self.policy.grants.contains(&Grant::TempDir)
    }

    pub(super) fn may_write(&self) -> bool {
        self.is_program() || self.has_scratch() || !self.policy.writable.is_empty()
    }

    /// The paths that it is given by name. Each must exist.
    pub(super) fn granted(&self) -> impl Iterator<Item = (&Path, Access)> {
        let listed = self.policy.listed().map(|path| (path, Access::List));
        let readable = self.policy.readable.iter().map(|path| (Path::new(path), Access::Read));
        let writable = self.policy.writable.iter().map(|path| (Path::new(path), Access::Write));
        listed.chain(readable).chain(writable)
    }

    /// The [`public`] paths that it gets where they exist.
    pub(super) fn implied(&self) -> impl Iterator<Item = (&'static str, Access)> {
        let has = |grant| self.policy.has(grant);
        let lists = [
            (self.has_software(), public::SOFTWARE, Access::Read),
            (self.has_software(), public::SINKS, Access::Use),
            (self.is_tolerant(), public::SETTINGS, Access::Read),
            (self.is_program() || has(Grant::TimeZone), TIME_ZONE, Access::Read),
            (has(Grant::Locale), public::LOCALE, Access::Read),
            (has(Grant::Dns), public::RESOLVER, Access::Read),
        ];
        let lists = lists.into_iter().filter(|(applies, ..)| *applies);
        lists.flat_map(|(_, paths, access)| paths.iter().map(move |&path| (path, access)))
    }

    /// The variables that it gets from this process.
    pub(crate) fn environment(&self) -> Environment {
        if !self.is_program() {
            return self.policy.environment();
        }
        let mut variables = self.policy.clone().time_zone().environment();
        variables.insert(0, ("PATH".into(), public::PROGRAM_PATH.into()));
        variables
    }

    /// The verdict on each call. One that no rule matches kills.
    pub(super) fn rules(&self, footing: Footing) -> Rules {
        let mut rules = allowlist::granted(self, footing);
        network::granted(&mut rules, self, footing);
        if self.has_view() {
            file_calls::granted(&mut rules, self, footing);
        }
        if self.is_program() {
            program::granted(&mut rules, self, footing);
        }
        if self.is_tolerant() {
            tolerance::granted(&mut rules, self, footing);
        }
        for (&call, errno) in &self.policy.syscalls {
            rules.forget(call.into());
            rules.add(errno.map_or(Verdict::Allow, Verdict::Errno), c_long::from(call), &[]);
        }
        if self.has_view() && footing.files == Files::Answered {
            file_calls::leave_to_the_warden(&mut rules);
        }
        rules
    }

    /// The limits that the kernel keeps for each process, soft and hard.
    pub(super) fn limits(&self, is_dumpable: bool) -> Vec<(Rlimit, u64, u64)> {
        let same = |theirs, ours| {
            let limit = self.policy.limit_on(ours);
            (theirs, limit, limit)
        };
        let seconds = self.policy.limit_on(Resource::ProcessorTime);
        let core = match self.policy.limit_on(Resource::CoreFile) {
            // With a limit of one byte, the kernel gives no core to a crash reporter either.
            0 if is_dumpable && !self.is_program() => 1,
            bytes => bytes,
        };
        let mut limits = vec![
            same(Rlimit::RLIMIT_AS, Resource::AddressSpace),
            same(Rlimit::RLIMIT_FSIZE, Resource::FileSize),
            (Rlimit::RLIMIT_CORE, core, core),
            // The kernel sends SIGXCPU at the soft limit, which tells the cause, and then SIGKILL.
            (Rlimit::RLIMIT_CPU, seconds, seconds.saturating_add(1)),
        ];
        // It counts what is only reserved, as runtimes do by the gibibyte. And a program that is
        // refused memory ends in its own way, which would not name the limit.
        if !self.is_program() {
            limits.push(same(Rlimit::RLIMIT_DATA, Resource::Memory));
        }
        limits
    }
}
