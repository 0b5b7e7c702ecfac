//! The flags that a job may set. They are kept as words, whether they come from the command line
//! or from a job's keys, so that one can be laid over the other and one parser reads the result.

use std::collections::BTreeMap;
use std::error::Error;
use std::ffi::{OsStr, OsString};

use clap::error::ContextKind;
use clap::parser::ValueSource;
use clap::{Arg, ArgAction, ArgMatches, Args, Command, FromArgMatches};
use serde_json::Value;

use super::page::Page;
use super::settings::Settings;
use crate::arguments::Common;

/// The only common options that a job may set. The others belong to the process.
const COMMON: [&str; 2] = ["timeout", "zone"];

/// The words of each flag that was mentioned, such as `--size=9x9` under `size`. A flag that a job
/// has unset has no words.
#[derive(Clone, Default)]
pub(super) struct Flags(BTreeMap<String, Vec<OsString>>);

impl Flags {
    /// Sets the flag that a job's key names. The error does not repeat the value, which may be a
    /// secret.
    pub(super) fn set(&mut self, name: &str, value: Value) -> Result<(), String> {
        let parser = parser();
        let flag = find(&parser, name).ok_or("a job has no such key")?;
        let words = match value {
            Value::Null => Vec::new(),
            _ if !flag.get_action().takes_values() => {
                let is_on = value.as_bool().ok_or("expected true or false")?;
                Vec::from_iter(is_on.then(|| word(flag, None)))
            }
            Value::Array(values) if matches!(flag.get_action(), ArgAction::Append) => {
                values.into_iter().map(|it| word_of_json(flag, it)).collect::<Result<_, _>>()?
            }
            value => vec![word_of_json(flag, value)?],
        };
        if let Some(rival) = self.rival(&parser, name).filter(|_| !words.is_empty()) {
            return Err(format!("it cannot be used with `{rival}`"));
        }
        parser.try_get_matches_from(&words).map_err(|error| reason(&error))?;
        self.0.insert(name.to_owned(), words);
        Ok(())
    }

    pub(super) fn has(&self, name: &str) -> bool {
        self.0.get(name).is_some_and(|words| !words.is_empty())
    }

    /// Adds each of the `defaults` that these flags neither mention nor conflict with.
    pub(super) fn over(mut self, defaults: &Self) -> Self {
        let parser = parser();
        for (name, words) in &defaults.0 {
            if self.rival(&parser, name).is_none() {
                self.0.entry(name.clone()).or_insert_with(|| words.clone());
            }
        }
        self
    }

    pub(super) fn parse(&self) -> Result<Settings, String> {
        let parsed = parser().try_get_matches_from(self.0.values().flatten()).and_then(|matches| {
            Ok(Settings {
                page: Page::from_arg_matches(&matches)?,
                timeout: *matches.get_one("timeout").expect("it has a default"),
                zone: matches.get_one("zone").cloned(),
            })
        });
        parsed.map_err(|error| reason(&error))
    }

    /// One of these flags that cannot be used with the flag `name`.
    fn rival(&self, parser: &Command, name: &str) -> Option<&str> {
        let excludes = |one, other| {
            let excluded = find(parser, one).map(|flag| parser.get_arg_conflicts_with(flag));
            excluded.into_iter().flatten().any(|flag| flag.get_long() == Some(other))
        };
        let mut given = self.0.keys().map(String::as_str).filter(|it| self.has(it));
        given.find(|it| excludes(it, name) || excludes(name, it))
    }
}

impl Args for Flags {
    fn augment_args(command: Command) -> Command {
        Page::augment_args(command)
    }

    fn augment_args_for_update(command: Command) -> Command {
        Page::augment_args_for_update(command)
    }
}

impl FromArgMatches for Flags {
    fn from_arg_matches(matches: &ArgMatches) -> Result<Self, clap::Error> {
        let mut flags = Self::default();
        flags.update_from_arg_matches(matches).map(|()| flags)
    }

    fn update_from_arg_matches(&mut self, matches: &ArgMatches) -> Result<(), clap::Error> {
        for flag in parser().get_arguments() {
            let (id, takes_values) = (flag.get_id().as_str(), flag.get_action().takes_values());
            if matches.value_source(id) == Some(ValueSource::CommandLine) {
                let values = matches.get_raw(id).into_iter().flatten();
                let words = values.map(|value| word(flag, takes_values.then_some(value)));
                self.0.insert(name_of(flag).to_owned(), words.collect());
            }
        }
        Ok(())
    }
}

fn parser() -> Command {
    let common = Common::augment_args(Command::new("common"));
    let common = common.get_arguments().filter(|flag| COMMON.contains(&name_of(flag)));
    Page::augment_args(Command::new("job").no_binary_name(true)).args(common)
}

fn find<'a>(parser: &'a Command, name: &str) -> Option<&'a Arg> {
    parser.get_arguments().find(|flag| name_of(flag) == name)
}

fn name_of(flag: &Arg) -> &str {
    flag.get_long().expect("every option has a long name")
}

/// The value is joined to its flag, so that it cannot be taken for another.
fn word(flag: &Arg, value: Option<&OsStr>) -> OsString {
    let mut word = OsString::from(format!("--{}", name_of(flag)));
    word.extend(value.into_iter().flat_map(|value| ["=".as_ref(), value]));
    word
}

fn word_of_json(flag: &Arg, value: Value) -> Result<OsString, &'static str> {
    let text = match (value.as_f64(), value) {
        (_, Value::String(text)) => text,
        // This writes 50.0 as 50, which a flag for whole numbers takes too.
        (Some(float), value) if value.is_f64() => float.to_string(),
        (_, Value::Number(whole)) => whole.to_string(),
        _ => return Err("expected a string or a number"),
    };
    Ok(word(flag, Some(text.as_ref())))
}

/// What clap says of a wrong value, without the value.
fn reason(error: &clap::Error) -> String {
    match (error.source(), error.get(ContextKind::ValidValue)) {
        (Some(cause), _) => cause.to_string(),
        (None, Some(valid)) => format!("expected one of {valid}"),
        (None, None) => error.kind().to_string(),
    }
}
