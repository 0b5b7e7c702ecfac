//! Keeps the code that runs in a child before its sandbox closes from changing the user's files.
//!
//! That is the constructors of the program and of its libraries, which have already run in the
//! parent: one that creates a log would empty the parent's. They may still read, so that they
//! come to the same state as there.
//!
//! A child that is to mount its view starts in read-only namespaces instead, since Landlock forbids mounting.

use std::io;
use std::os::fd::{BorrowedFd, OwnedFd};
use std::path::Path;

use nix::libc::*;

use super::allowlist::legacy;
use super::file_calls::{
    ACCESS_MODE, EXTENDED_ATTRIBUTES, GOVERNS_TRUNCATION, attributes, changes, opens,
};
use super::filter::Test::Masked;
use super::filter::{Rules, Verdict};
use super::plan::Plan;
use super::public::SINKS;
use super::ruleset;
use crate::sys::host;
use crate::sys::spawn::Restrictions;

/// What a child starts with. It cannot be lifted, so it lets through all that `plan` does.
pub(crate) fn restrictions(
    plan: &Plan,
    scratch: Option<&Path>,
    streams: &[BorrowedFd<'_>],
) -> io::Result<Restrictions> {
    let devices = SINKS.iter().map(Path::new).filter(|path| path.exists());
    let writable = plan.policy.writable.iter().map(Path::new).chain(scratch);
    let writable = writable.filter(|path| super::descriptor_named(path).is_none());
    // `None` if this host lacks Landlock.
    let ruleset: Option<OwnedFd> = ruleset::for_writes(writable.chain(devices), streams)?.into();

    // Landlock does not govern a file's attributes, nor truncation before Linux 6.2.
    let mut calls = [&attributes()[..], EXTENDED_ATTRIBUTES].concat();
    let mut flags = vec![(ACCESS_MODE | O_TRUNC, O_RDONLY | O_TRUNC)];
    if host::landlock_version() < GOVERNS_TRUNCATION {
        calls.push(SYS_truncate);
    }
    if ruleset.is_none() {
        calls.extend(changes());
        calls.extend([SYS_mknodat, SYS_openat2]);
        calls.extend(legacy![SYS_creat, SYS_mknod]);
        flags.extend([O_WRONLY, O_RDWR, O_CREAT].map(|flag| (flag, flag)));
    }
    // Not an error of their own, since the kernel would prefer that to the warden's answer.
    let mut rules = Rules::default();
    calls.into_iter().for_each(|call| rules.add(Verdict::Withhold, call, &[]));
    for (call, position) in opens() {
        for &(mask, value) in &flags {
            rules.add(Verdict::Withhold, call, &[Masked(position, mask, value)]);
        }
    }
    plan.policy.allowed_by_name().for_each(|call| rules.forget(call.into()));
    Ok(Restrictions::ForGood { ruleset, filter: rules.compile(Verdict::Allow)?.0 })
}
