//! `#[sandboxed]` on a function: the user's function is nested inside a generated one of the same
//! name, which calls it in the sandbox.

use proc_macro2::TokenStream;
use quote::{format_ident, quote};
use syn::ItemFn;

use super::crossing::{self, Callee};
use super::options::{Options, Role};
use super::{generics, signature};
use crate::errors::Errors;

pub(super) fn expand(options: &Options, function: &ItemFn, errors: &mut Errors) -> TokenStream {
    if let Some(receiver) = function.sig.receiver() {
        errors.at(receiver, "to sandbox methods, put `#[sandboxed]` on their `impl` block");
        return quote!(#function);
    }
    if let Some(own_type) = generics::find(&function.sig, &format_ident!("Self")) {
        errors.at(own_type, "to sandbox an object, put `#[sandboxed]` on its `impl` block");
        return quote!(#function);
    }
    let core = &options.core();
    options.refuse_those_of_objects(errors);
    let checked = signature::check(core, &function.sig, &[], errors);
    let (attributes, vis) = (signature::caller_attributes(&function.attrs), &function.vis);
    let caller = checked.for_caller(core, None);

    let mut inner = ItemFn { vis: syn::Visibility::Inherited, ..function.clone() };
    inner.attrs.retain(|attribute| !signature::is_for_caller(attribute));
    if !errors.is_empty() {
        let placeholder = checked.placeholder(core);
        return quote! {
            #attributes
            #[allow(unused)]
            #vis #caller { #inner #placeholder }
        };
    }

    let name = &function.sig.ident;
    let answer = crossing::answer(core, &quote!(#name), None, &checked);
    let item = options.item(Role {
        name,
        signatures: checked.describe(),
        is_async: function.sig.asyncness.is_some(),
        items: quote!(#inner),
        answer,
    });
    let call = crossing::call(core, Callee::Function, &checked);
    quote!(#attributes #vis #caller { #item #call })
}
