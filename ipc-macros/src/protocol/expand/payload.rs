//! Names payload types from inside the generated modules.
//!
//! Each type gets a private alias beside the declaration. It therefore means what the user meant,
//! even when a state has the same name, and rustdoc and errors still show the type itself.

use proc_macro2::{Ident, TokenStream};
use quote::{format_ident, quote};

use crate::fields::{any_codec, bindings};
use crate::protocol::model::{Message, Protocol};

pub(super) fn aliases(protocol: &Protocol<'_>) -> TokenStream {
    let (core, name) = (&protocol.core, protocol.name());
    let mut items = TokenStream::new();
    for message in &protocol.messages {
        let fields = message.variant.fields.iter().enumerate();
        let fields = fields.map(|(index, field)| (index.to_string(), &field.ty));
        for (part, ty) in fields.chain(message.reply().map(|ty| ("reply".to_owned(), ty))) {
            let alias = alias(protocol, message, &part);
            items.extend(quote!(#[allow(dead_code, non_camel_case_types)] type #alias = #ty;));
        }
        if let Some(ty) = message.reply() {
            let (function, codec) = (reply_function(message), any_codec(core, ty));
            items.extend(quote! {
                impl #name {
                    #[allow(non_snake_case)]
                    fn #function() -> #core::__private::Codec<#ty> { #codec }
                }
            });
        }
    }
    items
}

/// `name: Type` for each field of `message`.
pub(super) fn parameters(protocol: &Protocol<'_>, message: &Message<'_>) -> Vec<TokenStream> {
    let bindings = bindings(&message.variant.fields);
    bindings
        .iter()
        .zip(field_types(protocol, message))
        .map(|(name, ty)| quote!(#name: #ty))
        .collect()
}

pub(super) fn field_types(protocol: &Protocol<'_>, message: &Message<'_>) -> Vec<TokenStream> {
    let aliases =
        (0..message.variant.fields.len()).map(|index| alias(protocol, message, &index.to_string()));
    aliases.map(|alias| quote!(super::super::#alias)).collect()
}

pub(super) fn reply_type(protocol: &Protocol<'_>, message: &Message<'_>) -> TokenStream {
    let alias = alias(protocol, message, "reply");
    quote!(super::super::#alias)
}

pub(super) fn reply_codec(protocol: &Protocol<'_>, message: &Message<'_>) -> TokenStream {
    let (name, function) = (protocol.name(), reply_function(message));
    quote!(super::super::#name::#function())
}

fn reply_function(message: &Message<'_>) -> Ident {
    format_ident!("__reply_to_{}", message.name())
}

fn alias(protocol: &Protocol<'_>, message: &Message<'_>, part: &str) -> Ident {
    format_ident!("__{}_{}_{part}", protocol.name(), message.name())
}
