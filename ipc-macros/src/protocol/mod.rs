//! `#[derive(Protocol)]`: parse the declaration, check it into a model, expand the model.

mod check;
mod diagram;
mod expand;
mod fingerprint;
mod model;
mod parse;

use proc_macro2::TokenStream;
use quote::quote;
use syn::DeriveInput;

use crate::errors::Errors;

pub(crate) fn derive(input: &DeriveInput) -> TokenStream {
    let mut errors = Errors::default();
    // What survives the checks is expanded even beside errors, so that code which uses the
    // protocol does not add errors of its own.
    let endpoints = parse::declaration(input, &mut errors)
        .and_then(|declaration| check::protocol(declaration, &mut errors))
        .map(|protocol| expand::protocol(&protocol));
    quote!(#errors #endpoints)
}
