//! The enum of a call's outcomes, and the methods of the endpoint that waits for one.

use proc_macro2::TokenStream;
use quote::quote;

use super::Scope;
use super::incoming::{self, Sorted, Style};
use crate::protocol::model::{Message, MessageKind, StateId, outcome_enum};

/// The enum's parameter for the endpoint of whichever state the call was made in.
pub(super) fn same_state() -> TokenStream {
    quote!(SameState)
}

/// What the caller has in the state `id`, if that waits for an outcome.
pub(super) fn waiting(scope: &Scope<'_>, id: StateId) -> Option<TokenStream> {
    let Scope { protocol, side, core, vis, all, conditions, .. } = scope;
    let (state, origin) =
        (&protocol.states[id].name, &protocol.states[protocol.states[id].origin?].name);
    let mut outcomes = protocol.sent_in(id, side.other());
    outcomes.retain(|message| message.is_outcome());
    let Message { kind: MessageKind::Outcome { call, .. }, states, .. } = outcomes.first()? else {
        return None;
    };
    let (name, parameters) = (outcome_enum(call), &all.0);
    let Sorted { variants, signature, body, debug } =
        incoming::sorted(scope, &name, &outcomes, Style::Outcome(id));
    let stays =
        outcomes.iter().any(|it| matches!(it.kind, MessageKind::Outcome { stays: true, .. }));
    let (same, origin) = stays.then(|| (same_state(), quote!(#origin #all))).unzip();
    let (declared, outcome) =
        (quote!(<#(#parameters,)* #same>), quote!(#name<#(#parameters,)* #origin>));

    let doc = format!("How the peer answered `{call}`. `Debug` shows the outcome's name alone.");
    let goes_on = |outcome: &&Message<'_>| {
        outcome.moves.iter().any(|&(_, to)| protocol.states[to].mover.is_some())
    };
    let must_use = outcomes.iter().any(goes_on).then(|| quote!(#[must_use]));
    let enumeration = (states[0] == id).then(|| {
        quote! {
            #[doc = #doc]
            #must_use
            #vis enum #name #declared { #(#variants),* }

            impl #declared ::core::fmt::Debug for #name #declared {
                fn fmt(&self, f: &mut ::core::fmt::Formatter<'_>) -> ::core::fmt::Result { #debug }
            }
        }
    });
    let methods = scope.inherent(
        state,
        quote! {
            #core::__wait_for_outcome!(#vis, #outcome, #id);

            #[allow(unreachable_patterns, unused_variables)]
            fn __sort_outcome #signature -> #outcome { #body }
        },
    );
    Some(quote! {
        #enumeration
        #methods

        #core::__if_tokio! {
            /// Waits for the outcome without blocking the thread. Dropping the future drops the endpoint.
            impl #all ::core::future::IntoFuture for #state #all #conditions {
                type Output = #core::Result<#outcome>;
                type IntoFuture = #core::__private::Awaited<#outcome>;

                fn into_future(self) -> Self::IntoFuture {
                    self.0.outcome_async(#id, Self::__sort_outcome)
                }
            }
        }
    })
}
