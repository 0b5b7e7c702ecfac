//! The `Protocol` impl: the table that the run-time check reads, and the codec of each message.

use proc_macro2::TokenStream;
use quote::{ToTokens, format_ident, quote};
use syn::{Ident, Path};

use super::generics::{self, Parameters};
use super::limit;
use crate::fields::{Codec, any_codec, notice_codec};
use crate::protocol::fingerprint;
use crate::protocol::model::{Message, MessageKind, Protocol, Side, label};

pub(super) fn implementation(protocol: &Protocol<'_>, diagram: &str) -> TokenStream {
    let (core, spec) = (&protocol.core, spec(protocol, diagram));
    let shapes = (0u16..).zip(&protocol.messages).map(|(tag, message)| {
        let fields = message.record.outline(core, codec_of(message));
        let answers = message.companions().into_iter().map(|(_, ty)| any_codec(core, ty));
        quote!(#tag => { #fields #(__shape.answer(#answers);)* })
    });
    let declared = Impl {
        name: protocol.name().clone(),
        has_variant: |message| !message.is_outcome(),
        spec: quote!(&#spec),
        // Only a variant that the macro has already refused is left.
        encode_other: quote!(_ => ::core::unreachable!()),
        decode_other: quote!(::core::result::Result::Err(#core::__private::unknown_variant(__tag))),
        shape: quote!(match __tag { #(#shapes)* _ => {} }),
    };
    let (declared, carrier) =
        (declared.expand(protocol), protocol.has_outcomes().then(|| carrier(protocol)));
    quote!(#declared #carrier)
}

/// An impl of `Protocol`, for an enum that has some of the messages as its variants.
struct Impl {
    name: Ident,
    has_variant: fn(&Message<'_>) -> bool,
    spec: TokenStream,
    /// The match arm for any other variant.
    encode_other: TokenStream,
    /// The result for any other tag.
    decode_other: TokenStream,
    shape: TokenStream,
}

impl Impl {
    fn expand(self, protocol: &Protocol<'_>) -> TokenStream {
        let (Self { name, has_variant, spec, encode_other, decode_other, shape }, core) =
            (self, &protocol.core);
        let messages = (0u16..).zip(&protocol.messages).filter(|(_, message)| has_variant(message));
        let (encode, decode): (Vec<_>, Vec<_>) =
            messages.map(|(tag, message)| codec_arms(protocol, tag, message)).unzip();
        let (all, conditions) = (Parameters::all(protocol), generics::conditions(protocol, core));
        quote! {
            #[automatically_derived]
            #[allow(deprecated)]
            impl #all #core::Protocol for #name #all #conditions {
                const SPEC: &'static #core::Spec = #spec;

                #[allow(unreachable_patterns)]
                fn __encode(
                    self,
                    __out: &mut #core::wire::Encoder,
                ) -> ::core::result::Result<::core::primitive::u16, #core::wire::EncodeError> {
                    match self { #(#encode)* #encode_other }
                }

                fn __decode(
                    __tag: ::core::primitive::u16,
                    __in: &mut #core::wire::Decoder<'_>,
                ) -> ::core::result::Result<Self, #core::wire::DecodeError> {
                    match __tag { #(#decode)* _ => #decode_other }
                }

                fn __shape(__tag: ::core::primitive::u16, __shape: &mut #core::__private::Shape) {
                    #shape
                }
            }
        }
    }
}

fn codec_of(message: &Message<'_>) -> Codec {
    if matches!(message.kind, MessageKind::Notice) { notice_codec } else { any_codec }
}

/// The name of the enum that every message is received as, and an outcome sent as.
pub(super) fn carrier_name(protocol: &Protocol<'_>) -> Ident {
    match protocol.has_outcomes() {
        true => format_ident!("__{}Message", protocol.name()),
        false => protocol.name().clone(),
    }
}

/// The user's enum has no variants for outcomes. This one has those, and one for all of the user's.
fn carrier(protocol: &Protocol<'_>) -> TokenStream {
    let (core, declared, name) = (&protocol.core, protocol.name(), carrier_name(protocol));
    let (all, conditions) = (Parameters::all(protocol), generics::conditions(protocol, core));
    let variants = protocol.messages.iter().filter(|it| it.is_outcome()).map(|outcome| {
        let (name, mut fields) = (outcome.name(), outcome.variant.fields.clone());
        fields.iter_mut().for_each(|field| field.attrs.clear());
        quote!(#name #fields)
    });
    let of_declared = quote!(<#declared #all as #core::Protocol>);
    let implementation = Impl {
        name: name.clone(),
        has_variant: |message| message.is_outcome(),
        spec: quote!(#of_declared::SPEC),
        encode_other: quote!(Self::__Declared(__message) => #of_declared::__encode(__message, __out)),
        decode_other: quote!(#of_declared::__decode(__tag, __in).map(Self::__Declared)),
        shape: quote!(#of_declared::__shape(__tag, __shape)),
    };
    let implementation = implementation.expand(protocol);
    quote! {
        #[allow(dead_code, deprecated, non_camel_case_types, clippy::all, clippy::pedantic)]
        enum #name #all #conditions { __Declared(#declared #all), #(#variants),* }

        #implementation
    }
}

fn codec_arms(
    protocol: &Protocol<'_>,
    tag: u16,
    message: &Message<'_>,
) -> (TokenStream, TokenStream) {
    let (core, name, record, codec) =
        (&protocol.core, message.name(), &message.record, codec_of(message));
    let path = quote!(Self::#name);
    let pattern = record.pattern(&path);
    let (encode, decode) = if protocol.is_described {
        (record.write_named(core, codec), record.read_named(core, &path, codec, false))
    } else {
        (record.write(core, codec), record.read(core, &path, codec))
    };
    (
        quote!(#pattern => { #encode ::core::result::Result::Ok(#tag) }),
        quote!(#tag => ::core::result::Result::Ok(#decode),),
    )
}

fn spec(protocol: &Protocol<'_>, diagram: &str) -> TokenStream {
    let (core, start) = (&protocol.core, protocol.start);
    let name = label(protocol.name());
    let sides = protocol.sides.iter().map(label);
    let states = protocol.states.iter().map(|state| label(&state.name));
    let messages = protocol.messages.iter().map(|message| message_spec(core, message));
    let fingerprint = fingerprint::of(protocol);
    let version = option(protocol.version.as_ref());
    let is_described = protocol.is_described;
    let max_calls = option(protocol.max_calls.as_ref().map(limit::calls));
    let max_shared = option(protocol.max_shared.as_ref());
    quote!(#core::__private::spec(#core::__private::Declared {
        name: #name,
        sides: [#(#sides),*],
        states: &[#(#states),*],
        start: #start,
        messages: &[#(#messages),*],
        fingerprint: #fingerprint,
        version: #version,
        is_described: #is_described,
        max_calls: #max_calls,
        max_shared: #max_shared,
        diagram: #diagram,
    }))
}

fn message_spec(core: &Path, message: &Message<'_>) -> TokenStream {
    let name = label(message.name());
    let kind = match &message.kind {
        MessageKind::Step | MessageKind::Choice | MessageKind::Outcome { .. } => quote!(Step),
        MessageKind::Call { .. } | MessageKind::Stream { .. } => quote!(Call),
        MessageKind::Event => quote!(Event),
        MessageKind::Notice => quote!(Notice),
    };
    let is_stream = matches!(message.kind, MessageKind::Stream { .. });
    let (has_upload, moves) =
        (message.upload.is_some(), message.moves.iter().map(|(from, to)| quote!((#from, #to))));
    let (sender, states) = (side(core, message.sender), &message.states);
    // The outcomes of a call have its `max_reply`, and report a mistake in it.
    let max_reply = message.max_reply.as_ref().filter(|_| message.is_call());
    let [max_size, max_reply] = [message.max_size.as_ref(), max_reply]
        .map(|bytes| option(bytes.map(|bytes| limit::size(core, message, bytes))));
    quote!(#core::__private::MessageSpec {
        name: #name,
        kind: #core::__private::MessageKind::#kind,
        is_stream: #is_stream,
        has_upload: #has_upload,
        sender: #sender,
        states: &[#(#states),*],
        moves: &[#(#moves),*],
        max_size: #max_size,
        max_reply: #max_reply,
    })
}

pub(super) fn side(core: &Path, side: Side) -> TokenStream {
    match side {
        Side::First => quote!(#core::__private::Side::First),
        Side::Second => quote!(#core::__private::Side::Second),
    }
}

fn option(value: Option<impl ToTokens>) -> TokenStream {
    match value {
        Some(value) => quote!(::core::option::Option::Some(#value)),
        None => quote!(::core::option::Option::None),
    }
}
