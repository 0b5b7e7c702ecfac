//! `#[derive(Message)]`: fields in order, after the variant's index for an enum.

use proc_macro2::TokenStream;
use quote::quote;
use syn::{Data, DataEnum, DeriveInput, Field, Fields, Path, parse_quote};

use crate::errors::Errors;
use crate::fields::{self, any_codec};

pub(crate) fn derive(input: &DeriveInput) -> TokenStream {
    let mut errors = Errors::default();
    let core = errors.keep(core_path(input)).flatten();
    let core = core.unwrap_or_else(|| parse_quote!(::ipc_core));

    if let Some(lifetime) = input.generics.lifetimes().next() {
        errors.at(lifetime, "a message cannot borrow, because it leaves the process; own the data");
    } else {
        fields::are_owned(all_fields(&input.data).into_iter().map(|field| &field.ty), &mut errors);
    }
    options_are_on_the_type(&input.data, &mut errors);
    let bodies = match &input.data {
        Data::Struct(data) => Some(for_struct(&core, &data.fields)),
        Data::Enum(data) => Some(for_enum(&core, data)),
        Data::Union(data) => {
            errors.at(data.union_token, "a union cannot be a message; use an enum");
            None
        }
    };
    // A placeholder impl keeps one mistake from failing every use of the type.
    let (encode, decode) = bodies
        .filter(|_| errors.is_empty())
        .unwrap_or_else(|| (quote!(::core::unreachable!()), quote!(::core::unreachable!())));

    let mut generics = input.generics.clone();
    for parameter in generics.type_params_mut() {
        parameter.bounds.push(parse_quote!(#core::Message));
    }
    let (parameters, arguments, conditions) = generics.split_for_impl();
    let name = &input.ident;
    quote! {
        #errors
        #[automatically_derived]
        impl #parameters #core::Message for #name #arguments #conditions {
            fn encode(
                self,
                __out: &mut #core::wire::Encoder,
            ) -> ::core::result::Result<(), #core::wire::EncodeError> {
                #encode
            }

            fn decode(
                __in: &mut #core::wire::Decoder<'_>,
            ) -> ::core::result::Result<Self, #core::wire::DecodeError> {
                __in.nested(|__in| #decode)
            }
        }
    }
}

fn core_path(input: &DeriveInput) -> syn::Result<Option<Path>> {
    let mut core = None;
    for attribute in input.attrs.iter().filter(|attribute| attribute.path().is_ident("message")) {
        attribute.parse_nested_meta(|option| {
            if !option.path.is_ident("crate") {
                return Err(option.error("unknown option; `#[message]` takes only `crate = path`"));
            }
            core = Some(option.value()?.parse()?);
            Ok(())
        })?;
    }
    Ok(core)
}

fn all_fields(data: &Data) -> Vec<&Field> {
    match data {
        Data::Struct(data) => data.fields.iter().collect(),
        Data::Enum(data) => data.variants.iter().flat_map(|variant| &variant.fields).collect(),
        Data::Union(_) => Vec::new(),
    }
}

fn options_are_on_the_type(data: &Data, errors: &mut Errors) {
    let mut inner: Vec<_> = all_fields(data).into_iter().flat_map(|field| &field.attrs).collect();
    if let Data::Enum(data) = data {
        inner.extend(data.variants.iter().flat_map(|variant| &variant.attrs));
    }
    errors.misplaced(inner, &["message"], "the type, and takes only `crate = path`");
}

fn for_struct(core: &Path, fields: &Fields) -> (TokenStream, TokenStream) {
    let path = quote!(Self);
    let pattern = fields::pattern(&path, fields);
    let encode = fields::encode(core, fields, any_codec);
    let decode = fields::decode(core, &path, fields, any_codec);
    (
        quote! {
            let #pattern = self;
            #encode
            ::core::result::Result::Ok(())
        },
        quote!(::core::result::Result::Ok(#decode)),
    )
}

fn for_enum(core: &Path, data: &DataEnum) -> (TokenStream, TokenStream) {
    let (encode, decode): (Vec<_>, Vec<_>) = (0u32..)
        .zip(&data.variants)
        .map(|(index, variant)| {
            let name = &variant.ident;
            let path = quote!(Self::#name);
            let pattern = fields::pattern(&path, &variant.fields);
            let encode = fields::encode(core, &variant.fields, any_codec);
            let decode = fields::decode(core, &path, &variant.fields, any_codec);
            (
                quote!(#pattern => {
                    __out.data(&#index)?;
                    #encode
                    ::core::result::Result::Ok(())
                }),
                quote!(#index => ::core::result::Result::Ok(#decode),),
            )
        })
        .unzip();
    (
        quote!(match self { #(#encode)* }),
        quote!(match __in.data::<::core::primitive::u32>()? {
            #(#decode)*
            __index => ::core::result::Result::Err(#core::__private::unknown_variant(__index)),
        }),
    )
}
