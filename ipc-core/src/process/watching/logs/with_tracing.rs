//! Turns `tracing` events into our records in a child, and back in the parent. Spans are not
//! forwarded.

use std::collections::BTreeMap;
use std::sync::OnceLock;
use std::{array, fmt};

use parking_lot::Mutex;
use tracing::field::{self, Field, FieldSet, Visit};
use tracing::level_filters::LevelFilter;
use tracing::span::{Attributes, Id};
use tracing::{Dispatch, Event, Metadata, Subscriber, dispatcher};
use tracing_core::callsite::{self, Callsite};
use tracing_core::{Interest, Kind};

use super::{Facade, Level, MAX_FIELDS, MAX_NAME, ROLE_FIELD, Record, Value, child};
use crate::sys::PerProcess;

const LEVELS: [(Level, tracing::Level); 5] = [
    (Level::Error, tracing::Level::ERROR),
    (Level::Warn, tracing::Level::WARN),
    (Level::Info, tracing::Level::INFO),
    (Level::Debug, tracing::Level::DEBUG),
    (Level::Trace, tracing::Level::TRACE),
];

/// The field that holds an event's text.
const MESSAGE_FIELD: &str = "message";

/// The most callsites that the children of one role may have. `tracing` needs each to be `'static`,
/// so they are leaked.
const MAX_SITES: usize = 1024;

fn ours(level: tracing::Level) -> Option<Level> {
    LEVELS.iter().find(|(_, theirs)| *theirs == level).map(|(ours, _)| *ours)
}

fn theirs(level: Level) -> tracing::Level {
    LEVELS[level as usize].1
}

pub(super) fn wanted() -> Option<Level> {
    LevelFilter::current().into_level().and_then(ours)
}

pub(super) fn install(level: Level, is_global: bool) {
    if dispatcher::has_been_set() {
        return;
    }
    let forwarder = Dispatch::new(Forwarder(theirs(level)));
    if is_global {
        let _ = dispatcher::set_global_default(forwarder);
    } else {
        std::mem::forget(dispatcher::set_default(&forwarder));
    }
}

struct Forwarder(tracing::Level);

impl Subscriber for Forwarder {
    fn enabled(&self, metadata: &Metadata<'_>) -> bool {
        !metadata.is_span() && *metadata.level() <= self.0
    }

    fn max_level_hint(&self) -> Option<LevelFilter> {
        Some(self.0.into())
    }

    fn event(&self, event: &Event<'_>) {
        let Some(level) = ours(*event.metadata().level()) else { return };
        child::send(|| {
            let mut record = Record::new(Facade::Tracing, level, event.metadata().target());
            event.record(&mut record);
            record
        });
    }

    fn new_span(&self, _: &Attributes<'_>) -> Id {
        Id::from_u64(1)
    }

    fn record(&self, _: &Id, _: &tracing::span::Record<'_>) {}

    fn record_follows_from(&self, _: &Id, _: &Id) {}

    fn enter(&self, _: &Id) {}

    fn exit(&self, _: &Id) {}
}

impl Record {
    fn add(&mut self, field: &Field, value: Value) {
        match value {
            Value::Text(text) if field.name() == MESSAGE_FIELD => self.message = text,
            value => self.fields.push((field.name().into(), value)),
        }
    }
}

impl Visit for Record {
    fn record_bool(&mut self, field: &Field, value: bool) {
        self.add(field, Value::Bool(value));
    }

    fn record_i64(&mut self, field: &Field, value: i64) {
        self.add(field, Value::Signed(value));
    }

    fn record_u64(&mut self, field: &Field, value: u64) {
        self.add(field, Value::Unsigned(value));
    }

    fn record_f64(&mut self, field: &Field, value: f64) {
        self.add(field, Value::Float(value));
    }

    fn record_str(&mut self, field: &Field, value: &str) {
        self.add(field, Value::text(value));
    }

