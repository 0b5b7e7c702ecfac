//! Spells `<R: Read>(reader: R)` as `(reader: impl Read)`, so that the rest knows only the second.

use syn::punctuated::Punctuated;
use syn::visit::Visit;
use syn::{
    FnArg, GenericParam, Ident, Signature, Token, Type, TypeParamBound, WherePredicate, parse_quote,
};

use super::data::{bare, inside_option};
use crate::errors::Errors;

pub(super) const GENERIC: &str = "sandboxed code cannot be generic, since its process starts before any call; name concrete types";

/// The signature without its type parameters. `None` if one is more than the type of a whole argument.
pub(super) fn as_impl_trait(written: &Signature, errors: &mut Errors) -> Option<Signature> {
    let mut signature = written.clone();
    let (lifetimes, others): (Vec<_>, Vec<_>) = std::mem::take(&mut signature.generics.params)
        .into_iter()
        .partition(|parameter| matches!(parameter, GenericParam::Lifetime(_)));
    signature.generics.params = lifetimes.into_iter().collect();
    for parameter in &others {
        let is_gone = match parameter {
            GenericParam::Type(it) => replace(&mut signature, &it.ident, it.bounds.clone()),
            _ => false,
        };
        if !is_gone {
            errors.at(parameter, GENERIC);
            return None;
        }
    }
    Some(signature)
}

/// Returns whether that has removed every mention of `name`.
fn replace(
    signature: &mut Signature,
    name: &Ident,
    mut bounds: Punctuated<TypeParamBound, Token![+]>,
) -> bool {
    let is_it = |ty: &Type| matches!(bare(ty), Type::Path(path) if path.path.is_ident(name));
    if let Some(conditions) = &mut signature.generics.where_clause {
        for predicate in std::mem::take(&mut conditions.predicates) {
            match predicate {
                WherePredicate::Type(it) if is_it(&it.bounded_ty) => {
                    for mut bound in it.bounds {
                        if let TypeParamBound::Trait(bound) = &mut bound {
                            bound.lifetimes = bound.lifetimes.take().or(it.lifetimes.clone());
                        }
                        bounds.push(bound);
                    }
                }
                other => conditions.predicates.push(other),
            }
        }
    }
    if !bounds.iter().any(|bound| matches!(bound, TypeParamBound::Trait(_))) {
        return false;
    }
    let mut is_used = false;
    for input in &mut signature.inputs {
        let FnArg::Typed(typed) = input else { continue };
        let is_optional = inside_option(&mut typed.ty).is_some();
        let ty = if is_optional { inside_option(&mut typed.ty) } else { Some(&mut *typed.ty) };
        let Some(ty) = ty else { continue };
        match ty {
            Type::Reference(to) if is_it(&to.elem) => *to.elem = parse_quote!((impl #bounds)),
            ty if is_it(ty) => *ty = parse_quote!(impl #bounds),
            _ => continue,
        }
        is_used = true;
    }
    is_used && find(signature, name).is_none()
}

/// The first mention of `name` in a signature.
pub(super) fn find<'a>(signature: &'a Signature, name: &Ident) -> Option<&'a Ident> {
    let mut finder = Finder(None, name);
    finder.visit_signature(signature);
    finder.0
}

pub(super) fn find_in_type<'a>(ty: &'a Type, name: &Ident) -> Option<&'a Ident> {
    let mut finder = Finder(None, name);
    finder.visit_type(ty);
    finder.0
}

struct Finder<'a, 'n>(Option<&'a Ident>, &'n Ident);

impl<'a> Visit<'a> for Finder<'a, '_> {
    fn visit_ident(&mut self, ident: &'a Ident) {
        self.0 = self.0.or((ident == self.1).then_some(ident));
    }
}

pub(super) fn has_impl_argument(signature: &Signature) -> bool {
    struct HasImpl(bool);

    impl Visit<'_> for HasImpl {
        fn visit_type_impl_trait(&mut self, _: &syn::TypeImplTrait) {
            self.0 = true;
        }
    }

    let mut found = HasImpl(false);
    signature.inputs.iter().for_each(|input| found.visit_fn_arg(input));
    found.0
}
