//! Works out the narrowest policy under which a child would do what it did in audit mode.
//!
//! A call is let through, unless that policy will answer it with an error. Then it gets that error
//! now, so that the child takes the same course as it later will. A call that fails by
//! itself, and a socket that reaches nothing, earn no grant. Where the policy would change such a call's
//! error, a `refuse` keeps that error, or a remark names the grant that would.
//!
//! The host's Unix sockets are refused, and so are files that libraries read only to tune themselves. A path
//! that only has to exist earns `list`. The result may be `baseline` where `minimal` was given.

mod failures;
mod paths;
mod sockets;
mod uses;

use std::collections::BTreeSet;
use std::io;
use std::os::fd::OwnedFd;
use std::path::Path;

use nix::errno::Errno;
use nix::libc;
use nix::sys::prctl;
use nix::unistd::getpid;
use paths::Paths;
use uses::Use;

use super::advice::{Judge, NO_PROGRAMS};
use super::attempt::{Attempt, Purpose, descriptor_named};
use super::filter::Verdict;
use super::machine::Site;
use super::plan::{Access, Files, Footing, Plan};
use super::public::NULL_DEVICE;
use super::view::{Scratch, View};
use crate::sandbox::policy::Grant;
use crate::sandbox::right::Right;
use crate::sandbox::{Policy, Syscall};
use crate::sys::arguments::path_arguments;
use crate::sys::process::SingleThreaded;

/// Distinct calls, and distinct paths, that are kept of one child.
const MAX_RECORDS: usize = 4096;

/// Remarks of each kind. More would hide the policy that they are printed with.
const MAX_REMARKS: usize = 16;

const SHARED_TEMP_DIRS: [&str; 2] = ["/tmp", "/var/tmp"];

const NETWORK: Right = Right::Grant(Grant::Network);

/// Installs a filter that blocks nothing itself, and reports to its seccomp listener each call for
/// which a grant could be needed.
pub(crate) fn install(alone: &SingleThreaded, plan: &Plan, site: &Site) -> io::Result<OwnedFd> {
    if let Some(scratch) = site.scratch.as_deref().map(Path::new).filter(|path| path.exists()) {
        let without_paths =
            Plan::for_role(Policy { grants: plan.policy.grants.clone(), ..Policy::minimal() });
        let view = View::of(
            &without_paths,
            Scratch::Directory(scratch),
            site.directory.as_ref(),
            "/".as_ref(),
        )?;
        alone.set_variables(&view.variables);
    }
    // It stays dumpable, so that its parent can read the paths in its calls.
    prctl::set_dumpable(true)?;
    prctl::set_no_new_privs()?;

    let mut start = Policy { syscalls: plan.policy.syscalls.clone(), ..Policy::minimal() };
    let is_kept =
        |grant: &&Grant| matches!(grant, Grant::Conveniences | Grant::AnyIoctl | Grant::Ioctl(_));
    start.grants.extend(plan.policy.grants.iter().filter(is_kept).cloned());
    let mut rules =
        Plan::for_role(start).rules(Footing { has_listener: false, ..Footing::full(getpid()) });
    // This call needs no grant, since a confined child's SIGSYS handler emulates it under any
    // policy.
    rules.allow(&[libc::SYS_rt_sigprocmask]);
    // Calls with paths are reported even where the policy allows them by name, since Landlock may
    // still refuse the path.
    for call in Syscall::iter().filter(|&call| !path_arguments(call).is_empty()) {
        rules.forget(call.id().into());
    }
    rules.forget(libc::SYS_getcwd);
    sockets::report_sends(&mut rules);
    rules.compile(Verdict::Ask)?.install_with_listener().map_err(io::Error::other)
}

