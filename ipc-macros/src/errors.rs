//! Collects every mistake in a declaration, so that one build reports them all.

use std::fmt::Display;

use proc_macro2::TokenStream;
use quote::ToTokens;
use syn::Attribute;

#[derive(Default)]
pub(crate) struct Errors(Vec<syn::Error>);

impl Errors {
    pub(crate) fn at(&mut self, culprit: impl ToTokens, problem: impl Display) {
        self.0.push(syn::Error::new_spanned(culprit, problem));
    }

    /// Records the error in `result`, if there is one, and carries on.
    pub(crate) fn keep<T>(&mut self, result: syn::Result<T>) -> Option<T> {
        result.map_err(|error| self.0.push(error)).ok()
    }

    /// Reports each of `attributes` that has one of `names`, which would be ignored where it is.
    pub(crate) fn misplaced<'a>(
        &mut self,
        attributes: impl IntoIterator<Item = &'a Attribute>,
        names: &[&str],
        home: &str,
    ) {
        for attribute in attributes {
            if let Some(name) = names.iter().find(|name| attribute.path().is_ident(name)) {
                self.at(attribute, format!("`#[{name}]` has no effect here; it belongs on {home}"));
            }
        }
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.0.is_empty()
    }
}

impl ToTokens for Errors {
    fn to_tokens(&self, tokens: &mut TokenStream) {
        tokens.extend(self.0.iter().map(syn::Error::to_compile_error));
    }
}
