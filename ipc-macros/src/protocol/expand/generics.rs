//! A protocol's type parameters, as each generated item needs them.

use proc_macro2::{TokenStream, TokenTree};
use quote::{ToTokens, quote};
use syn::{Generics, Ident, Path, Type, WherePredicate, parse_quote};

use crate::protocol::model::Protocol;

/// Some or all of a protocol's type parameters. The list expands to `<A, B>`, or to nothing.
pub(super) struct Parameters<'a>(pub Vec<&'a Ident>);

impl<'a> Parameters<'a> {
    pub(super) fn all(protocol: &Protocol<'a>) -> Self {
        Self(protocol.input.generics.type_params().map(|parameter| &parameter.ident).collect())
    }

    /// The parameters that `types` mention. Rust rejects an item with an unused type parameter.
    pub(super) fn used_by<'b>(
        protocol: &Protocol<'a>,
        types: impl IntoIterator<Item = &'b Type>,
    ) -> Self {
        let tokens: TokenStream = types.into_iter().map(ToTokens::to_token_stream).collect();
        let Self(all) = Self::all(protocol);
        Self(all.into_iter().filter(|parameter| mentions(tokens.clone(), parameter)).collect())
    }

    /// The type and the value of a `PhantomData` field, for a struct that does not otherwise use
    /// the parameters. Both are empty if there are no parameters.
    pub(super) fn marker(&self) -> [TokenStream; 2] {
        let Self(names) = self;
        if names.is_empty() {
            return [quote!(), quote!()];
        }
        [
            quote!(::core::marker::PhantomData<fn() -> (#(#names,)*)>),
            quote!(::core::marker::PhantomData),
        ]
    }
}

impl ToTokens for Parameters<'_> {
    fn to_tokens(&self, tokens: &mut TokenStream) {
        let Self(names) = self;
        tokens.extend((!names.is_empty()).then(|| quote!(<#(#names),*>)));
    }
}

fn mentions(tokens: TokenStream, name: &Ident) -> bool {
    tokens.into_iter().any(|token| match token {
        TokenTree::Ident(word) => word == *name,
        TokenTree::Group(group) => mentions(group.stream(), name),
        TokenTree::Punct(_) | TokenTree::Literal(_) => false,
    })
}

/// The `where` clause of each `impl`. A parameter that was given no bounds must be a `Message`.
pub(super) fn conditions(protocol: &Protocol<'_>, core: &Path) -> TokenStream {
    let generics: &Generics = &protocol.input.generics;
    let mut predicates: Vec<WherePredicate> =
        generics.where_clause.iter().flat_map(|clause| clause.predicates.clone()).collect();
    for parameter in generics.type_params() {
        let (name, bounds) = (&parameter.ident, &parameter.bounds);
        let is_bounded =
            !bounds.is_empty() || mentions(generics.where_clause.to_token_stream(), name);
        predicates.push(if is_bounded {
            parse_quote!(#name: 'static + #bounds)
        } else {
            parse_quote!(#name: 'static + #core::Message)
        });
    }
    quote!(where #(#predicates),*)
}
