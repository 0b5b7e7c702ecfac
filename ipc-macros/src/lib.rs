//! The macros of `ipc-core`, which re-exports and documents them.

#![allow(missing_docs, reason = "rustdoc would append it to the text where ipc-core re-exports it")]

mod errors;
mod fields;
mod message;
mod options;
mod protocol;
mod record;
mod sandboxed;

use proc_macro::TokenStream;
use syn::{DeriveInput, parse_macro_input};

#[proc_macro_derive(Protocol, attributes(protocol, step, call, event, notice, message))]
pub fn derive_protocol(input: TokenStream) -> TokenStream {
    protocol::derive(&parse_macro_input!(input as DeriveInput)).into()
}

#[proc_macro_derive(Message, attributes(message))]
pub fn derive_message(input: TokenStream) -> TokenStream {
    message::derive(&parse_macro_input!(input as DeriveInput)).into()
}

#[proc_macro_attribute]
pub fn sandboxed(options: TokenStream, item: TokenStream) -> TokenStream {
    sandboxed::expand(options.into(), parse_macro_input!(item as syn::Item)).into()
}
