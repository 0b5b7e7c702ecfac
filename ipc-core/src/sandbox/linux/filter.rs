//! Compiles rules on system calls into one seccomp program.

use std::collections::BTreeMap;
use std::io;
use std::os::fd::OwnedFd;

use nix::errno::Errno;
use nix::libc::{self, c_long};
use seccompiler::{
    BpfProgram, SeccompAction, SeccompCmpArgLen, SeccompCmpOp, SeccompCondition, SeccompFilter,
    SeccompRule, sock_filter,
};

use super::plan::{Footing, Plan};
use crate::sandbox::{Layer, Layers, Policy, Syscall};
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
    pub(super) fn holds(self, arguments: [u64; 6]) -> bool {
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
    /// The warden answers it.
    Ask,
    Allow,
    Errno(u16),
    /// It fails with `ENOSYS`, unless a later filter has any other verdict than `Allow`.
    Withhold,
    /// Raises SIGSYS, whose handler reports the call and then dies of it.
    Trap,
    /// Ends the process, with no report.
    Kill,
}

impl Verdict {
    fn action(self) -> u32 {
        match self {
            Self::Allow => libc::SECCOMP_RET_ALLOW,
            Self::Ask => libc::SECCOMP_RET_USER_NOTIF,
            Self::Errno(errno) => libc::SECCOMP_RET_ERRNO | u32::from(errno),
            Self::Withhold => libc::SECCOMP_RET_TRACE,
            Self::Trap => libc::SECCOMP_RET_TRAP,
            Self::Kill => libc::SECCOMP_RET_KILL_PROCESS,
        }
    }
}

