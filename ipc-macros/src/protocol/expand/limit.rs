//! Has the compiler check the declared limits, which the macro sees only as expressions.

use proc_macro2::TokenStream;
use quote::{quote, quote_spanned};
use syn::{Expr, Path, spanned::Spanned};

pub(super) fn calls(count: &Expr) -> TokenStream {
    checked(count, &quote!(== 0), "`max_calls = 0` would let no call through; allow at least 1")
}

pub(super) fn size(core: &Path, message: &str, bytes: &Expr) -> TokenStream {
    let problem = format!(
        "a limit of `{message}` is over 16 MiB, the most that a message holds; \
         send more as `SealedBytes` or through a ring"
    );
    checked(bytes, &quote!(> #core::__private::MAX_BODY), &problem)
}

/// `value`, unless `value #is_refused` holds.
///
/// A free constant is evaluated even if nothing uses the protocol, and fails at the user's span.
fn checked(value: &Expr, is_refused: &TokenStream, problem: &str) -> TokenStream {
    let refuse = quote_spanned!(value.span()=> ::core::panic!(#problem));
    quote!({
        const __LIMIT: ::core::primitive::usize = {
            let __limit: ::core::primitive::usize = #value;
            if __limit #is_refused { #refuse } else { __limit }
        };
        __LIMIT
    })
}