/// Whether audit cannot tell that a right is unused, and so keeps it.
fn is_unobserved(right: &Right) -> bool {
    use Grant::*;
    matches!(
        right,
        Right::Syscall(..)
            | Right::Limit(..)
            | Right::Grant(
                Conveniences
                    | Tolerance
                    | AnyIoctl
                    | Ioctl(_)
                    | Variable(_)
                    | TimeZone
                    | Locale
                    | TempDir
                    | Hidden(_)
                    | Connection(_)
            )
    )
}

/// What became of a call, and so what the final policy must do with it.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum CallOutcome {
    /// It was given this errno. Any error will do.
    Refused(u16),
    /// It failed by itself with this errno, which code may well rely on.
    Failed(u16),
    /// It must be allowed.
    Ran,
}

/// Each distinct call, without its paths, and what became of it.
type Calls = BTreeSet<(Attempt, CallOutcome)>;

/// What one child has done so far.
#[derive(Debug)]
pub(crate) struct Audit {
    given: Judge,
    /// The given policy with all that has been needed since.
    current: Judge,
    paths: Paths,
    calls: Calls,
    /// Calls that fail by themselves with this errno, and get another unless the policy happens to
    /// cover this use.
    masked: BTreeSet<(Attempt, u16, Use)>,
    /// It has listened on a socket, so a connection to loopback may be to itself.
    has_listened: bool,
    /// It has reached past the loopback interface that it will have of its own.
    needs_network: bool,
    /// The calls that have set sockets up, while none of those has reached anything. Until one
    /// does, `current` has the network only so that the child can go on.
    probes: Calls,
    /// Warnings that the suggested policy will not be enough, or will grant too much.
    faults: BTreeSet<String>,
    /// The calls that were answered with an error.
    refusals: BTreeSet<String>,
    /// Lines about newly found needs that have yet to be printed.
    news: Vec<String>,
}

impl Audit {
    /// `scratch` is the directory that the child has for its temporary files.
    pub(crate) fn new(given: Judge, scratch: Option<&Path>) -> Self {
        Self {
            current: given.of(given.plan.policy.clone()),
            paths: Paths::new(&given, scratch),
            given,
            calls: BTreeSet::new(),
            masked: BTreeSet::new(),
            has_listened: false,
            needs_network: false,
            probes: BTreeSet::new(),
            faults: BTreeSet::new(),
            refusals: BTreeSet::new(),
            news: Vec::new(),
        }
    }

    pub(crate) fn take_news(&mut self) -> Vec<String> {
        std::mem::take(&mut self.news)
    }

    /// Records a call. An error is what it should fail with, in place of running.
    pub(crate) fn observe(&mut self, attempt: &Attempt) -> Result<(), Errno> {
        if let Some(&Some(errno)) = self.given.plan.policy.syscalls.get(&attempt.call.id()) {
            return Err(Errno::from_raw(errno.into()));
        }
        if self.given.is_beyond_any_policy(attempt) && attempt.call != Syscall::clone3 {
            let fault = format!("no policy is enough for its {attempt}: {NO_PROGRAMS}");
            remark(&mut self.faults, fault);
            return Ok(());
        }
        let outcome = match attempt.purpose() {
            Some(Purpose::Open { .. }) if self.reopens_in_vain(attempt) => {
                self.refuse(attempt, libc::ELOOP, None)
            }
            Some(purpose) => self.use_paths(attempt, purpose),
            None if self.has_own_sockets() && sockets::reaches_out(attempt) => {
                self.use_own_sockets(attempt)
            }
            None => self.admit(attempt),
        };
        self.record(attempt, outcome);
        match outcome {
            CallOutcome::Refused(errno) => Err(Errno::from_raw(errno.into())),
            CallOutcome::Failed(_) | CallOutcome::Ran => Ok(()),
        }
    }

    fn record(&mut self, attempt: &Attempt, outcome: CallOutcome) {
        if !self.probes.is_empty() && sockets::reaches_out(attempt) {
            self.news.push(format!("needs {NETWORK} for {attempt}"));
            self.calls.append(&mut self.probes);
        }
        if self.has_room(self.calls.len() + self.probes.len()) {
            let is_probe = !self.probes.is_empty() && sockets::sets_up(attempt);
            let records = if is_probe { &mut self.probes } else { &mut self.calls };
            records.insert((without_paths(attempt), outcome));
        }
    }

