//! Carries a child's `log` and `tracing` records to its parent's logger, over a link of their own.
//!
//! A child gets such a link only if the parent has a logger when it is spawned. Every part of a
//! record is untrusted, so its text is escaped, and its size and rate are bounded.

#![cfg_attr(not(all(feature = "log", feature = "tracing")), allow(dead_code))]

mod child;
mod parent;
#[cfg(feature = "log")]
mod with_log;
#[cfg(feature = "tracing")]
mod with_tracing;

use std::fmt;

pub(in crate::process) use child::Forwarding;
pub(in crate::process) use parent::Source;
#[cfg(linux_backend)]
pub(in crate::process) use parent::catch_up;
use serde::{Deserialize, Serialize};

use crate::{Protocol, Untrusted};

/// Fields in one record, beside its message and the role's name. `tracing` once allowed 32 in all.
const MAX_FIELDS: usize = 30;

/// Bytes kept of a record's message.
const MAX_MESSAGE: usize = 16 << 10;

/// Bytes kept of a field's value.
const MAX_VALUE: usize = 1 << 10;

/// Bytes kept of a target, or of a field's name.
const MAX_NAME: usize = 128;

/// The field that the parent adds, with the role's name. A child cannot set it.
const ROLE_FIELD: &str = "sandbox";

#[derive(Protocol)]
#[protocol(Child, Parent)]
pub(in crate::process) enum Logging {
    #[step(max_size = 64 << 10)]
    Emit(Record),
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
enum Level {
    Error,
    Warn,
    Info,
    Debug,
    Trace,
}

/// The crate that a record was made with, and is handed on through.
#[derive(Debug, Clone, Copy, Serialize, Deserialize)]
enum Facade {
    Log,
    Tracing,
}

#[derive(Debug, Serialize, Deserialize)]
pub(in crate::process) struct Record {
    facade: Facade,
    level: Level,
    target: Untrusted,
    message: Untrusted,
    fields: Vec<(Untrusted, Value)>,
}

#[derive(Debug, Serialize, Deserialize)]
enum Value {
    Bool(bool),
    Signed(i64),
    Unsigned(u64),
    Float(f64),
    Text(Untrusted),
}

impl Record {
    fn new(facade: Facade, level: Level, target: &str) -> Self {
        Self { facade, level, target: target.into(), message: "".into(), fields: Vec::new() }
    }

    /// Truncates the record to the limits. The child calls this so that its record is not refused,
    /// and the parent calls it again because it does not trust the child.
    fn bounded(self) -> Self {
        let fields = self.fields.into_iter().filter(|(name, _)| name.as_raw() != ROLE_FIELD);
        let fields = fields.take(MAX_FIELDS).map(|(name, value)| match value {
            Value::Text(text) => (name.truncated(MAX_NAME), Value::Text(text.truncated(MAX_VALUE))),
            plain => (name.truncated(MAX_NAME), plain),
        });
        Self {
            fields: fields.collect(),
            target: self.target.truncated(MAX_NAME),
            message: self.message.truncated(MAX_MESSAGE),
            ..self
        }
    }
}

impl Value {
    fn text(value: impl fmt::Display) -> Self {
        Self::Text(value.to_string().into())
    }
}

/// The most verbose level that each facade of the parent's wants. `None` is nothing.
#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
struct Levels {
    log: Option<Level>,
    tracing: Option<Level>,
}

impl Levels {
    fn wanted() -> Self {
        Self {
            #[cfg(feature = "log")]
            log: with_log::wanted(),
            #[cfg(not(feature = "log"))]
            log: None,
            #[cfg(feature = "tracing")]
            tracing: with_tracing::wanted(),
            #[cfg(not(feature = "tracing"))]
            tracing: None,
        }
    }
}
