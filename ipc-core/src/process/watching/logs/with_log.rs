//! Turns the `log` crate's records into ours in a child, and back in the parent.

use log::kv::{self, Key, VisitSource};
use log::{Log, Metadata};

use super::{Facade, Level, ROLE_FIELD, Record, Value, child};

fn ours(level: log::Level) -> Level {
    match level {
        log::Level::Error => Level::Error,
        log::Level::Warn => Level::Warn,
        log::Level::Info => Level::Info,
        log::Level::Debug => Level::Debug,
        log::Level::Trace => Level::Trace,
    }
}

fn theirs(level: Level) -> log::Level {
    match level {
        Level::Error => log::Level::Error,
        Level::Warn => log::Level::Warn,
        Level::Info => log::Level::Info,
        Level::Debug => log::Level::Debug,
        Level::Trace => log::Level::Trace,
    }
}

pub(super) fn wanted() -> Option<Level> {
    log::max_level().to_level().map(ours)
}

pub(super) fn install(level: Level) {
    if log::set_logger(&Forwarder).is_ok() {
        log::set_max_level(theirs(level).to_level_filter());
    }
}

struct Forwarder;

impl Log for Forwarder {
    fn enabled(&self, metadata: &Metadata<'_>) -> bool {
        metadata.level() <= log::max_level()
    }

    fn log(&self, logged: &log::Record<'_>) {
        child::send(|| {
            let mut record = Record::new(Facade::Log, ours(logged.level()), logged.target());
            record.message = logged.args().to_string().into();
            let _ = logged.key_values().visit(&mut record);
            record
        });
    }

    fn flush(&self) {}
}

impl<'a> VisitSource<'a> for Record {
    fn visit_pair(&mut self, name: Key<'a>, value: kv::Value<'a>) -> Result<(), kv::Error> {
        let plain = (value.to_bool().map(Value::Bool))
            .or_else(|| value.to_u64().map(Value::Unsigned))
            .or_else(|| value.to_i64().map(Value::Signed))
            .or_else(|| value.to_f64().map(Value::Float));
        self.fields.push((name.as_str().into(), plain.unwrap_or_else(|| Value::text(value))));
        Ok(())
    }
}

pub(super) fn is_enabled(record: &Record) -> bool {
    let (level, target) = (theirs(record.level), record.target.to_string());
    level <= log::max_level()
        && log::logger().enabled(&Metadata::builder().level(level).target(&target).build())
}

pub(super) fn emit(role: &'static str, record: &Record) {
    let names: Vec<_> = record.fields.iter().map(|(name, _)| name.to_string()).collect();
    let values = record.fields.iter().map(|(_, value)| match value {
        Value::Bool(value) => (*value).into(),
        Value::Signed(value) => (*value).into(),
        Value::Unsigned(value) => (*value).into(),
        Value::Float(value) => (*value).into(),
        Value::Text(text) => kv::Value::from_display(text),
    });
    let mut fields: Vec<_> = names.iter().map(String::as_str).zip(values).collect();
    fields.push((ROLE_FIELD, role.into()));
    log::logger().log(
        &log::Record::builder()
            .level(theirs(record.level))
            .target(&record.target.to_string())
            .args(format_args!("{}", record.message))
            .key_values(&fields)
            .build(),
    );
}
