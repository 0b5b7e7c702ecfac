//! Arguments that are changed or converted, and errors of any type.

use std::collections::BTreeMap;
use std::error::Error;
use std::ffi::OsStr;
use std::io;
use std::path::{Path, PathBuf};

use ipc_core::{RemoteError, sandboxed};
use serde::{Deserialize, Serialize};

#[sandboxed(reuse)]
fn decode(pixels: &mut [u8], seen: &mut BTreeMap<String, u32>, ending: u8) -> Result<(), String> {
    pixels.iter_mut().for_each(|pixel| *pixel += 1);
    *seen.entry("calls".into()).or_default() += 1;
    match ending {
        0 => Ok(()),
        1 => Err("cut short".into()),
        _ => std::process::abort(),
    }
}

#[test]
fn changes_are_written_back_whenever_the_function_returns_and_only_then() {
    let (mut pixels, mut seen) = (vec![1; 1 << 20], BTreeMap::new());
    decode(&mut pixels, &mut seen, 0).unwrap().unwrap();
    decode(&mut pixels, &mut seen, 1).unwrap().unwrap_err();
    decode(&mut pixels, &mut seen, 2).unwrap_err();
    assert!(pixels == vec![3; 1 << 20]);
    assert_eq!(seen, [("calls".into(), 2)].into());
}

#[sandboxed]
fn describe<P>(
    one: P,
    other: P,
    bytes: impl AsRef<[u8]>,
    name: impl Into<String>,
    tag: &impl ToString,
) -> String
where
    P: AsRef<Path>,
{
    format!(
        "{:?} {:?} {} {}",
        one.as_ref().join(other).iter().collect::<Vec<_>>(),
        bytes.as_ref(),
        name.into(),
        tag.to_string()
    )
}

#[sandboxed]
fn on_a_thread(text: impl AsRef<str> + Send + 'static, name: impl AsRef<OsStr>) -> usize {
    std::thread::spawn(move || text.as_ref().len()).join().unwrap() + name.as_ref().len()
}

#[test]
fn what_only_yields_a_value_crosses_as_that() {
    assert_eq!(describe("a", "b", "hi", 'c', &7).unwrap(), r#"["a", "b"] [104, 105] c 7"#);
    assert_eq!(on_a_thread(String::from("abc"), PathBuf::from("de")).unwrap(), 5);
}

#[derive(Debug, thiserror::Error)]
#[error("no \x1b header")]
struct Unreadable(#[source] io::Error);

type Parsed<T> = Result<T, Unreadable>;

#[sandboxed]
fn header() -> Parsed<u8> {
    Err(Unreadable(io::ErrorKind::UnexpectedEof.into()))
}

#[derive(Debug, PartialEq, Serialize, Deserialize, thiserror::Error)]
#[error("line {0}")]
struct AtLine(u32);

#[sandboxed]
fn body() -> Result<u8, AtLine> {
    Err(AtLine(3))
}

#[test]
fn an_error_keeps_its_type_if_it_can_and_otherwise_its_causes() {
    assert_eq!(body().unwrap(), Err(AtLine(3)));
    let error: RemoteError = header().unwrap().unwrap_err();
    assert_eq!(error.to_string(), r"no \u{1b} header");
    let source = error.source().unwrap().downcast_ref::<io::Error>().unwrap();
    assert_eq!(source.kind(), io::ErrorKind::UnexpectedEof);
}

#[sandboxed]
fn optional<F>(
    line: Option<&AtLine>,
    more: Option<&[u32]>,
    each: Option<F>,
    to: Option<&mut dyn io::Write>,
) -> Result<u32, &'static str>
where
    for<'a> F: Fn(&'a str),
{
    each.inspect(|each| each("each"));
    to.map(|to| to.write_all(b"to"));
    Ok(line.ok_or("no line")?.0 + more.unwrap_or_default().iter().sum::<u32>())
}

#[test]
fn a_reference_or_a_callback_may_be_left_out() {
    assert_eq!(optional(None, None, None::<fn(&str)>, None).unwrap(), Err("no line".to_owned()));
    let (seen, mut to) = (std::cell::Cell::new(0), Vec::new());
    let each = |text: &str| seen.set(text.len());
    assert_eq!(
        optional(Some(&AtLine(1)), Some(&[2, 4]), Some(each), Some(&mut to)).unwrap(),
        Ok(7)
    );
    assert_eq!((seen.get(), &to[..]), (4, &b"to"[..]));
}

#[sandboxed]
async fn unsendable() -> Result<u8, Box<dyn Error>> {
    Ok(1)
}

#[tokio::test]
async fn a_call_can_be_spawned_whatever_its_result() {
    assert!(tokio::spawn(async { unsendable().await.is_ok() }).await.unwrap());
}

mod namesakes {
    use super::*;

    #[derive(Serialize, Deserialize)]
    struct Call(u8);

    #[derive(Serialize, Deserialize)]
    struct File(u8);

    #[derive(Serialize, Deserialize)]
    struct ReadDir(u8);

    #[sandboxed]
    fn sum(call: &Call, file: &File, sum: ReadDir) -> u8 {
        call.0 + file.0 + sum.0
    }

    #[test]
    fn a_users_type_is_data_whatever_its_name() {
        assert_eq!(sum(&Call(1), &File(2), ReadDir(4)).unwrap(), 7);
    }
}
