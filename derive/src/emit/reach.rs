//! How far into a field its `pod` or `with` reaches, which a constant works out from the types.

use proc_macro2::{Ident, TokenStream};
use quote::{format_ident, quote};

use crate::bounds::names_a_parameter;
use crate::model::{Field, Model};

/// As in the library's `Levels`.
const MOST_LEVELS: usize = 4;

pub struct Reach {
    /// The constant, with the number of levels.
    pub constant: TokenStream,
    pub levels: Ident,
    pub lens: TokenStream,
}

impl Reach {
    /// A constant cannot name a parameter, so a field that does is taken whole.
    pub fn of(model: &Model, field: &Field, label: &str) -> Option<Self> {
        let (krate, ty, adapter) = (&model.krate, &field.ty, &field.attributes.with);
        let inside: TokenStream = quote!(#krate::__private::inside);
        let lens: TokenStream = match adapter {
            _ if field.broken || names_a_parameter(model, quote!(#ty #adapter)) => None?,
            Some(adapter) => quote!(#inside::Adapted<#adapter>),
            None if field.has("pod") => quote!(#inside::AsPod),
            None => None?,
        };
        let deeper = |lens: &TokenStream| Some(quote!(#inside::Each<#lens>));
        let lenses = std::iter::successors(Some(lens.clone()), deeper).take(MOST_LEVELS + 1);
        let (levels, counts) = (format_ident!("__LEVELS_{label}"), 0..=MOST_LEVELS);
        let constant: TokenStream = quote! {
            const #levels: ::core::primitive::usize = {
                use #inside::Unsuitable as _;
                #(if <#inside::Trial<#lenses, #ty>>::SUITS { #counts } else)* { 0 }
            };
        };
        Some(Self { constant, levels, lens })
    }
}
