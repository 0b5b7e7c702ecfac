//! The enum of the messages that can arrive, and the function that converts a message to it.

use proc_macro2::TokenStream;
use quote::{format_ident, quote};
use syn::{Fields, Ident};

use super::generics::Parameters;
use super::{Scope, docs, outcome, payload};
use crate::protocol::model::{Message, MessageKind, StateId, UPLOAD, label};

/// A field that the library adds to a received message.
struct Extra {
    name: Ident,
    doc: &'static str,
    ty: TokenStream,
    value: TokenStream,
}

/// How a received message gives the endpoint that follows it.
#[derive(Clone, Copy)]
pub(super) enum Style {
    /// It does not: the endpoint keeps its type.
    InPlace,
    /// Every message holds it. The endpoint was in this state, here and below.
    Consuming(StateId),
    /// A message that moves the state holds a `Next`.
    Inbox(StateId),
    /// As for `Consuming`, in the enum that all the states of one call share.
    Outcome(StateId),
}

/// The parts of an enum of received messages.
pub(super) struct Sorted {
    pub variants: Vec<TokenStream>,
    /// The function that makes it from a delivery, from its parameters up to its return type.
    pub signature: TokenStream,
    pub body: TokenStream,
    /// The body of its `Debug::fmt`.
    pub debug: TokenStream,
}

/// The name of the enum for one state, or for `Any`.
pub(super) fn enum_name(state: &Ident) -> Ident {
    format_ident!("In{state}")
}

/// The name of the enum for a state's `inbox()`.
pub(super) fn inbox_enum_name(state: &Ident) -> Ident {
    format_ident!("While{state}")
}

