//! Compiles rules on system calls into one seccomp program.

use std::collections::BTreeMap;
use std::io;
use std::os::fd::OwnedFd;

use nix::libc::{self, c_long};
use seccompiler::{
    BpfProgram, SeccompAction, SeccompCmpArgLen, SeccompCmpOp, SeccompCondition, SeccompFilter,
    SeccompRule, sock_filter,
};

use crate::sandbox::{Layer, Layers, Policy};
use crate::sys;

/// A test on the low 32 bits of an argument, which are all that the kernel reads of an `int`.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Test {
    Is(u8, i32),
    IsNot(u8, i32),
    /// The argument, the bits to look at, and their value.
    Masked(u8, i32, i32),
    /// All 64 bits are zero.
    Null(u8),
}

/// The argument has none of these bits.
pub(super) const fn without(argument: u8, bits: i32) -> Test {
    Test::Masked(argument, bits, 0)
}

impl Test {
    fn holds(self, arguments: [u64; 6]) -> bool {
        let int = |index: u8| arguments[usize::from(index)] as i32;
        match self {
            Self::Is(index, value) => int(index) == value,
            Self::IsNot(index, value) => int(index) != value,
            Self::Masked(index, mask, value) => int(index) & mask == value & mask,
            Self::Null(index) => arguments[usize::from(index)] == 0,
        }
    }
}

/// What becomes of a call. The first verdict in this order whose rule matches decides.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Verdict {
    Allow,
    Errno(u16),
    Trap,
}

/// What becomes of a call that no rule matches.
#[derive(Debug, Clone, Copy)]
pub(super) enum Otherwise {
    /// Raises SIGSYS, whose handler reports the call and then dies of it.
    Trap,
    /// Asks the listener: in audit mode, and for a program, which has no handler of ours.
    Notify,
    Allow,
}

/// For each verdict and call, its cases. A case matches when all its tests do.
#[derive(Debug, Default)]
pub(super) struct Rules(BTreeMap<Verdict, BTreeMap<c_long, Vec<Vec<Test>>>>);

impl Rules {
    pub(super) fn add(&mut self, verdict: Verdict, call: c_long, case: &[Test]) {
        let cases = self.0.entry(verdict).or_default().entry(call).or_default();
        if !cases.iter().any(|known| known == case) {
            cases.push(case.to_vec());
        }
    }

    pub(super) fn allow(&mut self, calls: &[c_long]) {
        calls.iter().for_each(|&call| self.allow_if(call, &[]));
    }

    pub(super) fn allow_if(&mut self, call: c_long, case: &[Test]) {
        self.add(Verdict::Allow, call, case);
    }

    pub(super) fn allow_values(&mut self, call: c_long, argument: u8, values: &[i32]) {
        values.iter().for_each(|&value| self.allow_if(call, &[Test::Is(argument, value)]));
    }

    /// Answers with `errno` those uses of the calls that are not allowed.
    pub(super) fn refuse(&mut self, calls: &[c_long], errno: i32) {
        calls.iter().for_each(|&call| self.refuse_if(call, &[], errno));
    }

    pub(super) fn refuse_if(&mut self, call: c_long, case: &[Test], errno: i32) {
        self.add(Verdict::Errno(errno as u16), call, case);
    }

    pub(super) fn forget(&mut self, call: c_long) {
        self.0.values_mut().for_each(|calls| drop(calls.remove(&call)));
    }

    pub(super) fn merge(&mut self, other: Self) {
        for (verdict, calls) in other.0 {
            for (call, cases) in calls {
                cases.iter().for_each(|case| self.add(verdict, call, case));
            }
        }
    }

    /// The rules for a second filter that, stacked on `inherited`, has the effect of `self`.
    /// `inherited` must allow all that `self` does. The second filter must allow every call that it
    /// has no rule for, since the kernel runs both filters and takes the stricter verdict.
    pub(super) fn beyond(&self, inherited: &Self) -> Self {
        let mut rest = Self::default();
        let calls = self.0.values().chain(inherited.0.values()).flat_map(BTreeMap::keys);
        for &call in calls.filter(|&&call| self.on(call).ne(inherited.on(call))) {
            for (verdict, cases) in self.on(call) {
                cases.iter().for_each(|case| rest.add(verdict, call, case));
            }
            rest.add(Verdict::Trap, call, &[]);
        }
        rest
    }

