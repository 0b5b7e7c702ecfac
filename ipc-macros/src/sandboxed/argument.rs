//! Tells from an argument's type whether it crosses as a value, or stays in the caller and is called back.

use proc_macro2::{Span, TokenStream};
use quote::{format_ident, quote};
use syn::punctuated::Punctuated;
use syn::{GenericArgument, Ident, Path, PathArguments, PathSegment, ReturnType, Token, Type};
use syn::{TypeParamBound, parse_quote};

use super::callback::{Callback, Closure, Method, Pointer, Target};
use super::data::{self, Data, Passing, bare, erase_lifetimes, inside_option};
use crate::errors::Errors;

pub(super) type Bounds = Punctuated<TypeParamBound, Token![+]>;

pub(super) struct Argument {
    pub name: Ident,
    /// As the caller's function declares it.
    pub ty: Type,
    pub kind: Kind,
}

#[expect(clippy::large_enum_variant, reason = "a signature has only a few")]
pub(super) enum Kind {
    Data(Data),
    /// The caller turns it into a value with this expression. The pointer is to that value.
    Converted(TokenStream, Pointer, Data),
    Callback(Callback),
}

/// What an argument's meaning depends on.
#[derive(Clone, Copy)]
pub(super) struct Setting {
    pub is_async: bool,
    /// It belongs to an object, which can keep what is `'static`.
    pub can_keep: bool,
    /// It has an `impl` argument, whose type every `impl` in its result captures.
    pub is_generic: bool,
}

/// Traits that every stand-in has.
const MARKERS: [&str; 6] = ["Send", "Sync", "Sized", "Unpin", "UnwindSafe", "RefUnwindSafe"];

/// Each I/O trait, with the method of `Io` that allows it.
const IO: [(&str, &str); 8] = [
    ("Read", "read"),
    ("BufRead", "buf_read"),
    ("Write", "write"),
    ("Seek", "seek"),
    ("AsyncRead", "async_read"),
    ("AsyncBufRead", "async_buf_read"),
    ("AsyncWrite", "async_write"),
    ("AsyncSeek", "async_seek"),
];

const CLOSURES: [&str; 6] = ["Fn", "FnMut", "FnOnce", "AsyncFn", "AsyncFnMut", "AsyncFnOnce"];

/// Well-known traits, which are no host interface. The `Write` that gets this far is `fmt`'s.
const UNSUPPORTED: &str = "Any AsFd AsMut AsRawFd Clone Copy Debug Default Deref Display Error Future Hash Serialize Stream Write";

const CURE: &str = "nothing in the sandbox could have all these traits; name a concrete type, or keep only \
    those of a reader, a writer, a closure, an iterator or a `#[sandboxed]` trait";

impl Argument {
    pub(super) fn new(name: Ident, ty: &Type, setting: Setting, errors: &mut Errors) -> Self {
        let mut ty = ty.clone();
        let is_optional = inside_option(&mut ty).and_then(bounds_of).is_some();
        let abstracted = if is_optional { inside_option(&mut ty) } else { Some(&mut ty) };
        let kind = match abstracted.and_then(bounds_of) {
            Some((pointer, bounds)) => {
                classify(&name, pointer, bounds, is_optional, setting, errors)
            }
            None => {
                Some(Kind::Data(Data { name: name.clone(), passing: Passing::of(&ty, errors) }))
            }
        };
        let placeholder =
            || Kind::Data(Data { name: name.clone(), passing: Passing::Owned(ty.clone()) });
        Self { kind: kind.unwrap_or_else(placeholder), name, ty }
    }
}

/// Whether a trait object of these bounds has code to call, and so is no serde data or error.
pub(super) fn is_code(bounds: &Bounds) -> bool {
    traits(bounds).any(|(_, last)| {
        let mut names =
            IO.iter().map(|(name, _)| name).chain(&CLOSURES).chain(&["Iterator", "Stream"]);
        names.any(|name| last.ident == name)
    })
}

