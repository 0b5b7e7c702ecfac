//! What an object keeps of its caller's, and calls that a callback makes.

use std::io::{self, BufWriter, Write};
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::{Arc, Mutex, OnceLock, Weak};
use std::thread;
use std::time::Duration;

use ipc_core::process::{Call, Exit, Failure};
use ipc_core::sandboxed;
use ipc_core::testing::forge_answer;

use crate::{assert_mentions, exit_of};

#[sandboxed]
trait Host {
    fn log(&self, line: &str);
    fn call(&self, name: &str, number: u64) -> Result<u64, String>;
}

struct Plugin(Arc<dyn Host + Send + Sync>);

#[sandboxed]
impl Plugin {
    fn load(host: impl Host + Send + Sync + 'static) -> Self {
        host.log("loaded");
        Self(Arc::new(host))
    }

    fn factorial(&self, number: u64) -> Result<u64, String> {
        if number == 0 {
            Ok(1)
        } else {
            Ok(number.wrapping_mul(self.0.call("factorial", number - 1)?))
        }
    }

    fn relay(&self, _: &Call, name: &str) -> Result<u64, String> {
        match name {
            "on a thread" => {
                thread::scope(|scope| scope.spawn(|| self.0.call("factorial", 0)).join().unwrap())
            }
            "catching" => {
                catch_unwind(AssertUnwindSafe(|| self.0.call("panic", 0))).unwrap_or(Ok(0))
            }
            _ => self.0.call(name, 0),
        }
    }

    fn reset(&mut self) {}

    fn panic(&self) {
        panic!("inside");
    }

    fn hang(&self) {
        loop {
            thread::park();
        }
    }

    async fn later(&self, mut has_begun: impl FnMut()) -> Result<u64, String> {
        has_begun();
        self.0.call("later", 0)
    }

    async fn slowly(&self) {
        tokio::time::sleep(Duration::from_millis(50)).await;
        self.0.log("slowly");
    }
}

impl Drop for Plugin {
    fn drop(&mut self) {
        if !thread::panicking() {
            self.0.log("unloaded");
        }
    }
}

#[derive(Clone, Default)]
struct Application {
    plugin: Arc<OnceLock<Weak<PluginHandle>>>,
    log: Arc<Mutex<Vec<String>>>,
}

impl Host for Application {
    fn log(&self, line: &str) {
        self.log.lock().unwrap().push(line.into());
    }

    fn call(&self, name: &str, number: u64) -> Result<u64, String> {
        let plugin = self.plugin.get().and_then(Weak::upgrade).unwrap();
        let outcome = match name {
            "factorial" => plugin.factorial(number),
            "panic" => plugin.panic().map(|()| Ok(0)),
            "hang" => plugin.hang().map(|()| Ok(0)),
            _ => futures_util::FutureExt::now_or_never(plugin.later(|| ())).unwrap(),
        };
        outcome.map_err(|failure| failure.to_string())?
    }
}

fn load() -> (Application, Arc<PluginHandle>) {
    let application = Application::default();
    let plugin = Arc::new(Plugin::load(application.clone()).unwrap());
    application.plugin.set(Arc::downgrade(&plugin)).unwrap();
    (application, plugin)
}

#[test]
fn host_and_plugin_call_each_other_from_many_threads_until_the_plugin_is_dropped() {
    let (application, plugin) = load();
    thread::scope(|scope| {
        for _ in 0..4 {
            scope.spawn(|| {
                (0..20).for_each(|_| assert_eq!(plugin.factorial(10).unwrap(), Ok(3_628_800)))
            });
        }
    });
    Arc::into_inner(plugin).unwrap().reset().unwrap();
    assert_eq!(*application.log.lock().unwrap(), ["loaded", "unloaded"]);
    assert_eq!(Arc::strong_count(&application.log), 1);
}

#[test]
fn a_call_that_cannot_be_served_inside_another_is_refused_and_the_object_lives() {
    let (_application, plugin) = load();
    assert_mentions(plugin.factorial(1 << 20).unwrap().unwrap_err(), "nested over 64 deep");
    assert_mentions(
        plugin.relay(&Call::new(), "on a thread").unwrap().unwrap_err(),
        "another of the object's threads",
    );
    assert_mentions(plugin.relay(&Call::new(), "async").unwrap().unwrap_err(), "`async` method");
    assert!(plugin.factorial(63).unwrap().is_ok());
}

#[test]
fn a_call_inside_another_runs_on_that_ones_time() {
    let (_application, plugin) = load();
    let (call, start) =
        (Call::new().timeout(Duration::from_millis(300)), std::time::Instant::now());
    assert_eq!(exit_of(plugin.relay(&call, "hang")), Exit::TimedOut);
    assert!(start.elapsed() < Duration::from_secs(30), "it had the default timeout");
}

#[test]
fn a_panic_inside_is_never_taken_for_the_outer_calls_result() {
    let (_application, plugin) = load();
    assert_mentions(plugin.relay(&Call::new(), "catching").unwrap_err(), "panicked: inside");
}

