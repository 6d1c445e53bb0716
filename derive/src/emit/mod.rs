//! Turns a model into code. Nothing here can fail.
//!
//! Every path is absolute, since the user's crate may have no prelude. `unsafe` tokens keep the
//! macro's own span, which spares them from the user's `forbid(unsafe_code)`.

mod context;
mod description;
mod field_checks;
mod member;
mod order;
mod passes;
mod reach;
mod views;

use proc_macro2::TokenStream;
use quote::quote;
use syn::{ConstParam, GenericParam, TypeParam};

use crate::bounds::Bounds;
use crate::model::{Model, unlinted};
use context::Context;
use member::Arm;

pub fn all(model: &Model) -> TokenStream {
    let (krate, ident) = (&model.krate, &model.ident);
    let (_, arguments, _) = model.generics.split_for_impl();
    let (private, this) = (quote!(#krate::__private), quote!(#ident #arguments));
    let mut bounds = Bounds::of(model);
    for parameter in &mut bounds.generics.params {
        if let GenericParam::Type(TypeParam { ident, .. })
        | GenericParam::Const(ConstParam { ident, .. }) = parameter
        {
            *ident = unlinted(ident);
        }
    }
    let (mut arms, mut places): (Vec<Arm<'_>>, usize) = (Vec::new(), 0);
    for index in 0..model.variants.len() {
        arms.push(Arm::new(model, &bounds, (index, places), &private, &this));
        places += arms[index].device_fields.len();
    }
    let context = Context { model, bounds, private, this, arms };
    let Context { private, this, .. } = &context;

    let (parameters, _, clause) = context.bounds.generics.split_for_impl();
    let predicates = clause.iter().flat_map(|clause| &clause.predicates);
    let (others, items): (TokenStream, TokenStream) = if model.variants.is_empty() {
        (TokenStream::new(), quote!(#private::items_after_an_error!();))
    } else {
        let composition: TokenStream = description::composition(&context);
        let (description, passes) = (description::items(&context), passes::items(&context));
        let (view_types, views) = views::types_and_items(&context);
        let others: TokenStream = quote! {
            #[automatically_derived]
            impl #parameters #private::Composite for #this #clause {
                const COMPOSITION: #private::Composition = #composition;
            }
            #[automatically_derived]
            impl #parameters #private::Placed for #this #clause {
                const PLACES: &'static [#private::FieldPlace] =
                    &<Self as #private::Composite>::COMPOSITION.places::<#places>();
            }
            #view_types
        };
        let order: TokenStream = order::item(&context);
        (others, quote!(#description #passes #order #views))
    };
    let members = context.arms.iter().flat_map(|arm| &arm.members);
    let checks: TokenStream = field_checks::items(members.map(|member| &member.checks), private);
    // The last bound spares the trait's own `Send + Sync` from repeating a field's error.
    quote! {
        #[allow(deprecated)]
        const _: () = {
            #checks
            #others
            #[automatically_derived]
            unsafe impl #parameters #krate::DeviceLayout for #this
            where
                #(#predicates,)*
                for<'__any> __IfPassed<#this, __SHAREABLE>: ::core::marker::Send + ::core::marker::Sync,
            {
                #items
            }
        };
    }
}
