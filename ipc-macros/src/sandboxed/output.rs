//! Tells from a result's type what crosses, and what stays in the child: an iterator or an object.

use proc_macro2::TokenStream;
use quote::{format_ident, quote};
use syn::ext::IdentExt;
use syn::visit_mut::{self, VisitMut};
use syn::{
    CapturedParam, GenericArgument, Ident, Path, PathArguments, Type, TypeParamBound,
    TypeReference, parse_quote,
};

use super::argument::{Bounds, Setting, parameter_of, traits};
use super::data::{self, bare, erase_lifetimes};
use crate::errors::Errors;
use crate::fields::is_named;

pub(super) struct Output {
    /// With `()` in place of what is made.
    pub crossing: Crossing,
    pub for_caller: Type,
    pub made: Option<Made>,
    /// How many `Result`s and `Option`s are around what is made.
    depth: usize,
}

/// What stays in the child.
pub(super) enum Made {
    /// `is_static` says that its bounds promise to borrow nothing.
    Items {
        item: Box<Crossing>,
        is_stream: bool,
        is_static: bool,
    },
    Object {
        is_borrowing: bool,
    },
}

/// A result or an item.
pub(super) struct Crossing {
    written: Type,
    /// A constant expression that says whether it holds an error that cannot be rebuilt. `None` if its
    /// spelling shows that it does not, which keeps the caller's signature plain.
    is_foreign: Option<TokenStream>,
    /// Its error is a `&'static str`, which `written` has as a `String`.
    has_text_error: bool,
}