    fn on(&self, call: c_long) -> impl Iterator<Item = (Verdict, &Vec<Vec<Test>>)> {
        self.0.iter().filter_map(move |(&verdict, calls)| Some((verdict, calls.get(&call)?)))
    }

    /// What the compiled filter does with a call.
    pub(super) fn verdict(&self, call: c_long, arguments: [u64; 6]) -> Verdict {
        let matches = |case: &Vec<Test>| case.iter().all(|test| test.holds(arguments));
        let mut verdicts = self.0.iter();
        let found = verdicts
            .find(|(_, calls)| calls.get(&call).is_some_and(|cases| cases.iter().any(matches)));
        found.map_or(Verdict::Trap, |(verdict, _)| *verdict)
    }

    /// Installs a filter that leaves every other call to the listener that is returned.
    pub(super) fn install_with_listener(&self) -> io::Result<OwnedFd> {
        sys::seccomp::install_with_listener(&self.compile(Otherwise::Notify)?).map_err(|error| {
            io::Error::other(format!("a seccomp filter with a listener was refused: {error}"))
        })
    }

    pub(super) fn install(&self, otherwise: Otherwise, layers: &mut Layers) -> io::Result<()> {
        Filter(self.compile(otherwise)?).install(layers)
    }

    /// seccompiler gives a program one verdict, and each installed program is costly. So this
    /// compiles one for each verdict, and turns its "no match" into a jump to the next.
    pub(super) fn compile(&self, otherwise: Otherwise) -> io::Result<BpfProgram> {
        const NO_MATCH: SeccompAction = SeccompAction::Trace(0);
        let mut program = kill_x32();
        for (verdict, calls) in &self.0 {
            let action = match *verdict {
                Verdict::Allow => SeccompAction::Allow,
                Verdict::Errno(errno) => SeccompAction::Errno(errno.into()),
                Verdict::Trap => SeccompAction::Trap,
            };
            // Each part starts by killing a call of a foreign architecture.
            let part = compile_part(calls, NO_MATCH, action).map_err(io::Error::other)?;
            let (no_match, length) = (instruction(libc::BPF_RET, NO_MATCH.into()), part.len());
            program.extend(part.into_iter().enumerate().map(|(index, step)| {
                if step == no_match {
                    instruction(libc::BPF_JMP | libc::BPF_JA, (length - index - 1) as u32)
                } else {
                    step
                }
            }));
        }
        let last_word = match otherwise {
            Otherwise::Trap => libc::SECCOMP_RET_TRAP,
            Otherwise::Notify => libc::SECCOMP_RET_USER_NOTIF,
            Otherwise::Allow => libc::SECCOMP_RET_ALLOW,
        };
        program.push(instruction(libc::BPF_RET, last_word));
        Ok(program)
    }
}

/// Rules that are ready to be installed.
#[derive(Debug)]
pub(crate) struct Filter(pub(super) BpfProgram);

impl Filter {
    pub(super) fn install(&self, layers: &mut Layers) -> io::Result<()> {
        seccompiler::apply_filter(&self.0).map_err(|error| {
            io::Error::other(format!("seccomp is mandatory, and its filter was refused: {error}"))
        })?;
        layers.record(Layer::Seccomp, Ok::<(), &str>(()));
        Ok(())
    }
}

fn compile_part(
    calls: &BTreeMap<c_long, Vec<Vec<Test>>>,
    no_match: SeccompAction,
    action: SeccompAction,
) -> Result<BpfProgram, seccompiler::BackendError> {
    let mut rules = BTreeMap::new();
    for (&call, cases) in calls {
        // To seccompiler, a call with no cases always matches.
        let cases = if cases.iter().any(Vec::is_empty) { &[][..] } else { cases };
        let cases = cases
            .iter()
            .map(|case| SeccompRule::new(case.iter().map(condition).collect::<Result<_, _>>()?));
        rules.insert(call, cases.collect::<Result<_, _>>()?);
    }
    SeccompFilter::new(rules, no_match, action, std::env::consts::ARCH.try_into()?)?.try_into()
}

fn condition(test: &Test) -> Result<SeccompCondition, seccompiler::BackendError> {
    let bits = |value: i32| u64::from(value.cast_unsigned());
    let (argument, comparison, value) = match *test {
        Test::Is(argument, value) => (argument, SeccompCmpOp::Eq, value),
        Test::IsNot(argument, value) => (argument, SeccompCmpOp::Ne, value),
        Test::Masked(argument, mask, value) => {
            (argument, SeccompCmpOp::MaskedEq(bits(mask)), value)
        }
        Test::Null(argument) => {
            return SeccompCondition::new(argument, SeccompCmpArgLen::Qword, SeccompCmpOp::Eq, 0);
        }
    };
    SeccompCondition::new(argument, SeccompCmpArgLen::Dword, comparison, bits(value))
}

