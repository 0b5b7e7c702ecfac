//! Cuts what a child prints into lines, each escaped and under the role's name.

use crate::Untrusted;

/// Bytes at which a line is broken, before and after escaping. With its prefix it fits one write.
const MAX_LINE: usize = 2048;

#[derive(Debug)]
pub(in crate::process) struct Lines {
    role: &'static str,
    unfinished: Vec<u8>,
}

impl Lines {
    pub(in crate::process) fn new(role: &'static str) -> Self {
        Self { role, unfinished: Vec::new() }
    }

    /// Gives `print` each line that `bytes` completes, without its newline.
    pub(in crate::process) fn push(&mut self, bytes: &[u8], mut print: impl FnMut(&str)) {
        for &byte in bytes {
            if byte == b'\n' {
                // C on Windows writes a carriage return before each newline.
                self.unfinished.pop_if(|last| cfg!(windows) && *last == b'\r');
                self.end_line(&mut print);
                continue;
            }
            if self.unfinished.len() == MAX_LINE {
                self.end_line(&mut print);
            }
            self.unfinished.push(byte);
        }
    }

    pub(in crate::process) fn is_between_lines(&self) -> bool {
        self.unfinished.is_empty()
    }

    /// Gives `print` the last line, if that has no newline yet.
    pub(in crate::process) fn finish(&mut self, print: impl FnMut(&str)) {
        if !self.is_between_lines() {
            self.end_line(print);
        }
    }

    fn end_line(&mut self, mut print: impl FnMut(&str)) {
        let escaped = Untrusted::from(&self.unfinished[..]).to_string();
        let mut rest = escaped.as_str();
        loop {
            let piece;
            (piece, rest) = rest.split_at(rest.floor_char_boundary(MAX_LINE));
            print(&format!("[{}] {piece}", self.role));
            if rest.is_empty() {
                break;
            }
        }
        self.unfinished.clear();
    }
}
