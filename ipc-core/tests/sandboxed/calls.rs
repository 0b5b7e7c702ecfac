//! `&Call`, and directories that one call may use.

use std::path::Path;
use std::sync::mpsc;
use std::time::Duration;
use std::{fs, io, thread};

use ipc_core::capability::{ReadDir, WriteDir};
use ipc_core::process::{Call, Exit, Failure, Spawner};
use ipc_core::sandbox::Policy;
use ipc_core::{Message, sandboxed};

use crate::{assert_mentions, exit_of};

#[sandboxed(reuse, max_workers = 1)]
fn spin(_: &Call, mut has_begun: impl FnMut() -> bool) {
    if has_begun() {
        loop {
            std::hint::spin_loop();
        }
    }
}

#[test]
fn a_call_times_out_or_is_cancelled_whether_it_runs_or_waits() {
    let short = Call::new().timeout(Duration::from_millis(50));
    assert_eq!(exit_of(spin(&short, || true)), Exit::TimedOut);

    let (running, waiting, (begun, has_begun)) = (Call::new(), Call::new(), mpsc::channel());
    thread::scope(|scope| {
        let first = scope.spawn(|| spin(&running, || begun.send(()).is_ok()));
        has_begun.recv().unwrap();
        let second = scope.spawn(|| spin(&waiting, || unreachable!()));
        waiting.clone().cancel();
        assert!(matches!(second.join().unwrap(), Err(Failure::Cancelled)));
        running.cancel();
        assert!(matches!(first.join().unwrap(), Err(Failure::Cancelled)));
    });
    assert!(matches!(spin(&running, || unreachable!()), Err(Failure::Cancelled)));
    spin(&Call::new(), || false).unwrap();
}

#[sandboxed]
async fn wait_for(_: &Call, event: impl AsyncFn()) {
    event().await;
}

#[tokio::test]
async fn a_cancellation_does_not_wait_for_an_async_closure() {
    let call = Call::new();
    let event = async || {
        call.cancel();
        std::future::pending().await
    };
    assert!(matches!(wait_for(&call, event).await, Err(Failure::Cancelled)));
}

#[cfg(linux_backend)]
#[test]
fn usage_counts_each_calls_own_time_and_a_killed_ones_too() {
    #[sandboxed(reuse)]
    fn work(_: &Call, bytes: usize, time: Duration, mut done: impl FnMut()) {
        let (start, _memory) =
            (cpu_time::ProcessTime::now(), std::hint::black_box(vec![1u8; bytes]));
        while start.elapsed() < time {}
        done();
    }

    let (heavy, light, time) = (Call::new(), Call::new(), Duration::from_millis(200));
    work(&heavy, 64 << 20, time, || ()).unwrap();
    work(&light, 0, Duration::ZERO, || ()).unwrap();
    assert!(heavy.usage().peak_memory.unwrap() > 64 << 20);
    assert!(heavy.usage().processor_time.unwrap() >= time);
    assert!(light.usage().processor_time.unwrap() < time);

    work(&light, 0, time, || light.cancel()).unwrap_err();
    assert!(light.usage().processor_time.unwrap() >= time);
    let late = Call::new().timeout(time);
    work(&late, 0, Duration::MAX, || ()).unwrap_err();
    assert!(late.usage().peak_memory.is_some());
}

#[sandboxed(reuse)]
fn can_read(_: &Call, _: Option<ReadDir>, path: &Path) -> bool {
    fs::read(path).is_ok()
}

#[cfg(unix)]
fn folder_with_a_file() -> (tempfile::TempDir, std::path::PathBuf) {
    let folder = tempfile::tempdir().unwrap();
    let file = folder.path().canonicalize().unwrap().join("secret");
    fs::write(&file, "text").unwrap();
    (folder, file)
}

#[cfg(linux_backend)]
#[test]
fn no_call_has_the_rights_of_another() {
    let ((first, ours), (second, theirs)) = (folder_with_a_file(), folder_with_a_file());
    let (plain, open) = (Call::new(), |folder| ReadDir::open(folder).ok());
    assert!(!can_read(&plain, None, &ours).unwrap());
    assert!(can_read(&plain, open(&first), &ours).unwrap());
    assert!(!can_read(&plain, open(&second), &ours).unwrap());
    assert!(!can_read(&plain, None, &theirs).unwrap());

    let granted = Call::new().policy(Policy::tolerant().read(&ours));
    assert!(can_read(&granted, None, &ours).unwrap());
    assert!(can_read(&granted, open(&second), &theirs).unwrap());
    assert!(!can_read(&plain, None, &ours).unwrap());

    let hiding = Call::new().policy(Policy::tolerant().hide(&ours));
    assert!(!can_read(&hiding, open(&first), &ours).unwrap());
}