/// Kills any call through the x32 ABI. Such a call reports its architecture as x86_64 but has an
/// extra bit in its number, so it would slip past a deny-list.
fn kill_x32() -> BpfProgram {
    const X32_BIT: u32 = 0x4000_0000;
    const NUMBER_OFFSET: u32 = 0;
    vec![
        instruction(libc::BPF_LD | libc::BPF_W | libc::BPF_ABS, NUMBER_OFFSET),
        sock_filter { jf: 1, ..instruction(libc::BPF_JMP | libc::BPF_JGE, X32_BIT) },
        instruction(libc::BPF_RET, libc::SECCOMP_RET_KILL_PROCESS),
    ]
}

fn instruction(code: u32, k: u32) -> sock_filter {
    sock_filter { code: code as u16, jt: 0, jf: 0, k }
}

/// The filter of a role that is PID 1, as `(code, jt, jf, k)`, for a benchmark's baseline.
pub fn __instructions(policy: &Policy) -> io::Result<Vec<(u16, u8, u8, u32)>> {
    let program = super::allowlist::for_role(policy, Some(super::allowlist::INIT))
        .compile(Otherwise::Trap)?;
    Ok(program.into_iter().map(|step| (step.code, step.jt, step.jf, step.k)).collect())
}

#[cfg(test)]
mod tests {
    use super::super::attempt::named_arguments;
    use super::super::{allowlist, program};
    use super::*;

    #[test]
    fn a_fork_gets_its_own_verdict_on_every_call_from_the_two_filters() {
        let policies = [
            Policy::minimal().refuse(crate::sandbox::Syscall::getrandom, libc::EPERM),
            Policy::tolerant(),
            Policy::baseline().threads().async_runtime().any_ioctl().executable_memory(),
        ];
        let inherited = allowlist::for_zygote(policies.iter(), true);
        for policy in &policies {
            let own = allowlist::for_role(policy, Some(allowlist::INIT));
            let added = own.beyond(&inherited);
            assert!(added.on(libc::SYS_read).next().is_none(), "a common call is filtered twice");
            // Each case of any rule gives arguments that match it.
            for (&call, cases) in inherited.0.values().chain(own.0.values()).flatten() {
                for arguments in
                    cases.iter().map(|case| matching(case)).chain([[0; 6], [u64::MAX; 6]])
                {
                    let second = added
                        .on(call)
                        .next()
                        .map_or(Verdict::Allow, |_| added.verdict(call, arguments));
                    let stricter = match (inherited.verdict(call, arguments), second) {
                        (Verdict::Errno(_), second @ Verdict::Errno(_)) => second,
                        (first, second) => first.max(second),
                    };
                    assert_eq!(
                        stricter,
                        own.verdict(call, arguments),
                        "call {call} with {arguments:x?}"
                    );
                }
            }
        }
    }

    fn matching(case: &[Test]) -> [u64; 6] {
        let mut arguments = [0; 6];
        for test in case {
            if let Test::Is(index, value) | Test::Masked(index, _, value) = *test {
                arguments[usize::from(index)] = value.cast_unsigned().into();
            }
        }
        arguments
    }

    /// An [`Attempt`](super::super::Attempt) keeps only the arguments that have names.
    #[test]
    fn every_argument_that_a_rule_tests_has_a_name() {
        let policy =
            Policy::tolerant().threads().async_runtime().dns().any_ioctl().child_processes();
        let mut rules = allowlist::for_role(&policy, Some(allowlist::INIT));
        rules.merge(program::rules(&policy, None));
        for (&call, cases) in rules.0.values().flatten() {
            let call = sys::syscall_numbered(call as i32).unwrap();
            for test in cases.iter().flatten() {
                let (Test::Is(index, _)
                | Test::IsNot(index, _)
                | Test::Masked(index, ..)
                | Test::Null(index)) = *test;
                let is_named =
                    named_arguments(call).iter().any(|named| named.0 == usize::from(index));
                assert!(is_named, "argument {index} of {call}");
            }
        }
    }
}
