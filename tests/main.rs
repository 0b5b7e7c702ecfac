//! Whole-system tests: the `bulkhead` binary, its real processes, and servers on loopback.

#![forbid(unsafe_code)]

mod bench;
mod canvas;
mod command_line;
mod demo;
#[cfg(feature = "multi-process")]
mod doctor;
mod fetch;
mod jobs;
mod load;
mod outputs;
mod pdf;
mod pictures;
mod render;
mod responses;
mod scripts;
mod support;
