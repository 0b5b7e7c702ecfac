//! Compiles the legal twin of every case, so that no case can fail for an unrelated reason.

#![deny(warnings)]
#![allow(dead_code, reason = "the twins are compiled and never run")]
#![allow(unused_variables, reason = "a case takes both its legal and its illegal argument")]

include!(concat!(env!("OUT_DIR"), "/twins.rs"));