    fn record_debug(&mut self, field: &Field, value: &dyn fmt::Debug) {
        self.add(field, Value::text(format_args!("{value:?}")));
    }
}

/// Stands in this process for a place in a child that emits events.
#[derive(Default)]
struct Site(OnceLock<Metadata<'static>>);

impl Callsite for Site {
    fn set_interest(&self, _: Interest) {}

    fn metadata(&self) -> &Metadata<'_> {
        self.0.wait()
    }
}

/// A level, a target and the names of the fields, all escaped.
type SiteKey = (Level, String, Vec<String>);

impl Site {
    /// Returns the record's own callsite and `true`. If there are too many callsites, or a field's
    /// name is too long, it returns a generic one for the record's level and `false`.
    fn of(role: &'static str, record: &Record) -> (&'static Metadata<'static>, bool) {
        type Sites = BTreeMap<SiteKey, &'static Site>;
        static SITES: PerProcess<Mutex<BTreeMap<&str, Sites>>> = PerProcess::new();

        let names: Vec<_> = record.fields.iter().map(|(name, _)| name.to_string()).collect();
        // Escaping makes a name longer, and no honest name needs escaping.
        let is_short = names.iter().all(|name| name.len() <= MAX_NAME);
        let mut key = (record.level, record.target.to_string(), names);
        let roles = SITES.get(Mutex::default);
        let mut roles = roles.lock();
        let sites = roles.entry(role).or_default();
        let is_own = is_short && (sites.len() < MAX_SITES || sites.contains_key(&key));
        if !is_own {
            key = (record.level, "ipc_core".to_owned(), Vec::new());
        }
        (sites.entry(key).or_insert_with_key(Self::leak).0.wait(), is_own)
    }

    fn leak((level, target, names): &SiteKey) -> &'static Self {
        let site: &'static Self = Box::leak(Box::default());
        let names = names.iter().map(|name| &*name.clone().leak());
        let names: Vec<_> = [MESSAGE_FIELD, ROLE_FIELD].into_iter().chain(names).collect();
        let fields = FieldSet::new(names.leak(), tracing_core::identify_callsite!(site));
        let (target, level) = (target.clone().leak(), theirs(*level));
        let metadata = Metadata::new("event", target, level, None, None, None, fields, Kind::EVENT);
        let _ = site.0.set(metadata);
        callsite::register(site);
        site
    }
}

pub(super) fn is_enabled(subscriber: &Dispatch, role: &'static str, record: &Record) -> bool {
    theirs(record.level) <= LevelFilter::current() && subscriber.enabled(Site::of(role, record).0)
}

pub(super) fn emit(subscriber: &Dispatch, role: &'static str, record: &Record) {
    let (site, is_own) = Site::of(role, record);
    let mut values: Vec<Box<dyn field::Value + '_>> = Vec::new();
    if is_own {
        values.extend([Box::new(field::display(&record.message)) as _, Box::new(role) as _]);
        values.extend(record.fields.iter().map(|(_, value)| -> Box<dyn field::Value> {
            match value {
                Value::Bool(value) => Box::new(*value),
                Value::Signed(value) => Box::new(*value),
                Value::Unsigned(value) => Box::new(*value),
                Value::Float(value) => Box::new(*value),
                Value::Text(text) => Box::new(field::display(text)),
            }
        }));
    } else {
        let Record { target, message, fields, .. } = record;
        let text = format!("{target}: {message} {fields:?}");
        values.extend([Box::new(field::display(text)) as _, Box::new(role) as _]);
    }
    // `value_set` takes an array of fixed size, so the unused entries repeat a field with no value.
    let fields: Vec<_> = site.fields().iter().collect();
    let pairs: [_; MAX_FIELDS + 2] = array::from_fn(|index| {
        (fields.get(index).unwrap_or(&fields[0]), values.get(index).map(|value| &**value))
    });
    subscriber.event(&Event::new(site, &site.fields().value_set(&pairs)));
}
