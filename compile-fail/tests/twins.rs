//! Compiles the legal twin of every case, so that no case can fail for an unrelated reason.

#![deny(warnings)]
#![allow(dead_code, reason = "the twins are compiled and never run")]

include!(concat!(env!("OUT_DIR"), "/twins.rs"));
