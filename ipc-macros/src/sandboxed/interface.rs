//! `#[sandboxed]` on a trait: a *host interface*, which the caller implements and the child calls back.

use proc_macro2::TokenStream;
use quote::{format_ident, quote};
use syn::{GenericParam, ItemTrait, Path, ReceiverKind, Safety, TraitItem, TraitItemFn};

use super::argument::traits;
use super::callback::Method;
use super::generics::{self, GENERIC};
use super::options::Options;
use super::signature::{output_of, typed};
use crate::errors::Errors;

pub(super) fn expand(
    options: &Options,
    declaration: &ItemTrait,
    errors: &mut Errors,
) -> TokenStream {
    options.refuse_all_but(&["crate"], "a trait's methods run in the caller", errors);
    if !declaration.generics.params.is_empty() {
        errors.at(&declaration.generics, GENERIC);
    }
    let is_marker =
        |name: &syn::Ident| ["Send", "Sync", "Unpin", "Debug"].iter().any(|it| name == it);
    for (path, _) in traits(&declaration.supertraits).filter(|(_, last)| !is_marker(&last.ident)) {
        errors.at(
            path,
            "the sandbox calls back only this trait's own methods; declare them all here",
        );
    }
    let methods: Vec<_> = declaration.items.iter().filter_map(|item| check(item, errors)).collect();
    if !errors.is_empty() {
        return quote!(#declaration);
    }

    let (core, name) = (&options.core(), &declaration.ident);
    let (calls, answers): (Vec<_>, Vec<_>) = (0..)
        .zip(&methods)
        .map(|(index, (function, method))| both_sides(core, index, function, method))
        .unzip();
    quote! {
        #declaration

        #[doc(hidden)]
        impl #name for #core::__private::Callback { #(#calls)* }

        #[doc(hidden)]
        #[diagnostic::do_not_recommend]
        impl #core::__private::Interface for dyn #name + '_ {
            type Proxy = #core::__private::Callback;

            fn proxy(callback: #core::__private::Callback) -> Self::Proxy {
                callback
            }

            #[allow(deprecated)]
            fn answer(
                &self,
                __call: &mut #core::__private::Conversation,
                mut __asked: #core::__private::Asked,
            ) -> ::core::result::Result<(), #core::process::Failure> {
                match __asked.method() {
                    #(#answers,)*
                    _ => ::core::result::Result::Err(__call.no_such_callback()),
                }
            }
        }
    }
}

fn check<'a>(item: &'a TraitItem, errors: &mut Errors) -> Option<(&'a TraitItemFn, Method)> {
    let TraitItem::Fn(function) = item else {
        errors.at(item, "a host interface has only methods; move this out of the trait");
        return None;
    };
    let signature = &function.sig;
    let is_shared = |it: &syn::Receiver| matches!(it.kind, ReceiverKind::Reference(_, _, None));
    if !signature.receiver().is_some_and(is_shared) {
        let problem = "the sandbox may call a host again while it runs, so each method takes `&self`; keep what \
            changes in a `Mutex`";
        errors.at(&signature.ident, problem);
    } else if let Some(parameter) =
        signature.generics.params.iter().find(|it| !matches!(it, GenericParam::Lifetime(_)))
    {
        errors.at(parameter, GENERIC);
    } else if let Some(keyword) = signature.asyncness {
        errors.at(
            keyword,
            "a host interface's methods block; to wait, pass an `impl AsyncFn` to each call",
        );
    } else if let Safety::Unsafe(keyword) = signature.safety {
        errors.at(
            keyword,
            "a compromised sandbox keeps no promise, so a host's method must be safe to call",
        );
    } else if let Some(own_type) = generics::find(signature, &format_ident!("Self")) {
        errors.at(own_type, "the host stays in the caller; name a type that can cross");
    } else {
        return Some((
            function,
            Method::new(typed(signature).map(|it| &*it.ty), output_of(signature), errors),
        ));
    }
    None
}

/// The method as the child has it, and the arm that answers it in the caller.
fn both_sides(
    core: &Path,
    index: u16,
    function: &TraitItemFn,
    method: &Method,
) -> (TokenStream, TokenStream) {
    let syn::Signature { ident, generics, output, .. } = &function.sig;
    let conditions: Vec<_> = function.attrs.iter().filter(|it| it.path().is_ident("cfg")).collect();
    let (receiver, parameters, bounds) =
        (function.sig.receiver(), method.parameters(false), &generics.where_clause);
    let this = receiver.map(|receiver| receiver.self_token);
    let first = quote!(#core::Message::encode(#index.to_le_bytes(), __out)?;);
    let call = method.call(core, &quote!(#this), &first);
    let answer = method.answer(core, false, |values| quote!(Self::#ident(self, #values)));
    (
        quote! {
            #(#conditions)*
            fn #ident #generics(#receiver, #parameters) #output #bounds {
                #call
            }
        },
        quote!(#(#conditions)* ::core::option::Option::Some(#index) => #answer),
    )
}