    /// A role cannot open what it holds again, by a name such as `/proc/self/fd/3`.
    fn reopens_in_vain(&self, attempt: &Attempt) -> bool {
        !self.given.plan.is_program()
            && attempt.paths.iter().any(|it| descriptor_named(it).is_some())
    }

    fn has_own_sockets(&self) -> bool {
        let Judge { plan, footing, .. } = &self.given;
        plan.is_program() && plan.is_tolerant() && footing.has_own_network
    }

    /// Every such call runs in a command's own network, so only its address tells what it needs.
    fn use_own_sockets(&mut self, attempt: &Attempt) -> CallOutcome {
        self.has_listened |= attempt.call == Syscall::listen;
        self.paths.rests_on_mounts |= self.has_listened;
        let is_outside =
            attempt.address.is_some_and(|it| !(self.has_listened && it.ip().is_loopback()));
        let has_relays = self.given.plan.policy.connections().next().is_some();
        if is_outside && !has_relays && !std::mem::replace(&mut self.needs_network, true) {
            self.add(attempt, NETWORK);
        }
        match attempt.paths.first() {
            Some(socket) if !self.has_listened && !self.paths.is_own(socket) => {
                CallOutcome::Refused(libc::ENOENT as u16)
            }
            _ => self.admit(attempt),
        }
    }

    fn use_paths(&mut self, attempt: &Attempt, purpose: Purpose) -> CallOutcome {
        let (uses, failure) = match uses::of(attempt, purpose) {
            Ok(uses) => (uses, failures::after_landlock(attempt, purpose).err()),
            Err(errno) if uses::is_tuning(attempt) => return CallOutcome::Refused(errno as u16),
            // Such an error depends only on what exists.
            Err(errno) => {
                let existing = attempt.paths.iter().filter(|_| errno != Errno::ENOENT);
                (
                    existing
                        .filter_map(|it| it.ancestors().find_map(|it| Use::new(None, it)))
                        .collect(),
                    Some(errno),
                )
            }
        };
        for used in uses {
            if !self.has_room(self.paths.count().max(self.masked.len())) {
                break;
            }
            let is_given = self.paths.given_right_for(&used).is_some();
            let is_implied = self.paths.is_implied(attempt, &used);
            if failure.is_none() && !uses::is_tuning(attempt) {
                attempt.paths.iter().for_each(|name| self.paths.add_name(name, &used));
            }
            match failure {
                _ if is_implied => {}
                _ if is_given => _ = self.paths.add(used),
                Some(errno) => {
                    self.masked.insert((without_paths(attempt), errno as u16, used));
                }
                None if uses::is_tuning(attempt) => {
                    let errno =
                        if self.current.plan.has_view() { libc::ENOENT } else { libc::EACCES };
                    return self.refuse(attempt, errno, Some(used.right()));
                }
                None if self.paths.is_read_only_for_good(&used) => {
                    let is_mounted = self.given.footing.files == Files::Mounted;
                    let errno = if is_mounted { libc::EROFS } else { libc::EACCES };
                    return self.refuse(attempt, errno, None);
                }
                None => self.grant(attempt, used),
            }
        }
        if let Some(errno) = failure {
            return CallOutcome::Failed(errno as u16);
        }
        // A role needs a view to ask even about `/`, and a grant of `/dev/null` exposes no data.
        if self.current.verdict(attempt) != Verdict::Allow && !self.current.plan.has_view() {
            self.current = self.current.with(Right::Read(NULL_DEVICE.into()));
        }
        self.admit(attempt)
    }

