//! The code that binds, encodes and decodes a list of fields, for both derives.

use proc_macro2::{Ident, TokenStream};
use quote::{format_ident, quote, quote_spanned};
use syn::{Fields, Path, Type, spanned::Spanned};

use crate::errors::Errors;

/// Picks the codec of a type, given the path of `ipc-core`.
pub(crate) type Codec = fn(&Path, &Type) -> TokenStream;

/// The type's own `Message` impl if it has one, and otherwise its causes or serde.
pub(crate) fn any_codec(core: &Path, ty: &Type) -> TokenStream {
    let marker = quote_spanned!(ty.span()=> ::core::marker::PhantomData::<#ty>);
    quote!(#core::__private::Via::<#ty>::NEW.codec::<#ty>(#marker))
}

/// Serde alone, which rules out capabilities.
pub(crate) fn notice_codec(core: &Path, ty: &Type) -> TokenStream {
    quote!(#core::__private::notice_codec::<#ty>())
}

/// Reports the references among `types`, for which serde's bounds give a baffling error.
pub(crate) fn are_owned<'a>(types: impl Iterator<Item = &'a Type>, errors: &mut Errors) -> bool {
    let references: Vec<_> = types.filter(|ty| matches!(ty, Type::Reference(_))).collect();
    for reference in &references {
        errors.at(
            reference,
            "a reference cannot cross a link; own the data, as `String` or `Vec` does",
        );
    }
    references.is_empty()
}

/// One variable for each field: its name, or `value`, or `value0`, `value1` and so on.
pub(crate) fn bindings(fields: &Fields) -> Vec<Ident> {
    let unnamed = |index| match fields.len() {
        1 => format_ident!("value"),
        _ => format_ident!("value{index}"),
    };
    fields
        .iter()
        .enumerate()
        .map(|(index, field)| field.ident.clone().unwrap_or_else(|| unnamed(index)))
        .collect()
}

/// `path` with its [`bindings`]. It serves as a pattern and as a constructor.
pub(crate) fn pattern(path: &TokenStream, fields: &Fields) -> TokenStream {
    let bindings = bindings(fields);
    match fields {
        Fields::Named(_) => quote!(#path { #(#bindings),* }),
        Fields::Unnamed(_) => quote!(#path(#(#bindings),*)),
        Fields::Unit => quote!(#path),
    }
}

/// Statements that write the [`bindings`] to `__out`.
pub(crate) fn encode(core: &Path, fields: &Fields, codec: Codec) -> TokenStream {
    let codecs = fields.iter().map(|field| codec(core, &field.ty));
    let bindings = bindings(fields);
    quote!(#(__out.field(#codecs, #bindings)?;)*)
}

/// An expression that reads the fields from `__in` and builds `path`.
pub(crate) fn decode(
    core: &Path,
    path: &TokenStream,
    fields: &Fields,
    codec: Codec,
) -> TokenStream {
    let codecs = fields.iter().map(|field| codec(core, &field.ty));
    let members = fields.members();
    quote!(#path { #(#members: __in.field(#codecs)?),* })
}
