//! Ordinary Rust code lives under the baseline.

use std::backtrace::Backtrace;
use std::collections::HashMap;
use std::hint::black_box;
use std::io::{self, IsTerminal, Read, Seek, Write};
use std::os::unix::fs::MetadataExt;
use std::time::{Duration, Instant, SystemTime, UNIX_EPOCH};
use std::{fs, panic, thread};

use ipc_core::process::Exit;
use ipc_core::sandbox::Policy;
use nix::sys::signal::{SIGUSR1, SIGUSR2, SigSet, SigmaskHow, raise};

use crate::actor::{Props, assert_ends, executed_and_forked, run_with};

#[test]
fn hashing_clocks_and_sleep_work() {
    assert_ends(Policy::baseline(), Exit::Success, |_| {
        let squares: HashMap<_, _> = (0..1000).map(|number| (number, number * number)).collect();
        assert_eq!(squares[&12], 144);
        let (start, nap) = (Instant::now(), Duration::from_millis(1));
        thread::sleep(nap);
        thread::park_timeout(nap);
        thread::yield_now();
        assert!(start.elapsed() >= nap && SystemTime::now() > UNIX_EPOCH);
        assert!(!io::stdout().is_terminal());
        Ok(())
    });
}

#[test]
fn the_heap_grows_moves_and_shrinks() {
    assert_ends(Policy::baseline(), Exit::Success, |_| {
        let mut big = vec![1u8; 1 << 20];
        big.reserve(256 << 20);
        black_box(&mut big).shrink_to_fit();
        drop(black_box(vec![vec![1u8; 1000]; 10_000]));
        assert_eq!(big.last(), Some(&1));
        Ok(())
    });
}

#[test]
fn a_caught_panic_is_no_failure() {
    assert_ends(Policy::baseline(), Exit::Success, |_| {
        assert!(panic::catch_unwind(|| panic!("caught")).is_err());
        Ok(())
    });
}

#[test]
fn signals_can_be_blocked_and_the_old_mask_read() {
    assert_ends(Policy::baseline(), Exit::Success, |_| {
        SigSet::from(SIGUSR1).thread_block()?;
        let before = SigSet::all().thread_swap_mask(SigmaskHow::SIG_BLOCK)?;
        assert_eq!(before.iter().collect::<Vec<_>>(), [SIGUSR1]);
        assert!(SigSet::thread_get_mask()?.contains(SIGUSR2));
        before.thread_set_mask()?;
        assert!(!SigSet::thread_get_mask()?.contains(SIGUSR2));
        // It would end an executed child if it were delivered.
        Ok(raise(SIGUSR1)?)
    });
}

#[test]
fn held_files_can_be_read_copied_and_synced() {
    for spawner in executed_and_forked(Policy::baseline()) {
        let exit = run_with(&spawner, Props::empty_files(2), |mut props| {
            let (mut from, mut to, mut copy) = (props.take_file(), props.take_file(), Vec::new());
            let bytes = b"0123456789".repeat(10_000);
            from.write_all(&bytes)?;
            from.rewind()?;
            io::copy(&mut from, &mut to)?;
            to.sync_all()?;
            to.rewind()?;
            to.read_to_end(&mut copy)?;
            assert!(copy == bytes);
            Ok(())
        });
        assert_eq!(exit, Exit::Success);
    }
}

#[test]
fn a_held_file_has_the_same_metadata_inside_as_outside() {
    fn describe(file: &fs::File) -> String {
        let it = file.metadata().unwrap();
        let identity = (it.dev(), it.ino(), it.mode(), it.nlink(), it.len(), it.blksize());
        format!("{identity:?} {:?} {:?}", it.modified().unwrap(), it.accessed().unwrap())
    }
    for spawner in executed_and_forked(Policy::baseline()) {
        let file = tempfile::tempfile().unwrap();
        file.set_len(12345).unwrap();
        let props = Props { text: describe(&file), files: vec![file.try_into().unwrap()] };
        let exit = run_with(&spawner, props, |mut props| {
            assert_eq!(describe(&props.take_file()), props.text);
            Ok(())
        });
        assert_eq!(exit, Exit::Success);
    }
}

#[test]
fn a_backtrace_can_be_formatted() {
    for policy in [Policy::baseline(), Policy::baseline().threads(), Policy::tolerant()] {
        assert_ends(policy, Exit::Success, |_| {
            assert!(Backtrace::force_capture().to_string().lines().count() > 3);
            Ok(())
        });
    }
}
