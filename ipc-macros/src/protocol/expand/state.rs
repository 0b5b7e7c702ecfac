//! The endpoint for one side in one state, and the sender and receiver that split off it.

use proc_macro2::TokenStream;
use quote::{format_ident, quote};
use syn::Ident;

use super::outgoing::{self, Receiver};
use super::{Scope, incoming};
use crate::protocol::model::StateId;

pub(super) fn endpoint(scope: &Scope<'_>, id: StateId) -> TokenStream {
    let Scope { protocol, side, .. } = scope;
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
    let (receiving, received) = receiving(scope, id).unzip();
    let (sender, receiver) =
        (sender(scope, id), received.and_then(|received| receiver(scope, id, &received)));
    let (definition, methods) =
        (scope.wrapper(name, quote!(Link)), scope.inherent(name, quote!(#(#methods)*)));
    quote! {
        #[doc = #doc]
        #must_use
        #definition
        #methods
        #impls
        #receiving
        #sender
        #receiver
    }
}

/// The enum and the methods for receiving in a state, and the enum's type. `None` if no message can
/// arrive there.
fn receiving(scope: &Scope<'_>, id: StateId) -> Option<(TokenStream, TokenStream)> {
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
    let (enumeration, received) = incoming::enumeration(scope, name, &messages);
    let methods = if consumes {
        scope.inherent(name, quote!(#core::__receive_by_value!(#vis, #received);))
    } else {
        let (methods, receive) =
            (receive_in_place(scope, name, name, &received), scope.receive_impl(name, &received));
        quote!(#methods #receive)
    };
    Some((quote!(#enumeration #methods), received))
}

fn receive_in_place(
    scope: &Scope<'_>,
    holder: &Ident,
    state: &Ident,
    received: &TokenStream,
) -> TokenStream {
    let Scope { core, vis, all, .. } = scope;
    scope.inherent(holder, quote!(#core::__receive_in_place!(#vis, #received, <#state #all>::__sort, |this| this.0, ());))
}

/// The state's `Sender` handle. Calls, events and notices cope with a state that has changed
/// meanwhile, so any thread may send them. Steps do not, and are left out.
fn sender(scope: &Scope<'_>, id: StateId) -> Option<TokenStream> {
    let Scope { protocol, side, vis, all, .. } = scope;
    let messages = protocol.sent_in(id, *side).into_iter().filter(|message| !message.is_step());
    let methods: Vec<_> =
        messages.map(|message| outgoing::method(scope, message, &Receiver::Staying)).collect();
    let state = &protocol.states[id].name;
    let name = format_ident!("{state}Sender");
    let doc = format!(
        "Sends the calls, events and notices of [`{state}`] from any thread.\n\n\
         Once the session has left the states that declare them, a notice is dropped, and a call or an \
         event fails as `Crossed`."
    );
    (!methods.is_empty()).then(|| {
        let (definition, methods) =
            (scope.wrapper(&name, quote!(Sender)), scope.inherent(&name, quote!(#(#methods)*)));
        let split = scope.inherent(
            state,
            quote! {
                /// Splits off a handle that sends all but steps while this endpoint receives.
                #vis fn sender(&self) -> #name #all { #name::__new(self.0.sender()) }
            },
        );
        quote! {
            #[doc = #doc]
            #definition

            impl #all ::core::clone::Clone for #name #all {
                fn clone(&self) -> Self { Self::__new(::core::clone::Clone::clone(&self.0)) }
            }

            #methods
            #split
        }
    })
}

/// The state's `Receiver` handle, if this side moves the state. No incoming message can then change
/// the state, so any thread may receive.
fn receiver(scope: &Scope<'_>, id: StateId, received: &TokenStream) -> Option<TokenStream> {
    let Scope { protocol, side, vis, all, .. } = scope;
    if protocol.states[id].mover != Some(*side) {
        return None;
    }
    let state = &protocol.states[id].name;
    let name = format_ident!("{state}Receiver");
    let (definition, methods) =
        (scope.wrapper(&name, quote!(Link)), receive_in_place(scope, &name, state, received));
    let doc = format!(
        "Receives the calls, events and notices of [`{state}`] on any thread.\n\n\
         Once the endpoint has left the state, receiving fails as `Crossed`."
    );
    let split = scope.inherent(
        state,
        quote! {
            /// Splits off a handle that receives while this endpoint sends.
            #vis fn receiver(&self) -> #name #all { #name::__new(self.0.receiver()) }
        },
    );
    Some(quote!(#[doc = #doc] #definition #methods #split))
}