#[tokio::test]
async fn an_abandoned_call_still_reaches_its_host_unless_it_has_borrowed_from_its_caller() {
    use futures_util::FutureExt;

    let (application, plugin) = load();
    assert!(plugin.slowly().now_or_never().is_none());
    assert_eq!(plugin.factorial(3).unwrap(), Ok(6));
    assert_eq!(*application.log.lock().unwrap(), ["loaded", "slowly"]);

    assert!(plugin.later(|| ()).now_or_never().is_none());
    assert_eq!(exit_of(plugin.factorial(3)), Exit::Killed);
}

struct Staller;

#[sandboxed(timeout = Duration::from_secs(2))]
impl Staller {
    fn new(again: impl Fn() + 'static) -> Self {
        Box::leak(Box::new(again));
        Self
    }

    /// Calls back. Inside that, it takes a while, claims to be in use, and calls back again.
    fn stall(&self, is_inside: bool) {
        if is_inside {
            thread::sleep(Duration::from_millis(200));
            let _ = forge_answer(&[4, 0]);
        }
        let _ = forge_answer(&[2, 0, 1, 0, 0, 0, 0, 0, 0, 0]);
    }
}

#[test]
fn a_call_inside_another_uses_its_time_even_if_it_is_refused() {
    static STALLER: OnceLock<StallerHandle> = OnceLock::new();
    let mut refusals = 0..20;
    let refusals = Mutex::new(move || refusals.next().expect("the time is not running out"));
    let again = move || {
        refusals.lock().unwrap()();
        let _ = STALLER.wait().stall(true);
    };
    let staller = STALLER.get_or_init(|| Staller::new(again).unwrap());
    assert_eq!(exit_of(staller.stall(false)), Exit::TimedOut);
}

struct Slow;

#[sandboxed(timeout = Duration::from_secs(2))]
impl Slow {
    fn new() -> Self {
        Self
    }

    async fn never() -> Self {
        std::future::pending().await
    }

    async fn hang(&self, _: &Call) {
        std::future::pending().await
    }

    fn visit(&self, visitor: impl Fn()) {
        visitor();
    }
}

#[tokio::test]
async fn calls_that_are_given_up_neither_wait_nor_keep_a_hung_object_alive() {
    use tokio::time::timeout;

    let (slow, call, cancelled) = (Slow::new().unwrap(), Call::new(), Call::new());
    cancelled.cancel();
    let moment = Duration::from_millis(20);
    assert!(timeout(moment, Slow::never()).await.is_err());
    assert!(timeout(moment, slow.hang(&call)).await.is_err());
    assert!(matches!(slow.hang(&cancelled).await, Err(Failure::Cancelled)));
    let outcome = loop {
        if let Ok(outcome) = timeout(moment, slow.hang(&call)).await {
            break outcome;
        }
    };
    assert_eq!(exit_of(outcome), Exit::TimedOut);
}

#[tokio::test]
async fn a_callback_that_panics_kills_its_object() {
    let slow = Slow::new().unwrap();
    let visit = || slow.visit(|| std::panic::resume_unwind(Box::new("no")));
    assert!(catch_unwind(AssertUnwindSafe(visit)).is_err());
    assert_eq!(exit_of(slow.hang(&Call::new()).await), Exit::Killed);
}

#[sandboxed]
fn greet(one: &dyn Host, other: impl Host) {
    one.log("one");
    other.log("other");
}

#[test]
fn a_function_borrows_a_host() {
    let application = Application::default();
    greet(&application, application.clone()).unwrap();
    assert_eq!(*application.log.lock().unwrap(), ["one", "other"]);
}

struct Encoder {
    output: BufWriter<Box<dyn Write>>,
    listener: Box<dyn FnMut(usize)>,
}

#[sandboxed]
impl Encoder {
    fn new(output: Box<dyn Write>) -> Self {
        Self { output: BufWriter::new(output), listener: Box::new(drop) }
    }

    fn listen(&mut self, listener: impl FnMut(usize) + 'static) {
        self.listener = Box::new(listener);
    }

    fn push(&mut self, text: &str) -> io::Result<()> {
        (self.listener)(text.len());
        self.output.write_all(text.as_bytes())
    }
}

#[test]
fn an_object_keeps_a_writer_and_a_closure_until_it_drops_them() -> Result<(), Failure> {
    let file = tempfile::NamedTempFile::new().unwrap();
    let (mut encoder, (sender, lengths)) =
        (Encoder::new(Box::new(file.reopen().unwrap()))?, std::sync::mpsc::channel());
    encoder.listen(move |length| sender.send(length).unwrap())?;
    encoder.push("one")?.unwrap();
    encoder.listen(drop)?;
    assert_eq!(lengths.iter().collect::<Vec<_>>(), [3]);
    drop(encoder);
    assert_eq!(std::fs::read(file).unwrap(), b"one");
    Ok(())
}