/// The bounds of an argument that is `impl` or `dyn`, by itself or behind a pointer.
fn bounds_of(ty: &mut Type) -> Option<(Pointer, &mut Bounds)> {
    fn inner(ty: &mut Type) -> Option<&mut Bounds> {
        match ty {
            Type::Group(group) => inner(&mut group.elem),
            Type::Paren(parentheses) => inner(&mut parentheses.elem),
            Type::ImplTrait(opaque) => Some(&mut opaque.bounds),
            Type::TraitObject(object) => Some(&mut object.bounds),
            _ => None,
        }
    }

    match ty {
        Type::Group(group) => bounds_of(&mut group.elem),
        Type::Reference(to) => {
            let pointer = if to.mutability.is_some() { Pointer::Mutable } else { Pointer::Shared };
            Some((pointer, inner(&mut to.elem)?))
        }
        Type::Path(path) => {
            let last = path.path.segments.last_mut()?;
            let pointer = [("Box", Pointer::Box), ("Arc", Pointer::Arc)];
            let (_, pointer) = pointer.into_iter().find(|(name, _)| last.ident == name)?;
            let PathArguments::AngleBracketed(list) = &mut last.arguments else { return None };
            let GenericArgument::Type(target) = list.args.first_mut()? else { return None };
            Some((pointer, inner(target).filter(|bounds| is_code(bounds))?))
        }
        _ => Some((Pointer::None, inner(ty)?)),
    }
}

/// Each trait among `bounds`, with the last part of its path.
pub(super) fn traits(bounds: &Bounds) -> impl Iterator<Item = (&Path, &PathSegment)> {
    bounds.iter().filter_map(|bound| match bound {
        TypeParamBound::Trait(bound) => Some((&bound.path, bound.path.segments.last()?)),
        _ => None,
    })
}

/// The first type between a trait's angle brackets, as in `AsRef<T>` or `Iterator<Item = T>`.
pub(super) fn parameter_of(segment: &PathSegment) -> Option<&Type> {
    let PathArguments::AngleBracketed(list) = &segment.arguments else { return None };
    match list.args.first()? {
        GenericArgument::Type(ty) => Some(ty),
        GenericArgument::AssocType(binding) => Some(&binding.ty),
        _ => None,
    }
}

