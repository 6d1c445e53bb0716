//! The order of two values as keys: by tag, and then field by field.

use proc_macro2::{Ident, TokenStream};
use quote::{format_ident, quote};

use super::context::Context;
use super::member::Arm;

pub fn item(context: &Context<'_>) -> TokenStream {
    let private: &TokenStream = &context.private;
    let alike = context.arms.iter().filter(|arm| arm.laid_out().next().is_some()).map(compare);
    let (suffixes, indices) = (context.arms.iter().map(|arm| &arm.suffix), 0..context.arms.len());
    let by_tag: TokenStream = match context.arms.len() {
        1 => quote!(::core::cmp::Ordering::Equal),
        _ => quote!({
            let __variant = |__value: &Self| match __value { #(Self #suffixes { .. } => #indices,)* };
            <Self as #private::Composite>::COMPOSITION.order(__variant(self), __variant(__other))
        }),
    };
    quote! {
        #[inline]
        fn layout_cmp(&self, __other: &Self) -> ::core::cmp::Ordering {
            match self {
                #(#alike)*
                _ => {}
            }
            #by_tag
        }
    }
}

/// An arm that returns if the other value is of the same variant and has a field that differs.
fn compare(arm: &Arm<'_>) -> TokenStream {
    let (pattern, suffix) = (arm.pattern(quote!(Self)), &arm.suffix);
    let other = |binding: &Ident| format_ident!("{binding}_of_other");
    let others = arm.laid_out().map(|(member, _)| {
        let (name, binding) = (&member.field.member, other(&member.binding));
        quote!(#name: #binding)
    });
    let steps = arm.laid_out().map(|(member, layout)| {
        let [own, others] = [member.binding.clone(), other(&member.binding)]
            .map(|binding| layout.convert("wrap_ref", quote!(#binding)));
        let of: &TokenStream = &layout.of;
        quote!(let __order = #of::layout_cmp(#own, #others); if __order.is_ne() { return __order; })
    });
    quote!(#pattern => if let Self #suffix { #(#others,)* .. } = __other { #(#steps)* },)
}
