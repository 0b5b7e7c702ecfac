//! The code that carries values: arguments one way, and a result and changed arguments back.
//!
//! A call and a callback use the same code, with the two processes' parts swapped.

use proc_macro2::TokenStream;
use quote::{format_ident, quote, quote_spanned};
use syn::spanned::Spanned;
use syn::visit::{self, Visit};
use syn::visit_mut::{self, VisitMut};
use syn::{
    Ident, Lifetime, Path, Type, TypeImplTrait, TypeReference, TypeTraitObject, parse_quote,
};

use crate::errors::Errors;
use crate::fields::{any_codec, is_named};

/// An argument that crosses as a value.
pub(super) struct Data {
    pub name: Ident,
    pub passing: Passing,
}

/// Each variant holds a type with its lifetimes left to inference.
pub(super) enum Passing {
    /// The argument is moved.
    Owned(Type),
    /// A `&str` or a `&[u8]`. The receiver reads it in place from the frame, and it needs no check.
    TextOrBytes(Type),
    /// The receiver reads parts of it in place, as it does for an `Option<&[u8]>`.
    Borrowing(Type),
    /// A reference to this type. The receiver decodes a copy, and lends that to the function.
    Lent(Type),
    /// An `Option` of such a reference.
    MaybeLent(Type),
    /// Like `Lent`, but the function gets the copy itself.
    Copied(Type),
    /// A reference to this type, which itself borrows, as a `&[&str]` does.
    LentBorrowing(Type),
    /// A `&mut` of this type. The receiver sends its copy back.
    Changed(Type),
}

impl Passing {
    pub(super) fn of(ty: &Type, errors: &mut Errors) -> Self {
        let ty = bare(ty);
        if let Some(inner @ Type::Reference(_)) = inside_option(&mut ty.clone())
            && let Self::Lent(target) = Self::of(inner, &mut Errors::default())
        {
            Walk { errors, is_output: false }.visit_type(ty);
            return Self::MaybeLent(target);
        }
        let Type::Reference(reference) = ty else {
            Walk { errors, is_output: false }.visit_type(ty);
            return match erase_lifetimes(ty) {
                (ty, true) => Self::Borrowing(ty),
                (ty, false) => Self::Owned(ty),
            };
        };
        let shared = TypeReference { mutability: None, ..reference.clone() };
        Walk { errors, is_output: false }.visit_type_reference(&shared);
        match erase_lifetimes(&reference.elem) {
            (target, borrows) if reference.mutability.is_some() => {
                if borrows {
                    errors.at(
                        ty,
                        "what is written back cannot borrow; own the data, as `String` does",
                    );
                } else if is_named(&target, "str") {
                    errors.at(
                        ty,
                        "text that is written back may change its length; take `&mut String`",
                    );
                }
                Self::Changed(target)
            }
            _ if is_text_or_bytes(&reference.elem) => Self::TextOrBytes(erase_lifetimes(ty).0),
            (target, true) => Self::LentBorrowing(target),
            (target, false) => Self::Lent(target),
        }
    }
}

