//! Works out the narrowest policy under which a child would do what it did in audit mode.
//!
//! A call is let through, unless that policy will answer it with an error. Then it gets that error
//! now, so that the child takes the same course as it later will.

mod uses;

use std::collections::BTreeSet;
use std::io;
use std::os::fd::OwnedFd;

use nix::errno::Errno;
use nix::libc;
use nix::unistd::getpid;
use uses::{GrantedPaths, Use};

use super::advice::{
    Judge, NO_PROGRAMS, caveat, is_never_advised, is_stopped_by_landlock, last_resort,
};
use super::allowlist;
use super::attempt::{Attempt, Purpose};
use super::filter::Verdict;
use super::system::NULL_DEVICE;
use crate::sandbox::policy::Grant;
use crate::sandbox::right::Right;
use crate::sandbox::{Policy, Syscall};
use crate::sys::arguments::path_arguments;

/// Distinct calls, and distinct paths, that are kept of one child.
const MAX_RECORDS: usize = 4096;

/// Remarks of each kind. More would hide the policy that they are printed with.
const MAX_REMARKS: usize = 16;

/// Installs a filter that reports to its seccomp listener each call for which a grant could be
/// needed.
pub(crate) fn install(policy: &Policy) -> io::Result<OwnedFd> {
    let mut start = Policy { syscalls: policy.syscalls.clone(), ..Policy::minimal() };
    let is_kept =
        |grant: &&Grant| matches!(grant, Grant::Conveniences | Grant::AnyIoctl | Grant::Ioctl(_));
    start.grants.extend(policy.grants.iter().filter(is_kept).cloned());
    let mut rules = allowlist::for_role(&start, Some(getpid()));
    // This call needs no grant, since a confined child's SIGSYS handler emulates it under any
    // policy.
    rules.allow(&[libc::SYS_rt_sigprocmask]);
    // Calls with paths are reported even where the policy allows them by name, since Landlock may
    // still refuse the path.
    for call in Syscall::iter().filter(|&call| !path_arguments(call).is_empty()) {
        rules.forget(call.id().into());
    }
    rules.forget(libc::SYS_getcwd);
    rules.install_with_listener()
}

