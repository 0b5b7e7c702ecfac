//! Whole-system tests: the `bulkhead` binary, its real processes, and servers on loopback.

#![forbid(unsafe_code)]

mod command_line;
mod demo;
mod render;
mod support;
