//! Errors cross with their causes.

use std::error::Error;
use std::io::{self, ErrorKind};
use std::{fmt, iter};

use anyhow::Context;
use ipc_core::process::Exit;
use ipc_core::{Function, Message, Role, sandboxed};

fn chain(error: &(dyn Error + 'static)) -> Vec<String> {
    iter::successors(Some(error), |&error| error.source()).map(ToString::to_string).collect()
}

#[derive(Debug, thiserror::Error, Message)]
enum Loading {
    #[error("cannot read line {line}")]
    Read { line: u32, source: io::Error },
    #[error(transparent)]
    Other(#[from] anyhow::Error),
}

fn truncated() -> Loading {
    Loading::Read { line: 3, source: io::Error::new(ErrorKind::UnexpectedEof, "cut short") }
}

const DISK_FULL: i32 = if cfg!(windows) { 112 } else { 28 };

#[sandboxed]
fn with_io(case: u8) -> io::Result<()> {
    Err(match case {
        0 => io::Error::from_raw_os_error(DISK_FULL),
        1 => ErrorKind::WouldBlock.into(),
        _ => io::Error::new(ErrorKind::InvalidData, truncated()),
    })
}

#[test]
fn an_io_error_keeps_its_kind_its_code_and_its_causes() {
    let [full, bare, nested] = [0, 1, 2].map(|case| with_io(case).unwrap().unwrap_err());
    assert_eq!((full.kind(), full.raw_os_error()), (ErrorKind::StorageFull, Some(DISK_FULL)));
    assert_eq!(
        (bare.kind(), chain(&bare)),
        (ErrorKind::WouldBlock, vec!["operation would block".into()])
    );
    assert_eq!(nested.kind(), ErrorKind::InvalidData);
    assert_eq!(chain(&nested), ["cannot read line 3", "cut short"]);
}

#[derive(Debug, serde::Serialize, serde::Deserialize)]
struct Row;

#[sandboxed]
fn with_anyhow() -> anyhow::Result<Vec<Row>> {
    Err(truncated()).context("loading \x1b[2J")
}

#[sandboxed]
fn with_box() -> Result<Row, Box<dyn Error>> {
    Err(truncated().into())
}

#[test]
fn a_dynamic_error_keeps_its_causes_as_escaped_text_and_an_io_error_among_them() {
    let error = with_anyhow().unwrap().unwrap_err();
    assert_eq!(format!("{error:#}"), r"loading \u{1b}[2J: cannot read line 3: cut short");
    let root = error.root_cause().downcast_ref::<io::Error>();
    assert_eq!(root.map(io::Error::kind), Some(ErrorKind::UnexpectedEof));

    let error = with_box().unwrap().unwrap_err();
    assert_eq!(chain(&*error), ["cannot read line 3", "cut short"]);
    assert_eq!(format!("{error:?}"), "cannot read line 3: cut short");
}

#[sandboxed]
fn with_enum(is_other: bool) -> Result<(), Loading> {
    Err(if is_other { anyhow::anyhow!("inner").context("outer").into() } else { truncated() })
}

#[test]
fn an_enum_of_errors_needs_one_derive() {
    let error = with_enum(false).unwrap().unwrap_err();
    let Loading::Read { line: 3, source } = &error else { panic!("{error:?}") };
    assert_eq!(source.kind(), ErrorKind::UnexpectedEof);
    assert_eq!(chain(&with_enum(true).unwrap().unwrap_err()), ["outer", "inner"]);
}

#[derive(Debug)]
struct Endless;

impl fmt::Display for Endless {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("again")
    }
}

impl Error for Endless {
    fn source(&self) -> Option<&(dyn Error + 'static)> {
        Some(&Self)
    }
}

#[sandboxed]
fn with_a_loop() -> Result<(), Box<dyn Error + Send + Sync>> {
    Err(Endless.into())
}

#[test]
fn a_chain_that_loops_is_cut() {
    assert_eq!(chain(&*with_a_loop().unwrap().unwrap_err()).len(), 64);
}

static FAILING: Role<Function<(), ()>> = Role::new("failing", |_| Err(truncated().into()));
ipc_core::register!(FAILING);

#[test]
fn the_error_that_a_role_returns_keeps_its_causes() {
    let (child, _link) = FAILING.spawn().unwrap();
    assert_eq!(child.wait(), Exit::Failed("cannot read line 3: cut short".into()));
}
