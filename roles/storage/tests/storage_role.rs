//! The real storage role in its sandbox, with the test as the broker and the renderers.

use std::fs;
use std::io::Read;
use std::os::unix::fs::MetadataExt;

use contracts::storage_control::broker::{OpenOutcome, Serving};
use contracts::{Identity, LocalStorage, Quotas, StorageError, WebUrl, Zone, local_storage};
use ipc_core::Error;
use ipc_core::capability::ReadWriteFile;
use ipc_core::process::{Child, Exit, Spawner};
use ipc_core::sandbox::Policy;
use ipc_core::testing::Forgery;
use tempfile::NamedTempFile;

ipc_core::register!(storage::ROLE);

const HOME: &str = "https://a.test";
/// Where redb's part of the file starts.
const DATABASE: usize = 4096 + (256 << 10);
/// What an item at `HOME` in the default zone counts beyond its key and value.
const BOOKKEEPING: usize = "default\0https://a.test\0".len() + Quotas::OVERHEAD;

struct Storage {
    child: Child,
    broker: Serving,
}

impl Storage {
    fn start(
        spawner: Spawner,
        file: Option<&NamedTempFile>,
        quotas: Quotas,
    ) -> Result<Self, String> {
        let (child, idle) = spawner.spawn(&storage::ROLE).unwrap();
        let file = file.map(|file| ReadWriteFile::open(file).unwrap());
        match idle.open(file, quotas).unwrap().wait().unwrap() {
            OpenOutcome::Opened(broker) => Ok(Self { child, broker }),
            OpenOutcome::Unreadable(reason, _) => Err(reason.to_string()),
        }
    }

    fn on(file: &NamedTempFile) -> Result<Self, String> {
        Self::start(Spawner::processes(), Some(file), Quotas::default())
    }

    fn limited(file: Option<&NamedTempFile>, origin: usize, total: usize) -> Self {
        let mut quotas = Quotas::default();
        (quotas.origin, quotas.total) = (origin as u64, total as u64);
        Self::start(Spawner::processes(), file, quotas).unwrap()
    }

    fn page(&self, zone: &Zone, url: &str) -> Page {
        let (ours, theirs) = ipc_core::link::<local_storage::Client>().unwrap();
        let origin = url.parse::<WebUrl>().unwrap().origin();
        self.broker.admit(Identity { zone: zone.clone(), origin }, theirs).unwrap();
        Page(ours.open().unwrap())
    }

    fn home(&self) -> Page {
        self.page(&Zone::default(), HOME)
    }

    fn kill(self) {
        self.child.kill();
        assert_eq!(self.child.wait(), Exit::Killed);
    }

    fn close(self) {
        drop(self.broker);
        assert_eq!(self.child.wait(), Exit::Success);
    }
}

struct Page(local_storage::Client);

impl Page {
    fn try_set(&self, key: &str, value: &str) -> Result<(), StorageError> {
        self.0.set(key.to_owned(), value.to_owned()).wait().unwrap()
    }

    fn set(&self, key: &str, value: &str) {
        self.try_set(key, value).unwrap();
    }

    fn refusal(&self, key: &str, value: &str) -> String {
        let Err(StorageError::Quota(limit)) = self.try_set(key, value) else {
            panic!("no refusal")
        };
        limit.as_raw().trim_start_matches("the quota is exceeded: ").to_owned()
    }

    fn get(&self, key: &str) -> Option<String> {
        self.0.get(key.to_owned()).wait().unwrap().unwrap()
    }

    fn remove(&self, key: &str) {
        self.0.remove(key.to_owned()).wait().unwrap().unwrap();
    }

    fn clear(&self) {
        self.0.clear().wait().unwrap().unwrap();
    }

    fn keys(&self) -> Vec<String> {
        self.0.keys().wait().unwrap().unwrap()
    }

    fn items(&self) -> String {
        let item = |key: &String| format!("{key}={}", self.get(key).unwrap());
        self.keys().iter().map(item).collect::<Vec<_>>().join(" ")
    }

    fn is_cut(&self) -> bool {
        matches!(self.0.keys().wait(), Err(Error::Closed))
    }
}

fn holding(bytes: &[u8]) -> NamedTempFile {
    let file = NamedTempFile::new().unwrap();
    fs::write(&file, bytes).unwrap();
    file
}

fn filler(bytes: usize) -> String {
    "v".repeat(bytes)
}

#[test]
fn it_is_a_map_with_or_without_a_file_as_a_process_or_a_thread() {
    for spawner in [Spawner::processes(), Spawner::unsandboxed()] {
        for file in [None, Some(&holding(b""))] {
            let storage = Storage::start(spawner.clone(), file, Quotas::default()).unwrap();
            let page = storage.home();
            for (key, value) in [("b", "1"), ("../é", ""), ("", "2"), ("a", "3"), ("a", "4")] {
                page.set(key, value);
            }
            page.remove("b");
            page.remove("absent");
            assert_eq!((page.items().as_str(), page.get("b")), ("=2 ../é= a=4", None));
            page.clear();
            assert_eq!(page.items(), "");
            storage.close();
        }
    }
}