fn classify(
    name: &Ident,
    pointer: Pointer,
    bounds: &mut Bounds,
    is_optional: bool,
    setting: Setting,
    errors: &mut Errors,
) -> Option<Kind> {
    let lifetime = bounds.iter().find_map(|bound| match bound {
        TypeParamBound::Lifetime(lifetime) => Some(lifetime.ident == "static"),
        _ => None,
    });
    let is_static = lifetime.unwrap_or(matches!(pointer, Pointer::Box | Pointer::Arc));
    let is_main = |(_, last): &(&Path, &PathSegment)| !MARKERS.iter().any(|it| last.ident == it);
    let main: Vec<_> = traits(bounds).filter(is_main).collect();
    let without_clone: Vec<_> = main.iter().filter(|(_, last)| last.ident != "Clone").collect();
    if let ([(_, only)], false) = (&without_clone[..], is_optional)
        && let Some((conversion, passing)) = conversion(name, pointer, only, is_static, errors)
    {
        return Some(Kind::Converted(conversion, pointer, Data { name: name.clone(), passing }));
    }
    let Some(target) = target(&main, errors) else {
        errors.at(&*bounds, CURE);
        return None;
    };
    let is_kept =
        setting.can_keep && is_static && !matches!(pointer, Pointer::Shared | Pointer::Mutable);
    if target.is_async() && !setting.is_async {
        errors.at(
            &*bounds,
            "only an `async fn` can wait for this; make it one, or take the blocking form",
        );
    } else if target.is_async() && is_kept {
        errors.at(
            &*bounds,
            "an object can keep only a blocking reader, writer or closure; remove `'static`",
        );
    }
    if is_kept {
        // The handle holds it, and may move to another thread or be shared with one.
        let needed = ["Send", "Sync"].into_iter().take(1 + usize::from(target.is_shared()));
        let missing: Vec<_> =
            needed.filter(|it| !traits(bounds).any(|(_, last)| last.ident == it)).collect();
        bounds.extend(missing.into_iter().map(|it| -> TypeParamBound {
            let marker = format_ident!("{it}");
            parse_quote!(::core::marker::#marker)
        }));
    }
    let names_a_lifetime = lifetime == Some(false);
    let passing = Passing::Owned(parse_quote!(::core::primitive::bool));
    let presence = format_ident!("__has_{name}", span = Span::call_site());
    Some(Kind::Callback(Callback {
        name: name.clone(),
        presence: is_optional.then_some(Data { name: presence, passing }),
        pointer,
        is_kept,
        names_a_lifetime,
        target,
    }))
}

/// For a trait that only yields a value: the expression that gives it, and how it crosses.
fn conversion(
    name: &Ident,
    pointer: Pointer,
    bound: &PathSegment,
    is_static: bool,
    errors: &mut Errors,
) -> Option<(TokenStream, Passing)> {
    let borrowed = if let Pointer::None = pointer { quote!(&#name) } else { quote!(&*#name) };
    let lent = |ty: &Type, errors: &mut Errors| match Passing::of(&parse_quote!(&#ty), errors) {
        Passing::TextOrBytes(_) | Passing::Lent(_) if is_static => Passing::Copied(ty.clone()),
        passing => passing,
    };
    Some(match (&*bound.ident.to_string(), parameter_of(bound)) {
        ("AsRef", Some(ty)) => {
            (quote!(::core::convert::AsRef::<#ty>::as_ref(#borrowed)), lent(ty, errors))
        }
        ("Borrow", Some(ty)) => {
            (quote!(::core::borrow::Borrow::<#ty>::borrow(#borrowed)), lent(ty, errors))
        }
        ("Into", Some(ty)) => {
            (quote!(::core::convert::Into::<#ty>::into(#name)), Passing::of(ty, errors))
        }
        ("ToString", None) => (
            quote!(::std::string::ToString::to_string(#borrowed)),
            Passing::Owned(parse_quote!(::std::string::String)),
        ),
        _ => return None,
    })
}

/// What the caller has, by the traits that say what can be done with it.
fn target(main: &[(&Path, &PathSegment)], errors: &mut Errors) -> Option<Target> {
    let allows = |&(path, last): &(&Path, &PathSegment)| {
        let is_for_text = path.segments.iter().any(|segment| segment.ident == "fmt");
        IO.iter().find(|(name, _)| last.ident == name && !is_for_text).map(|&(_, method)| method)
    };
    if let Some(methods) = main.iter().map(allows).collect::<Option<Vec<_>>>() {
        let is_async = |method: &&str| method.starts_with("async");
        let is_uniform = methods.iter().all(|it| is_async(it) == methods.iter().any(is_async));
        let is_async = is_async(methods.first()?);
        return is_uniform.then_some(Target::Io { methods, is_async });
    }
    // Clones of a stand-in all reach the one original, which is the same only for what cannot change.
    let (path, last) = match main {
        [only] => *only,
        [one, other] | [other, one] if one.1.ident == "Fn" && other.1.ident == "Clone" => *one,
        _ => return None,
    };
    let name = last.ident.to_string();
    match &last.arguments {
        PathArguments::Parenthesized(list) if CLOSURES.contains(&&*name) => {
            let output = match &list.output {
                ReturnType::Default => parse_quote!(()),
                ReturnType::Type(_, ty) => (**ty).clone(),
            };
            let method = Method::new(list.inputs.iter().map(|input| &input.ty), output, errors);
            let kind = match name.trim_start_matches("Async") {
                "Fn" => Closure::Shared,
                "FnMut" => Closure::Mutable,
                _ => Closure::Once,
            };
            Some(Target::Closure { kind, is_async: name.starts_with("Async"), method })
        }
        _ if name == "Iterator" || name == "IntoIterator" => {
            let item = parameter_of(last)?;
            if erase_lifetimes(bare(item)).1 {
                errors.at(
                    item,
                    "each item is sent by itself, so it must own its data; or take a slice",
                );
            } else {
                data::check_output(item, errors);
            }
            let output = parse_quote!(::core::option::Option<#item>);
            Some(Target::Iterator(Method { types: Vec::new(), arguments: Vec::new(), output }))
        }
        PathArguments::None if UNSUPPORTED.split(' ').all(|it| it != name) => {
            Some(Target::Interface(path.clone()))
        }
        _ => None,
    }
}
