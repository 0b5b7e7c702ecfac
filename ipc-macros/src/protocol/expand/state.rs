//! The endpoint for one side in one state, and the sender and receiver that split off it.

use proc_macro2::TokenStream;
use quote::{format_ident, quote};
use syn::Ident;

use super::incoming::{self, Style};
use super::outgoing::{self, Receiver};
use super::{Scope, outcome};
use crate::protocol::model::{Message, StateId};

pub(super) fn endpoint(scope: &Scope<'_>, id: StateId) -> TokenStream {
    let Scope { protocol, side, .. } = scope;
    let state = &protocol.states[id];
    let name = &state.name;
    let methods = sendable(scope, id).into_iter().map(|message| {
        let next = message.leaves(id).map(|next| Receiver::Leaving(&protocol.states[next].name));
        outgoing::method(scope, message, &next.unwrap_or(Receiver::Staying))
    });
    let doc = match state.mover {
        Some(mover) if let Some(origin) = state.origin => format!(
            "`{}` after a call in [`{}`], until `{}` has chosen its outcome.",
            protocol.side(*side),
            protocol.states[origin].name,
            protocol.side(mover)
        ),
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
    let (waiting, lending) = (outcome::waiting(scope, id), lending(scope, id));
    quote! {
        #[doc = #doc]
        #must_use
        #definition
        #methods
        #impls
        #waiting
        #receiving
        #lending
        #sender
        #receiver
    }
}

/// The messages that the endpoint has methods for. One that waits for an outcome has none.
fn sendable<'a>(scope: &'a Scope<'a>, id: StateId) -> Vec<&'a Message<'a>> {
    let (Scope { protocol, side, .. }, state) = (scope, &scope.protocol.states[id]);
    let is_waiting = state.origin.is_some() && state.mover != Some(*side);
    if is_waiting { Vec::new() } else { protocol.sent_in(id, *side) }
}

fn lending(scope: &Scope<'_>, id: StateId) -> Option<TokenStream> {
    let (Scope { protocol, core, vis, .. }, state) = (scope, &scope.protocol.states[id]);
    let is_left = protocol.messages.iter().any(|message| message.leaves(id).is_some());
    let is_free = ["lend", "lend_async"].iter().all(|name| scope.is_free(&format_ident!("{name}")));
    (is_left && is_free && state.origin.is_none())
        .then(|| scope.inherent(&state.name, quote!(#core::__lend!(#vis, #id);)))
}

/// The enum and the methods for receiving in a state, and the enum's type. `None` if no message can
/// arrive there, or only an outcome.
fn receiving(scope: &Scope<'_>, id: StateId) -> Option<(TokenStream, TokenStream)> {
    let Scope { protocol, side, core, vis, .. } = scope;
    let name = &protocol.states[id].name;
    let messages = protocol.sent_in(id, side.other());
    if messages.iter().all(|message| message.is_outcome()) {
        return None;
    }
    if messages.iter().all(|message| message.leaves(id).is_none()) {
        let (enumeration, received) = incoming::enumeration(scope, name, &messages, Style::InPlace);
        let (methods, receive) =
            (receive_in_place(scope, name, id, &received), scope.receive_impl(name, &received));
        return Some((quote!(#enumeration #methods #receive), received));
    }
    let (enumeration, received) =
        incoming::enumeration(scope, name, &messages, Style::Consuming(id));
    let methods = scope.inherent(name, quote!(#core::__receive_by_value!(#vis, #received, #id);));
    let inbox = inbox(scope, id, &messages);
    Some((quote!(#enumeration #methods #inbox), received))
}

/// The way to receive without being consumed, for an endpoint that a message can move.
fn inbox(scope: &Scope<'_>, id: StateId, messages: &[&Message<'_>]) -> Option<TokenStream> {
    let (Scope { core, vis, .. }, name) = (scope, &scope.protocol.states[id].name);
    if !scope.is_free(&format_ident!("inbox")) || !scope.is_free(&incoming::inbox_enum_name(name)) {
        return None;
    }
    let (enumeration, received) = incoming::enumeration(scope, name, messages, Style::Inbox(id));
    let method = scope.inherent(
        name,
        quote! {
            /// Receives while this endpoint stays where it is. Only a message that moves the state gives a `next`.
            #vis fn inbox(&mut self) -> #core::Inbox<'_, #received> {
                #core::__private::inbox(&self.0, #id, |link, taken| {
                    link.decode(taken, |delivery| Self::__sort_in_inbox(delivery, link))
                })
            }
        },
    );
    Some(quote!(#enumeration #method))
}

fn receive_in_place(
    scope: &Scope<'_>,
    holder: &Ident,
    id: StateId,
    received: &TokenStream,
) -> TokenStream {
    let (Scope { core, vis, all, .. }, state) = (scope, &scope.protocol.states[id].name);
    scope.inherent(holder, quote! {
        #core::__receive_in_place!(#vis, #received, ::core::option::Option::Some(#id), <#state #all>::__sort, |this| this.0, ());
    })
}

/// The state's `Sender` handle. Calls, events and notices cope with a state that has changed
/// meanwhile, so any thread may send them. Steps do not, and are left out.
fn sender(scope: &Scope<'_>, id: StateId) -> Option<TokenStream> {
    let Scope { protocol, vis, all, .. } = scope;
    let messages = sendable(scope, id).into_iter().filter(|message| !message.is_step());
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
        (scope.wrapper(&name, quote!(Link)), receive_in_place(scope, &name, id, received));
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
