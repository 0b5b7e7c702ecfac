//! The real vault in its sandbox, with the test as both the broker and net.

use std::fs;
use std::path::Path;

use contracts::vault_control::broker::{OpenOutcome, Serving};
use contracts::{CookieError, CookieJar, CookieSource, Relation, WebUrl, Zone, cookie_jar};
use ipc_core::Error;
use ipc_core::capability::ReadWriteFile;
use ipc_core::process::{Child, Exit, Spawner};
use ipc_core::sandbox::Policy;
use ipc_core::testing::Forgery;
use tempfile::NamedTempFile;

ipc_core::register!(vault::ROLE);

/// Bytes in the header's page, and in each of redb's.
const PAGE: usize = 4096;

struct Vault {
    child: Child,
    broker: Serving,
    net: cookie_jar::Net,
    zone: Zone,
}

impl Vault {
    fn start(spawner: Spawner, file: Option<&Path>) -> Result<Self, String> {
        let (child, idle) = spawner.spawn(&vault::ROLE).unwrap();
        let file = file.map(|path| ReadWriteFile::open(path).unwrap());
        match idle.open(file).unwrap().wait().unwrap_or_else(|_| panic!("it {}", child.wait())) {
            OpenOutcome::Opened(broker) => {
                Ok(Self { child, net: bind(&broker), broker, zone: Zone::default() })
            }
            OpenOutcome::Unreadable(reason, _) => {
                assert_eq!(child.wait(), Exit::Success);
                Err(reason.to_string())
            }
        }
    }

    fn on(file: &NamedTempFile) -> Result<Self, String> {
        Self::start(Spawner::processes(), Some(file.path()))
    }

    fn set(&self, lines: &[impl AsRef<[u8]>]) -> Result<(), CookieError> {
        let lines = lines.iter().map(|line| line.as_ref().to_vec()).collect();
        let source = CookieSource::Http(Relation::SameSite);
        self.net.set(self.zone.clone(), home(), source, lines).wait().unwrap()
    }

    fn sent(&self) -> String {
        let header = self.net.attach(self.zone.clone(), home(), Relation::SameSite);
        header.wait().unwrap().escape_ascii().to_string()
    }

    fn kill(self) {
        self.child.kill();
        assert_eq!(self.child.wait(), Exit::Killed);
    }

    /// Net's link stays open, and must not keep the vault alive.
    fn close(self) {
        drop(self.broker);
        assert_eq!(self.child.wait(), Exit::Success);
    }
}

fn bind(broker: &Serving) -> cookie_jar::Net {
    let (net, vault) = ipc_core::link::<cookie_jar::Net>().unwrap();
    broker.bind_net(vault).unwrap();
    net.open().unwrap()
}

fn home() -> WebUrl {
    "https://example.com/".parse().unwrap()
}

fn holding(bytes: &[u8]) -> NamedTempFile {
    let file = NamedTempFile::new().unwrap();
    fs::write(&file, bytes).unwrap();
    file
}

/// The file of a vault that took `id=precious` and then ended in that way.
fn file_after(end: fn(Vault)) -> Vec<u8> {
    let file = holding(b"");
    let vault = Vault::on(&file).unwrap();
    vault.set(&["id=precious; Max-Age=999"]).unwrap();
    end(vault);
    fs::read(&file).unwrap()
}

fn flipped(bytes: &[u8], index: usize) -> Vec<u8> {
    let mut bytes = bytes.to_vec();
    bytes[index] ^= 0xff;
    bytes
}

#[test]
fn it_serves_without_a_file_as_a_process_or_a_thread() {
    for spawner in [Spawner::processes(), Spawner::unsandboxed()] {
        let vault = Vault::start(spawner, None).unwrap();
        let verdict = vault.set(&["a=1; HttpOnly", "__Host-b=secret", "", "c=3; Max-Age=999"]);
        assert_eq!(
            verdict.unwrap_err().to_string(),
            "the cookie was refused: the __Host- prefix needs a name, Secure, Path=/ and no Domain"
        );
        assert_eq!(vault.sent(), "a=1; c=3");
        assert_eq!(vault.net.visible(Zone::default(), home()).wait().unwrap(), b"c=3");
        vault.net.end_session(Zone::default()).wait().unwrap();
        assert_eq!(vault.sent(), "c=3");
        vault.close();
    }
}