/// Generates the enum of the `messages` that `holder` can receive, and the function of `holder` that makes it:
/// `__sort_in_inbox` for an inbox, and otherwise `__sort`.
///
/// Returns the generated items, and the enum's type.
pub(super) fn enumeration(
    scope: &Scope<'_>,
    holder: &Ident,
    messages: &[&Message<'_>],
    style: Style,
) -> (TokenStream, TokenStream) {
    let Scope { protocol, vis, .. } = scope;
    let (name, function, way) = match style {
        Style::Inbox(_) => (inbox_enum_name(holder), quote!(__sort_in_inbox), " through its inbox"),
        _ => (enum_name(holder), quote!(__sort), ""),
    };
    let used = match style {
        Style::InPlace => Parameters::used_by(protocol, messages.iter().flat_map(|it| it.types())),
        _ => Parameters::all(protocol),
    };
    let Sorted { variants, signature, body, debug } = sorted(scope, &name, messages, style);
    let sort = scope.inherent(holder, quote!(fn #function #signature -> #name #used { #body }));
    let doc =
        format!("What [`{holder}`] can receive{way}. `Debug` shows the message's name alone.");
    let items = quote! {
        #[doc = #doc]
        #[must_use]
        #vis enum #name #used { #(#variants),* }

        #[allow(unreachable_patterns, unreachable_code, unused_variables)]
        #sort

        impl #used ::core::fmt::Debug for #name #used {
            #[allow(unreachable_code)]
            fn fmt(&self, f: &mut ::core::fmt::Formatter<'_>) -> ::core::fmt::Result { #debug }
        }
    };
    (items, quote!(#name #used))
}

pub(super) fn sorted(
    scope: &Scope<'_>,
    enumeration: &Ident,
    messages: &[&Message<'_>],
    style: Style,
) -> Sorted {
    let Scope { core, carrier, all, .. } = scope;
    let (variants, arms): (Vec<_>, Vec<_>) =
        messages.iter().map(|message| variant(scope, enumeration, message, style)).unzip();
    let names: Vec<_> = messages.iter().map(|message| variant_name(message, style)).collect();
    let labels = names.iter().copied().map(label);
    let link = match style {
        Style::InPlace => quote!(),
        Style::Inbox(_) => quote!(__link: &#core::__private::Link),
        Style::Consuming(_) | Style::Outcome(_) => quote!(__link: #core::__private::Link),
    };
    Sorted {
        variants,
        signature: quote!((__delivery: #core::__private::Delivery<#carrier #all>, #link)),
        body: quote! {
            let #core::__private::Delivery { message: __message, ticket: __ticket, upload: __upload } = __delivery;
            match __message {
                #(#arms,)*
                _ => ::core::unreachable!("the link delivers only what the state declares"),
            }
        },
        debug: quote!(f.write_str(match *self { #(Self::#names { .. } => #labels,)* })),
    }
}

fn variant_name<'a>(message: &'a Message<'_>, style: Style) -> &'a Ident {
    if matches!(style, Style::Outcome(_)) { &message.variant.ident } else { message.name() }
}

/// The variant for `message`, and the match arm that builds it.
fn variant(
    scope: &Scope<'_>,
    enumeration: &Ident,
    message: &Message<'_>,
    style: Style,
) -> (TokenStream, TokenStream) {
    let (name, fields) = (variant_name(message, style), &message.variant.fields);
    let extras = extras(scope, message, style);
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
    let pattern = pattern(scope, message);
    (quote!(#docs #name #shape), quote!(#pattern => #enumeration::#name #values))
}

/// Matches the message as it is delivered.
fn pattern(scope: &Scope<'_>, message: &Message<'_>) -> TokenStream {
    let (Scope { protocol, declaration, carrier, .. }, name) = (scope, message.name());
    if message.is_outcome() || !protocol.has_outcomes() {
        return message.record.pattern(&quote!(#carrier::#name));
    }
    let declared = message.record.pattern(&quote!(#declaration::#name));
    quote!(#carrier::__Declared(#declared))
}

fn extras(scope: &Scope<'_>, message: &Message<'_>, style: Style) -> Vec<Extra> {
    let Scope { protocol, core, declaration, all, .. } = scope;
    let (types, codecs) = (
        payload::answer_types(protocol, message),
        payload::answer_codecs(&quote!(#declaration #all), message),
    );
    let reply = match message.kind {
        MessageKind::Call { .. } => Some((quote!(Reply), quote!(reply))),
        MessageKind::Stream { .. } => Some((quote!(StreamReply), quote!(stream_reply))),
        _ => None,
    };
    let reply = reply.map(|(ty, make)| Extra {
        name: format_ident!("reply"),
        doc: "Answers the call.",
        ty: quote!(#core::#ty<#types>),
        value: quote!(#core::__private::#make(__ticket, #codecs)),
    });
    let upload = payload::upload(protocol, &quote!(#declaration #all), message);
    let upload = upload.map(|[item, codec]| Extra {
        name: Ident::new(UPLOAD, proc_macro2::Span::call_site()),
        doc: "The items that the caller sends.",
        ty: quote!(#core::Uploaded<#item>),
        value: quote!(#core::__private::uploaded(__upload, #codec)),
    });
    [upload, reply, next(scope, message, style)].into_iter().flatten().collect()
}

fn next(scope: &Scope<'_>, message: &Message<'_>, style: Style) -> Option<Extra> {
    let Scope { protocol, core, all, .. } = scope;
    let name = |state: StateId| &protocol.states[state].name;
    let (ty, value) = match style {
        Style::InPlace => return None,
        Style::Inbox(state) => {
            let (from, to) = (name(state), name(message.leaves(state)?));
            (
                quote!(#core::Next<#from #all, #to #all>),
                quote!(#core::__private::next(#to::__new(__link.successor()))),
            )
        }
        Style::Consuming(state) | Style::Outcome(state) => {
            let to = name(message.leaves(state).unwrap_or(state));
            let ty = match (style, &message.kind) {
                (Style::Outcome(_), MessageKind::Outcome { stays: true, .. }) => {
                    outcome::same_state()
                }
                _ => quote!(#to #all),
            };
            (ty, quote!(#to::__new(__link)))
        }
    };
    let doc = match message.kind {
        MessageKind::Choice => "The endpoint that chooses the outcome.",
        _ => "The endpoint, in the state that follows.",
    };
    Some(Extra { name: format_ident!("next"), doc, ty, value })
}
