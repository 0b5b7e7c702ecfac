//! What a child prints and logs, and the frames of its panic.
//!
//! A logger is for a whole process, so each case runs in a process of its own.

use std::ffi::c_int;
use std::fmt::{Debug, Write};
use std::thread;
use std::time::Duration;

use ipc_core::process::{RestartLimit, Spawner, Supervisor};
use ipc_core::sandbox::Policy;
use ipc_core::testing::Forgery;
use ipc_core::{Function, Role, Start, sandboxed};
use tracing::field::Field;
use tracing_subscriber::layer::{Context, SubscriberExt};
use tracing_subscriber::{Layer, filter};

use crate::{assert_mentions, rerun};

/// The stderr of a process that does `work` and exits at once.
pub(crate) fn stderr_of(backtrace: &str, work: fn()) -> String {
    let output = rerun(work).env("RUST_BACKTRACE", backtrace).output().unwrap();
    assert!(output.status.success(), "{output:?}");
    let printed = String::from_utf8(output.stderr).unwrap();
    let is_of_the_host = |line: &str| line.starts_with("warning: the sandbox runs without");
    printed.split_inclusive('\n').filter(|line| !is_of_the_host(line)).collect()
}

#[sandboxed(reuse)]
fn chatter() {
    print!("from Rust, ");
    std::io::Write::flush(&mut std::io::stdout()).unwrap();
    // SAFETY: the function takes any byte.
    #[expect(unsafe_code)]
    unsafe {
        unsafe extern "C" {
            fn putchar(byte: c_int) -> c_int;
        }
        for byte in *b"from C" {
            putchar(byte.into());
        }
    }
}

#[test]
fn what_is_printed_arrives_before_the_result() {
    let printed = stderr_of("0", || {
        for _ in 0..20 {
            chatter().unwrap();
            eprintln!("returned");
        }
    });
    assert_eq!(printed, "[chatter] from Rust, from C\nreturned\n".repeat(20));
}

#[cfg(linux_backend)]
#[sandboxed(reuse, spawner = || Spawner::default().audit(true))]
fn audited() {
    std::fs::read("Cargo.toml").unwrap();
}

#[test]
#[cfg(linux_backend)]
fn an_audited_functions_policy_is_printed_before_its_result() {
    let manifest = std::fs::canonicalize("Cargo.toml").unwrap();
    let printed = stderr_of("0", || audited().unwrap());
    assert!(
        printed.ends_with(&format!("\nPolicy::tolerant()\n    .read({manifest:?})\n")),
        "{printed}"
    );
}

struct Printer;

impl log::Log for Printer {
    fn enabled(&self, metadata: &log::Metadata<'_>) -> bool {
        metadata.target() != "muted"
    }

    fn log(&self, record: &log::Record<'_>) {
        let field = |name: &str| record.key_values().get(name.into());
        let (count, role) = (field("count").and_then(|it| it.to_u64()), field("sandbox").unwrap());
        let line =
            format!("{} {} {} {count:?} {role}\n", record.level(), record.target(), record.args());
        eprint!("{line}");
    }

    fn flush(&self) {}
}

fn install_printer() {
    log::set_logger(&Printer).unwrap();
    log::set_max_level(log::LevelFilter::Info);
}

#[sandboxed]
fn logging(crashes: bool) {
    log::warn!(target: "parser\n", count = 3, sandbox = "forged"; "bad \x1b[2J");
    log::debug!("too fine");
    log::error!(target: "muted", "unwanted");
    assert!(!crashes);
}

#[test]
fn log_records_arrive_with_level_target_and_fields_as_text_even_before_a_crash() {
    let printed = stderr_of("0", || {
        install_printer();
        logging(false).unwrap();
        logging(true).unwrap_err();
    });
    assert_eq!(printed, "WARN parser\\n bad \\u{1b}[2J Some(3) logging\n".repeat(2));
}

#[sandboxed]
fn logging_after_a_panic() {
    let panicking = std::fmt::from_fn(|_| std::panic::resume_unwind(Box::new(())));
    std::panic::catch_unwind(|| log::warn!("{panicking}")).unwrap_err();
    log::warn!(target: "later", "arrived");
}

#[test]
fn a_record_that_panics_as_it_is_formatted_silences_no_later_one() {
    let printed = stderr_of("0", || {
        install_printer();
        logging_after_a_panic().unwrap();
    });
    assert_eq!(printed, "WARN later arrived None logging_after_a_panic\n");
}

#[sandboxed]
fn flood(count: u32) {
    for _ in 0..count {
        log::info!(target: "flood", "{}", "x".repeat(10));
    }
    log::info!(target: "muted", "{}", "x".repeat(1 << 20));
}

#[test]
fn a_flood_is_cut_and_what_was_dropped_is_counted() {
    const SENT: u32 = 20_000;
    let printed = stderr_of("0", || {
        install_printer();
        let started = std::time::Instant::now();
        flood(SENT).unwrap();
        eprintln!("took {}", started.elapsed().as_millis());
    });
    let number_after = |prefix: &'static str| {
        let rests = printed.lines().filter_map(move |line| line.strip_prefix(prefix));
        rests.map(|rest| rest.split(' ').next().unwrap().parse::<u32>().unwrap()).sum::<u32>()
    };
    let delivered = printed.lines().filter(|line| line.starts_with("INFO flood")).count() as u32;
    assert_eq!(delivered + number_after("WARN ipc_core dropped "), SENT);
    assert!((5000..=5001 + number_after("took ")).contains(&delivered), "{delivered}");
}

