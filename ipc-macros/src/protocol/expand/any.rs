//! The any-state enum: one side's endpoint with its state checked at run time.

use proc_macro2::TokenStream;
use quote::{format_ident, quote};

use super::incoming::Style;
use super::outgoing::{self, Receiver};
use super::{Scope, incoming};

pub(super) fn endpoint(scope: &Scope<'_>) -> TokenStream {
    let Scope { protocol, side, core, vis, all, .. } = scope;
    let name = format_ident!("Any");
    let states: Vec<_> = protocol.states.iter().map(|state| &state.name).collect();
    let (ids, labels) = (
        (0..states.len()).collect::<Vec<_>>(),
        states.iter().map(|state| super::super::model::label(state)),
    );
    let docs = states.iter().map(|state| format!("In `{state}`."));
    let methods =
        protocol.sent_by(*side).map(|message| outgoing::method(scope, message, &Receiver::Any));
    let messages: Vec<_> = protocol.sent_by(side.other()).collect();
    let (enumeration, received) = incoming::enumeration(scope, &name, &messages, Style::InPlace);
    let impls = scope
        .endpoint_impls(&name, &quote!(match self { #(Self::#states(endpoint) => &endpoint.0,)* }));
    let receive = scope.receive_impl(&name, &received);
    let inherent = scope.inherent(&name, quote! {
        #(#methods)*

        #core::__receive_in_place!(#vis, #received, ::core::option::Option::None, Self::__sort, |this| #core::Endpoint::__link(&*this), this.__follow());

        fn __follow(&mut self) {
            let shown = match self { #(Self::#states(_) => #ids,)* };
            *self = match #core::Endpoint::__link(self).moved_from(shown) {
                #(::core::option::Option::Some((#ids, link)) => Self::#states(#states::__new(link)),)*
                _ => return,
            };
        }
    });
    quote! {
        /// This side in whichever state it is, for structs, maps and event loops.
        ///
        /// Sending and receiving move it in place. A message that its state does not allow fails
        /// as `WrongState`, and is not sent.
        #[must_use = "dropping an endpoint closes its link"]
        #vis enum #name #all { #(#[doc = #docs] #states(#states #all)),* }

        impl #all ::core::fmt::Debug for #name #all {
            fn fmt(&self, f: &mut ::core::fmt::Formatter<'_>) -> ::core::fmt::Result {
                match self { #(Self::#states(endpoint) => f.debug_tuple(#labels).field(endpoint).finish(),)* }
            }
        }

        #inherent
        #impls
        #receive
        #enumeration

        #(impl #all ::core::convert::From<#states #all> for #name #all {
            fn from(endpoint: #states #all) -> Self { Self::#states(endpoint) }
        })*
    }
}
