//! The type's shape at compile time, and its description at run time.

use proc_macro2::{Ident, TokenStream};
use quote::{format_ident, quote};
use syn::ext::IdentExt;
use syn::{GenericParam, Type};

use super::context::Context;
use super::member::{Arm, Layout, Member, place};
use crate::attributes::Integer;
use crate::model::DeviceField;

/// A member of the device struct, as the schema sees it.
struct Described {
    name: String,
    host_name: String,
    of: TokenStream,
    wrapper: Option<TokenStream>,
    default: Option<TokenStream>,
    is_length: bool,
}

fn described(context: &Context<'_>, arm: &Arm<'_>) -> Vec<Described> {
    let krate = &context.model.krate;
    let describe = |field: &DeviceField| -> Option<Described> {
        match *field {
            DeviceField::Field(index) => {
                let (field, layout) =
                    (arm.members[index].field, arm.members[index].layout.as_ref()?);
                Some(Described {
                    name: field.name(),
                    host_name: field.host_name(),
                    of: layout.of.clone(),
                    wrapper: layout.described_wrapper.clone(),
                    default: default(context, &arm.members[index], layout),
                    is_length: false,
                })
            }
            DeviceField::LengthOf(index) => {
                let length = arm.members[index].field.attributes.len.as_ref()?;
                let integer = &length.integer.name;
                let of: TokenStream = quote!(<::core::primitive::#integer as #krate::DeviceLayout>);
                Some(Described {
                    name: length.name.unraw().to_string(),
                    host_name: String::new(),
                    of,
                    wrapper: None,
                    default: None,
                    is_length: true,
                })
            }
        }
    };
    arm.device_fields.iter().filter_map(describe).collect()
}

/// The function that makes a `#[layout(default)]` field for an image that lacks it.
fn default(context: &Context<'_>, member: &Member<'_>, layout: &Layout) -> Option<TokenStream> {
    let (private, field) = (&context.private, member.field);
    field.has("default").then(|| {
        let ty: TokenStream = member.checks.pass(&field.ty);
        let value = quote!(<#ty as #private::field_check::DefaultField>::when_missing());
        // A row with a separate length cannot stand alone, and has the same body without one.
        let (laid_out_as, value): (&TokenStream, TokenStream) = match field.has("len") {
            true => (&ty, value),
            false => (&layout.ty, layout.convert("wrap", value)),
        };
        quote!(::core::option::Option::Some(|| #private::body_of_default::<#laid_out_as>(#value)))
    })
}

pub fn composition(context: &Context<'_>) -> TokenStream {
    let (private, repr) = (&context.private, &context.model.repr);
    let align: usize = repr.align.unwrap_or(1);
    let variants = context.arms.iter().map(|arm| {
        let shapes =
            described(context, arm).into_iter().map(|Described { of, is_length, .. }| {
                match is_length {
                    true => quote!(#of::SHAPE.converted()),
                    false => quote!(#of::SHAPE),
                }
            });
        quote!(&[#(#shapes),*])
    });
    if !context.model.is_enum {
        return quote!(#private::Composition::record(&[#(#variants)*], #align));
    }
    let tag_types: Vec<Ident> = match &repr.integer {
        Some(Integer { signed: true, bytes, .. }) => vec![format_ident!("I{}", 8 * bytes)],
        Some(Integer { bytes, .. }) => vec![format_ident!("U{}", 8 * bytes)],
        None => (if repr.c { ["I32", "U32", "I64"] } else { ["U8", "I32", "I64"] })
            .map(|name| format_ident!("{name}"))
            .into(),
    };
    let tag: TokenStream = quote!(&[#(#private::Scalar::#tag_types),*]);
    let tags: Vec<TokenStream> = tags(context);
    quote!(#private::Composition::choice(#tag, &[#(#tags),*], &[#(#variants),*], #align))
}

/// Each variant's discriminant: the last explicit one, plus the variants since.
fn tags(context: &Context<'_>) -> Vec<TokenStream> {
    let integer = context
        .model
        .repr
        .integer
        .as_ref()
        .map_or_else(|| format_ident!("isize"), |repr| repr.name.clone());
    let (mut explicit, mut since): (TokenStream, i128) = (quote!(0), -1);
    let mut tags: Vec<TokenStream> = Vec::new();
    for variant in &context.model.variants {
        since += 1;
        if let Some(value) = &variant.discriminant {
            (explicit, since) = (quote!(#value), 0);
        }
        tags.push(quote! {
            const {
                let __explicit: ::core::primitive::#integer = #explicit;
                (__explicit as ::core::primitive::i128).wrapping_add(#since)
            }
        });
    }
    tags
}

pub fn items(context: &Context<'_>) -> TokenStream {
    let (private, krate) = (&context.private, &context.model.krate);
    let (shape, name, kind) = (shape(context), name(context), kind(context));
    quote! {
        const SHAPE: #private::Shape = #shape;
        type Element = Self;

        fn layout_name() -> #private::Name {
            #name
        }

        fn layout_describe(__registry: &mut #private::Registry) -> #private::TypeIndex {
            __registry.define::<Self>(
                <Self as #krate::DeviceLayout>::layout_name(),
                <Self as #krate::DeviceLayout>::SHAPE,
                |__registry| #kind,
            )
        }
    }
}

fn shape(context: &Context<'_>) -> TokenStream {
    let private: &TokenStream = &context.private;
    let composition: TokenStream = quote!(<Self as #private::Composite>::COMPOSITION);
    // A skipped field must be made by its `Default`, even if it has no bytes.
    if context.model.is_enum || context.model.fields().any(|field| !field.is_laid_out()) {
        return quote!(#composition.shape);
    }
    let arm: &Arm<'_> = &context.arms[0];
    let offsets = arm.device_fields.iter().map(
        |&(DeviceField::Field(index) | DeviceField::LengthOf(index))| {
            let member: &syn::Member = &arm.members[index].field.member;
            quote!(::core::mem::offset_of!(Self, #member))
        },
    );
    quote!(#composition.shape_given_host(::core::mem::size_of::<Self>(), &[#(#offsets),*]))
}

fn name(context: &Context<'_>) -> TokenStream {
    let private: &TokenStream = &context.private;
    let base: String = context.model.name.unraw().to_string();
    let arguments =
        context.model.generics.params.iter().flat_map(|parameter| -> Vec<TokenStream> {
            match parameter {
                GenericParam::Type(parameter) => names_for(context, &parameter.ident),
                GenericParam::Const(parameter) => {
                    let ident = &parameter.ident;
                    vec![quote!(#private::Name::constant(#ident))]
                }
                GenericParam::Lifetime(_) => Vec::new(),
            }
        });
    quote!(#private::Name::new(#base, [#(#arguments),*]))
}

/// What stands for a type parameter in an instance's name: its layout, or else that of a `with` or
/// `pod` field of exactly that type.
fn names_for(context: &Context<'_>, parameter: &Ident) -> Vec<TokenStream> {
    let krate = &context.model.krate;
    let names: Vec<TokenStream> = (context.bounds.laid_out_from(parameter))
        .map(|ty| quote!(<#ty as #krate::DeviceLayout>::layout_name()))
        .collect();
    if !names.is_empty() {
        return names;
    }
    (context.arms.iter().flat_map(Arm::laid_out))
        .filter(
            |(member, _)| matches!(&member.field.ty, Type::Path(ty) if ty.path.is_ident(parameter)),
        )
        .map(|(_, Layout { of, .. })| quote!(#of::layout_name()))
        .take(1)
        .collect()
}

fn kind(context: &Context<'_>) -> TokenStream {
    let private: &TokenStream = &context.private;
    let fields = |arm: &Arm<'_>| -> TokenStream {
        let fields = described(context, arm).into_iter().enumerate().map(|(device_index, member)| {
            let (Described { name, host_name, of, wrapper, default, .. }, place) = (member, place(private, arm.first_place + device_index));
            let [wrapper, default] = [wrapper, default].map(|given| given.unwrap_or_else(|| quote!(::core::option::Option::None)));
            quote!(#private::Field { name: #name, host_name: #host_name, ty: #of::layout_describe(__registry), place: #place, wrapper: #wrapper, default: #default })
        });
        quote!(#private::list([#(#fields),*]))
    };
    if !context.model.is_enum {
        let fields: TokenStream = fields(&context.arms[0]);
        return quote!(#private::Kind::Record { fields: #fields, builtin: ::core::option::Option::None });
    }
    let variants = context.arms.iter().map(|arm| {
        let (name, host_name) =
            (arm.variant.name.unraw().to_string(), arm.variant.ident.unraw().to_string());
        let fields: TokenStream = fields(arm);
        quote!((#name, #host_name, #fields))
    });
    quote!(#private::Kind::enumeration(&<Self as #private::Composite>::COMPOSITION, [#(#variants),*]))
}
