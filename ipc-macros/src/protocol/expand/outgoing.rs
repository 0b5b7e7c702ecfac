//! The method that sends one message.

use proc_macro2::{Span, TokenStream};
use quote::{format_ident, quote, quote_spanned};
use syn::ext::IdentExt;

use super::{Scope, docs, payload};
use crate::fields;
use crate::protocol::model::{Message, MessageKind, snake_case};

/// What a method is called on, which decides what a step does to it.
pub(super) enum Receiver<'a> {
    /// An endpoint or sender that the message leaves as it is.
    Staying,
    /// An endpoint that turns into the one of this name.
    Leaving(&'a syn::Ident),
    /// The any-state enum, which changes in place.
    Any,
}

pub(super) fn method(
    scope: &Scope<'_>,
    message: &Message<'_>,
    receiver: &Receiver<'_>,
) -> TokenStream {
    let Scope { protocol, core, declaration, vis, .. } = scope;
    let name = message.name();
    let value = fields::pattern(&quote!(#declaration::#name), &message.variant.fields);
    let link = match receiver {
        Receiver::Any => quote!(#core::Endpoint::__link(self)),
        Receiver::Staying | Receiver::Leaving(_) => quote!(self.0),
    };
    let (this, output, body) = match (&message.kind, receiver) {
        (MessageKind::Call { .. }, _) => {
            let (reply, codec) =
                (payload::reply_type(protocol, message), payload::reply_codec(protocol, message));
            (quote!(&self), quote!(#core::Pending<#reply>), quote!(#link.call(#value, #codec)))
        }
        (MessageKind::Notice, _) => {
            (quote!(&self), quote!(#core::Result<()>), quote!(#link.notice(#value)))
        }
        (MessageKind::Step { .. }, Receiver::Staying) => {
            (quote!(&self), quote!(#core::Result<()>), quote!(#link.step(#value)))
        }
        (MessageKind::Step { .. }, Receiver::Leaving(next)) => (
            // "Takes ownership of the receiver" then points at the step that moves the state.
            quote_spanned!(Span::call_site().located_at(name.span())=> self),
            quote!(#core::Result<#next>),
            quote!(#link.step(#value).map(|()| #next(self.0))),
        ),
        (MessageKind::Step { .. }, Receiver::Any) => (
            quote!(&mut self),
            quote!(#core::Result<()>),
            quote!(let sent = #link.step(#value); self.__follow(); sent),
        ),
    };
    let docs = docs(&message.variant.attrs, &format!("Sends `{name}`."));
    let (method, parameters) = (snake_case(name), payload::parameters(protocol, message));
    let recoverable = match receiver {
        Receiver::Leaving(next) => {
            let name = format_ident!("try_{}", method.unraw());
            let doc = format!(
                "Like [`{0}`](Self::{0}), but hands the endpoint back if nothing was sent.",
                method.unraw()
            );
            Some(quote! {
                #[doc = #doc]
                #vis fn #name(self, #(#parameters),*) -> #core::Result<#next, #core::StepError<Self>> {
                    #link.step_into(#value, #next, Self)
                }
            })
        }
        Receiver::Staying | Receiver::Any => None,
    };
    quote! {
        #docs
        #vis fn #method(#this, #(#parameters),*) -> #output { #body }
        #recoverable
    }
}
