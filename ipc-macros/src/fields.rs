//! Chooses the codecs of fields and names their variables, for every macro.

use proc_macro2::{Ident, TokenStream};
use quote::{format_ident, quote, quote_spanned};
use syn::{Field, Path, Type, spanned::Spanned};

use crate::errors::Errors;

/// Picks the codec of a type, given the path of `ipc-core`.
pub(crate) type Codec = fn(&Path, &Type) -> TokenStream;

/// The type's own `Message` impl if it has one. Otherwise an error type is sent as its chain of
/// causes, and any other type through serde.
pub(crate) fn any_codec(core: &Path, ty: &Type) -> TokenStream {
    let marker = quote_spanned!(ty.span()=> ::core::marker::PhantomData::<#ty>);
    quote!(#core::__private::Via::<#ty>::NEW.codec::<#ty>(#marker))
}

/// The codec of a notice's field. It uses only serde, so a notice cannot carry a capability.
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
pub(crate) fn bindings(fields: &[&Field]) -> Vec<Ident> {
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

/// Whether the type's name is `name`, by whatever path.
pub(crate) fn is_named(ty: &Type, name: &str) -> bool {
    match ty {
        Type::Group(group) => is_named(&group.elem, name),
        Type::Path(path) => path.path.segments.last().is_some_and(|last| last.ident == name),
        _ => false,
    }
}
