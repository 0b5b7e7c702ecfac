//! Reads lists of `option = value`, for every attribute.

use syn::parse::ParseStream;
use syn::{Ident, Token};

pub(crate) fn separator(input: ParseStream<'_>) -> syn::Result<()> {
    if !input.is_empty() {
        input.parse::<Token![,]>()?;
    }
    Ok(())
}

pub(crate) fn set_once<T>(slot: &mut Option<T>, key: &Ident, value: T) -> syn::Result<()> {
    match slot.replace(value) {
        None => Ok(()),
        Some(_) => Err(syn::Error::new(key.span(), format!("`{key}` is given twice; keep one"))),
    }
}

pub(crate) fn unknown_option(key: &Ident, known: &str) -> syn::Error {
    syn::Error::new(key.span(), format!("unknown option `{key}`; expected {known}"))
}
