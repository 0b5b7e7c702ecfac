//! One input with its own output and settings, and how a JSON object describes one.

use std::collections::HashSet;
use std::fmt;

use ipc_core::Untrusted;
use serde::de::{Deserializer, MapAccess, Visitor};
use serde_json::Value;
use serde_json::value::RawValue;

use super::Input;
use super::directory::RelativePath;
use super::flags::Flags;
use super::settings::Settings;

/// Bytes of a key that an error repeats. Every real key is shorter.
const MAX_KEY: usize = 40;

pub(super) struct Job {
    pub input: Input,
    /// Without one, the picture is named after the input.
    pub output: Option<RelativePath>,
    pub settings: Settings,
}

/// How records and messages refer to a job.
pub(super) struct Label {
    /// Safe to print.
    pub input: String,
    pub id: Option<Box<RawValue>>,
}

impl Label {
    pub(super) fn new(input: impl fmt::Display) -> Self {
        Self { input: input.to_string(), id: None }
    }
}

/// A job of a batch, or the reason why a line describes none.
pub(super) struct Entry {
    pub label: Label,
    pub job: Result<Job, String>,
}

impl Entry {
    /// An input that has no options of its own.
    pub(super) fn plain(input: Input, defaults: &Flags) -> Self {
        let (label, settings) =
            (Label::new(&input), Settings::of_job(defaults, Flags::default(), None));
        Self { label, job: settings.map(|settings| Job { input, output: None, settings }) }
    }
}

/// The keys and values of a JSON object, up to its first mistake of syntax.
#[derive(Default)]
pub(super) struct Object<'a>(Vec<(String, &'a RawValue)>);

impl<'a> Object<'a> {
    pub(super) fn read(&mut self, line: &'a [u8]) -> serde_json::Result<()> {
        let mut reader = serde_json::Deserializer::from_slice(line);
        reader.deserialize_map(self).and_then(|()| reader.end())
    }

    /// The line is never repeated, since it may hold secrets and a whole document. Unless it names
    /// an input, it goes by its number.
    pub(super) fn label(&self, line: usize) -> Label {
        let get = |name| self.0.iter().find(|(key, _)| key == name).map(|(_, value)| *value);
        let input = get("input").and_then(|value| serde_json::from_str(value.get()).ok());
        let input = input.and_then(|text: String| Input::parse_listed(text.into()).ok());
        Label {
            input: input.map_or_else(|| format!("line {line}"), |input| input.to_string()),
            id: get("id").map(RawValue::to_owned),
        }
    }

    pub(super) fn job(&self, defaults: &Flags) -> Result<Job, String> {
        let (mut draft, mut seen) = (Draft::default(), HashSet::new());
        for (key, value) in &self.0 {
            let name = key.replace('_', "-");
            let outcome = match seen.insert(name.clone()) {
                true => draft.set(&name, value),
                false => Err("it is given twice".to_owned()),
            };
            let key = Untrusted::from(&**key).truncated(MAX_KEY);
            outcome.map_err(|reason| format!("`{key}`: {reason}"))?;
        }
        let Draft { input, html, output, flags } = draft;
        let input = input.xor(html).ok_or("a job needs either `input` or `html`")?;
        // A job may name any file, and its `css` could then spell the content out to a server.
        if flags.has("web-resources") && !defaults.has("web-resources") {
            return Err("`web-resources`: the command was not given --web-resources".to_owned());
        }
        let settings = Settings::of_job(defaults, flags, output.as_ref().map(RelativePath::get))?;
        Ok(Job { input, output, settings })
    }
}

impl<'a> Visitor<'a> for &mut Object<'a> {
    type Value = ();

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("an object")
    }

    fn visit_map<M: MapAccess<'a>>(self, mut map: M) -> Result<(), M::Error> {
        while let Some(entry) = map.next_entry()? {
            self.0.push(entry);
        }
        Ok(())
    }
}

/// What a job's keys have said so far.
#[derive(Default)]
struct Draft {
    input: Option<Input>,
    html: Option<Input>,
    output: Option<RelativePath>,
    flags: Flags,
}

impl Draft {
    fn set(&mut self, name: &str, value: &RawValue) -> Result<(), String> {
        if name == "id" {
            return Ok(());
        }
        match (name, serde_json::from_str(value.get()).map_err(|error| error.to_string())?) {
            ("input", Value::String(text)) => self.input = Some(Input::parse_listed(text.into())?),
            ("html", Value::String(text)) => {
                // The mark makes it UTF-8, as a JSON string is, whatever a `<meta>` in it says.
                let html = ["\u{feff}", text.trim_start_matches('\u{feff}')].concat();
                self.html = Some(Input::Html(html.into_bytes().into()));
            }
            ("output", Value::String(text)) => self.output = Some(text.parse()?),
            ("input" | "html" | "output", Value::Null) => {}
            ("input" | "html" | "output", _) => return Err("expected a string".to_owned()),
            (_, value) => self.flags.set(name, value)?,
        }
        Ok(())
    }
}
