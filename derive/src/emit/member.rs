//! The fragments that each variant and field contribute to every function.

use proc_macro2::{Ident, TokenStream};
use quote::{ToTokens, format_ident, quote};

use super::field_checks::FieldChecks;
use super::reach::Reach;
use crate::bounds::Bounds;
use crate::model::{DeviceField, Field, Model, Variant};

/// A variant, or a whole struct.
pub struct Arm<'m> {
    pub variant: &'m Variant,
    pub index: usize,
    /// The device fields of the variants before it.
    pub first_place: usize,
    /// `::Variant`, or nothing for a struct.
    pub suffix: TokenStream,
    pub device_fields: Vec<DeviceField>,
    /// One for each of the variant's fields.
    pub members: Vec<Member<'m>>,
}

pub struct Member<'m> {
    pub field: &'m Field,
    pub binding: Ident,
    pub checks: FieldChecks,
    /// `None` for a field that stays on the host.
    pub layout: Option<Layout>,
}

pub struct Layout {
    /// The field's type, or the wrapper that its attributes call for.
    pub ty: TokenStream,
    /// `<Type as DeviceLayout>`, of that.
    pub of: TokenStream,
    pub place: TokenStream,
    /// `<Wrapper as TransparentWrapper<Type>>`, if there is a wrapper.
    wrapper: Option<TokenStream>,
    /// The schema's note of that wrapper, for changes to this field alone.
    pub described_wrapper: Option<TokenStream>,
}

impl Layout {
    /// `value` through `TransparentWrapper`'s `method`.
    pub fn convert(&self, method: &str, value: TokenStream) -> TokenStream {
        let method: Ident = format_ident!("{method}");
        match &self.wrapper {
            Some(wrapper) => quote!(#wrapper::#method(#value)),
            None => value,
        }
    }
}

impl<'m> Arm<'m> {
    pub fn new(
        model: &'m Model,
        bounds: &Bounds,
        (index, first_place): (usize, usize),
        private: &TokenStream,
        this: &TokenStream,
    ) -> Self {
        let (variant, krate) = (&model.variants[index], &model.krate);
        let device_fields: Vec<DeviceField> = variant.device_fields();
        let position =
            |wanted: DeviceField| device_fields.iter().position(|field| *field == wanted);
        let member = |(number, field): (usize, &'m Field)| -> Member<'m> {
            let checks = FieldChecks::new(model, bounds, field, &format!("{index}_{number}"));
            let layout: Option<Layout> = position(DeviceField::Field(number)).map(|device_index| {
                let counted: Option<TokenStream> = field.attributes.len.as_ref().map(|length| {
                    let (signed, bytes) = (length.integer.signed, length.integer.bytes);
                    let length_index: Option<usize> = position(DeviceField::LengthOf(number));
                    quote!(#private::Counted<#this, #signed, #bytes, #index, #length_index, #device_index>)
                });
                let (ty, wrapper) = (&field.ty, wrapper(field, (counted, checks.reach.as_ref()), private));
                let laid_out_as: TokenStream =
                    checks.pass(wrapper.clone().unwrap_or_else(|| quote!(#ty)));
                let is_adapter: TokenStream = match (&field.attributes.with, &checks.reach) {
                    (None, Some(Reach { levels, .. })) => quote!(#levels > 0),
                    (adapter, _) => adapter.is_some().into_token_stream(),
                };
                Layout {
                    described_wrapper: wrapper.as_ref().map(|_| {
                        quote!(#private::wrapper::<#ty, #laid_out_as>(#is_adapter))
                    }),
                    of: quote!(<#laid_out_as as #krate::DeviceLayout>),
                    ty: laid_out_as,
                    place: place(private, first_place + device_index),
                    wrapper: wrapper
                        .map(|wrapper| quote!(<#wrapper as #private::TransparentWrapper<#ty>>)),
                }
            });
            Member { field, binding: format_ident!("__field{number}"), checks, layout }
        };
        let members: Vec<Member<'m>> = variant.fields.iter().enumerate().map(member).collect();
        let ident: &Ident = &variant.ident;
        let suffix: TokenStream = if model.is_enum { quote!(::#ident) } else { quote!() };
        Self { variant, index, first_place, suffix, device_fields, members }
    }

    pub fn laid_out(&self) -> impl Iterator<Item = (&Member<'m>, &Layout)> {
        self.members.iter().filter_map(|member| Some((member, member.layout.as_ref()?)))
    }

    /// A pattern that binds each field that is laid out.
    pub fn pattern(&self, ty: TokenStream) -> TokenStream {
        let suffix: &TokenStream = &self.suffix;
        let bindings = self.laid_out().map(|(Member { field, binding, .. }, _)| {
            let name: &syn::Member = &field.member;
            quote!(#name: #binding)
        });
        quote!(#ty #suffix { #(#bindings,)* .. })
    }
}

/// The place of the `nth` device field of all the variants together.
pub fn place(private: &TokenStream, nth: usize) -> TokenStream {
    quote!(#private::NthPlace::<Self, #nth>::PLACE)
}

/// The library type that carries out a field's attributes.
fn wrapper(
    field: &Field,
    (counted, reach): (Option<TokenStream>, Option<&Reach>),
    private: &TokenStream,
) -> Option<TokenStream> {
    let ty: &syn::Type = &field.ty;
    if let Some(Reach { levels, lens, .. }) = reach {
        return Some(quote!(#private::inside::Through<#ty, #lens, #levels>));
    }
    if let Some(adapter) = &field.attributes.with {
        return Some(quote!(#private::With<#ty, #adapter>));
    }
    if field.has("pod") {
        return Some(quote!(#private::Opaque<#ty>));
    }
    let style: TokenStream = match counted {
        Some(counted) => counted,
        None if field.has("compact") => quote!(#private::Compact),
        None if field.has("pointer") => quote!(#private::Bare),
        None if field.has("align") => quote!(#private::Wide),
        None => return None,
    };
    let align: usize = field.attributes.align.unwrap_or(1);
    Some(quote!(#private::Styled<#ty, #style, #align>))
}

/// A `match` on the variant that lies at `__at`.
pub fn match_stored(private: &TokenStream, bodies: Vec<TokenStream>) -> TokenStream {
    let Some((last, others)) = bodies.split_last().filter(|(_, others)| !others.is_empty()) else {
        return quote!(#(#bodies)*);
    };
    let indices = 0..others.len();
    quote! {
        match __at.variant(&<Self as #private::Composite>::COMPOSITION) {
            #(#indices => #others,)*
            _ => #last,
        }
    }
}