impl Data {
    /// Statements that write it to `__out`.
    fn write(&self, core: &Path) -> TokenStream {
        let Self { name, passing } = self;
        let borrowing = |ty, value, is_lent| {
            let ty = quote!(<#ty as #core::__private::Borrowing<'_, _>>);
            quote!(#ty::write(#value, __out, #is_lent, |__trial| #ty::read_back(__trial)))
        };
        let write = match passing {
            Passing::Owned(ty) => {
                let codec = any_codec(core, ty);
                quote!(__out.field(#codec, #name))
            }
            Passing::TextOrBytes(_) => quote!(__out.data(#name)),
            Passing::Borrowing(ty) => borrowing(ty, quote!(&#name), false),
            Passing::Lent(ty) | Passing::Copied(ty) => {
                quote!(<#ty as #core::__private::Lent<_>>::write(#name, __out))
            }
            Passing::MaybeLent(ty) => {
                quote!(<#ty as #core::__private::Lent<_>>::write_optional(#name, __out))
            }
            Passing::LentBorrowing(ty) => borrowing(ty, quote!(#name), true),
            Passing::Changed(ty) => {
                quote!(<#ty as #core::__private::Changed<_>>::write(&*#name, __out))
            }
        };
        let check = self.refuse_cells(core);
        quote!(#check #write?;)
    }

    /// A statement that fails to compile if it shares a cell with its sender.
    fn refuse_cells(&self, core: &Path) -> TokenStream {
        let (ty, passed) = match &self.passing {
            Passing::TextOrBytes(_) => return quote!(),
            Passing::Owned(ty) | Passing::Borrowing(ty) | Passing::Changed(ty) => {
                (ty, quote!(ByValue))
            }
            Passing::Lent(ty)
            | Passing::MaybeLent(ty)
            | Passing::Copied(ty)
            | Passing::LentBorrowing(ty) => (ty, quote!(ByReference)),
        };
        quote!(#core::__private::Argument::<#ty, #core::__private::#passed, _>::NEW.check::<#ty>();)
    }

    /// An expression that reads it from `__in`.
    pub(super) fn read(&self, core: &Path) -> TokenStream {
        match &self.passing {
            Passing::Owned(ty) => {
                let codec = any_codec(core, ty);
                quote!(__in.field(#codec)?)
            }
            Passing::TextOrBytes(ty) | Passing::Borrowing(ty) | Passing::LentBorrowing(ty) => {
                quote!(<#ty as #core::__private::Borrowing<'_, _>>::read(__in)?)
            }
            Passing::Lent(ty) | Passing::Copied(ty) => {
                quote!(<#ty as #core::__private::Lent<_>>::read(__in)?)
            }
            Passing::MaybeLent(ty) => {
                quote!(<#ty as #core::__private::Lent<_>>::read_optional(__in)?)
            }
            Passing::Changed(ty) => quote!(<#ty as #core::__private::Changed<_>>::read(__in)?),
        }
    }

    /// The variable that holds what was read. The user's name for it could hide the function.
    pub(super) fn received(&self) -> Ident {
        format_ident!("__received_{}", self.name, span = proc_macro2::Span::call_site())
    }

    /// What the function is given.
    pub(super) fn value(&self) -> TokenStream {
        let received = self.received();
        match &self.passing {
            Passing::MaybeLent(ty) => quote!(#received.as_ref().map(|__lent| -> &#ty { __lent })),
            Passing::Lent(_) | Passing::LentBorrowing(_) => quote!(&#received),
            Passing::Changed(_) => quote!(&mut #received),
            _ => quote!(#received),
        }
    }
}

/// The values of one call or callback.
pub(super) struct Values<'a> {
    pub core: &'a Path,
    pub arguments: Vec<&'a Data>,
    pub output: &'a Type,
}

impl Values<'_> {
    /// In the sender, a closure that runs `first` and then writes the arguments.
    pub(super) fn write_arguments(&self, first: &TokenStream) -> TokenStream {
        let writes = self.arguments.iter().map(|argument| argument.write(self.core));
        quote!(|__out| { #first #(#writes)* ::core::result::Result::Ok(()) })
    }

    /// In the receiver, a closure that writes `__value` and the changed arguments.
    pub(super) fn write_result(&self) -> TokenStream {
        let (core, codec) = (self.core, result_codec(self.core, self.output));
        let writes = self.changed().map(|(argument, ty)| {
            let received = argument.received();
            quote!(<#ty as #core::__private::Changed<_>>::write_back(&#received, __out)?;)
        });
        quote!(|__out| { #codec.encode(__value, __out)?; #(#writes)* ::core::result::Result::Ok(()) })
    }

    /// In the sender, an expression that gives the result, and stores the changed arguments. `receive`
    /// is given a closure that reads them all, and makes an expression that runs it.
    pub(super) fn read_result(
        &self,
        receive: impl FnOnce(TokenStream) -> TokenStream,
    ) -> TokenStream {
        let (core, codec) = (self.core, result_codec(self.core, self.output));
        let (names, types): (Vec<_>, Vec<_>) =
            self.changed().map(|(it, ty)| (&it.name, ty)).unzip();
        let received: Vec<_> = self.changed().map(|(argument, _)| argument.received()).collect();
        let receive = receive(quote! {
            |__in| ::core::result::Result::Ok((
                #codec.decode(__in)?,
                #(<#types as #core::__private::Changed<_>>::read_back(&*#names, __in)?,)*
            ))
        });
        quote!({
            let (__value, #(#received,)*) = #receive;
            #(<#types as #core::__private::Changed<_>>::store(#names, #received);)*
            __value
        })
    }

    fn changed(&self) -> impl Iterator<Item = (&Data, &Type)> {
        self.arguments.iter().filter_map(|&argument| match &argument.passing {
            Passing::Changed(ty) => Some((argument, ty)),
            _ => None,
        })
    }
}

/// The `Ok` and `Err` types of a `Result` each get their own codec, even behind a type alias.
pub(super) fn result_codec(core: &Path, output: &Type) -> TokenStream {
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

/// The type without the parentheses around it, visible or not.
pub(super) fn bare(ty: &Type) -> &Type {
    match ty {
        Type::Group(group) => bare(&group.elem),
        Type::Paren(parentheses) => bare(&parentheses.elem),
        _ => ty,
    }
}

/// The `T` of an `Option<T>`.
pub(super) fn inside_option(ty: &mut Type) -> Option<&mut Type> {
    is_named(ty, "Option").then(|| super::output::inside(ty, 1))?
}

fn is_text_or_bytes(ty: &Type) -> bool {
    let is_named = |ty: &Type, name| matches!(ty, Type::Path(path) if path.path.is_ident(name));
    is_named(ty, "str") || matches!(ty, Type::Slice(slice) if is_named(&slice.elem, "u8"))
}

/// The type with `'_` for each lifetime, and whether it borrows.
pub(super) fn erase_lifetimes(ty: &Type) -> (Type, bool) {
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

/// Reports the parts of a result's type that cannot cross.
pub(super) fn check_output(ty: &Type, errors: &mut Errors) {
    Walk { errors, is_output: true }.visit_type(ty);
}

/// Reports the parts of a type that cannot cross, for which the compiler's own errors would baffle.
struct Walk<'a> {
    errors: &'a mut Errors,
    is_output: bool,
}

impl Visit<'_> for Walk<'_> {
    fn visit_type_reference(&mut self, reference: &TypeReference) {
        let problem = if self.is_output {
            "a result cannot borrow from the other process; own the data, as `String` or `Vec` does"
        } else if matches!(bare(&reference.elem), Type::ImplTrait(_) | Type::TraitObject(_)) {
            NESTED
        } else if reference.mutability.is_some() {
            "only a whole argument is written back; make this `&mut` an argument of its own"
        } else if reference.lifetime.as_ref().is_some_and(|it| it.ident == "static") {
            "the sandbox's copy lasts only for the call; remove `'static`"
        } else {
            return visit::visit_type_reference(self, reference);
        };
        self.errors.at(reference, problem);
    }

    fn visit_lifetime(&mut self, lifetime: &Lifetime) {
        if self.is_output && lifetime.ident != "static" {
            self.errors.at(
                lifetime,
                "a result cannot borrow from the other process; return an owned type",
            );
        }
    }

    fn visit_type_impl_trait(&mut self, opaque: &TypeImplTrait) {
        self.errors.at(opaque, if self.is_output { OPAQUE } else { NESTED });
    }

    fn visit_type_trait_object(&mut self, object: &TypeTraitObject) {
        match super::argument::is_code(&object.bounds) {
            true => self.errors.at(object, if self.is_output { OPAQUE } else { NESTED }),
            false => visit::visit_type_trait_object(self, object),
        }
    }
}

const NESTED: &str = "`impl` or `dyn` works only for a whole argument of the sandboxed function; make this \
    one, or name a concrete type here";

const OPAQUE: &str = "both processes must know this type; name it, or have a sandboxed function return \
    `impl Iterator<Item = ..>` or `impl Stream<Item = ..>`";
