//! Keeps track of changes to the system that would outlast this process, so that each is undone.
//!
//! A change is written to a file before it is made, and its process keeps that file open. A file that
//! nobody has open is a change to undo, whether its process has finished with it or has crashed.

use std::fs::{self, File};
use std::hash::{BuildHasher, Hash, RandomState};
use std::io::{self, Write};
use std::os::windows::fs::OpenOptionsExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;

/// Changes that are kept with no child that uses them, since a grant can take seconds to make again.
const MAX_IDLE: usize = 64;

/// Undoes the change that has this ID and description. It may never have been made.
type Undo = fn(u64, &[u8]) -> io::Result<()>;

#[derive(Debug)]
pub(super) struct Ledger {
    directory: PathBuf,
    undo: Undo,
    /// Gives each process IDs of its own, so that it never undoes what another one uses.
    ids: RandomState,
    /// The last is the one used most recently.
    records: Vec<Record>,
}

#[derive(Debug)]
struct Record {
    id: u64,
    claim: Claim,
    /// It is shared with nobody, so no other process can read it.
    _file: File,
}

/// Keeps a change from being undone before this process ends.
#[derive(Debug, Clone, Default)]
pub(super) struct Claim(Arc<()>);

impl Record {
    fn is_idle(&self) -> bool {
        Arc::strong_count(&self.claim.0) == 1
    }
}

impl Ledger {
    /// Also undoes what earlier processes have left in `directory`.
    pub(super) fn open(directory: PathBuf, undo: Undo) -> io::Result<Self> {
        let mut ledger = Self { directory, undo, ids: RandomState::new(), records: Vec::new() };
        ledger.undo_all().map(|()| ledger)
    }

    /// Records a change and calls `make` with its ID, while no other process makes or undoes one.
    /// The same description gives the same ID again, for as long as it is of the same `subject`.
    pub(super) fn change<T>(
        &mut self,
        description: &[u8],
        subject: impl Hash,
        make: impl FnOnce(u64) -> io::Result<T>,
    ) -> io::Result<(Claim, T)> {
        let (id, _alone) = (self.ids.hash_one((description, subject)), self.lock()?);
        let record = match self.records.iter().position(|record| record.id == id) {
            Some(index) => self.records.remove(index),
            None => {
                let path = self.directory.join(format!("{id:016x}"));
                let mut options = File::options();
                let mut file =
                    options.write(true).create(true).truncate(true).share_mode(0).open(path)?;
                file.write_all(description)?;
                Record { id, claim: Claim::default(), _file: file }
            }
        };
        let claim = self.records.push_mut(record).claim.clone();
        if self.records.iter().filter(|record| record.is_idle()).count() > MAX_IDLE {
            // Half at once, so that the directory is seldom searched.
            self.records
                .extract_if(.., |record| record.is_idle())
                .take(MAX_IDLE / 2)
                .for_each(drop);
            self.undo_abandoned()?;
        }
        Ok((claim, make(id)?))
    }

    /// Undoes even the changes that are claimed, so it is for the end of the process.
    pub(super) fn undo_all(&mut self) -> io::Result<()> {
        let _alone = self.lock()?;
        self.records.clear();
        self.undo_abandoned()
    }

    /// The system lets go of the lock even if its holder is killed.
    fn lock(&self) -> io::Result<File> {
        fs::create_dir_all(&self.directory)?;
        let path = self.directory.join("lock");
        let file = File::options().write(true).create(true).truncate(false).open(path)?;
        file.lock().map(|()| file)
    }

    fn undo_abandoned(&self) -> io::Result<()> {
        for entry in fs::read_dir(&self.directory)? {
            // It is in use, or stays for a later try.
            let _ = self.undo_if_abandoned(&entry?.path());
        }
        Ok(())
    }

    fn undo_if_abandoned(&self, path: &Path) -> io::Result<()> {
        let id = path.file_name().and_then(|name| u64::from_str_radix(name.to_str()?, 16).ok());
        let Some(id) = id else { return Ok(()) };
        (self.undo)(id, &fs::read(path)?)?;
        fs::remove_file(path)
    }
}

#[cfg(test)]
mod tests {
    use std::io::{BufRead, BufReader};
    use std::process::{Command, Stdio};
    use std::{env, thread};

    use super::*;

    /// The changes here are files, each described by its path.
    fn open(root: &Path) -> Ledger {
        let undo = |_, path: &[u8]| fs::remove_file(str::from_utf8(path).unwrap());
        Ledger::open(root.join("ledger"), undo).unwrap()
    }

    fn create(ledger: &mut Ledger, path: &Path) -> Claim {
        ledger.change(path.to_str().unwrap().as_bytes(), (), |_| fs::write(path, "")).unwrap().0
    }

    #[test]
    fn a_change_stays_while_it_is_used_and_few_stay_idle() {
        let root = tempfile::tempdir().unwrap();
        let (mut ledger, path) =
            (open(root.path()), |index: usize| root.path().join(index.to_string()));
        let _used = create(&mut ledger, &path(0));
        let last = 3 * MAX_IDLE;
        (1..=last).for_each(|index| drop(create(&mut ledger, &path(index))));
        let left = || (0..=last).filter(|&index| path(index).exists()).count();
        assert!(path(0).exists() && path(last).exists() && left() <= MAX_IDLE + 2);

        ledger.undo_all().unwrap();
        assert_eq!((left(), fs::read_dir(&ledger.directory).unwrap().count()), (0, 1));
    }

    #[test]
    fn no_other_process_can_take_the_lock_during_a_change() {
        let root = tempfile::tempdir().unwrap();
        let try_lock = |_| Ok(File::open(root.path().join("ledger/lock"))?.try_lock());
        let (_, attempt) = open(root.path()).change(b"", (), try_lock).unwrap();
        assert!(matches!(attempt, Err(fs::TryLockError::WouldBlock)));
    }

    #[test]
    fn a_change_is_undone_once_its_process_has_been_killed_and_not_before() {
        const ROOT: &str = "IPC_CORE_TEST_LEDGER";
        if let Some(root) = env::var_os(ROOT).map(PathBuf::from) {
            let mut ledger = open(&root);
            create(&mut ledger, &root.join("change"));
            io::stdout().write_all(b"\nready\n").unwrap();
            return drop(io::read_to_string(io::stdin()));
        }
        let root = tempfile::tempdir().unwrap();
        let mut command = Command::new(env::current_exe().unwrap());
        command.args(["--exact", thread::current().name().unwrap()]).env(ROOT, root.path());
        let mut other = command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
        let mut lines = BufReader::new(other.stdout.take().unwrap()).lines();
        assert!(lines.any(|line| line.unwrap() == "ready"));

        open(root.path());
        assert!(root.path().join("change").exists());
        other.kill().and_then(|()| other.wait()).unwrap();
        open(root.path());
        assert!(!root.path().join("change").exists());
    }
}
