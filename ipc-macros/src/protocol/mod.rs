//! `#[derive(Protocol)]`: parse the declaration, check it into a model, expand the model.

mod check;
mod diagram;
mod expand;
mod fingerprint;
mod model;
mod parse;

use proc_macro2::TokenStream;
use syn::DeriveInput;

use crate::errors::Errors;

pub(crate) fn derive(input: &DeriveInput) -> TokenStream {
    let mut errors = Errors::default();
    let declaration = parse::declaration(input, &mut errors);
    let protocol = declaration.as_ref().and_then(|it| check::protocol(it, &mut errors));
    match protocol {
        Some(protocol) if errors.is_empty() => expand::protocol(&protocol),
        remains => expand::rejected(input, remains.as_ref(), &errors),
    }
}
