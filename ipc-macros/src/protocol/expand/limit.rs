//! Has the compiler check the declared limits, which the macro sees only as expressions.

use proc_macro2::TokenStream;
use quote::{quote, quote_spanned};
use syn::{Expr, Path, spanned::Spanned};

use crate::protocol::model::{Message, label};

pub(super) fn calls(count: &Expr) -> TokenStream {
    checked(count, &quote!(== 0), "`max_calls = 0` would let no call through; allow at least 1")
}

pub(super) fn size(core: &Path, message: &Message<'_>, bytes: &Expr) -> TokenStream {
    let name = label(message.name());
    let problem = format!(
        "a limit of `{name}` is 4 GiB or more, which no message holds; send more through a ring"
    );
    checked(bytes, &quote!(> #core::__private::MAX_BODY), &problem)
}

/// An expression that gives `value`, or fails to compile with `problem` if the comparison
/// `value #is_refused` is true.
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
