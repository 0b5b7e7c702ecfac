//! Reads `--list` as it arrives. Each line that is not blank is one input or one job.

use std::ffi::OsStr;
use std::fs::File;
use std::io::{self, BufRead, BufReader, Read};
use std::path::Path;

use ipc_core::Untrusted;

use super::Input;
use super::flags::Flags;
use super::job::{Entry, Label, Object};
use crate::{Failure, host};

pub(super) struct List<'a> {
    path: &'a Path,
    /// `None` once a read has failed.
    reader: Option<BufReader<Box<dyn Read + Send>>>,
    defaults: &'a Flags,
    /// The most bytes in a line.
    max_line: u64,
    /// The number of the last line that was read.
    number: usize,
}

impl<'a> List<'a> {
    /// `-` is stdin.
    pub(super) fn open(
        path: &'a Path,
        defaults: &'a Flags,
        max_line: u64,
    ) -> Result<Self, Failure> {
        let unreadable = |error| format!("cannot read {}: {error}", path.display());
        let list: Box<dyn Read + Send> = match path == "-" {
            true => Box::new(io::stdin()),
            false => Box::new(File::open(path).map_err(unreadable)?),
        };
        Ok(Self { path, reader: Some(BufReader::new(list)), defaults, max_line, number: 0 })
    }

    /// The next line without its end, or as much of it as shows that it is too long.
    fn read_line(&mut self) -> io::Result<Option<Vec<u8>>> {
        let (Some(reader), mut line) = (&mut self.reader, Vec::new()) else { return Ok(None) };
        if reader.take(self.max_line + 1).read_until(b'\n', &mut line)? == 0 {
            return Ok(None);
        }
        if line.pop_if(|byte| *byte == b'\n').is_none() && line.len() as u64 > self.max_line {
            reader.skip_until(b'\n')?;
        }
        self.number += 1;
        Ok(Some(line))
    }

    /// `None` if the line is blank.
    fn parse(&self, line: &[u8]) -> Option<Entry> {
        let is_too_long = line.len() as u64 > self.max_line;
        // Windows tools start a text file with a byte order mark.
        let line = line.strip_prefix("\u{feff}".as_bytes()).unwrap_or(line).trim_ascii();
        let (mut object, name) = (Object::default(), &host::os_string(line));
        let job = match object.read(line) {
            _ if is_too_long => {
                Err(format!("the line is over the limit of {} MiB", self.max_line >> 20))
            }
            _ if line.is_empty() => return None,
            _ if line.contains(&0) => Err("it has a zero byte; save the list as UTF-8".to_owned()),
            Ok(()) => object.job(self.defaults),
            Err(error) if is_like_json(line) && !Path::new(name).exists() => Err(malformed(&error)),
            Err(_) => return Some(self.parse_input(name)),
        };
        Some(Entry { label: object.label(self.number), job })
    }

    fn parse_input(&self, name: &OsStr) -> Entry {
        match Input::parse_listed(name.into()) {
            Ok(input) => Entry::plain(input, self.defaults),
            // What comes before it may be a password.
            Err(reason) if name.as_encoded_bytes().contains(&b'@') => {
                Entry { label: Label::new(format_args!("line {}", self.number)), job: Err(reason) }
            }
            Err(reason) => Entry {
                label: Label::new(Untrusted::from(name.as_encoded_bytes())),
                job: Err(reason),
            },
        }
    }
}

impl Iterator for List<'_> {
    type Item = Entry;

    fn next(&mut self) -> Option<Entry> {
        loop {
            let entry = match self.read_line() {
                Ok(line) => self.parse(&line?),
                Err(error) => {
                    self.reader = None;
                    let label = Label::new(self.path.display());
                    Some(Entry { label, job: Err(error.to_string()) })
                }
            };
            if entry.is_some() {
                return entry;
            }
        }
    }
}

/// Whether the line starts an object or an array of them, or is a part of one that spans lines.
fn is_like_json(line: &[u8]) -> bool {
    line.strip_prefix(b"[").unwrap_or(line).trim_ascii_start().starts_with(b"{")
        || (line.starts_with(b"\"") && line.contains(&b':'))
}

fn malformed(error: &serde_json::Error) -> String {
    const RULE: &str = "a job is a JSON object in UTF-8 on one line";
    match error.is_data() {
        // This kind of error repeats the line's text.
        true => RULE.to_owned(),
        false => format!("{RULE}: {}", error.to_string().replace(" at line 1 ", " at ")),
    }
}
