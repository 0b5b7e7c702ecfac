//! The code that carries one call's arguments to the child, and its result back.

use proc_macro2::TokenStream;
use quote::{format_ident, quote, quote_spanned};
use syn::spanned::Spanned;
use syn::visit_mut::{self, VisitMut};
use syn::{Ident, Lifetime, Path, Type, TypeReference, parse_quote};

use super::signature::{Argument, Checked};
use crate::fields::any_codec;

/// How an argument is passed to the child. Each variant holds a type with its lifetimes left to
/// inference.
enum Passing {
    /// The argument is moved.
    Owned(Type),
    /// A `&str` or a `&[u8]`. The child reads it in place from the frame, and it needs no check.
    TextOrBytes(Type),
    /// The child reads parts of it in place, as it does for an `Option<&[u8]>`.
    Borrowing(Type),
    /// A reference to this type. The child decodes a copy, and lends that to the function.
    Lent(Type),
    /// A reference to this type, which itself borrows, as a `&[&str]` does.
    LentBorrowing(Type),
}

impl Passing {
    fn of(ty: &Type) -> Self {
        match ty {
            Type::Group(group) => Self::of(&group.elem),
            Type::Paren(parentheses) => Self::of(&parentheses.elem),
            Type::Reference(reference) if is_text_or_bytes(&reference.elem) => {
                Self::TextOrBytes(erase_lifetimes(ty).0)
            }
            Type::Reference(reference) => match erase_lifetimes(&reference.elem) {
                (target, true) => Self::LentBorrowing(target),
                (target, false) => Self::Lent(target),
            },
            _ => match erase_lifetimes(ty) {
                (ty, true) => Self::Borrowing(ty),
                (ty, false) => Self::Owned(ty),
            },
        }
    }