#[test]
fn net_is_bound_again_after_it_leaves_misbehaves_or_is_replaced() {
    let mut vault = Vault::start(Spawner::processes(), None).unwrap();
    vault.set(&["a=1"]).unwrap();
    let is_cut = |net: &cookie_jar::Net| {
        matches!(net.visible(Zone::default(), home()).wait(), Err(Error::Closed))
    };

    drop(vault.net);
    vault.net = bind(&vault.broker);
    assert_eq!(vault.sent(), "a=1");

    Forgery::<CookieJar>::named("Set").bytes(b"\xff").send(&vault.net).unwrap();
    assert!(is_cut(&vault.net));
    vault.net = bind(&vault.broker);
    assert_eq!(vault.sent(), "a=1");

    let replaced = std::mem::replace(&mut vault.net, bind(&vault.broker));
    assert_eq!(vault.sent(), "a=1");
    assert!(is_cut(&replaced));
    vault.close();
}

#[test]
fn acknowledged_changes_survive_a_kill_in_their_order_and_zone() {
    let file = holding(b"");
    let rounds: [(&[&[u8]], &str); 4] = [
        (&[b"z=\xff; Max-Age=999", b"lone; Max-Age=999", b"session=1"], r"z=\xff; lone"),
        (&[b"a=1; Max-Age=999", b"z=2; Max-Age=999"], "z=2; lone; a=1"),
        (&[b"lone; Max-Age=0"], "z=2; a=1"),
        (&[b"z=for the session"], "a=1"),
    ];
    let mut vault = Vault::on(&file).unwrap();
    for (lines, header) in rounds {
        vault.set(lines).unwrap();
        vault.kill();
        vault = Vault::on(&file).unwrap();
        assert_eq!(vault.sent(), header);
    }
    vault.zone = "other".parse().unwrap();
    assert_eq!(vault.sent(), "");
}

#[test]
fn a_kill_among_commits_loses_nothing_that_was_acknowledged() {
    let file = holding(b"");
    for acknowledged in 1..8 {
        let vault = Vault::on(&file).unwrap();
        let set = |index| {
            let lines = ["a", "b"].map(|name| format!("{name}={index}; Max-Age=999").into_bytes());
            vault.net.set(Zone::default(), home(), CookieSource::Script, lines.into())
        };
        let mut calls: Vec<_> = (0..30).map(set).collect();
        calls.remove(acknowledged).wait().unwrap().unwrap();
        vault.kill();
        let header = Vault::on(&file).unwrap().sent();
        assert!(
            (acknowledged..30).any(|index| header == format!("a={index}; b={index}")),
            "{header}"
        );
    }
}

#[test]
fn nothing_is_written_unless_a_persistent_cookie_of_a_named_zone_changes() {
    let before = file_after(Vault::close);
    let file = holding(&before);
    let mut vault = Vault::on(&file).unwrap();
    vault.set(&["session=1", "absent=; Max-Age=0"]).unwrap();
    vault.zone = Zone::throwaway();
    vault.set(&["a=1; Max-Age=999"]).unwrap();
    assert_eq!(vault.sent(), "a=1");
    vault.close();
    assert!(fs::read(&file).unwrap() == before);
}

