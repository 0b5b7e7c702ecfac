//! Paths that are not UTF-8, which serde alone refuses.

use std::borrow::Cow;
use std::collections::{BTreeMap, HashSet};
use std::ffi::{CString, OsString};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use ipc_core::Protocol;
use ipc_core::testing::Forgery;
use serde::{Deserialize, Deserializer, Serialize};

use crate::{COMPACT, DESCRIBED, assert_unsent, carriers};

#[path = "../support/raw_path.rs"]
mod raw_path;
use raw_path::raw_path;

const REMEDY: &str = "hold it there as an `OsString`";

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
struct Everywhere {
    plain: PathBuf,
    boxed: Box<Path>,
    shared: Vec<Arc<Path>>,
    cow: Cow<'static, Path>,
    optional: Option<PathBuf>,
    keys: BTreeMap<PathBuf, Box<PathBuf>>,
    set: HashSet<PathBuf>,
    changes: [Change; 3],
    newtype: Newtype,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
enum Change {
    Add(PathBuf),
    Copy(PathBuf, PathBuf),
    Remove { path: PathBuf },
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
struct Newtype(PathBuf);

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(transparent)]
struct Transparent(PathBuf);

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(untagged)]
enum Untagged {
    Bare(PathBuf),
    Named {
        path: PathBuf,
    },
    /// It would take the bytes that the variant before it refuses.
    Bytes {
        path: CString,
    },
    Remedied {
        name: OsString,
    },
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(tag = "kind")]
enum Tagged {
    Open { path: PathBuf },
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
struct Flattened {
    own: PathBuf,
    #[serde(flatten)]
    rest: BTreeMap<String, PathBuf>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
struct Converted(#[serde(deserialize_with = "from_text")] PathBuf);

fn from_text<'de, D: Deserializer<'de>>(input: D) -> Result<PathBuf, D::Error> {
    String::deserialize(input).map(PathBuf::from)
}

carriers! {
    message: Vec<PathBuf>,
    everywhere: Everywhere,
    transparent: Transparent,
    untagged: Untagged,
    tagged: Tagged,
    flattened: Flattened,
    converted: Converted,
}

#[test]
fn any_path_arrives_unchanged_wherever_it_is() {
    for path in [PathBuf::from("café"), raw_path(), PathBuf::new()] {
        let path = || path.clone();
        let value = Everywhere {
            plain: path(),
            boxed: path().into(),
            shared: vec![path().into()],
            cow: path().into(),
            optional: Some(path()),
            keys: [(path(), Box::new(path()))].into(),
            set: [path()].into(),
            changes: [
                Change::Add(path()),
                Change::Copy(path(), path()),
                Change::Remove { path: path() },
            ],
            newtype: Newtype(path()),
        };
        for encoding in [COMPACT, DESCRIBED] {
            assert_eq!(message::carry(vec![path()], encoding).unwrap(), [path()]);
            assert_eq!(everywhere::carry(value.clone(), encoding).unwrap(), value);
        }
    }
}

#[test]
fn in_serdes_buffer_it_is_refused_even_after_other_paths_have_passed() {
    let untagged = |path| untagged::carry(Untagged::Named { path }, DESCRIBED).map(drop);
    let bare = |path| untagged::carry(Untagged::Bare(path), DESCRIBED).map(drop);
    let tagged = |path| tagged::carry(Tagged::Open { path }, DESCRIBED).map(drop);
    let flattened = |path| {
        let value = Flattened { own: raw_path(), rest: [("other".into(), path)].into() };
        flattened::carry(value.clone(), DESCRIBED).map(|arrived| assert_eq!(arrived, value))
    };
    for send in [untagged, bare, tagged, flattened] {
        send("café".into()).unwrap();
        assert_unsent(send(raw_path()), REMEDY);
    }
    let remedied = Untagged::Remedied { name: raw_path().into() };
    assert_eq!(untagged::carry(remedied.clone(), DESCRIBED).unwrap(), remedied);
}

#[test]
fn where_a_type_hides_it_it_is_refused_even_after_other_paths_have_passed() {
    for encoding in [COMPACT, DESCRIBED] {
        message::carry(vec![raw_path()], encoding).unwrap();
        transparent::carry(Transparent("café".into()), encoding).unwrap();
        converted::carry(Converted("café".into()), encoding).unwrap();
        assert_unsent(transparent::carry(Transparent(raw_path()), encoding), REMEDY);
        assert_unsent(converted::carry(Converted(raw_path()), encoding), REMEDY);
    }
}

#[derive(Protocol)]
enum Naming {
    #[step]
    Path(PathBuf),
    #[step]
    Text(String),
}

fn is_accepted(message: &str, body: &[u8]) -> bool {
    let (client, mut server) = naming::pair().unwrap();
    Forgery::<Naming>::named(message).bytes(body).send(&client).unwrap();
    server.recv().is_ok()
}

#[test]
fn a_hostile_sender_gets_only_the_paths_that_the_system_has() {
    assert!(is_accepted("Path", b"\x03\xed\xa0\x80"));
    assert!(!is_accepted("Text", b"\x03\xed\xa0\x80"));
    assert!(!is_accepted("Path", b"\x09short"));
    // A stray byte, a cut sequence, a wrong last byte, and two surrogates that make a pair.
    let bodies: [&[u8]; _] =
        [b"\x01\xff", b"\x02\xed\xa0", b"\x03\xed\xa0\x00", b"\x06\xed\xa0\x80\xed\xb0\x80"];
    for body in bodies {
        assert_eq!(is_accepted("Path", body), cfg!(unix), "{body:x?}");
    }
}
