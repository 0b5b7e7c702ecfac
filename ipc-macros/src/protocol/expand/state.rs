//! The endpoint for one side in one state, and the half that splits off it.

use proc_macro2::TokenStream;
use quote::{format_ident, quote};
use syn::Ident;

use super::outgoing::{self, Receiver};
use super::{Scope, incoming};
use crate::protocol::model::StateId;

pub(super) fn endpoint(scope: &Scope<'_>, id: StateId) -> TokenStream {
    let Scope { protocol, side, core, vis, .. } = scope;
    let state = &protocol.states[id];
    let name = &state.name;
    let methods = protocol.sent_in(id, *side).into_iter().map(|message| {
        let next = message.leaves(id).map(|next| Receiver::Leaving(&protocol.states[next].name));
        outgoing::method(scope, message, &next.unwrap_or(Receiver::Staying))
    });
    let doc = match state.mover {
        Some(mover) => format!(
            "`{}` in `{name}`, which `{}` moves.",
            protocol.side(*side),
            protocol.side(mover)
        ),
        None => format!("`{}` in `{name}`, where the session is over.", protocol.side(*side)),
    };
    let must_use =
        state.mover.map(|_| quote!(#[must_use = "dropping an endpoint closes its link"]));
    let impls = scope.endpoint_impls(name, &quote!(&self.0));
    let (receiving, sender, receiver) =
        (receiving(scope, id), sender(scope, id), receiver(scope, id));
    quote! {
        #[doc = #doc]
        #must_use
        #[derive(::core::fmt::Debug)]
        #vis struct #name(#core::__private::Link);

        impl #name { #(#methods)* }
        #impls
        #receiving
        #sender
        #receiver
    }
}

fn receiving(scope: &Scope<'_>, id: StateId) -> Option<TokenStream> {
    let Scope { protocol, side, core, vis, .. } = scope;
    let name = &protocol.states[id].name;
    let messages = protocol.sent_in(id, side.other());
    if messages.is_empty() {
        return None;
    }
    let consumes = messages.iter().any(|message| message.leaves(id).is_some());
    let next =
        |state: Option<StateId>| consumes.then(|| &protocol.states[state.unwrap_or(id)].name);
    let messages: Vec<_> =
        messages.into_iter().map(|message| (message, next(message.leaves(id)))).collect();
    let enumeration = incoming::enumeration(scope, name, &messages);
    let methods = if consumes {
        let output = incoming::enum_name(name);
        quote!(impl #name { #core::__receive_by_value!(#vis, #output); })
    } else {
        receive_in_place(scope, name, name)
    };
    Some(quote!(#enumeration #methods))
}

fn receive_in_place(scope: &Scope<'_>, holder: &Ident, state: &Ident) -> TokenStream {
    let Scope { core, vis, .. } = scope;
    let output = incoming::enum_name(state);
    quote!(impl #holder { #core::__receive_in_place!(#vis, #output, |this| this.0, ()); })
}

/// Notices and calls cope with a state that has moved on, so any thread may send them.
fn sender(scope: &Scope<'_>, id: StateId) -> Option<TokenStream> {
    let Scope { protocol, side, core, vis, .. } = scope;
    let messages = protocol.sent_in(id, *side).into_iter().filter(|message| !message.is_step());
    let methods: Vec<_> =
        messages.map(|message| outgoing::method(scope, message, &Receiver::Staying)).collect();
    let state = &protocol.states[id].name;
    let name = format_ident!("{state}Sender");
    let doc = format!(
        "Sends the calls and notices of [`{state}`] from any thread.\n\n\
         Once the session has left the states that declare them, a notice is dropped and a call \
         fails as `Crossed`."
    );
    (!methods.is_empty()).then(|| {
        quote! {
            #[doc = #doc]
            #[derive(::core::fmt::Debug, ::core::clone::Clone)]
            #vis struct #name(#core::__private::Sender);

            impl #name { #(#methods)* }

            impl #state {
                /// Splits off a handle that sends calls and notices while this endpoint receives.
                #vis fn sender(&self) -> #name { #name(self.0.sender()) }
            }
        }
    })
}

/// Nothing that arrives in a state that this side moves can change it, so any thread may receive.
fn receiver(scope: &Scope<'_>, id: StateId) -> Option<TokenStream> {
    let Scope { protocol, side, core, vis, .. } = scope;
    if protocol.states[id].mover != Some(*side) || protocol.sent_in(id, side.other()).is_empty() {
        return None;
    }
    let state = &protocol.states[id].name;
    let name = format_ident!("{state}Receiver");
    let methods = receive_in_place(scope, &name, state);
    let doc = format!(
        "Receives the calls and notices of [`{state}`] on any thread.\n\n\
         Once the endpoint has left the state, receiving fails as `Crossed`."
    );
    Some(quote! {
        #[doc = #doc]
        #[derive(::core::fmt::Debug)]
        #vis struct #name(#core::__private::Link);

        #methods

        impl #state {
            /// Splits off a handle that receives while this endpoint sends.
            #vis fn receiver(&self) -> #name { #name(self.0.receiver()) }
        }
    })
}