    fn grant(&mut self, attempt: &Attempt, used: Use) {
        if used.access == Some(Access::Write) && SHARED_TEMP_DIRS.iter().any(|it| used.path == **it)
        {
            let advice = "a shared temporary directory holds other programs' files; if it heeds TMPDIR, .temp_dir() will do";
            remark(&mut self.faults, advice.to_owned());
        }
        // Whether a path that only has to exist needs a grant is known at the end.
        if self.paths.add(used.clone()) && used.access.is_some() {
            self.add(attempt, used.right());
        }
    }

    /// Extends the current policy if the call needs a grant, or else chooses an error for the call.
    fn admit(&mut self, attempt: &Attempt) -> CallOutcome {
        let verdict = self.current.verdict(attempt);
        if verdict == Verdict::Allow {
            return CallOutcome::Ran;
        }
        match (attempt.call, self.current.fitting_grant(attempt), verdict) {
            // The C library then calls `clone`.
            (Syscall::clone3, ..) => CallOutcome::Refused(libc::ENOSYS as u16),
            (Syscall::socket, Some(network), _) => {
                self.current = self.current.with(network);
                self.probes.insert((attempt.clone(), CallOutcome::Ran));
                CallOutcome::Ran
            }
            (_, Some(grant), _) => {
                self.add(attempt, grant);
                CallOutcome::Ran
            }
            (_, None, Verdict::Errno(errno)) => {
                self.refuse(attempt, errno.into(), self.current.last_resort(attempt))
            }
            (_, None, _) if let Some(right) = self.current.last_resort(attempt) => {
                self.add(attempt, right);
                CallOutcome::Ran
            }
            (_, None, _) => self.refuse(attempt, libc::EACCES, None),
        }
    }

    /// Answers a call with `errno`, and notes the `right` that would allow it.
    fn refuse(&mut self, attempt: &Attempt, errno: i32, right: Option<Right>) -> CallOutcome {
        let text = match right {
            Some(right) => format!("{attempt} was refused; if that matters, {right} allows it"),
            None => format!("{attempt} was refused, and no grant allows it"),
        };
        remark(&mut self.refusals, text);
        CallOutcome::Refused(errno as u16)
    }

    fn add(&mut self, attempt: &Attempt, right: Right) {
        self.news.push(format!("needs {right} for {attempt}"));
        self.current = self.current.with(right);
    }

    fn has_room(&mut self, count: usize) -> bool {
        if count >= MAX_RECORDS {
            // No bound on remarks may hide this one.
            self.faults.insert(format!(
                "this is incomplete: it used over {MAX_RECORDS} paths or calls; grant a directory"
            ));
        }
        count < MAX_RECORDS
    }

    /// Warnings and refused calls, to print beside [`narrowest`](Self::narrowest).
    pub(crate) fn remarks(&self) -> Vec<String> {
        let judge = self.given.of(self.narrowest());
        let view = self.paths.view_with(&judge.plan.policy.rights());
        let masked = self.masked.iter().filter(|(attempt, errno, used)| {
            !used.is_in(&view) && judge.verdict(attempt) != Verdict::Errno(*errno)
        });
        let masked = masked.take(MAX_REMARKS).map(|(attempt, errno, used)| {
            let (call, errno, right) = (attempt.call, Errno::from_raw((*errno).into()), used.right());
            format!("{call} failed with {errno:?}, and gets another error under this policy; if that matters, add {right}")
        });
        let lost = self.paths.left_behind().take(MAX_REMARKS).map(|path| {
            format!("it left {path:?}, which under this policy is in a /tmp of its own; to keep it, have it written to a granted directory")
        });
        let elsewhere = self.paths.rests_on_mounts.then(|| {
            "on a host without namespaces it has no /tmp, /proc, user or sockets of its own, so audit it there too".to_owned()
        });
        let probe = (!self.probes.is_empty()).then(|| {
            format!("its sockets reached nothing, so this policy refuses them; if it must make one, add {NETWORK}")
        });
        let said = self.faults.iter().chain(&self.refusals).cloned();
        said.chain(masked).chain(lost).chain(probe).chain(elsewhere).collect()
    }

