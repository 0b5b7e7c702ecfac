//! The enum of the messages that can arrive, and the function that sorts one into it.

use proc_macro2::TokenStream;
use quote::{format_ident, quote};
use syn::{Fields, Ident};

use super::{Scope, docs, payload};
use crate::fields;
use crate::protocol::model::{Message, label};

/// A field that the library adds to a received message.
struct Extra {
    name: Ident,
    doc: &'static str,
    ty: TokenStream,
    value: TokenStream,
}

/// The enum for one state, or for `Any`.
pub(super) fn enum_name(state: &Ident) -> Ident {
    format_ident!("In{state}")
}

/// Each message comes with the endpoint that follows it, if receiving consumes the endpoint.
pub(super) fn enumeration(
    scope: &Scope<'_>,
    state: &Ident,
    messages: &[(&Message<'_>, Option<&Ident>)],
) -> TokenStream {
    let Scope { core, declaration, vis, .. } = scope;
    let name = enum_name(state);
    let (variants, arms): (Vec<_>, Vec<_>) =
        messages.iter().map(|&(message, next)| variant(scope, message, next)).unzip();
    let names: Vec<_> = messages.iter().map(|(message, _)| message.name()).collect();
    let labels = names.iter().copied().map(label);
    let carried = if messages.iter().any(|(_, next)| next.is_some()) {
        quote!(#core::__private::Link)
    } else {
        quote!(())
    };
    let doc = format!("What [`{state}`] can receive. `Debug` shows the message's name alone.");
    quote! {
        #[doc = #doc]
        #[must_use]
        #vis enum #name { #(#variants),* }

        impl #name {
            #[allow(unreachable_patterns, unreachable_code, unused_variables)]
            fn __sort(__delivery: #core::__private::Delivery<#declaration>, __link: #carried) -> Self {
                let #core::__private::Delivery { message: __message, ticket: __ticket } = __delivery;
                match __message {
                    #(#arms,)*
                    _ => ::core::unreachable!("the link delivers only what the state declares"),
                }
            }
        }

        impl ::core::fmt::Debug for #name {
            #[allow(unreachable_code)]
            fn fmt(&self, f: &mut ::core::fmt::Formatter<'_>) -> ::core::fmt::Result {
                f.write_str(match *self { #(Self::#names { .. } => #labels,)* })
            }
        }
    }
}

/// The variant for `message`, and the match arm that builds it.
fn variant(
    scope: &Scope<'_>,
    message: &Message<'_>,
    next: Option<&Ident>,
) -> (TokenStream, TokenStream) {
    let (name, fields, declaration) = (message.name(), &message.variant.fields, &scope.declaration);
    let extras = extras(scope, message, next);
    let extra_types = extras.iter().map(|extra| &extra.ty);
    let extra_values = extras.iter().map(|extra| &extra.value);
    let (bindings, types) =
        (fields::bindings(fields), payload::field_types(scope.protocol, message));
    let (shape, values) = match fields {
        Fields::Named(_) => {
            let field_docs = fields.iter().map(|field| docs(&field.attrs, "As it was sent."));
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
    let pattern = fields::pattern(&quote!(#declaration::#name), fields);
    (quote!(#docs #name #shape), quote!(#pattern => Self::#name #values))
}

fn extras(scope: &Scope<'_>, message: &Message<'_>, next: Option<&Ident>) -> Vec<Extra> {
    let Scope { protocol, core, .. } = scope;
    let reply = message.reply().map(|_| {
        let (ty, codec) =
            (payload::reply_type(protocol, message), payload::reply_codec(protocol, message));
        Extra {
            name: format_ident!("reply"),
            doc: "Answers the call.",
            ty: quote!(#core::Reply<#ty>),
            value: quote!(#core::__private::reply(__ticket, #codec)),
        }
    });
    let next = next.map(|next| Extra {
        name: format_ident!("next"),
        doc: "The endpoint, in the state that follows.",
        ty: quote!(#next),
        value: quote!(#next(__link)),
    });
    reply.into_iter().chain(next).collect()
}
