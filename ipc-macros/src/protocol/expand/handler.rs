//! The handler traits of a side that has one state, with a method for each message that can come.

use proc_macro2::TokenStream;
use quote::{format_ident, quote};
use syn::Fields;

use super::generics::Parameters;
use super::{Scope, docs, incoming, payload};
use crate::protocol::model::{Message, MessageKind};

/// The method for one message, in both `Handler` and `AsyncHandler`.
struct Method {
    docs: TokenStream,
    /// The parameters after `self`.
    parameters: Vec<TokenStream>,
    output: TokenStream,
    /// Matches the received message, and binds the `arguments`.
    pattern: TokenStream,
    arguments: Vec<TokenStream>,
}

pub(super) fn service(scope: &Scope<'_>) -> Option<TokenStream> {
    let Scope { protocol, side, .. } = scope;
    let [state] = protocol.states.as_slice() else { return None };
    let messages = protocol.sent_in(protocol.start, side.other());
    if messages.is_empty() {
        return None;
    }
    let used = Parameters::used_by(protocol, messages.iter().flat_map(|message| message.types()));
    let methods: Vec<_> =
        messages.iter().map(|&message| (message, method(scope, message))).collect();
    let blocking = blocking(scope, &state.name, &used, &methods);
    let is_free =
        ["AsyncHandler", "serve_async"].iter().all(|name| scope.is_free(&format_ident!("{name}")));
    let awaited = is_free.then(|| awaited(scope, &state.name, &used, &methods));
    Some(quote!(#blocking #awaited))
}

fn method(scope: &Scope<'_>, message: &Message<'_>) -> Method {
    let Scope { protocol, core, .. } = scope;
    let (name, types) = (message.name(), payload::answer_types(protocol, message));
    let mut parameters = payload::parameters(protocol, message);
    let mut arguments: Vec<_> =
        message.record.bindings.iter().map(|binding| quote!(#binding)).collect();
    if let Some([item, _]) = payload::upload(protocol, &scope.declaration, message) {
        parameters.push(quote!(upload: #core::Uploaded<#item>));
        arguments.push(quote!(upload));
    }
    let reply = message.is_call().then(|| quote!(reply));
    let pattern = match message.variant.fields {
        Fields::Named(_) => quote!(#name { #(#arguments,)* #reply }),
        Fields::Unit if reply.is_none() => quote!(#name),
        Fields::Unnamed(_) | Fields::Unit => quote!(#name(#(#arguments,)* #reply)),
    };
    let (verb, output) = match message.kind {
        MessageKind::Call { .. } => ("Answers", types),
        MessageKind::Stream { .. } => {
            parameters.push(quote!(reply: #core::StreamReply<#types>));
            arguments.push(quote!(reply));
            ("Answers", quote!(#core::Result<()>))
        }
        _ => ("Handles", quote!(())),
    };
    Method {
        docs: docs(&message.variant.attrs, &format!("{verb} `{name}`.")),
        parameters,
        output,
        pattern,
        arguments,
    }
}

fn blocking(
    scope: &Scope<'_>,
    state: &syn::Ident,
    used: &Parameters<'_>,
    methods: &[(&Message<'_>, Method)],
) -> TokenStream {
    let Scope { core, vis, .. } = scope;
    let (declarations, arms): (Vec<_>, Vec<_>) = methods
        .iter()
        .map(|(message, method)| {
            let (name, Method { docs, parameters, output, pattern, arguments }) =
                (&message.method, method);
            let call = quote!(__handler.#name(#(#arguments),*));
            let outcome = match message.kind {
                MessageKind::Call { .. } => quote!(reply.send(#call)),
                MessageKind::Stream { .. } => quote!(#core::__private::unless_cancelled(#call)),
                _ => quote!(::core::result::Result::Ok(#call)),
            };
            (
                quote!(#docs fn #name(&mut self, #(#parameters),*) -> #output;),
                quote!(Self::#pattern => #outcome),
            )
        })
        .unzip();
    let incoming = incoming::enum_name(state);
    let serve = scope.inherent(
        state,
        quote! {
            /// Gives each message to `handler`, one at a time, until the peer closes the link.
            #vis fn serve(self, mut handler: impl Handler #used) -> #core::Result<()> {
                #core::__private::until_closed(self, |__link| __link.recv()?.answer_with(&mut handler))
            }
        },
    );
    quote! {
        /// Serves this side, with one method for each message that can come.
        ///
        /// The next message waits until a method returns, so a slow one holds up the rest.
        #vis trait Handler #used { #(#declarations)* }

        impl #used #incoming #used {
            /// Gives this message to `handler`, and sends the answer if it is a call.
            #vis fn answer_with(self, handler: &mut impl Handler #used) -> #core::Result<()> {
                let __handler = handler;
                match self { #(#arms),* }
            }
        }

        #serve
    }
}

fn awaited(
    scope: &Scope<'_>,
    state: &syn::Ident,
    used: &Parameters<'_>,
    methods: &[(&Message<'_>, Method)],
) -> TokenStream {
    let Scope { core, vis, .. } = scope;
    let incoming = incoming::enum_name(state);
    let (declarations, arms): (Vec<_>, Vec<_>) = methods
        .iter()
        .map(|(message, method)| {
            let (name, Method { docs, parameters, output, pattern, arguments }) =
                (&message.method, method);
            let call = quote!(__handler.#name(#(#arguments),*));
            let outcome = match message.kind {
                MessageKind::Call { .. } => {
                    quote!(#core::__private::answer_unless_cancelled(reply, #call).await)
                }
                MessageKind::Stream { .. } => {
                    quote!(#core::__private::stream_unless_cancelled(reply, |reply| #call).await)
                }
                _ => quote!(::core::result::Result::Ok(#call.await)),
            };
            (
                quote!(#docs async fn #name(&self, #(#parameters),*) -> #output;),
                quote!(#incoming::#pattern => #outcome),
            )
        })
        .unzip();
    let kinds = methods.iter().map(|(message, _)| {
        let (name, is_call) = (message.name(), message.is_call());
        quote!(#incoming::#name { .. } => #is_call)
    });
    let serve = scope.inherent(
        state,
        quote! {
            /// Gives each message to `handler` until the peer closes the link.
            ///
            /// Calls run side by side in this task, and one that is cancelled has its future dropped. Any
            /// other message is handled to its end before the next is received.
            #vis async fn serve_async(self, handler: impl AsyncHandler #used) -> #core::Result<()> {
                let __handler = &handler;
                #core::__private::serve_concurrently(
                    self,
                    |__message| match __message { #(#kinds),* },
                    move |__message| async move { match __message { #(#arms),* } },
                )
                .await
            }
        },
    );
    quote!(#core::__if_tokio! {
        /// Serves this side from a task, with one method for each message that can come.
        #[allow(async_fn_in_trait)]
        #vis trait AsyncHandler #used { #(#declarations)* }

        #serve
    })
}
