//! The two sides of one call: the caller's function, and what answers it in the child.

use proc_macro2::TokenStream;
use quote::{format_ident, quote};
use syn::{Path, Type};

use super::argument::{Argument, Kind};
use super::callback::Callback;
use super::data::{Data, Values, erase_lifetimes, result_codec};
use super::output::Made;
use super::signature::Checked;

/// What is called.
#[derive(Clone, Copy)]
pub(super) enum Callee {
    Function,
    /// With its index in its block.
    Constructor(u32),
    Method(u32),
}

/// An expression that waits for `future`.
pub(super) fn waited(core: &Path, is_async: bool, future: &TokenStream) -> TokenStream {
    if is_async { quote!(#future.await) } else { quote!(#core::__private::block(#future)) }
}

fn values<'a>(core: &'a Path, signature: &'a Checked, output: &'a Type) -> Values<'a> {
    let arguments = signature.arguments.iter().filter_map(|argument| match &argument.kind {
        Kind::Data(data) | Kind::Converted(.., data) => Some(data),
        Kind::Callback(callback) => callback.presence.as_ref(),
    });
    Values { core, arguments: arguments.collect(), output }
}

/// The body of the caller's function.
pub(super) fn call(core: &Path, callee: Callee, signature: &Checked) -> TokenStream {
    let wait = |future| waited(core, signature.is_async(), &future);
    let (open, index) = match callee {
        Callee::Function => (quote!(__ITEM.open), None),
        Callee::Constructor(index) => (quote!(__item.start), Some(index)),
        Callee::Method(index) => (quote!(self.0.open), Some(index)),
    };
    let (options, open) = (options(core, callee, signature), wait(quote!(#open(__options))));
    let (kept, lent): (Vec<_>, Vec<_>) = signature.callbacks().partition(|(_, it)| it.is_kept);
    let keep = kept.iter().map(|&(place, callback)| keep(core, place, callback));
    let prepared = lent.iter().map(|(_, callback)| callback.prepared(core));

    let output = signature.output.crossing.arrived(core);
    let values = values(core, signature, &output);
    let index = index.into_iter();
    let write = values.write_arguments(&quote!(#(#core::Message::encode(#index, __out)?;)*));
    let turns = turns(core, signature.is_async(), &lent);
    let result = values.read_result(|read| quote!(__call.result(#read)?));
    let result = match &signature.output.made {
        Some(made) => signature.output.map(&result, &handle(core, made, &turns)),
        None => result,
    };
    quote! {
        #options
        let mut __call = #open?;
        #(#keep)*
        let mut __lent = (#(#prepared,)*);
        __call.send(#write)?;
        {
            let (__call, __lent) = (&mut __call, &mut __lent);
            #turns
        }
        ::core::result::Result::Ok(#result)
    }
}

/// Statements that convert the arguments, and make `__options`.
fn options(core: &Path, callee: Callee, signature: &Checked) -> TokenStream {
    let is_async = signature.is_async();
    let is_lending = signature.callbacks().any(|(_, callback)| !callback.is_kept);
    let is_of_method = matches!(callee, Callee::Method(_));
    let makes = match signature.output.made {
        None => quote!(Nothing),
        Some(Made::Object { is_borrowing: false }) => quote!(Object),
        Some(Made::Object { is_borrowing: true }) => quote!(Borrower),
        Some(Made::Items { .. }) => quote!(Items),
    };
    let statements = signature.arguments.iter().map(|Argument { name, ty, kind }| match kind {
        Kind::Data(_) => {
            let ty = erase_lifetimes(ty).0;
            quote!(#core::__private::OptionsIn::<_, #is_of_method>(&#name).add_to::<#ty>(&mut __options);)
        }
        Kind::Converted(conversion, ..) => quote!(let #name = #conversion;),
        Kind::Callback(callback) => {
            let presence = callback.presence.iter().map(|it| &it.name);
            quote!(#(let #presence = #name.is_some();)*)
        }
    });
    quote! {
        #[allow(unused_mut)]
        let mut __options = #core::__private::Options::new(#is_async, #is_lending, #core::__private::Makes::#makes);
        #(#statements)*
    }
}

/// Statements that leave a callback with the object's handle.
fn keep(core: &Path, place: u8, callback: &Callback) -> TokenStream {
    let (name, prepared, answer) = (&callback.name, callback.prepared(core), callback.answer(core));
    let (keep, mutable) = if callback.target.is_shared() {
        (quote!(keep), None)
    } else {
        (quote!(keep_mut), Some(quote!(mut)))
    };
    quote! {
        let #mutable #name = #prepared;
        __call.#keep(#place, move |__call, __asked| { let #name = &#mutable #name; #answer });
    }
}

/// Statements that answer callbacks until the result has come. `__call` and `__lent` are `&mut` there.
fn turns(core: &Path, is_async: bool, lent: &[(u8, &Callback)]) -> TokenStream {
    let wait = waited(core, is_async, &quote!(__call.wait()));
    let (places, names): (Vec<u8>, Vec<_>) =
        lent.iter().map(|(place, it)| (*place, &it.name)).unzip();
    let answers = lent.iter().map(|(_, callback)| callback.answer(core));
    quote! {
        let (#(#names,)*) = __lent;
        while let ::core::option::Option::Some(__asked) = #wait? {
            match __asked.place {
                #(#places => #answers,)*
                _ => ::core::result::Result::<(), _>::Err(__call.no_such_callback()),
            }?;
        }
    }
}

/// An expression that gives the caller's handle on what the call has made.
fn handle(core: &Path, made: &Made, turns: &TokenStream) -> TokenStream {
    let Made::Items { item, is_stream, .. } = made else {
        return quote!(::core::convert::From::from(__call.object()));
    };
    let codec = result_codec(core, &item.arrived(core));
    let read = quote!(|__in| #codec.decode(__in));
    if !is_stream {
        let wait = quote!(|__call, __lent| { #turns ::core::result::Result::Ok(()) });
        return quote!(#core::__private::iterator(__call, __lent, #wait, #read));
    }
    quote!(#core::__private::stream((__call, __lent), |mut __state| async move {
        let (__call, __lent) = &mut __state;
        let __item = async {
            __call.ask_for_item().await?;
            #turns
            __call.item(#read)
        };
        (__item.await, __state)
    }))
}

/// How a method takes its object.
#[derive(Clone, Copy)]
pub(super) enum Receiver {
    Owned,
    Shared,
    Mutable,
}

/// An expression that answers a call with `function`. It uses `__in`, `__context`, `__table`, and for a
/// method `__this`.
pub(super) fn answer(
    core: &Path,
    function: &TokenStream,
    receiver: Option<Receiver>,
    signature: &Checked,
) -> TokenStream {
    let (output, arrived) = (&signature.output, signature.output.crossing.arrived(core));
    let values = values(core, signature, &arrived);
    let received = values.arguments.iter().copied().map(Data::received);
    let reads = values.arguments.iter().map(|argument| argument.read(core));
    let (reach, object) = match receiver {
        None => (None, None),
        Some(Receiver::Owned) => (Some(quote!(take)), Some(quote!(__object))),
        Some(Receiver::Shared) => (Some(quote!(borrow)), Some(quote!(&*__object))),
        Some(Receiver::Mutable) => (Some(quote!(borrow_mut)), Some(quote!(&mut *__object))),
    };
    let reach = reach.into_iter();
    let variable = |callback: &Callback| {
        format_ident!("__stand_in_{}", callback.name, span = proc_macro2::Span::call_site())
    };
    let stand_ins = signature.callbacks().map(|(place, callback)| {
        let (variable, stand_in) = (variable(callback), callback.stand_in(core, place));
        quote!(let mut #variable = #stand_in;)
    });
    let arguments =
        object.into_iter().chain(signature.arguments.iter().map(|argument| match &argument.kind {
            Kind::Data(data) => data.value(),
            Kind::Converted(_, pointer, data) => pointer.to(&data.value()),
            Kind::Callback(callback) => {
                let variable = variable(callback);
                let value = callback.pointer.to(&quote!(#variable));
                let Some(presence) = callback.presence.as_ref().map(Data::received) else { return value };
                quote!(if #presence { ::core::option::Option::Some(#value) } else { ::core::option::Option::None })
            }
        }));
    let mut value = quote!(#function(#(#arguments),*));
    if signature.is_async() {
        value = quote!(#core::__private::block_on(#value));
    }
    let value = output.crossing.convert(
        core,
        &match output.made {
            None => value,
            Some(Made::Object { is_borrowing: false }) => {
                output.map(&value, &quote!(__context.hold(__made)))
            }
            Some(_) => output.map(&value, &quote!(__held = ::core::option::Option::Some(__made))),
        },
    );
    let (write, held) = (
        values.write_result(),
        output.is_borrowing().then(|| quote!(let mut __held = ::core::option::Option::None;)),
    );
    let is_free = matches!(output.made, Some(Made::Items { is_static: true, .. }));
    let let_go = (is_free && matches!(receiver, Some(Receiver::Shared | Receiver::Mutable)))
        .then(|| quote!(::core::mem::drop(__object);));
    let body = quote! {
        #(let mut #received = #reads;)*
        __in.check_used_up()?;
        #(let ::core::option::Option::Some(mut __object) = __this.#reach() else { return __context.in_use(__in) };)*
        #(#stand_ins)*
        #held
        let __value = #value;
        #let_go
        let __answer = __context.answer(#write);
    };
    let rest = match &output.made {
        None | Some(Made::Object { is_borrowing: false }) => {
            return quote!({ #body ::core::result::Result::Ok(__answer) });
        }
        Some(Made::Object { is_borrowing: true }) => quote!(__port.hold(__answer, __held)),
        Some(Made::Items { item, is_stream, .. }) => {
            let (codec, item) =
                (result_codec(core, &item.arrived(core)), item.convert(core, &quote!(__item)));
            let items = if *is_stream {
                quote!(|__stream| __context.items_of(__stream))
            } else {
                quote!(::core::iter::IntoIterator::into_iter)
            };
            quote!(__port.iterate(__answer, __held.map(#items), |__item, __out| #codec.encode(#item, __out)))
        }
    };
    let this = receiver.map(|_| quote!(let __this = ::core::clone::Clone::clone(__this);));
    quote!({
        #this
        __table.answer_in_frame(__in, __context, move |__port| async move {
            let mut __arguments = ::core::option::Option::None;
            let (mut __in, mut __context) = __port.receive().await.open(&mut __arguments);
            let __in = &mut __in;
            #body
            let __last = #rest.await;
            __last
        })
    })
}