#[test]
fn no_key_reaches_another_zone_or_origin() {
    let storage = Storage::on(&holding(b"")).unwrap();
    let zones = [Zone::default(), "defaul".parse().unwrap(), Zone::throwaway(), Zone::throwaway()];
    let urls = [HOME, "http://a.test", "https://a.test:444", "https://a.test.example"];
    let pages: Vec<_> =
        zones.iter().flat_map(|zone| urls.map(|url| storage.page(zone, url))).collect();
    for (index, page) in pages.iter().enumerate() {
        page.set(":444\0key", &index.to_string());
        page.set("key", &index.to_string());
    }
    for (index, page) in pages.iter().enumerate() {
        assert_eq!(page.items(), format!(":444\0key={index} key={index}"));
        page.clear();
    }
}

#[test]
fn a_key_and_a_value_are_bounded() {
    let storage = Storage::on(&holding(b"")).unwrap();
    let (page, key, value) = (storage.home(), filler(Quotas::MAX_KEY), filler(Quotas::MAX_VALUE));
    page.set(&key, &value);
    assert_eq!(page.refusal(&filler(key.len() + 1), ""), "a key may have 16384 bytes");
    assert_eq!(page.refusal(&key, &filler(value.len() + 1)), "a value may have 5242880 bytes");
    assert!(page.get(&key) == Some(value));
}

#[test]
fn an_overwrite_counts_as_its_difference_and_shrinking_is_always_allowed() {
    let (file, room) = (holding(b""), 1000 - BOOKKEEPING);
    let storage = Storage::limited(Some(&file), 1000, 5000);
    storage.home().set("", &filler(room - 1));
    storage.home().set("", &filler(room));
    assert_eq!(storage.home().refusal("", &filler(room + 1)), "an origin may store 1000 bytes");
    storage.kill();

    let storage = Storage::limited(Some(&file), 1000, 5000);
    storage.home().refusal("", &filler(room + 1));
    storage.home().set("", &filler(room - 1));
    storage.home().set("", &filler(room));
    storage.close();

    let storage = Storage::limited(Some(&file), 10, 10);
    storage.home().set("", &filler(500));
    storage.home().refusal("", &filler(501));
    storage.home().remove("");
}

#[test]
fn empty_items_and_new_origins_run_into_the_quotas() {
    let storage = Storage::limited(None, 3 * (BOOKKEEPING + 1), 5 * (BOOKKEEPING + 1));
    let page = storage.home();
    ["1", "2", "3"].iter().for_each(|key| page.set(key, ""));
    assert!(page.refusal("4", "").starts_with("an origin may store"));
    let [b, c, d] =
        ["b", "c", "d"].map(|host| storage.page(&Zone::default(), &format!("https://{host}.test")));
    b.set("", "");
    c.set("", "");
    assert!(d.refusal("", "").starts_with("all origins together may store"));
    page.clear();
    d.set("", "");
}

#[test]
fn closing_a_zone_ends_its_links_and_forgets_only_a_throwaway() {
    let storage = Storage::limited(None, 1000, 1500);
    for (zone, kept) in [(Zone::throwaway(), None), (Zone::default(), Some(filler(800)))] {
        let (page, other) = (storage.page(&zone, HOME), storage.page(&Zone::throwaway(), HOME));
        page.set("key", &filler(800));
        storage.broker.close_zone(zone.clone()).unwrap();
        assert_eq!(storage.page(&zone, HOME).get("key"), kept);
        assert!(page.is_cut() && !other.is_cut());
    }
}

#[test]
fn reads_and_throwaway_zones_leave_the_file_alone() {
    let before = file_after(Storage::close);
    let file = holding(&before);
    let storage = Storage::on(&file).unwrap();
    assert_eq!(storage.home().items(), "id=precious");
    storage.page(&Zone::throwaway(), HOME).set("secret", "1");
    storage.close();
    assert!(fs::read(&file).unwrap() == before);
}

#[test]
fn acknowledged_changes_survive_a_kill() {
    let file = holding(b"");
    let mut storage = Storage::on(&file).unwrap();
    let mut check = |change: fn(&Page), items| {
        change(&storage.home());
        storage.child.kill();
        storage.child.wait();
        storage = Storage::on(&file).unwrap();
        assert_eq!(storage.home().items(), items);
    };
    check(|page| ["a", "b", "c"].iter().for_each(|key| page.set(key, "1")), "a=1 b=1 c=1");
    check(|page| ["a", "b"].iter().for_each(|key| page.remove(key)), "c=1");
    check(|page| (0..=1000).for_each(|count| page.set("d", &count.to_string())), "c=1 d=1000");
    check(|page| (0..200).rev().for_each(|count| page.set("d", &filler(count << 6))), "c=1 d=");
    check(Page::clear, "");
}

