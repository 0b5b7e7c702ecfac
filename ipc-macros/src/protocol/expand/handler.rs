//! The handler trait of a side that has one state and receives only calls.

use proc_macro2::TokenStream;
use quote::quote;
use syn::Fields;

use super::{Scope, docs, incoming, payload};
use crate::fields;
use crate::protocol::model::snake_case;

pub(super) fn service(scope: &Scope<'_>) -> Option<TokenStream> {
    let Scope { protocol, side, core, vis, .. } = scope;
    let [state] = protocol.states.as_slice() else { return None };
    let calls = protocol.sent_in(protocol.start, side.other());
    if calls.is_empty() || calls.iter().any(|message| message.reply().is_none()) {
        return None;
    }
    let (methods, arms): (Vec<_>, Vec<_>) = calls
        .iter()
        .map(|call| {
            let (name, method) = (call.name(), snake_case(call.name()));
            let docs = docs(&call.variant.attrs, &format!("Answers `{name}`."));
            let (parameters, reply) =
                (payload::parameters(protocol, call), payload::reply_type(protocol, call));
            let bindings = fields::bindings(&call.variant.fields);
            let pattern = match call.variant.fields {
                Fields::Named(_) => quote!({ #(#bindings,)* reply }),
                Fields::Unnamed(_) | Fields::Unit => quote!((#(#bindings,)* reply)),
            };
            (
                quote!(#docs fn #method(&mut self, #(#parameters),*) -> #reply;),
                quote!(Self::#name #pattern => reply.send(__handler.#method(#(#bindings),*))),
            )
        })
        .unzip();
    let (state, incoming) = (&state.name, incoming::enum_name(&state.name));
    Some(quote! {
        /// Answers this side's calls, one method for each.
        #vis trait Handler { #(#methods)* }

        impl #incoming {
            /// Answers this call with `handler`.
            #vis fn answer_with(self, handler: &mut impl Handler) -> #core::Result<()> {
                let __handler = handler;
                match self { #(#arms),* }
            }
        }

        impl #state {
            /// Answers calls with `handler`, one at a time, until the peer closes the link.
            #vis fn serve(mut self, mut handler: impl Handler) -> #core::Result<()> {
                #core::__private::until_closed(|| self.recv()?.answer_with(&mut handler))
            }
        }
    })
}
