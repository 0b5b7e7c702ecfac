//! What a child has used, while it runs and after its end.

use std::hint::black_box;
use std::process;

use ipc_core::process::{Child, Spawner};
use ipc_core::{Function, Role};

use crate::rerun;

const MIB: u64 = 1 << 20;

fn fill(mebibytes: u64) {
    black_box(vec![1u8; (mebibytes * MIB) as usize]);
}

/// Fills and frees some mebibytes, and may then abort.
static FILLER: Role<Function<(u64, bool), ()>> = Role::function("filler", |(size, aborts)| {
    fill(size);
    if aborts {
        process::abort();
    }
});
ipc_core::register!(FILLER);

fn peak(child: &Child) -> Option<u64> {
    child.usage().peak_memory.map(|bytes| bytes / MIB)
}

fn forking() -> Spawner {
    Spawner::processes().zygote(&[&FILLER]).unwrap()
}

#[test]
fn usage_grows_while_a_child_runs_and_outlasts_a_kill() {
    let (child, filler) = forking().spawn(&FILLER).unwrap();
    let before = child.usage();
    assert!(matches!(peak(&child), Some(..64)), "{before:?}");
    filler.call((64, false)).wait().unwrap();
    let after = child.usage();
    assert!(matches!(peak(&child), Some(64..128)), "{after:?}");
    assert!(after.processor_time.unwrap() > before.processor_time.unwrap());
    child.kill();
    child.wait();
    assert!(matches!(peak(&child), Some(60..128)), "{:?}", child.usage());
    assert!(child.usage().processor_time > before.processor_time);
}

#[test]
fn a_crashed_child_has_its_own_peak_and_never_its_parents() {
    let mut command = rerun(|| {
        fill(200);
        let crashed = |spawner: Spawner, size| {
            let (child, filler) = spawner.spawn(&FILLER).unwrap();
            assert!(matches!(peak(&child), Some(..64)));
            filler.call((size, true)).wait().unwrap_err();
            child.wait();
            assert!(child.usage().processor_time.is_some());
            peak(&child)
        };
        assert!(matches!(crashed(forking(), 64), Some(64..128)));
        assert_eq!(crashed(Spawner::processes(), 64), None);
    });
    let output = command.output().unwrap();
    assert!(output.status.success(), "{output:?}");
}

#[test]
fn a_thread_has_a_processor_time_and_no_peak() {
    let (child, filler) = Spawner::unsandboxed().spawn(&FILLER).unwrap();
    filler.call((1, false)).wait().unwrap();
    assert!(child.usage().processor_time.is_some() && peak(&child).is_none());
}