/// Sends each of its sockets down itself, with the first byte of a frame, and exits.
#[cfg(linux_backend)]
#[sandboxed]
#[expect(unsafe_code, reason = "a compromised child")]
fn tie_knots() {
    use std::io::IoSlice;

    use nix::sys::socket::{ControlMessage, MsgFlags, sendmsg};

    for number in 0..32 {
        let (socket, byte) = ([number], [IoSlice::new(&[0])]);
        let rights = [ControlMessage::ScmRights(&socket)];
        let _ = sendmsg::<()>(number, &byte, &rights, MsgFlags::MSG_NOSIGNAL, None);
    }
    // SAFETY: it only ends the process.
    unsafe { nix::libc::_exit(1) }
}

#[test]
#[cfg(linux_backend)]
fn a_child_cannot_keep_its_log_link_open_after_its_end() {
    stderr_of("0", || {
        install_printer();
        let descriptors = || std::fs::read_dir("/proc/self/fd").unwrap().count();
        tie_knots().unwrap_err();
        let before = descriptors();
        for _ in 0..20 {
            tie_knots().unwrap_err();
        }
        assert!(descriptors() < before + 20);
    });
}

impl<S: tracing::Subscriber> Layer<S> for Printer {
    fn on_event(&self, event: &tracing::Event<'_>, _: Context<'_, S>) {
        let mut line = format!("{} {}", event.metadata().level(), event.metadata().target());
        event.record(&mut |field: &Field, value: &dyn Debug| {
            write!(line, " {field}={value:?}").unwrap()
        });
        eprintln!("{line}");
    }
}

#[sandboxed(policy = || Policy::tolerant().threads())]
fn tracing_events() {
    let _span = tracing::info_span!("unseen").entered();
    tracing::info!(target: "parser", count = 3, is_ok = true, name = "a\nb", "found {}", "it");
    tracing::trace!(target: "parser", "too fine");
    tracing::error!(target: "muted", "unwanted");
    thread::spawn(|| tracing::debug!(target: "parser", "from a thread")).join().unwrap();
}

#[test]
fn tracing_events_arrive_with_level_target_and_fields_as_text() {
    let printed = stderr_of("0", || {
        let filter = filter::Targets::new().with_target("parser", tracing::Level::DEBUG);
        let subscriber = tracing_subscriber::registry().with(Printer.with_filter(filter));
        tracing::subscriber::with_default(subscriber, || tracing_events().unwrap());
    });
    assert_eq!(
        printed,
        "INFO parser message=found it sandbox=\"tracing_events\" count=3 is_ok=true name=a\\nb\n\
         DEBUG parser message=from a thread sandbox=\"tracing_events\"\n"
    );
}

#[cfg(linux_backend)]
#[inline(never)]
fn where_it_goes_wrong() {
    panic!("on purpose");
}

#[cfg(linux_backend)]
#[sandboxed(policy = Policy::baseline)]
fn panicking() {
    where_it_goes_wrong();
}

#[test]
#[cfg_attr(not(feature = "backtrace"), ignore = "the `backtrace` feature is off")]
#[cfg(linux_backend)]
fn a_panic_shows_its_frames_only_when_the_parent_asks() {
    let work = || eprintln!("{}", panicking().unwrap_err());
    let [with, without] = ["1", "0"].map(|backtrace| stderr_of(backtrace, work));
    assert_mentions(&with, "`panicking` panicked; its stack backtrace:\n");
    assert_mentions(&with, ": sandboxed::output::where_it_goes_wrong\n");
    assert!(!with.contains("::obey") && !with.contains("::Role<"), "{with}");
    assert!(with.ends_with(&without), "{with}");
    assert!(without.starts_with("`panicking` panicked: on purpose (at "), "{without}");
    assert_eq!(without.lines().count(), 1);
}

static CRASHER: Role<Function<(), ()>> = Role::function("crasher", |()| std::process::abort());
ipc_core::register!(CRASHER);

#[test]
fn the_library_logs_spawns_exits_restarts_limits_and_violations() {
    let printed = stderr_of("0", || {
        let filter = filter::Targets::new().with_target("ipc_core", tracing::Level::DEBUG);
        let subscriber = tracing_subscriber::registry().with(Printer.with_filter(filter));
        tracing::subscriber::set_global_default(subscriber).unwrap();
        let limit = RestartLimit::new(1, Duration::MAX);
        let mut supervisor = Supervisor::new(&Spawner::default(), &CRASHER).limit(limit);
        let (child, link) = supervisor.spawn().unwrap();
        child.explain(link.call(()).wait().unwrap_err());
        let (child, link) = supervisor.spawn().unwrap();
        Forgery::<<Function<(), ()> as Start>::Protocol>::answer("Call", 9).send(&link).unwrap();
        child.wait();
        supervisor.spawn().unwrap_err();
    });
    for event in [
        r#"DEBUG ipc_core message=spawned a child role="crasher" id="#,
        r#"WARN ipc_core message=a child crashed with SIGABRT role="crasher""#,
        r#"INFO ipc_core message=restarting a child role="crasher""#,
        r#"WARN ipc_core message=a link failed sandbox="crasher" protocol=Function error="#,
        "WARN ipc_core message=`crasher` was restarted 1 times",
    ] {
        assert_mentions(&printed, event);
    }
}
