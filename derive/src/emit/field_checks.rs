//! Constants that check each field's type, so that a wrong one gives one error.
//!
//! The library's `field_check` module says how they silence the errors that would follow.

use proc_macro2::{Ident, Span, TokenStream};
use quote::{ToTokens, format_ident, quote, quote_spanned};
use syn::{GenericParam, Type};

use super::reach::Reach;
use crate::bounds::{Bounds, holds};
use crate::model::{Field, Model, unlinted};

/// The constants of one field.
#[derive(Default)]
pub struct FieldChecks {
    pub constants: TokenStream,
    /// Each depends on the one before. The first shows that the field is `Send + Sync`.
    pub names: Vec<Ident>,
    /// The field holds its own type, so it is not `Send` if any other field is not.
    recursive: bool,
    pub reach: Option<Reach>,
}

impl FieldChecks {
    /// There are none for a field that names a parameter for which nothing can stand in.
    pub fn new(model: &Model, bounds: &Bounds, field: &Field, label: &str) -> Self {
        let (krate, ty, adapter) = (&model.krate, &field.ty, &field.attributes.with);
        let field_check: TokenStream = quote!(#krate::__private::field_check);
        let stand_ins: Vec<TokenStream> = (model.generics.params.iter())
            .filter_map(|parameter| stand_in(parameter, &quote!(#ty #adapter), &field_check))
            .collect();
        if field.broken || !(stand_ins.is_empty() || bounds.admit_stand_ins()) {
            return Self::default();
        }
        let checks: &[&str] = match adapter {
            Some(_) => &["adapts"],
            None if field.has("skip") => &["is_skippable"],
            None if field.has("pod") => &["is_pod"],
            None if field.has("len") => &["is_row", "has_layout"],
            None if ["align", "compact", "pointer"].iter().any(|key| field.has(key)) => {
                &["is_row_or_option", "has_layout"]
            }
            None => &["has_layout"],
        };
        let default: Option<&str> = field.has("default").then_some("has_default");
        let checks: Vec<&str> = checks.iter().copied().chain(default).collect();
        let names: Vec<Ident> =
            (0..=checks.len()).map(|step| format_ident!("__CHECK_{label}_{step}")).collect();
        let recursive: bool = holds(quote!(#ty), &model.ident);
        let named: TokenStream =
            if recursive { quote!(__IfPassed<#ty, __OTHERS>) } else { quote!(#ty) };
        let tag: TokenStream = in_place_of(ty, "__Field", quote!());
        let first: TokenStream = quote! {
            struct __Field;
            impl #field_check::FieldType for __Field {
                type Of = #named;
            }
            #field_check::is_shareable::<#tag>()
        };
        let reach: Option<Reach> = Reach::of(model, field, label);
        let reached: TokenStream = match &reach {
            Some(Reach { levels, .. }) => quote!(#krate::__private::inside::Reached<#ty, #levels>),
            None => quote!(#ty),
        };
        let later = checks.iter().zip(&names).map(|(check, passed)| {
            // The default is of the field's own type, whatever that is laid out as.
            let is_default: bool = Some(*check) == default;
            let adapter: Option<&Type> = adapter.as_ref().filter(|_| !is_default);
            let (check, checked) = (format_ident!("{check}"), adapter.unwrap_or(ty));
            let (tried, adapted): (TokenStream, Option<&TokenStream>) = match adapter {
                Some(adapter) => (quote!(#adapter), Some(&reached)),
                None if is_default => (quote!(#ty), None),
                None => (reached.clone(), None),
            };
            let gated: TokenStream = in_place_of(checked, "__IfPassed", quote!(#tried, #passed));
            quote!(#field_check::#check::<#gated, #adapted>())
        });
        let (bodies, stand_ins) = (std::iter::once(first).chain(later), quote!(#(#stand_ins)*));
        let levels: Option<&TokenStream> = reach.as_ref().map(|reach| &reach.constant);
        let constants: TokenStream =
            quote!(#levels #(const #names: ::core::primitive::bool = { #stand_ins #bodies };)*);
        Self { constants, names, recursive, reach }
    }

    /// `ty`, or a silent error if the field was reported.
    pub fn pass(&self, ty: impl ToTokens) -> TokenStream {
        match self.names.last() {
            Some(passed) => quote!(__IfPassed<#ty, #passed>),
            None => ty.into_token_stream(),
        }
    }
}

/// Every field's constants, and `__SHAREABLE`, which compiles if they are all `Send + Sync`.
pub fn items<'g>(
    all: impl Iterator<Item = &'g FieldChecks> + Clone,
    private: &TokenStream,
) -> TokenStream {
    let constants = all.clone().map(|checks| &checks.constants);
    let [others, recursive] = [false, true].map(|recursive| {
        (all.clone().filter(move |checks| checks.recursive == recursive))
            .filter_map(|checks| checks.names.first())
    });
    quote! {
        use #private::field_check::IfPassed as __IfPassed;
        #(#constants)*
        const __OTHERS: ::core::primitive::bool = true #(& #others)*;
        const __SHAREABLE: ::core::primitive::bool = __OTHERS #(& #recursive)*;
    }
}

/// `name<arguments>`, spanned so that an error in it underlines exactly `ty`.
fn in_place_of(ty: &Type, name: &str, arguments: TokenStream) -> TokenStream {
    let spans: Vec<Span> = ty.to_token_stream().into_iter().map(|token| token.span()).collect();
    let [first, last] =
        [spans.first(), spans.last()].map(|span| span.copied().unwrap_or_else(Span::call_site));
    let (name, closing) = (Ident::new(name, first), quote_spanned!(last=> >));
    quote!(#name<#arguments #closing)
}

/// An item with the parameter's name, if `tokens` use that name.
fn stand_in(
    parameter: &GenericParam,
    tokens: &TokenStream,
    field_check: &TokenStream,
) -> Option<TokenStream> {
    let (name, item): (&Ident, TokenStream) = match parameter {
        GenericParam::Type(syn::TypeParam { ident, .. }) => {
            let name: Ident = unlinted(ident);
            (ident, quote!(type #name = #field_check::Parameter;))
        }
        GenericParam::Const(syn::ConstParam { ident, ty, .. }) => {
            let name: Ident = unlinted(ident);
            (ident, quote!(const #name: #ty = <#ty as #field_check::ConstParameter>::ANY;))
        }
        GenericParam::Lifetime(_) => return None,
    };
    holds(tokens.clone(), name).then_some(item)
}
