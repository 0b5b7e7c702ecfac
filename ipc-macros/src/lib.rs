//! The macros of `ipc-core`, which re-exports and documents them.

#![forbid(unsafe_code)]

mod errors;
mod fields;
mod message;
mod options;
mod protocol;
mod record;
mod sandboxed;

use proc_macro::TokenStream;
use syn::{DeriveInput, parse_macro_input};

/// Turns an enum of messages into the two endpoints of a protocol.
#[proc_macro_derive(Protocol, attributes(protocol, step, call, event, notice, message))]
pub fn derive_protocol(input: TokenStream) -> TokenStream {
    protocol::derive(&parse_macro_input!(input as DeriveInput)).into()
}

/// Lets a struct or enum of serde data and capabilities cross a link.
#[proc_macro_derive(Message, attributes(message))]
pub fn derive_message(input: TokenStream) -> TokenStream {
    message::derive(&parse_macro_input!(input as DeriveInput)).into()
}

/// Runs a function, or an object's methods, in a sandboxed process.
#[proc_macro_attribute]
pub fn sandboxed(options: TokenStream, item: TokenStream) -> TokenStream {
    sandboxed::expand(options.into(), parse_macro_input!(item as syn::Item)).into()
}
