//! A policy as a list of rights, each of which is one call of a method. That is how it is displayed.

use std::ffi::{OsStr, OsString};
use std::fmt;

use super::Policy;
use super::policy::{Grant, Resource};
use crate::sys;

/// It displays as the call that adds it, such as `.threads()`.
#[derive(Debug, Clone, PartialEq, Eq)]
pub(crate) enum Right {
    Grant(Grant),
    Read(OsString),
    Write(OsString),
    /// By number: `None` allows the call, and `Some` answers it with that errno.
    Syscall(i32, Option<u16>),
    Limit(Resource, u64),
}

impl Policy {
    /// All that it has beyond [`Policy::minimal`].
    pub(crate) fn rights(&self) -> Vec<Right> {
        let grants = self.grants.iter().cloned().map(Right::Grant);
        let readable = self.readable.iter().cloned().map(Right::Read);
        let writable = self.writable.iter().cloned().map(Right::Write);
        let syscalls = self.syscalls.iter().map(|(&call, &errno)| Right::Syscall(call, errno));
        let limits = self.limits.iter().map(|(&resource, &value)| Right::Limit(resource, value));
        grants.chain(readable).chain(writable).chain(syscalls).chain(limits).collect()
    }

    pub(crate) fn with(mut self, rights: impl IntoIterator<Item = Right>) -> Self {
        for right in rights {
            match right {
                Right::Grant(grant) => self.grants.extend([grant]),
                Right::Read(path) => self.readable.extend([path]),
                Right::Write(path) => self.writable.extend([path]),
                Right::Syscall(call, errno) => self.syscalls.extend([(call, errno)]),
                Right::Limit(resource, value) => self.limits.extend([(resource, value)]),
            }
        }
        self
    }
}

/// The Rust that makes it. With `{:#}`, each method is on a line of its own.
impl fmt::Display for Policy {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let starts = [(Grant::Tolerance, "tolerant"), (Grant::Conveniences, "baseline")];
        let start = starts.iter().find(|(grant, _)| self.grants.contains(grant));
        write!(f, "Policy::{}()", start.map_or("minimal", |(_, name)| name))?;
        let separator = if f.alternate() { "\n    " } else { "" };
        for right in self.rights() {
            if !matches!(right, Right::Grant(Grant::Tolerance | Grant::Conveniences)) {
                write!(f, "{separator}{right}")?;
            }
        }
        Ok(())
    }
}

impl fmt::Display for Right {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let name = |call| sys::syscall_numbered(call).map_or("unknown", |call| call.name());
        match self {
            Self::Grant(grant) => grant.fmt(f),
            Self::Read(path) => write!(f, ".read({})", literal(path)),
            Self::Write(path) => write!(f, ".write({})", literal(path)),
            Self::Syscall(call, None) => write!(f, ".allow(Syscall::{})", name(*call)),
            Self::Syscall(call, Some(errno)) => {
                write!(f, ".refuse(Syscall::{}, {errno})", name(*call))
            }
            Self::Limit(resource, value) => match resource {
                Resource::Memory => write!(f, ".max_memory({value})"),
                Resource::Tasks => write!(f, ".max_tasks({value})"),
                Resource::AddressSpace => write!(f, ".max_address_space({value})"),
                Resource::Descriptors => write!(f, ".max_descriptors({value})"),
                Resource::FileSize => write!(f, ".max_file_size({value})"),
                Resource::CoreFile => write!(f, ".max_core_file({value})"),
                Resource::ProcessorTime => {
                    write!(f, ".max_processor_time(Duration::from_secs({value}))")
                }
            },
        }
    }
}

impl fmt::Display for Grant {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Threads => f.write_str(".threads()"),
            Self::AsyncRuntime => f.write_str(".async_runtime()"),
            Self::Network => f.write_str(".network()"),
            Self::Dns => f.write_str(".dns()"),
            Self::ExecutableMemory => f.write_str(".executable_memory()"),
            Self::AnyIoctl => f.write_str(".any_ioctl()"),
            Self::Ioctl(request) => write!(f, ".ioctl({request:#x})"),
            Self::Tolerance => f.write_str(".and(Policy::tolerant())"),
            Self::Conveniences => f.write_str(".and(Policy::baseline())"),
            Self::Variable(name) => write!(f, ".env({})", literal(name)),
            Self::TimeZone => f.write_str(".time_zone()"),
            Self::Locale => f.write_str(".locale()"),
            Self::TempDir => f.write_str(".temp_dir()"),
            Self::ChildProcesses => f.write_str(".child_processes()"),
            Self::Listing(path) => write!(f, ".list({})", literal(path)),
            Self::Hidden(path) => write!(f, ".hide({})", literal(path)),
            Self::Connection(server) => write!(f, ".connect({server:?})"),
        }
    }
}

/// A name as a Rust expression. A child may have chosen it, so all that does not print is escaped.
fn literal(name: &OsStr) -> String {
    match name.to_str() {
        Some(text) => format!("{text:?}"),
        None => format!("OsStr::from_bytes(b\"{}\")", name.as_encoded_bytes().escape_ascii()),
    }
}