/// Stands for every call that is newer than this library's table.
pub(super) const NEWER_CALLS: c_long = Syscall::last() as c_long + 1;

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

    pub(super) fn ask(&mut self, calls: &[c_long]) {
        calls.iter().for_each(|&call| self.add(Verdict::Ask, call, &[]));
    }

    /// Gives the uses of `call` that have one verdict another.
    pub(super) fn replace(&mut self, call: c_long, old: Verdict, new: Verdict) {
        let cases = self.0.get_mut(&old).and_then(|calls| calls.remove(&call));
        cases.iter().flatten().for_each(|case| self.add(new, call, case));
    }

    pub(super) fn forget(&mut self, call: c_long) {
        self.0.values_mut().for_each(|calls| drop(calls.remove(&call)));
    }

    /// Lets through all that `other` does, so that a filter of `other` can be stacked on these rules.
    pub(super) fn make_way_for(&mut self, other: Self) {
        for (verdict, calls) in other.0 {
            let verdict = if verdict == Verdict::Ask { Verdict::Allow } else { verdict };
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

    pub(super) fn on(&self, call: c_long) -> impl Iterator<Item = (Verdict, &Vec<Vec<Test>>)> {
        self.0.iter().filter_map(move |(&verdict, calls)| Some((verdict, calls.get(&call)?)))
    }

    pub(super) fn always_allows(&self, call: c_long) -> bool {
        let first = self.on(call).next();
        first.is_some_and(|(verdict, cases)| {
            verdict == Verdict::Allow && cases.iter().any(Vec::is_empty)
        })
    }

    /// What the compiled filter does with a call.
    pub(super) fn verdict(&self, call: c_long, arguments: [u64; 6]) -> Verdict {
        let call = call.min(NEWER_CALLS);
        let matches = |case: &Vec<Test>| case.iter().all(|test| test.holds(arguments));
        let mut verdicts = self.0.iter();
        let found = verdicts
            .find(|(_, calls)| calls.get(&call).is_some_and(|cases| cases.iter().any(matches)));
        found.map_or(Verdict::Trap, |(verdict, _)| *verdict)
    }

    /// The time to install a filter grows with its length, and seccompiler takes five steps or more
    /// for each case. So it compiles only those that combine tests, one verdict at a time, and its
    /// "no match" becomes a jump onwards. The rest are lists of values, and one of ranges of calls.
    pub(super) fn compile(&self, otherwise: Verdict) -> io::Result<Filter> {
        let mut program = kill_foreign_calls();
        let mut settled = BTreeMap::new();
        for (&verdict, calls) in &self.0 {
            for (&call, _) in calls.iter().filter(|(_, cases)| cases.iter().any(Vec::is_empty)) {
                settled.entry(call).or_insert(verdict);
            }
            let (mut lists, mut combined) =
                (BTreeMap::<_, Vec<_>>::new(), BTreeMap::<_, Vec<_>>::new());
            for (&call, cases) in calls.iter().filter(|(call, _)| !settled.contains_key(*call)) {
                for case in cases {
                    match case[..] {
                        [Test::Is(argument, value)] => {
                            lists.entry((call, argument, !0)).or_default().push(value)
                        }
                        [Test::Masked(argument, mask, value)] => {
                            lists.entry((call, argument, mask)).or_default().push(value & mask);
                        }
                        _ => combined.entry(call).or_default().push(&case[..]),
                    }
                }
            }
            for (test, values) in &lists {
                program.extend(
                    values.chunks(MAX_LIST).flat_map(|values| compile_list(*test, values, verdict)),
                );
            }
            if !combined.is_empty() {
                program.extend(compile_part(&combined, verdict).map_err(io::Error::other)?);
            }
        }
        program.push(load(NUMBER_OFFSET));
        let verdict = |call| settled.get(&call).copied().unwrap_or(otherwise);
        for end in (1..=NEWER_CALLS).filter(|&call| verdict(call) != verdict(call - 1)) {
            let is_later = instruction(libc::BPF_JMP | libc::BPF_JGE, end as u32);
            program.extend([sock_filter { jt: 1, ..is_later }, conclude(verdict(end - 1))]);
        }
        program.push(conclude(verdict(NEWER_CALLS)));
        Ok(Filter(program))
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
        layers.record(Layer::Seccomp, super::IN_FORCE);
        Ok(())
    }

    /// Returns the listener that gets the calls which it asks about, or why there can be none.
    pub(super) fn install_with_listener(&self) -> Result<OwnedFd, String> {
        sys::seccomp::install_with_listener(&self.0).map_err(no_listener)
    }
}

pub(super) fn no_listener(errno: Errno) -> String {
    match errno {
        Errno::EBUSY => "a process may have only one seccomp listener, and something that started \
                         this program has taken it, as WSL2's mirrored networking does"
            .to_owned(),
        errno => format!("a seccomp filter with a listener was refused: {errno}"),
    }
}

/// Values in one list, so that a jump can get past them all.
const MAX_LIST: usize = 200;

/// Gives `verdict` if those bits of that call's argument have one of the `values`.
fn compile_list(
    (call, argument, mask): (c_long, u8, i32),
    values: &[i32],
    verdict: Verdict,
) -> BpfProgram {
    let equals = |value| instruction(libc::BPF_JMP | libc::BPF_JEQ, value);
    let mut tests = vec![load(ARGUMENTS_OFFSET + u32::from(argument) * 8)];
    tests.extend(
        (mask != !0).then(|| instruction(libc::BPF_ALU | libc::BPF_AND, mask.cast_unsigned())),
    );
    for (later, value) in (0..values.len() as u8).rev().zip(values) {
        tests.push(sock_filter {
            jt: later,
            jf: u8::from(later == 0),
            ..equals(value.cast_unsigned())
        });
    }
    tests.push(conclude(verdict));
    [vec![load(NUMBER_OFFSET), sock_filter { jf: tests.len() as u8, ..equals(call as u32) }], tests]
        .concat()
}

fn compile_part(
    calls: &BTreeMap<c_long, Vec<&[Test]>>,
    verdict: Verdict,
) -> Result<BpfProgram, seccompiler::BackendError> {
    const NO_MATCH: SeccompAction = SeccompAction::Trace(0);
    const MATCH: SeccompAction = SeccompAction::Trace(1);
    let mut rules = BTreeMap::new();
    for (&call, cases) in calls {
        let cases = cases
            .iter()
            .map(|case| SeccompRule::new(case.iter().map(condition).collect::<Result<_, _>>()?));
        rules.insert(call, cases.collect::<Result<_, _>>()?);
    }
    let filter = SeccompFilter::new(rules, NO_MATCH, MATCH, std::env::consts::ARCH.try_into()?)?;
    let mut part = BpfProgram::try_from(filter)?;
    for (steps_left, step) in (0..).zip(part.iter_mut().rev()) {
        if *step == instruction(libc::BPF_RET, NO_MATCH.into()) {
            *step = instruction(libc::BPF_JMP | libc::BPF_JA, steps_left);
        } else if *step == instruction(libc::BPF_RET, MATCH.into()) {
            *step = conclude(verdict);
        }
    }
    Ok(part)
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

/// Places in the data that a filter is given.
const NUMBER_OFFSET: u32 = 0;
const ARCHITECTURE_OFFSET: u32 = 4;
/// Each argument takes eight bytes, the low ones first.
const ARGUMENTS_OFFSET: u32 = 16;

/// Kills any call of another architecture, or through the x32 ABI. The latter reports itself as
/// x86_64 but has an extra bit in its number, so it would slip past a deny-list.
fn kill_foreign_calls() -> BpfProgram {
    const ARCHITECTURE: u32 = if cfg!(target_arch = "x86_64") { 0xc000_003e } else { 0xc000_00b7 };
    const X32_BIT: u32 = 0x4000_0000;
    vec![
        load(ARCHITECTURE_OFFSET),
        sock_filter { jf: 2, ..instruction(libc::BPF_JMP | libc::BPF_JEQ, ARCHITECTURE) },
        load(NUMBER_OFFSET),
        sock_filter { jf: 1, ..instruction(libc::BPF_JMP | libc::BPF_JGE, X32_BIT) },
        conclude(Verdict::Kill),
    ]
}

fn load(offset: u32) -> sock_filter {
    instruction(libc::BPF_LD | libc::BPF_W | libc::BPF_ABS, offset)
}

fn conclude(verdict: Verdict) -> sock_filter {
    instruction(libc::BPF_RET, verdict.action())
}

fn instruction(code: u32, k: u32) -> sock_filter {
    sock_filter { code: code as u16, jt: 0, jf: 0, k }
}

/// The filter of a role that is PID 1, as `(code, jt, jf, k)`, for a benchmark's baseline.
pub fn __instructions(policy: &Policy) -> io::Result<Vec<(u16, u8, u8, u32)>> {
    let footing = Footing { has_listener: false, ..Footing::full(super::INIT) };
    let Filter(program) = Plan::for_role(policy.clone()).rules(footing).compile(Verdict::Trap)?;
    Ok(program.into_iter().map(|step| (step.code, step.jt, step.jf, step.k)).collect())
}

#[cfg(test)]
mod tests {
    use super::super::attempt::named_arguments;
    use super::super::{INIT, Subject, allowlist};
    use super::*;

    #[test]
    fn a_fork_gets_its_own_verdict_on_every_call_from_the_two_filters() {
        let policies = [
            Policy::minimal().refuse(crate::sandbox::Syscall::getrandom, libc::EPERM),
            Policy::tolerant(),
            Policy::baseline().threads().async_runtime().any_ioctl().executable_memory(),
        ];
        let (plans, footing) = (policies.map(Plan::for_role), Footing::full(INIT));
        let inherited = allowlist::for_zygote(&plans, footing);
        for plan in &plans {
            let own = plan.rules(footing);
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
                        (Verdict::Allow, second) => second,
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

    /// Runs a compiled filter, as the kernel would.
    fn run(Filter(program): &Filter, call: c_long, arguments: [u64; 6]) -> u32 {
        let mut data = vec![call as u32, program[1].k, 0, 0];
        data.extend(arguments.iter().flat_map(|&word| [word as u32, (word >> 32) as u32]));
        let (mut next, mut value) = (0, 0);
        loop {
            let sock_filter { code, jt, jf, k } = program[next].clone();
            let jump = |holds| usize::from(if holds { jt } else { jf });
            next += 1;
            match u32::from(code) {
                libc::BPF_RET => return k,
                libc::BPF_ABS => value = data[k as usize / 4],
                libc::BPF_JMP => next += k as usize,
                code if code == libc::BPF_ALU | libc::BPF_AND => value &= k,
                code if code == libc::BPF_JMP | libc::BPF_JEQ => next += jump(value == k),
                code if code == libc::BPF_JMP | libc::BPF_JGE => next += jump(value >= k),
                code => panic!("instruction {code:#x}"),
            }
        }
    }

    #[test]
    fn a_compiled_filter_gives_the_verdicts_that_audit_and_advice_read() {
        for policy in [Policy::minimal(), Policy::baseline().dns().write("/"), Policy::tolerant()] {
            for subject in [Subject::Role, Subject::Program] {
                let plan = Plan { subject, ..Plan::for_role(policy.clone()) };
                let rules = plan.rules(Footing::full(INIT));
                let filter = rules.compile(Verdict::Trap).unwrap();
                for call in 0..NEWER_CALLS + 9 {
                    let cases = rules.on(call).flat_map(|(_, cases)| cases).map(|it| matching(it));
                    for arguments in cases.chain([[0; 6], [u64::MAX; 6]]) {
                        let expected = rules.verdict(call, arguments).action();
                        assert_eq!(
                            run(&filter, call, arguments),
                            expected,
                            "{call} {arguments:x?}"
                        );
                    }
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
        let policy = Policy::tolerant().dns().any_ioctl();
        let mut rules = Rules::default();
        for subject in [Subject::Role, Subject::Program] {
            let plan = Plan { subject, ..Plan::for_role(policy.clone()) };
            rules.make_way_for(plan.rules(Footing::full(INIT)));
        }
        rules.forget(NEWER_CALLS);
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