#[test]
fn a_kill_during_a_write_leaves_the_old_value_or_the_new() {
    let file = holding(b"");
    for size in [1, 100 << 10, 200 << 10, 1 << 20] {
        let storage = Storage::on(&file).unwrap();
        let (page, values) = (storage.home(), ["a", "b"].map(|letter| letter.repeat(size)));
        page.set("key", &values[0]);
        let _unanswered = page.0.set("key".into(), values[1].clone());
        storage.kill();
        let reopened = Storage::on(&file).unwrap();
        assert!(values.contains(&reopened.home().get("key").unwrap()));
        // It commits its journal as it ends, and must be done before the next one opens the file.
        reopened.close();
    }
}

#[test]
fn a_client_that_misbehaves_or_stops_reading_ends_alone() {
    let storage = Storage::on(&holding(b"")).unwrap();
    let (honest, forger, deaf) = (storage.home(), storage.home(), storage.home());
    honest.set("big", &filler(Quotas::MAX_VALUE));
    let _unread = deaf.0.get("big".into());
    Forgery::<LocalStorage>::named("Set").bytes(b"\xff").send(&forger.0).unwrap();
    assert!(forger.is_cut());
    assert_eq!(honest.keys(), ["big"]);
    storage.close();
}

/// The file of a store that took `id=precious` and then ended in that way.
fn file_after(end: fn(Storage)) -> Vec<u8> {
    let file = holding(b"");
    let storage = Storage::on(&file).unwrap();
    storage.home().set("id", "precious");
    end(storage);
    fs::read(&file).unwrap()
}

#[test]
fn a_file_that_cannot_be_used_is_named_as_such_and_left_alone() {
    for good in [file_after(Storage::close), file_after(Storage::kill)] {
        let value = good.windows(8).position(|bytes| bytes == b"precious").unwrap();
        let files = [
            (b"short".to_vec(), "it is not a storage file"),
            ([b"bulkhead cookies", &good[16..]].concat(), "it is not a storage file"),
            ([&good[..16], b"\x02", &good[17..]].concat(), "it has format version 2, and"),
            (good[..20].to_vec(), "it is damaged"),
            (good[..DATABASE].to_vec(), "it is damaged"),
            (good[..value].to_vec(), "it is damaged"),
            ([&good[..value], b"P", &good[value + 1..]].concat(), "it is damaged"),
        ];
        for (index, (bytes, expected)) in files.into_iter().enumerate() {
            let file = holding(&bytes);
            let reason = Storage::on(&file).err().unwrap_or_else(|| panic!("file {index} opened"));
            assert!(reason.starts_with(expected), "file {index}: {reason}");
            assert!(fs::read(&file).unwrap() == bytes, "file {index} changed");
        }
    }
}

#[test]
fn a_full_disk_fails_that_write_alone() {
    let file = holding(&file_after(Storage::kill));
    let spawner = Spawner::processes().policy(Policy::baseline().max_file_size(3 << 20));
    let storage = Storage::start(spawner, Some(&file), Quotas::default()).unwrap();
    let page = storage.home();
    for key in ["a", "b", "c"] {
        let verdict = page.try_set("big", &filler(4 << 20));
        assert!(matches!(verdict, Err(StorageError::Failed(_))), "{verdict:?}");
        assert_eq!(page.get("id").unwrap(), "precious");
        page.set(key, "1");
        page.set(key, "2");
    }
    storage.kill();
    assert_eq!(Storage::on(&file).unwrap().home().items(), "a=2 b=2 c=2 id=precious");
}

#[test]
fn the_file_has_no_holes_for_a_full_disk_to_refuse() {
    let file = holding(b"");
    Storage::on(&file).unwrap().kill();
    let (stored, control) =
        (file.as_file().metadata().unwrap(), holding(&fs::read(&file).unwrap()));
    // A file system that compresses stores less than the length of either.
    assert!(stored.blocks() * 2 >= control.as_file().metadata().unwrap().blocks());
}

/// A kill left it with two changes, `late` and the removal of `gone`, in the journal alone.
fn version_1() -> Vec<u8> {
    let mut bytes = Vec::new();
    let fixture = include_bytes!("fixtures/version-1.gz");
    flate2::read::GzDecoder::new(&fixture[..]).read_to_end(&mut bytes).unwrap();
    bytes
}

#[test]
fn a_version_1_file_still_opens() {
    let storage = Storage::on(&holding(&version_1())).unwrap();
    assert_eq!(storage.home().items(), "id=precious late=né");
    let work = storage.page(&"work".parse().unwrap(), "http://b.test:8080");
    work.set("new", "1");
    assert_eq!(work.items(), "new=1 theme=dark");
}

#[test]
fn a_torn_record_ends_the_journal() {
    let mut bytes = version_1();
    let late = bytes.windows(4).position(|bytes| bytes == b"late").unwrap();
    bytes[late] = 0;
    assert_eq!(Storage::on(&holding(&bytes)).unwrap().home().items(), "id=precious");
}

#[test]
fn damage_before_the_journals_last_record_is_refused_and_left_alone() {
    let mut bytes = version_1();
    let gone = bytes.windows(4).position(|bytes| bytes == b"gone").unwrap();
    bytes[gone] = 0;
    let file = holding(&bytes);
    assert_eq!(Storage::on(&file).err().unwrap(), "it is damaged: a record is malformed");
    assert!(fs::read(&file).unwrap() == bytes);
}
