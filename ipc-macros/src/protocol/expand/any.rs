//! The any-state enum: one side's endpoint with its state checked at run time.

use proc_macro2::TokenStream;
use quote::{format_ident, quote};

use super::outgoing::{self, Receiver};
use super::{Scope, incoming};

pub(super) fn endpoint(scope: &Scope<'_>) -> TokenStream {
    let Scope { protocol, side, core, vis, .. } = scope;
    let name = format_ident!("Any");
    let states: Vec<_> = protocol.states.iter().map(|state| &state.name).collect();
    let ids: Vec<_> = (0..states.len()).collect();
    let docs = states.iter().map(|state| format!("In `{state}`."));
    let methods =
        protocol.sent_by(*side).map(|message| outgoing::method(scope, message, &Receiver::Any));
    let messages: Vec<_> = protocol.sent_by(side.other()).map(|message| (message, None)).collect();
    let enumeration = incoming::enumeration(scope, &name, &messages);
    let impls = scope
        .endpoint_impls(&name, &quote!(match self { #(Self::#states(endpoint) => &endpoint.0,)* }));
    quote! {
        /// This side in whichever state it is, for structs, maps and event loops.
        ///
        /// Sending and receiving move it in place. A message that its state does not allow fails
        /// as `WrongState`, and is not sent.
        #[derive(::core::fmt::Debug)]
        #[must_use = "dropping an endpoint closes its link"]
        #vis enum #name { #(#[doc = #docs] #states(#states)),* }

        impl #name {
            #(#methods)*

            #core::__receive_in_place!(#vis, InAny, |this| #core::Endpoint::__link(&*this), this.__follow());

            fn __follow(&mut self) {
                let shown = match self { #(Self::#states(_) => #ids,)* };
                *self = match #core::Endpoint::__link(self).moved_from(shown) {
                    #(::core::option::Option::Some((#ids, link)) => Self::#states(#states(link)),)*
                    _ => return,
                };
            }
        }

        #impls
        #enumeration

        #(impl ::core::convert::From<#states> for #name {
            fn from(endpoint: #states) -> Self { Self::#states(endpoint) }
        })*
    }
}
