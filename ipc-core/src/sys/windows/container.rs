//! An AppContainer: an identity that can open only what names it, or names all containers.
//!
//! Its profile and its entries in access lists would last for ever, so the ledger has each of them.

use std::ffi::{c_int, c_void};
use std::path::{Path, PathBuf};
use std::{env, io, mem, ptr};

use parking_lot::Mutex;
use windows_sys::Win32::Foundation::ERROR_ALREADY_EXISTS;
use windows_sys::Win32::Security::{
    FreeSid, PSID, WinCapabilityInternetClientSid, WinCapabilityPrivateNetworkClientServerSid,
};
use windows_sys::core::{HRESULT, PCWSTR, w};

pub(crate) use super::access_list::Use;
use super::ledger::{Claim, Ledger};
use super::token::Sid;
use super::{access_list, check_code, function, wide};
use crate::sys::FileIdentity;
use crate::sys::path::from_encoded_bytes;

/// [`ERROR_ALREADY_EXISTS`] as an `HRESULT`.
const ALREADY_EXISTS: HRESULT = (0x8007_0000 | ERROR_ALREADY_EXISTS).cast_signed();

const PROFILES: PCWSTR = w!("userenv.dll");

/// The first byte of a profile's description in the ledger. An entry's is its [`Use`], before its path.
const PROFILE: u8 = 0;

static LEDGER: Mutex<Option<Ledger>> = Mutex::new(None);

#[derive(Debug)]
pub(crate) struct Container {
    pub(super) sid: Sid,
    pub(super) capabilities: Vec<Sid>,
    /// To be held for as long as a process runs in it.
    pub(super) claims: Vec<Claim>,
}

impl Container {
    /// This process's container for that `key`. It is made unless it exists.
    pub(crate) fn new(key: u64, has_network: bool) -> io::Result<Self> {
        type Create = unsafe extern "system" fn(
            PCWSTR,
            PCWSTR,
            PCWSTR,
            *const c_void,
            u32,
            *mut PSID,
        ) -> HRESULT;
        type Derive = unsafe extern "system" fn(PCWSTR, *mut PSID) -> HRESULT;

        let create = function(PROFILES, c"CreateAppContainerProfile")?;
        let derive = function(PROFILES, c"DeriveAppContainerSidFromAppContainerName")?;
        let (claim, sid) = change(PROFILE, &key.to_le_bytes(), None, |id| {
            let (name, mut found) = (profile_name(id)?, ptr::null_mut());
            let name = name.as_ptr();
            // SAFETY: the two functions have those signatures, and the name ends in NUL. On success
            // each makes an identifier, which is copied and then freed.
            unsafe {
                let create: Create = mem::transmute(create);
                let derive: Derive = mem::transmute(derive);
                let outcome = match create(name, name, name, ptr::null(), 0, &raw mut found) {
                    ALREADY_EXISTS => derive(name, &raw mut found),
                    outcome => outcome,
                };
                check_code(outcome.cast_unsigned())?;
                let sid = Sid::copy_of(found);
                FreeSid(found);
                sid
            }
        })?;
        let network = [WinCapabilityInternetClientSid, WinCapabilityPrivateNetworkClientServerSid];
        let capabilities = network.into_iter().filter(|_| has_network).map(Sid::well_known);
        Ok(Self {
            sid,
            capabilities: capabilities.collect::<io::Result<_>>()?,
            claims: vec![claim],
        })
    }

    /// Gives this container the capability for that use of `path`, and puts the capability in the
    /// path's access list. So a path gains one entry for each use, however many containers have it.
    pub(crate) fn allow(&mut self, path: &Path, usage: Use) -> io::Result<()> {
        // A file that is renamed keeps its entries, so the next one of that name gets another capability.
        let (name, file) = (path.as_os_str().as_encoded_bytes(), FileIdentity::of(path).ok());
        let (claim, capability) = change(usage as u8, name, file, |id| {
            let capability = Sid::capability(id);
            access_list::grant(path, usage, &capability).map(|()| capability)
        })?;
        self.capabilities.push(capability);
        self.claims.push(claim);
        Ok(())
    }
}

fn profile_name(id: u64) -> io::Result<Vec<u16>> {
    wide(format!("ipc-core.{id:016x}"))
}