/// Whether audit cannot tell that a right is unused, and so keeps it.
fn is_unobserved(right: &Right) -> bool {
    use Grant::{AnyIoctl, Conveniences, Ioctl, Locale, TempDir, TimeZone, Tolerance, Variable};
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

/// What one child has done so far.
#[derive(Debug)]
pub(crate) struct Audit {
    given: Judge,
    given_paths: GrantedPaths,
    /// What the child has whatever its policy says, such as its temporary directory.
    implied_reach: GrantedPaths,
    /// The given policy with all that has been needed since.
    current: Judge,
    current_reach: GrantedPaths,
    /// Each distinct call, without its paths, and what became of it.
    calls: BTreeSet<(Attempt, CallOutcome)>,
    uses: BTreeSet<Use>,
    blocked: Vec<Syscall>,
    /// Warnings that the suggested policy will not be enough, or will grant too much.
    faults: BTreeSet<String>,
    /// The calls that were answered with an error.
    refusals: BTreeSet<String>,
    /// Lines about newly found needs that have yet to be printed.
    news: Vec<String>,
}

impl Audit {
    pub(crate) fn new(given: Judge, implied: &Policy) -> Self {
        Self {
            given_paths: GrantedPaths::of(&given.policy),
            implied_reach: GrantedPaths::of(implied),
            current: given.of(given.policy.clone()),
            current_reach: GrantedPaths::of(&given.policy),
            given,
            calls: BTreeSet::new(),
            uses: BTreeSet::new(),
            blocked: Vec::new(),
            faults: BTreeSet::new(),
            refusals: BTreeSet::new(),
            news: Vec::new(),
        }
    }

    /// The calls that the given policy would have stopped, in the order of their first use.
    pub(crate) fn blocked(&self) -> Vec<Syscall> {
        self.blocked.clone()
    }

    pub(crate) fn emulates(&self, call: Syscall) -> bool {
        self.current.emulates(call)
    }

    pub(crate) fn take_news(&mut self) -> Vec<String> {
        std::mem::take(&mut self.news)
    }

    /// Records a call. An error is what it should fail with, in place of running.
    pub(crate) fn observe(&mut self, attempt: &Attempt) -> Result<(), Errno> {
        let course = match (self.given.policy.syscalls.get(&attempt.call.id()), attempt.purpose()) {
            (Some(&Some(errno)), _) => return Err(Errno::from_raw(errno.into())),
            _ if self.given.is_beyond_any_policy(attempt) && attempt.call != Syscall::clone3 => {
                self.note_blocked(attempt.call);
                remark(
                    &mut self.faults,
                    format!("no policy is enough for its {attempt}: {NO_PROGRAMS}"),
                );
                return Ok(());
            }
            _ if is_stopped_by_landlock(attempt) => {
                remark(
                    &mut self.refusals,
                    format!("{attempt} was refused, and no policy allows it"),
                );
                CallOutcome::Refused(libc::EPERM as u16)
            }
            (_, Some(purpose)) => self.use_paths(attempt, purpose),
            (_, None) => self.admit(attempt),
        };
        if !is_met(&self.given, attempt, course) {
            self.note_blocked(attempt.call);
        }
        if self.has_room(self.calls.len()) {
            self.calls.insert((without_paths(attempt), course));
        }
        match course {
            CallOutcome::Refused(errno) => Err(Errno::from_raw(errno.into())),
            CallOutcome::Failed(_) | CallOutcome::Ran => Ok(()),
        }
    }

    fn use_paths(&mut self, attempt: &Attempt, purpose: Purpose) -> CallOutcome {
        let mut uses = match uses::of(attempt, purpose) {
            Ok(uses) => uses,
            Err(errno) if uses::is_tuning(attempt) => return CallOutcome::Refused(errno as u16),
            Err(errno) => return CallOutcome::Failed(errno as u16),
        };
        if self.given.policy.has(Grant::Tolerance)
            && uses.first().is_some_and(Use::reads_the_null_device)
        {
            // The call runs. When confined, the SIGSYS handler opens `/dev/null`, although its
            // verdict is listed as `ENOENT`.
            return CallOutcome::Failed(libc::ENOENT as u16);
        }
        uses.retain(|used| self.implied_reach.right_for(used).is_none());
        for used in uses {
            let is_granted = self.given_paths.right_for(&used).is_some();
            if !is_granted && uses::is_tuning(attempt) {
                note_refusal(&mut self.refusals, attempt, &used.right(), "");
                return CallOutcome::Refused(libc::EACCES as u16);
            }
            if let Some(advice) = used.advice(&self.current.policy).filter(|_| !is_granted) {
                remark(&mut self.faults, advice.to_owned());
            }
            if !is_granted {
                self.note_blocked(attempt.call);
            }
            if self.has_room(self.uses.len()) {
                if self.current_reach.right_for(&used).is_none() {
                    self.add(attempt, used.right());
                }
                self.uses.insert(used);
            }
        }
        // Any path grant lets a role ask about every path, and a grant of `/dev/null` exposes no
        // data.
        if self.current.verdict(attempt) != Verdict::Allow && !self.current.policy.has_paths() {
            let any_path = Right::Read(NULL_DEVICE.into());
            self.news.push(format!("needs any path grant, such as {any_path}, for {attempt}"));
            self.current = self.current.with(any_path);
        }
        self.admit(attempt)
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
            _ if is_never_advised(attempt) => {
                remark(
                    &mut self.refusals,
                    format!("{attempt} was refused, since it could reach any local service"),
                );
                CallOutcome::Refused(libc::EACCES as u16)
            }
            (_, None, Verdict::Errno(errno)) => {
                note_refusal(&mut self.refusals, attempt, &last_resort(attempt), caveat(attempt));
                CallOutcome::Refused(errno)
            }
            (_, Some(grant), _) => {
                self.add(attempt, grant);
                CallOutcome::Ran
            }
            (_, None, _) => {
                let (right, caveat) = (last_resort(attempt), caveat(attempt));
                if !caveat.is_empty() {
                    remark(
                        &mut self.faults,
                        format!("think twice about {right}, which allows {}{caveat}", attempt.call),
                    );
                }
                self.add(attempt, right);
                CallOutcome::Ran
            }
        }
    }

    fn add(&mut self, attempt: &Attempt, right: Right) {
        self.news.push(format!("needs {right} for {attempt}"));
        self.current_reach.add(&right);
        self.current = self.current.with(right);
    }

    fn note_blocked(&mut self, call: Syscall) {
        if !self.blocked.contains(&call) {
            self.blocked.push(call);
        }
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
    pub(crate) fn remarks(&self) -> impl Iterator<Item = &str> {
        self.faults.iter().chain(&self.refusals).map(String::as_str)
    }

    pub(crate) fn narrowest(&self) -> Policy {
        let given = self.given.policy.rights();
        let mut needed: Vec<_> =
            given.iter().filter(|right| is_unobserved(right)).cloned().collect();
        needed.extend(
            uses::outermost(&self.uses).map(|used| {
                self.given_paths.right_for(used).cloned().unwrap_or_else(|| used.right())
            }),
        );
        let needed = Policy::minimal().with(needed);

        let is_to_a_path = |right: &Right| {
            matches!(right, Right::Read(_) | Right::Write(_) | Right::Grant(Grant::Listing(_)))
        };
        let mut optional = self.current.policy.rights();
        optional.retain(|right| !is_to_a_path(right));
        let judge =
            |optional: &[Right]| self.given.of(needed.clone().with(optional.iter().cloned()));
        self.complete(&mut optional, judge);

        // Remove each right that is not needed. Start from the end of the list, since single calls
        // are often covered by a grant that came later.
        for index in (0..optional.len()).rev() {
            let right = optional.remove(index);
            let without = judge(&optional);
            if !self.calls.iter().all(|(attempt, course)| is_met(&without, attempt, *course)) {
                optional.insert(index, right);
            }
        }
        needed.with(optional)
    }

    /// Adds what it takes for each call to take the same course again.
    fn complete(&self, rights: &mut Vec<Right>, judge: impl Fn(&[Right]) -> Judge) {
        for &(ref attempt, course) in &self.calls {
            let present = judge(rights);
            if is_met(&present, attempt, course) {
                continue;
            }
            let refusal = match course {
                CallOutcome::Refused(errno) | CallOutcome::Failed(errno) => {
                    Some(Right::Syscall(attempt.call.id(), Some(errno)))
                }
                CallOutcome::Ran => None,
            };
            let any_path = [Right::Read(NULL_DEVICE.into()), Right::Write(NULL_DEVICE.into())];
            // Refusing a system call refuses all its uses, so check the right against each of them.
            let suits = |right: &Right| {
                let with = present.with(right.clone());
                let mut uses = self.calls.iter().filter(|(other, _)| other.call == attempt.call);
                uses.all(|(other, course)| is_met(&with, other, *course))
            };
            rights.push(
                refusal
                    .into_iter()
                    .chain(any_path)
                    .find(suits)
                    .unwrap_or_else(|| last_resort(attempt)),
            );
        }
    }
}

fn remark(remarks: &mut BTreeSet<String>, remark: String) {
    if remarks.len() < MAX_REMARKS {
        remarks.insert(remark);
    }
}

fn note_refusal(refusals: &mut BTreeSet<String>, attempt: &Attempt, right: &Right, caveat: &str) {
    remark(refusals, format!("{attempt} was refused; if that matters, {right} allows it{caveat}"));
}

fn is_met(judge: &Judge, attempt: &Attempt, course: CallOutcome) -> bool {
    match (judge.verdict(attempt), course) {
        (Verdict::Allow, _) | (Verdict::Errno(_), CallOutcome::Refused(_)) => true,
        (Verdict::Errno(given), CallOutcome::Failed(own)) => given == own,
        (Verdict::Errno(_), CallOutcome::Ran) | (Verdict::Trap, _) => false,
    }
}

/// An empty path is kept, since it changes the verdict.
fn without_paths(attempt: &Attempt) -> Attempt {
    let mut attempt = attempt.clone();
    attempt.paths.retain(|path| path.as_os_str().is_empty());
    attempt
}