    /// An expression that writes the argument `name` to `__out`.
    fn write(&self, core: &Path, name: &Ident) -> TokenStream {
        let borrowing = |ty, value, is_lent| {
            let ty = quote!(<#ty as #core::__private::Borrowing<'_, _>>);
            quote!(#ty::write(#value, __out, #is_lent, |__trial| #ty::read_back(__trial)))
        };
        match self {
            Self::Owned(ty) => {
                let codec = any_codec(core, ty);
                quote!(__out.field(#codec, #name))
            }
            Self::TextOrBytes(_) => quote!(__out.data(#name)),
            Self::Borrowing(ty) => borrowing(ty, quote!(&#name), false),
            Self::Lent(ty) => quote!(<#ty as #core::__private::Lent<_>>::write(#name, __out)),
            Self::LentBorrowing(ty) => borrowing(ty, quote!(#name), true),
        }
    }

    /// A statement that fails to compile if the argument shares a cell with its caller.
    fn refuse_cells(&self, core: &Path) -> TokenStream {
        let (ty, passed) = match self {
            Self::TextOrBytes(_) => return quote!(),
            Self::Owned(ty) | Self::Borrowing(ty) => (ty, quote!(ByValue)),
            Self::Lent(ty) | Self::LentBorrowing(ty) => (ty, quote!(ByReference)),
        };
        quote!(#core::__private::Argument::<#ty, #core::__private::#passed, _>::NEW.check::<#ty>();)
    }
}

fn is_text_or_bytes(ty: &Type) -> bool {
    let is_named = |ty: &Type, name| matches!(ty, Type::Path(path) if path.path.is_ident(name));
    is_named(ty, "str") || matches!(ty, Type::Slice(slice) if is_named(&slice.elem, "u8"))
}

/// The type with `'_` for each lifetime, and whether it borrows.
fn erase_lifetimes(ty: &Type) -> (Type, bool) {
    struct Eraser(bool);

    impl VisitMut for Eraser {
        fn visit_lifetime_mut(&mut self, lifetime: &mut Lifetime) {
            if lifetime.ident != "static" {
                (*lifetime, self.0) = (parse_quote!('_), true);
            }
        }

        fn visit_type_reference_mut(&mut self, reference: &mut TypeReference) {
            self.0 = true;
            visit_mut::visit_type_reference_mut(self, reference);
        }
    }

    let (mut ty, mut eraser) = (ty.clone(), Eraser(false));
    eraser.visit_type_mut(&mut ty);
    (ty, eraser.0)
}

/// An expression that makes the call on `callee`, an `Item` or an `Object`, and gives its result.
///
/// `method` is the index of an object's method.
pub(super) fn call(
    core: &Path,
    callee: &TokenStream,
    method: Option<u32>,
    signature: &Checked<'_>,
) -> TokenStream {
    let method = method.map(|index| quote!(#core::Message::encode(#index, __out)?;));
    let arguments = signature.arguments.iter().map(|Argument { name, ty }| {
        let passing = Passing::of(ty);
        let (check, write) = (passing.refuse_cells(core), passing.write(core, name));
        quote!(#check #write)
    });
    let result = result_codec(core, &signature.output);
    let (call, wait) = match signature.written.asyncness {
        Some(_) => (quote!(call_async), quote!(.await)),
        None => (quote!(call), quote!()),
    };
    quote! {
        #callee.#call(
            |__out| { #method #(#arguments?;)* ::core::result::Result::Ok(()) },
            |__in| #result.decode(__in),
        ) #wait
    }
}

/// An expression that answers `__request` with `function`, after `receiver` if there is one.
///
/// `keep` turns the function's `__value` into the result that crosses.
pub(super) fn answer(
    core: &Path,
    function: &TokenStream,
    receiver: Option<TokenStream>,
    keep: &TokenStream,
    signature: &Checked<'_>,
) -> TokenStream {
    let arguments = signature.arguments.iter().enumerate().map(|(index, argument)| {
        let name = format_ident!("__argument{index}");
        let borrowing =
            |ty| quote!(<#ty as #core::__private::Borrowing<'_, _>>::read(__request.input));
        let (read, lend) = match Passing::of(&argument.ty) {
            Passing::Owned(ty) => {
                let codec = any_codec(core, &ty);
                (quote!(__request.input.field(#codec)), quote!())
            }
            Passing::TextOrBytes(ty) | Passing::Borrowing(ty) => (borrowing(ty), quote!()),
            Passing::Lent(ty) => {
                (quote!(<#ty as #core::__private::Lent<_>>::read(__request.input)), quote!(&))
            }
            Passing::LentBorrowing(ty) => (borrowing(ty), quote!(&)),
        };
        (quote!(let #name = #read?;), quote!(#lend #name))
    });
    let (reads, values): (Vec<_>, Vec<_>) = arguments.unzip();
    let receiver = receiver.into_iter();
    let mut value = quote!(#function(#(#receiver,)* #(#values),*));
    if signature.written.asyncness.is_some() {
        value = quote!(#core::__private::block_on(#value));
    }
    let result = result_codec(core, &signature.output);
    quote!({
        #(#reads)*
        let __answer = __request.finish()?;
        let __value = #value;
        ::core::result::Result::Ok(__answer.encode(#result, #keep))
    })
}

/// The `Ok` and `Err` types of a `Result` each get their own codec, even behind a type alias.
fn result_codec(core: &Path, output: &Type) -> TokenStream {
    // rustc reports an unmet bound at the argument of `codec`, so every token of that argument gets
    // the span of the user's type.
    let [ok, error] = [quote!(ok), quote!(error)].map(|part| {
        quote_spanned!(output.span()=> {
            let __marker = #core::__private::marker(&__parts.#part);
            __parts.#part.codec(__marker)
        })
    });
    let parts = quote_spanned!(output.span()=> __parts);
    quote!(({
        let #parts = #core::__private::Returned::<#output>::NEW.parts();
        #parts.with(#ok, #error)
    }))
}
