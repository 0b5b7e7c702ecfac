//! The enum of the messages that can arrive, and the function that converts a message to it.

use proc_macro2::TokenStream;
use quote::{format_ident, quote};
use syn::{Fields, Ident};

use super::generics::Parameters;
use super::{Scope, docs, payload};
use crate::protocol::model::{Message, MessageKind, label};

/// A field that the library adds to a received message.
struct Extra {
    name: Ident,
    doc: &'static str,
    ty: TokenStream,
    value: TokenStream,
}

/// The name of the enum for one state, or for `Any`.
pub(super) fn enum_name(state: &Ident) -> Ident {
    format_ident!("In{state}")
}

/// Generates the enum of the `messages` that `state` can receive. If receiving consumes the
/// endpoint, each message is paired with the name of the endpoint that follows it.
///
/// Returns the generated items, and the enum's type.
pub(super) fn enumeration(
    scope: &Scope<'_>,
    state: &Ident,
    messages: &[(&Message<'_>, Option<&Ident>)],
) -> (TokenStream, TokenStream) {
    let Scope { protocol, core, declaration, vis, all, .. } = scope;
    let name = enum_name(state);
    let (variants, arms): (Vec<_>, Vec<_>) =
        messages.iter().map(|&(message, next)| variant(scope, &name, message, next)).unzip();
    let names: Vec<_> = messages.iter().map(|(message, _)| message.name()).collect();
    let labels = names.iter().copied().map(label);
    let (carried, used) = if messages.iter().any(|(_, next)| next.is_some()) {
        (quote!(#core::__private::Link), Parameters::all(protocol))
    } else {
        (
            quote!(()),
            Parameters::used_by(protocol, messages.iter().flat_map(|(message, _)| message.types())),
        )
    };
    let sort = scope.inherent(state, quote! {
        #[allow(unreachable_patterns, unreachable_code, unused_variables)]
        fn __sort(__delivery: #core::__private::Delivery<#declaration #all>, __link: #carried) -> #name #used {
            let #core::__private::Delivery { message: __message, ticket: __ticket } = __delivery;
            match __message {
                #(#arms,)*
                _ => ::core::unreachable!("the link delivers only what the state declares"),
            }
        }
    });
    let doc = format!("What [`{state}`] can receive. `Debug` shows the message's name alone.");
    let items = quote! {
        #[doc = #doc]
        #[must_use]
        #vis enum #name #used { #(#variants),* }

        #sort

        impl #used ::core::fmt::Debug for #name #used {
            #[allow(unreachable_code)]
            fn fmt(&self, f: &mut ::core::fmt::Formatter<'_>) -> ::core::fmt::Result {
                f.write_str(match *self { #(Self::#names { .. } => #labels,)* })
            }
        }
    };
    (items, quote!(#name #used))
}

/// The variant for `message`, and the match arm that builds it.
fn variant(
    scope: &Scope<'_>,
    enumeration: &Ident,
    message: &Message<'_>,
    next: Option<&Ident>,
) -> (TokenStream, TokenStream) {
    let (name, fields, declaration) = (message.name(), &message.variant.fields, &scope.declaration);
    let extras = extras(scope, message, next);
    let extra_types = extras.iter().map(|extra| &extra.ty);
    let extra_values = extras.iter().map(|extra| &extra.value);
    let (bindings, types) =
        (&message.record.bindings, payload::field_types(scope.protocol, message));
    let (shape, values) = match fields {
        Fields::Named(_) => {
            let field_docs =
                message.record.fields.iter().map(|field| docs(&field.attrs, "As it was sent."));
            let extra_docs = extras.iter().map(|extra| extra.doc);
            let extra_names: Vec<_> = extras.iter().map(|extra| &extra.name).collect();
            (
                quote!({ #(#field_docs #bindings: #types,)* #(#[doc = #extra_docs] #extra_names: #extra_types,)* }),
                quote!({ #(#bindings,)* #(#extra_names: #extra_values,)* }),
            )
        }
        Fields::Unit if extras.is_empty() => (quote!(), quote!()),
        Fields::Unnamed(_) | Fields::Unit => {
            (quote!((#(#types,)* #(#extra_types,)*)), quote!((#(#bindings,)* #(#extra_values,)*)))
        }
    };
    let docs = docs(&message.variant.attrs, &format!("The peer sent `{name}`."));
    let pattern = message.record.pattern(&quote!(#declaration::#name));
    (quote!(#docs #name #shape), quote!(#pattern => #enumeration::#name #values))
}

fn extras(scope: &Scope<'_>, message: &Message<'_>, next: Option<&Ident>) -> Vec<Extra> {
    let Scope { protocol, core, declaration, all, .. } = scope;
    let (types, codecs) = (
        payload::answer_types(protocol, message),
        payload::answer_codecs(&quote!(#declaration #all), message),
    );
    let reply = match message.kind {
        MessageKind::Call { .. } => Some((quote!(Reply), quote!(reply))),
        MessageKind::Stream { .. } => Some((quote!(StreamReply), quote!(stream_reply))),
        MessageKind::Step { .. } | MessageKind::Event | MessageKind::Notice => None,
    };
    let reply = reply.map(|(ty, make)| Extra {
        name: format_ident!("reply"),
        doc: "Answers the call.",
        ty: quote!(#core::#ty<#types>),
        value: quote!(#core::__private::#make(__ticket, #codecs)),
    });
    let next = next.map(|next| Extra {
        name: format_ident!("next"),
        doc: "The endpoint, in the state that follows.",
        ty: quote!(#next #all),
        value: quote!(#next::__new(__link)),
    });
    reply.into_iter().chain(next).collect()
}