#[test]
fn a_file_that_cannot_be_used_is_named_as_such_and_left_alone() {
    for good in [file_after(Vault::close), file_after(Vault::kill)] {
        assert_eq!(&good[..20], b"bulkhead cookies\x01\0\0\0");
        let value = good.windows(8).position(|bytes| bytes == b"precious").unwrap();
        let files = [
            (b"short".to_vec(), "it is not a cookie file"),
            (good[PAGE..].to_vec(), "it is not a cookie file"),
            ([&good[..16], b"\x02", &good[17..]].concat(), "it has format version 2, and"),
            (good[..20].to_vec(), "it is damaged"),
            (good[..PAGE + 100].to_vec(), "it is damaged"),
            (good[..value].to_vec(), "it is damaged"),
            (good[..value / PAGE * PAGE].to_vec(), "it is damaged"),
            ([&good[..PAGE], &[0; 8 * PAGE]].concat(), "it is damaged"),
            (flipped(&good, value), "it is damaged"),
        ];
        for (index, (bytes, expected)) in files.into_iter().enumerate() {
            let file = holding(&bytes);
            let reason = Vault::on(&file).err().unwrap_or_else(|| panic!("file {index} opened"));
            assert!(reason.starts_with(expected), "file {index}: {reason}");
            assert!(fs::read(&file).unwrap() == bytes, "file {index} changed");
        }
    }
}

#[test]
fn a_flipped_byte_is_either_harmless_or_reported() {
    let good = file_after(Vault::close);
    let database_header = (PAGE..PAGE + 40).chain((PAGE + 40..PAGE + 320).step_by(7));
    let page_starts = (2 * PAGE + 2..good.len()).step_by(PAGE).filter(|&index| good[index] != 0);
    for index in database_header.chain(page_starts) {
        let bytes = flipped(&good, index);
        let file = holding(&bytes);
        if let Ok(vault) = Vault::on(&file) {
            assert_eq!(vault.sent(), "id=precious", "byte {index}");
            vault.close();
        }
        assert!(fs::read(&file).unwrap() == bytes, "byte {index}");
    }
}

#[test]
fn a_set_up_that_was_cut_short_is_done_again() {
    let file = holding(&[&b"bulkhead, unmade"[..], &[7; 3 * PAGE]].concat());
    Vault::on(&file).unwrap().kill();
    assert_eq!(Vault::on(&file).unwrap().sent(), "");
}

fn with_room_for(bytes: usize, file: &NamedTempFile) -> Result<Vault, String> {
    let policy = Policy::baseline().max_file_size(bytes as u64);
    Vault::start(Spawner::processes().policy(policy), Some(file.path()))
}

#[test]
fn a_new_file_without_room_stays_empty() {
    let file = holding(b"");
    let reason = with_room_for(PAGE, &file).err().unwrap();
    assert!(reason.starts_with("it could not be set up"), "{reason}");
    assert_eq!(fs::read(&file).unwrap(), b"");
}

#[test]
fn a_failed_commit_is_reported_and_made_up_for_when_there_is_room() {
    let file = holding(b"");
    Vault::on(&file).unwrap().kill();
    let vault = with_room_for(fs::read(&file).unwrap().len(), &file).unwrap();
    vault.set(&["kept=1; Max-Age=999", "gone=1; Max-Age=999"]).unwrap();
    let bulk = |age| -> Vec<_> {
        let (value, path) = ("v".repeat(4000), "p".repeat(1000));
        (0..170).map(|index| format!("n{index}={value}; Path=/{path}; Max-Age={age}")).collect()
    };
    let is_unstored = |verdict| matches!(verdict, Err(CookieError::Storage(_)));

    assert!(is_unstored(vault.set(&bulk(999))));
    assert!(is_unstored(vault.set(&["late=1; Max-Age=999", "gone=; Max-Age=0", ""])));
    assert!(is_unstored(vault.set(&["gone=; Max-Age=0"])));
    vault.set(&["session=1"]).unwrap();
    assert_eq!(vault.sent(), "kept=1; late=1; session=1");

    vault.set(&bulk(0)).unwrap();
    vault.kill();
    assert_eq!(Vault::on(&file).unwrap().sent(), "kept=1; late=1");
}
