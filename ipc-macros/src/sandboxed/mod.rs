//! `#[sandboxed]`: read the options, check each signature, expand to a role and its callers.
//!
//! Generated code only supplies the types and functions. The behaviour lives in `ipc-core`.

mod argument;
mod callback;
mod crossing;
mod data;
mod function;
mod generics;
mod interface;
mod object;
mod options;
mod output;
mod renaming;
mod signature;

use proc_macro2::TokenStream;
use quote::quote;
use syn::Item;

use crate::errors::Errors;

pub(crate) fn expand(options: TokenStream, item: Item) -> TokenStream {
    let mut errors = Errors::default();
    let options = errors.keep(syn::parse2(options)).unwrap_or_default();
    let expansion = match item {
        Item::Fn(function) => function::expand(&options, &function, &mut errors),
        Item::Impl(block) => object::expand(&options, block, &mut errors),
        Item::Trait(declaration) => interface::expand(&options, &declaration, &mut errors),
        other => {
            let problem = "`#[sandboxed]` belongs on a function, an `impl` block or a trait";
            errors.at(quote!(sandboxed), problem);
            quote!(#other)
        }
    };
    quote!(#errors #expansion)
}