impl Crossing {
    fn new(core: &Path, mut written: Type) -> Self {
        let has_text_error = own_text_error(&mut written);
        let traits = quote!(#core::__private::Traits::<#written>);
        let is_foreign = may_hold_a_foreign_error(&written).then(|| {
            let causes = quote!(#traits::IS_MESSAGE || #traits::IS_SERDE);
            quote!({ #[allow(unused_imports)] use #core::__private::NoTraits as _; #traits::IS_ERROR && !(#causes) })
        });
        Self { written, is_foreign, has_text_error }
    }

    /// What the caller gets.
    pub(super) fn arrived(&self, core: &Path) -> Type {
        self.arrived_as(core, &self.written)
    }

    /// The same, for a type that has its error.
    fn arrived_as(&self, core: &Path, ty: &Type) -> Type {
        match &self.is_foreign {
            Some(is_foreign) => parse_quote!(#core::__private::Arrived<#ty, #is_foreign>),
            None => {
                let mut ty = ty.clone();
                own_text_error(&mut ty);
                ty
            }
        }
    }

    /// In the child, an expression that turns `value` into that.
    pub(super) fn convert(&self, core: &Path, value: &TokenStream) -> TokenStream {
        if self.has_text_error {
            return quote!(::core::result::Result::map_err(#value, ::std::borrow::ToOwned::to_owned));
        }
        let Self { written, is_foreign: Some(is_foreign), .. } = self else { return value.clone() };
        quote!(<#core::__private::Foreign<#is_foreign> as #core::__private::Arrive<#written>>::convert(#value))
    }
}

/// Turns a `Result<T, &'static str>` into a `Result<T, String>`, and returns whether it was one.
fn own_text_error(ty: &mut Type) -> bool {
    let Type::Path(path) = ty else { return false };
    let Some(last) = path.path.segments.last_mut().filter(|last| last.ident == "Result") else {
        return false;
    };
    let PathArguments::AngleBracketed(list) = &mut last.arguments else { return false };
    let Some(GenericArgument::Type(error)) = list.args.iter_mut().nth(1) else { return false };
    let is_static =
        |it: &TypeReference| it.lifetime.as_ref().is_some_and(|it| it.ident == "static");
    let is_text =
        matches!(error, Type::Reference(it) if is_static(it) && is_named(&it.elem, "str"));
    if is_text {
        *error = parse_quote!(::std::string::String);
    }
    is_text
}

/// Any type with parameters may be an alias of `Result`, unless it is one of std's.
fn may_hold_a_foreign_error(ty: &Type) -> bool {
    let Type::Path(path) = bare(ty) else { return false };
    let Some(last) = path.path.segments.last() else { return false };
    let can_cross = |path: &Path| {
        path.segments
            .iter()
            .any(|it| ["io", "anyhow", "eyre", "String", "Box"].iter().any(|name| it.ident == name))
    };
    match &last.arguments {
        _ if can_cross(&path.path) || is_container(ty) || is_named(ty, "Option") => false,
        PathArguments::AngleBracketed(list) => match list.args.iter().nth(1) {
            Some(GenericArgument::Type(Type::Path(error))) => !can_cross(&error.path),
            other => other.is_none(),
        },
        _ => last.ident.to_string().ends_with("Result"),
    }
}

impl Output {
    /// `objects` names the types that stay in the child.
    pub(super) fn new(
        core: &Path,
        written: &Type,
        setting: Setting,
        objects: &[&Ident],
        errors: &mut Errors,
    ) -> Self {
        let found =
            (0..).map_while(|depth| Some((depth, inside(&mut written.clone(), depth)?.clone())));
        let mut found = found
            .filter_map(|(depth, ty)| Some((depth, made(core, &ty, setting, objects, errors)?)));
        let Some((depth, (made, for_caller))) = found.next() else {
            data::check_output(&Crossing::new(core, written.clone()).written, errors);
            // The compiler could not infer an `impl` from the placeholder that stands in after the error.
            let mut written = written.clone();
            Concrete.visit_type_mut(&mut written);
            let crossing = Crossing::new(core, written);
            return Self { for_caller: crossing.arrived(core), crossing, made: None, depth: 0 };
        };
        let with = |other: Type| {
            let mut whole = written.clone();
            inside(&mut whole, depth).into_iter().for_each(|part| *part = other.clone());
            whole
        };
        if (0..depth)
            .any(|depth| inside(&mut written.clone(), depth).is_some_and(|it| is_container(it)))
        {
            errors.at(
                written,
                "an object or an iterator is returned alone, or in a `Result` or an `Option`",
            );
        }
        let crossing = Crossing::new(core, with(parse_quote!(())));
        data::check_output(&crossing.written, errors);
        Self {
            for_caller: crossing.arrived_as(core, &with(for_caller)),
            crossing,
            made: Some(made),
            depth,
        }
    }

    /// An expression that gives `value`, with `change` in place of what is made. That has it as `__made`.
    pub(super) fn map(&self, value: &TokenStream, change: &TokenStream) -> TokenStream {
        let change =
            (0..self.depth).fold(change.clone(), |inner, _| quote!(__made.map(|__made| #inner)));
        quote!({ let __made = #value; #change })
    }

    /// Whether what it makes borrows from the call, or from the object.
    pub(super) fn is_borrowing(&self) -> bool {
        matches!(self.made, Some(Made::Items { .. } | Made::Object { is_borrowing: true }))
    }
}

/// Puts `()` in place of each `impl`.
struct Concrete;

impl VisitMut for Concrete {
    fn visit_type_mut(&mut self, ty: &mut Type) {
        match ty {
            Type::ImplTrait(_) => *ty = parse_quote!(()),
            _ => visit_mut::visit_type_mut(self, ty),
        }
    }
}

/// The first type argument of `ty`, this many levels in.
pub(super) fn inside(ty: &mut Type, depth: usize) -> Option<&mut Type> {
    match ty {
        Type::Group(group) => inside(&mut group.elem, depth),
        _ if depth == 0 => Some(ty),
        Type::Path(path) => {
            let PathArguments::AngleBracketed(list) = &mut path.path.segments.last_mut()?.arguments
            else {
                return None;
            };
            let GenericArgument::Type(first) = list.args.first_mut()? else { return None };
            inside(first, depth - 1)
        }
        _ => None,
    }
}

/// Whether the type is one of a few known containers. Any other name may be an alias of `Result`.
fn is_container(ty: &Type) -> bool {
    ["Arc", "Box", "BTreeMap", "BTreeSet", "HashMap", "HashSet", "Rc", "Vec", "VecDeque"]
        .iter()
        .any(|name| is_named(ty, name))
}

pub(super) fn handle_of(object: &Ident) -> Ident {
    format_ident!("{}Handle", object.unraw())
}

/// If `ty` stays in the child: what it is, and the type that the caller has for it.
fn made(
    core: &Path,
    ty: &Type,
    setting: Setting,
    objects: &[&Ident],
    errors: &mut Errors,
) -> Option<(Made, Type)> {
    match ty {
        Type::ImplTrait(opaque) => items(core, &opaque.bounds, setting, errors),
        Type::Path(path) => {
            let mut handle = path.clone();
            let last =
                handle.path.segments.last_mut().filter(|last| objects.contains(&&last.ident))?;
            last.ident = handle_of(&last.ident);
            Some((Made::Object { is_borrowing: erase_lifetimes(ty).1 }, Type::Path(handle)))
        }
        _ => None,
    }
}

fn items(
    core: &Path,
    bounds: &Bounds,
    setting: Setting,
    errors: &mut Errors,
) -> Option<(Made, Type)> {
    let (is_stream, item) = traits(bounds).find_map(|(_, last)| {
        let is_stream = last.ident == "Stream";
        let item = parameter_of(last)
            .filter(|_| is_stream || last.ident.to_string().ends_with("Iterator"));
        Some((is_stream, item?))
    })?;
    let is_async = setting.is_async;
    if is_stream && !is_async {
        errors.at(bounds, "starting a stream waits for the sandbox; make this an `async fn`");
    } else if is_async && !is_stream {
        errors.at(bounds, "each item is waited for, so an `async fn` returns `impl Stream`");
    }
    let item = Box::new(Crossing::new(core, item.clone()));
    data::check_output(&item.written, errors);
    let arrived = item.arrived(core);
    let result = quote!(::core::result::Result<#arrived, #core::process::Failure>);
    // The caller's own type has each marker trait that its arguments allow.
    let lifetimes = bounds.iter().filter(|bound| match bound {
        TypeParamBound::PreciseCapture(list) => {
            list.params.iter().all(|it| matches!(it, CapturedParam::Lifetime(_)))
        }
        bound => matches!(bound, TypeParamBound::Lifetime(_)),
    });
    let mut lifetimes: Vec<_> = lifetimes.cloned().collect();
    let is_static = lifetimes.iter().any(|bound| match bound {
        TypeParamBound::PreciseCapture(list) => list.params.is_empty(),
        bound => matches!(bound, TypeParamBound::Lifetime(it) if it.ident == "static"),
    });
    // Generated code captures every lifetime, even where the user's edition does not.
    if is_static && lifetimes.len() == 1 && !setting.is_generic {
        lifetimes = vec![parse_quote!('static), parse_quote!(use<>)];
    }
    let for_caller = match is_stream && is_async {
        true => {
            parse_quote!(impl #core::__private::Stream<Item = #result> + ::core::marker::Unpin #(+ #lifetimes)*)
        }
        false => parse_quote!(impl ::core::iter::Iterator<Item = #result> #(+ #lifetimes)*),
    };
    Some((Made::Items { item, is_stream, is_static }, for_caller))
}