    pub(crate) fn narrowest(&self) -> Policy {
        let given = self.given.plan.policy.rights();
        let mut needed: Vec<_> =
            given.iter().filter(|right| is_unobserved(right)).cloned().collect();
        needed.extend(self.paths.rights());
        // It reads the resolver's files with no grant of their own, so audit cannot tell that unused.
        let has_dns = given.contains(&Right::Grant(Grant::Dns));
        let is_online =
            self.needs_network || self.calls.iter().any(|(it, _)| it.call == Syscall::connect);
        needed.extend(has_dns.then_some(Right::Grant(Grant::Dns)).filter(|_| is_online));
        needed.extend(self.needs_network.then_some(NETWORK).filter(|_| !has_dns));
        let needed = Policy::minimal().with(needed);

        let mut optional = self.current.plan.policy.rights();
        optional.retain(|right| paths::granted_by(right).is_none());
        // With `socket` refused, the child has nothing to make the other calls of a probe on.
        let mut calls = self.calls.clone();
        for (attempt, _) in self.probes.iter().filter(|(it, _)| it.call == Syscall::socket) {
            optional.retain(|right| *right != NETWORK);
            calls.insert((attempt.clone(), CallOutcome::Refused(libc::EACCES as u16)));
        }
        let judge =
            |optional: &[Right]| self.given.of(needed.clone().with(optional.iter().cloned()));
        complete(&calls, &mut optional, judge);

        // Remove each right that is not needed. Start from the end of the list, since single calls
        // are often covered by a grant that came later.
        for index in (0..optional.len()).rev() {
            let right = optional.remove(index);
            let without = judge(&optional);
            if !calls.iter().all(|(attempt, outcome)| is_met(&without, attempt, *outcome)) {
                optional.insert(index, right);
            }
        }
        needed.with(optional)
    }
}

/// Adds what it takes for each call to take the same course again.
fn complete(calls: &Calls, rights: &mut Vec<Right>, judge: impl Fn(&[Right]) -> Judge) {
    for &(ref attempt, outcome) in calls {
        let present = judge(rights);
        if is_met(&present, attempt, outcome) {
            continue;
        }
        let refusal = match outcome {
            CallOutcome::Refused(errno) | CallOutcome::Failed(errno) => {
                Some(Right::Syscall(attempt.call.id(), Some(errno)))
            }
            CallOutcome::Ran => None,
        };
        let any_path = [Right::Read(NULL_DEVICE.into()), Right::Write(NULL_DEVICE.into())];
        let mut candidates = refusal.into_iter().chain(any_path);
        let suitable =
            candidates.find(|right| suits(calls, &present.with(right.clone()), attempt.call));
        rights.extend(suitable.or_else(|| present.last_resort(attempt)));
    }
}

/// Refusing a system call refuses all its uses, so a right is checked against each of them.
fn suits(calls: &Calls, judge: &Judge, call: Syscall) -> bool {
    let mut uses = calls.iter().filter(|(attempt, _)| attempt.call == call);
    uses.all(|(attempt, outcome)| is_met(judge, attempt, *outcome))
}

fn remark(remarks: &mut BTreeSet<String>, remark: String) {
    if remarks.len() < MAX_REMARKS {
        remarks.insert(remark);
    }
}

fn is_met(judge: &Judge, attempt: &Attempt, outcome: CallOutcome) -> bool {
    match (judge.verdict(attempt), outcome) {
        (Verdict::Allow, _) | (Verdict::Errno(_), CallOutcome::Refused(_)) => true,
        (Verdict::Errno(given), CallOutcome::Failed(own)) => given == own,
        _ => false,
    }
}

/// An empty path is kept, since it changes the verdict.
fn without_paths(attempt: &Attempt) -> Attempt {
    let mut attempt = attempt.clone();
    attempt.paths.retain(|path| path.as_os_str().is_empty());
    attempt.address.take_if(|_| attempt.call != Syscall::bind);
    attempt
}
