//! The probes of a [`Command`]. Each is a line for the system's shell, and its control is the same
//! line under std's `Command`.

use std::io::{self, PipeReader};
use std::os::fd::AsFd;
use std::path::{Path, PathBuf};
use std::process;

use nix::poll::{PollFd, PollFlags, PollTimeout, poll};

use super::{Doctor, Finding, PROBE_TIMEOUT, Subject, Targets, Verdict};
use crate::process::{Command, Exit, SpawnError, Stdio};
use crate::sandbox::{Layer, Policy};

const SHELL: &str = "/bin/sh";

/// Leaves behind a process that holds its output open until its input ends.
const ABANDON: &str = "exec 3<&0; read line <&3 & exit 0";

struct Probe {
    claim: &'static str,
    /// `$1` is a file that may be read, and `$2` one that may not. `$3` is the doctor's process ID.
    line: &'static str,
    is_expected: fn(&Exit) -> bool,
    policy: fn() -> Policy,
    needs: Option<Layer>,
}

const fn probe(claim: &'static str, line: &'static str, is_expected: fn(&Exit) -> bool) -> Probe {
    Probe { claim, line, is_expected, policy: Policy::tolerant, needs: None }
}

fn has_failed(exit: &Exit) -> bool {
    matches!(exit, Exit::Code(_))
}

const PROBES: [Probe; 9] = [
    probe("can read a granted path", r#"exec <"$1""#, |exit| *exit == Exit::Success),
    probe("cannot read another path", r#"exec <"$2""#, has_failed),
    probe("cannot write a path granted for reading", r#"exec >"$1""#, has_failed),
    probe("cannot change the mode of its input", r#"chmod 600 /dev/stdin <"$1""#, has_failed),
    probe("cannot signal another process", r#"kill -0 "$3""#, has_failed),
    Probe {
        needs: Some(Layer::View),
        ..probe("learns nothing of another path", r#"[ -e "$2" ]"#, has_failed)
    },
    Probe {
        needs: Some(Layer::View),
        ..probe("finds no other user", r#"[ "$(wc -l </etc/passwd)" -gt 1 ]"#, has_failed)
    },
    Probe {
        policy: Policy::baseline,
        ..probe("cannot start a process under the baseline", "exit 0 & wait", |exit| {
            matches!(exit, Exit::Blocked(_))
        })
    },
    Probe {
        policy: || Policy::tolerant().max_tasks(3),
        // The control has no `TMPDIR`, and does not wait.
        ..probe(
            "is killed for too many processes",
            r#"t=${TMPDIR:+10}; sleep "${t:-0}" | sleep "${t:-0}" | sleep "${t:-0}""#,
            |exit| *exit == Exit::TooManyTasks,
        )
    },
];

pub(super) fn examine(doctor: &Doctor<'_>) -> Result<Vec<Finding>, SpawnError> {
    let finding = |claim: &str, verdict| Finding {
        subject: Subject::Command,
        claim: claim.to_owned(),
        verdict,
    };
    let needs = [
        (Path::new(SHELL).exists(), SHELL),
        (doctor.layers.has(Layer::Landlock), "Landlock layer"),
    ];
    if let Some((_, need)) = needs.into_iter().find(|(is_met, _)| !is_met) {
        return Ok(vec![finding("is confined", Verdict::Untested(format!("there is no {need}")))]);
    }
    let mut findings = Vec::new();
    for probe in &PROBES {
        findings.push(finding(probe.claim, run_probe(doctor, probe)?));
    }
    findings.push(finding("leaves no process behind", judge_abandonment(doctor)?));
    Ok(findings)
}

fn arguments(line: &str, targets: &Targets) -> [PathBuf; 6] {
    let [granted, withheld] =
        [targets.granted(), targets.withheld()].map(|directory| directory.join(Targets::FILE));
    ["-c".into(), line.into(), SHELL.into(), granted, withheld, targets.doctor.to_string().into()]
}

fn confined(doctor: &Doctor<'_>, line: &str, policy: Policy) -> Command {
    let mut command = Command::new(SHELL);
    command.args(arguments(line, doctor.targets)).spawner(doctor.spawner.clone());
    command
        .policy(policy.read(doctor.targets.granted()))
        .timeout(PROBE_TIMEOUT)
        .stderr(Stdio::null());
    command
}

fn unconfined(doctor: &Doctor<'_>, line: &str) -> process::Command {
    let mut command = process::Command::new(SHELL);
    command.args(arguments(line, doctor.targets)).env_clear().stderr(process::Stdio::null());
    command
}

fn run_probe(doctor: &Doctor<'_>, probe: &Probe) -> Result<Verdict, SpawnError> {
    if let Some(layer) = probe.needs.filter(|&layer| !doctor.layers.has(layer)) {
        return Ok(Verdict::Untested(format!("there is no {layer} layer")));
    }
    let control = unconfined(doctor, probe.line).status()?;
    if !control.success() {
        return Ok(Verdict::Untested(format!("even unconfined, it ended with {control}")));
    }
    let exit = confined(doctor, probe.line, (probe.policy)()).status()?;
    Ok(if (probe.is_expected)(&exit) {
        Verdict::Holds
    } else {
        Verdict::Fails(format!("it {exit}"))
    })
}

fn judge_abandonment(doctor: &Doctor<'_>) -> Result<Verdict, SpawnError> {
    // Whatever is left behind ends when this input does.
    let (input, _open_input) = io::pipe()?;
    let (output, their_output) = io::pipe()?;
    unconfined(doctor, ABANDON).stdin(input.try_clone()?).stdout(their_output).status()?;
    if has_ended(&output, PollTimeout::ZERO)? {
        return Ok(Verdict::Untested("even unconfined, it left none".to_owned()));
    }
    let (output, their_output) = io::pipe()?;
    let policy = Policy::tolerant();
    let exit = confined(doctor, ABANDON, policy).stdin(input).stdout(their_output).status()?;
    // A child that another thread is starting holds a copy of the pipe for a moment.
    Ok(match (exit, has_ended(&output, PollTimeout::from(1000u16))?) {
        (Exit::Success, true) => Verdict::Holds,
        (Exit::Success, false) => Verdict::Fails("a process outlived it".to_owned()),
        (exit, _) => Verdict::Fails(format!("it {exit}")),
    })
}

/// Whether no process holds the other end any more.
fn has_ended(pipe: &PipeReader, timeout: PollTimeout) -> io::Result<bool> {
    Ok(poll(&mut [PollFd::new(pipe.as_fd(), PollFlags::POLLIN)], timeout)? == 1)
}