/// Making one profile twice at once can fail, and changing one list twice at once loses an entry. The
/// ledger's lock prevents both.
fn change<T>(
    kind: u8,
    name: &[u8],
    file: Option<FileIdentity>,
    make: impl FnOnce(u64) -> io::Result<T>,
) -> io::Result<(Claim, T)> {
    let mut ledger = LEDGER.lock();
    let ledger = match &mut *ledger {
        Some(ledger) => ledger,
        none => none.insert(open_ledger()?),
    };
    ledger.change(&[&[kind], name].concat(), file, make)
}

fn open_ledger() -> io::Result<Ledger> {
    unsafe extern "C" {
        safe fn atexit(handler: extern "C" fn()) -> c_int;
    }
    let data =
        env::var_os("LOCALAPPDATA").ok_or_else(|| io::Error::other("`LOCALAPPDATA` is not set"))?;
    let directory = PathBuf::from(data).join("ipc-core");
    let ledger = Ledger::open(directory.clone(), undo).map_err(|error| {
        let place = directory.display();
        io::Error::new(error.kind(), format!("its changes cannot be recorded in {place}: {error}"))
    })?;
    atexit(undo_at_exit);
    Ok(ledger)
}

/// What this cannot undo is left to the next process that opens the ledger.
extern "C" fn undo_at_exit() {
    if !have_other_threads_been_killed()
        && let Some(ledger) = &mut *LEDGER.lock()
    {
        let _ = ledger.undo_all();
    }
}

/// So it is when a DLL's exit handlers run. Any lock may then be held for ever.
fn have_other_threads_been_killed() -> bool {
    type Ask = unsafe extern "system" fn() -> u8;
    function(w!("ntdll.dll"), c"RtlDllShutdownInProgress").map_or(true, |ask| {
        // SAFETY: the function has that signature.
        unsafe {
            let ask: Ask = mem::transmute(ask);
            ask() != 0
        }
    })
}

fn undo(id: u64, description: &[u8]) -> io::Result<()> {
    match description {
        // Its process ended before it had written the description, and so before the change.
        [] => Ok(()),
        [PROFILE, ..] => delete_profile(id),
        [kind, path @ ..] => {
            let usage = Use::ALL.into_iter().find(|&usage| usage as u8 == *kind);
            let (usage, path) =
                usage.zip(from_encoded_bytes(path)).ok_or(io::ErrorKind::InvalidData)?;
            access_list::revoke(path, usage, &Sid::capability(id)).or_else(|error| {
                match error.kind() {
                    // A later try would do no better.
                    io::ErrorKind::NotFound | io::ErrorKind::PermissionDenied => Ok(()),
                    _ => Err(error),
                }
            })
        }
    }
}

fn delete_profile(id: u64) -> io::Result<()> {
    type Delete = unsafe extern "system" fn(PCWSTR) -> HRESULT;
    let (delete, name) = (function(PROFILES, c"DeleteAppContainerProfile")?, profile_name(id)?);
    // SAFETY: the function has that signature, and the name ends in NUL.
    let outcome = unsafe {
        let delete: Delete = mem::transmute(delete);
        delete(name.as_ptr())
    };
    check_code(outcome.cast_unsigned())
}

#[cfg(test)]
mod tests {
    use std::process::Command;
    use std::{fs, thread};

    use super::*;

    #[test]
    fn each_file_of_a_name_has_its_own_grant_and_a_program_that_ends_leaves_none() {
        const GRANTED: &str = "IPC_CORE_TEST_GRANTED";
        let records = |data: &Path| fs::read_dir(data.join("ipc-core")).unwrap().count() - 1;
        if let Some(path) = env::var_os(GRANTED).map(PathBuf::from) {
            let mut container =
                Container { sid: Sid::default(), capabilities: Vec::new(), claims: Vec::new() };
            Use::ALL.into_iter().for_each(|usage| container.allow(&path, usage).unwrap());
            assert_eq!(records(path.parent().unwrap()), Use::ALL.len());
            fs::rename(&path, path.with_extension("old"))
                .and_then(|()| fs::create_dir(&path))
                .unwrap();
            container.allow(&path, Use::Write).unwrap();
            assert_eq!(records(path.parent().unwrap()), Use::ALL.len() + 1);
            // As when a child still runs.
            return mem::forget(container);
        }
        let data = tempfile::tempdir().unwrap();
        let granted = tempfile::tempdir_in(&data).unwrap();
        let mut command = Command::new(env::current_exe().unwrap());
        command.args(["--exact", thread::current().name().unwrap()]);
        let output =
            command.env(GRANTED, granted.path()).env("LOCALAPPDATA", data.path()).output().unwrap();
        assert!(output.status.success(), "{output:?}");
        assert_eq!(records(data.path()), 0);
    }
}
