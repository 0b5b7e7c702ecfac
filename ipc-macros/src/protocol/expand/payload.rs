//! Names payload types from inside the generated modules.
//!
//! Each type gets a private alias beside the declaration. It therefore means what the user meant,
//! even when a state has the same name, and rustdoc and errors still show the type itself.

use proc_macro2::{Ident, TokenStream};
use quote::{format_ident, quote};
use syn::Type;

use super::generics::{self, Parameters};
use crate::fields::any_codec;
use crate::protocol::model::{Message, Protocol, UPLOAD};

pub(super) fn aliases(protocol: &Protocol<'_>) -> TokenStream {
    let (core, name) = (&protocol.core, protocol.name());
    let (mut aliases, mut codecs) = (TokenStream::new(), TokenStream::new());
    for message in &protocol.messages {
        let fields = message.record.fields.iter().enumerate();
        let fields = fields.map(|(index, field)| (index.to_string(), &field.ty));
        for (part, ty) in
            fields.chain(message.companions().into_iter().map(|(part, ty)| (part.to_owned(), ty)))
        {
            let alias = alias(protocol, message, &part, ty);
            aliases.extend(quote!(#[allow(dead_code, non_camel_case_types)] type #alias = #ty;));
        }
        for (part, ty) in message.companions() {
            let (function, mut codec) = (codec_function(message, part), any_codec(core, ty));
            if protocol.is_described {
                codec = quote!(#codec.through(
                    |__value, __out| __out.sole_field(#codec, __value),
                    |__in| __in.sole_field(#codec),
                ));
            }
            codecs.extend(quote! {
                #[allow(non_snake_case)]
                fn #function() -> #core::__private::Codec<#ty> { #codec }
            });
        }
    }
    let (all, conditions) = (Parameters::all(protocol), generics::conditions(protocol, core));
    quote!(#aliases impl #all #name #all #conditions { #codecs })
}

/// `name: Type` for each field of `message`.
pub(super) fn parameters(protocol: &Protocol<'_>, message: &Message<'_>) -> Vec<TokenStream> {
    let types = field_types(protocol, message);
    message.record.bindings.iter().zip(types).map(|(name, ty)| quote!(#name: #ty)).collect()
}

pub(super) fn field_types(protocol: &Protocol<'_>, message: &Message<'_>) -> Vec<TokenStream> {
    let fields = message.record.fields.iter().enumerate();
    let aliases =
        fields.map(|(index, field)| alias(protocol, message, &index.to_string(), &field.ty));
    aliases.map(|alias| quote!(super::super::#alias)).collect()
}

/// The type of a call's reply, or the types of a stream's item and error, with commas between.
pub(super) fn answer_types(protocol: &Protocol<'_>, message: &Message<'_>) -> TokenStream {
    let aliases =
        message.answers().into_iter().map(|(part, ty)| alias(protocol, message, part, ty));
    quote!(#(super::super::#aliases),*)
}

/// The codecs of the [`answer_types`], with commas between. `declaration` is the protocol's type.
pub(super) fn answer_codecs(declaration: &TokenStream, message: &Message<'_>) -> TokenStream {
    let functions = message.answers().into_iter().map(|(part, _)| codec_function(message, part));
    quote!(#(<#declaration>::#functions()),*)
}

/// The type and the codec of an upload's items. `declaration` is the protocol's type.
pub(super) fn upload(
    protocol: &Protocol<'_>,
    declaration: &TokenStream,
    message: &Message<'_>,
) -> Option<[TokenStream; 2]> {
    let (alias, codec) =
        (alias(protocol, message, UPLOAD, message.upload?), codec_function(message, UPLOAD));
    Some([quote!(super::super::#alias), quote!(<#declaration>::#codec())])
}

fn codec_function(message: &Message<'_>, part: &str) -> Ident {
    format_ident!("__{part}_of_{}", message.name())
}

fn alias(protocol: &Protocol<'_>, message: &Message<'_>, part: &str, ty: &Type) -> TokenStream {
    let (name, used) = (
        format_ident!("__{}_{}_{part}", protocol.name(), message.name()),
        Parameters::used_by(protocol, [ty]),
    );
    quote!(#name #used)
}