#[sandboxed]
fn copy(from: &ReadDir, into: Vec<WriteDir>, name: &str) -> Vec<io::Result<u64>> {
    let targets = into.iter().map(WriteDir::path).chain([from.path()]);
    targets.map(|target| fs::copy(from.path().join("secret"), target.join(name))).collect()
}

#[cfg(linux_backend)]
#[test]
fn a_directory_gives_just_its_own_access_and_no_way_up() {
    let ((from, _), parent) = (folder_with_a_file(), tempfile::tempdir().unwrap());
    let into = parent.path().join("into");
    fs::create_dir(&into).unwrap();
    let copy = |name| {
        copy(&ReadDir::open(&from).unwrap(), vec![WriteDir::open(&into).unwrap()], name).unwrap()
    };
    assert!(matches!(copy("copy")[..], [Ok(4), Err(_)]));
    assert_eq!(fs::read_to_string(into.join("copy")).unwrap(), "text");
    copy("../up");
    assert!(!parent.path().join("up").exists());
}

#[cfg(unix)]
#[test]
fn a_link_that_takes_a_directorys_place_grants_nothing() {
    let ((other, secret), parent) = (folder_with_a_file(), tempfile::tempdir().unwrap());
    let path = parent.path().join("upload");
    fs::create_dir(&path).unwrap();
    let opened = ReadDir::open(&path).unwrap();
    fs::remove_dir(&path).unwrap();
    std::os::unix::fs::symlink(&other, &path).unwrap();
    assert_mentions(
        can_read(&Call::new(), Some(opened), &secret).unwrap_err(),
        "has been replaced",
    );
    assert_eq!(ReadDir::open(secret).unwrap_err().kind(), io::ErrorKind::NotADirectory);
}

#[cfg(linux_backend)]
#[test]
fn a_file_in_a_directory_may_have_any_size_unless_the_policy_says() {
    #[sandboxed]
    fn grow(_: &Call, into: &WriteDir) -> io::Result<()> {
        fs::File::create(into.path().join("large"))?.set_len(3 << 30)
    }

    let folder = tempfile::tempdir().unwrap();
    let (into, limited) =
        (WriteDir::open(&folder).unwrap(), Policy::tolerant().max_file_size(1 << 30));
    grow(&Call::new(), &into).unwrap().unwrap();
    let error = grow(&Call::new().policy(limited), &into).unwrap().unwrap_err();
    assert_eq!(error.kind(), io::ErrorKind::FileTooLarge);
}

#[test]
fn a_calls_spawner_starts_that_call_alone() {
    #[sandboxed(reuse)]
    fn is_in(_: &Call, process: u32) -> bool {
        std::process::id() == process
    }

    let (here, threads) = (std::process::id(), Call::new().spawner(Spawner::unsandboxed()));
    assert!(!is_in(&Call::new(), here).unwrap());
    assert!(is_in(&threads, here).unwrap());
    assert!(!is_in(&Call::new(), here).unwrap());
}

#[derive(Message)]
struct Job(WriteDir);

#[sandboxed]
fn run(_: Job) {}

#[test]
fn a_directory_that_would_not_be_granted_is_not_sent() {
    let folder = tempfile::tempdir().unwrap();
    assert_mentions(run(Job(WriteDir::open(&folder).unwrap())).unwrap_err(), "only as an argument");
}

struct Store(WriteDir);

#[sandboxed]
impl Store {
    fn open(_: &Call, folder: WriteDir) -> Self {
        Self(folder)
    }

    fn save(&self, _: &Call, name: &str) -> io::Result<()> {
        fs::write(self.0.path().join(name), "saved")
    }

    fn hang(&self, _: &Call) {
        loop {
            thread::park();
        }
    }
}

#[test]
fn an_object_keeps_its_constructors_rights_and_each_method_has_its_own_timeout() {
    let (folder, call) = (tempfile::tempdir().unwrap(), Call::new().policy(Policy::tolerant()));
    let store = Store::open(&call, WriteDir::open(&folder).unwrap()).unwrap();
    let other = Call::new().policy(Policy::baseline());
    assert!(matches!(store.save(&other, "a"), Err(Failure::Refused { .. })));
    let other = Call::new().spawner(Spawner::default());
    assert!(matches!(store.save(&other, "a"), Err(Failure::Refused { .. })));
    store.save(&call, "b").unwrap().unwrap();
    store.save(&Call::new(), "c").unwrap().unwrap();
    assert_eq!(fs::read_dir(&folder).unwrap().count(), 2);
    assert_eq!(
        exit_of(store.hang(&Call::new().timeout(Duration::from_millis(50)))),
        Exit::TimedOut
    );
}

#[test]
fn a_handle_kills_its_process() {
    let folder = tempfile::tempdir().unwrap();
    let store = Store::open(&Call::new(), WriteDir::open(&folder).unwrap()).unwrap();
    thread::scope(|scope| {
        scope.spawn(|| store.kill());
        assert_eq!(exit_of(store.hang(&Call::new())), Exit::Killed);
    });
}
