//! The derive macro of cunest. Depend on `cunest`, which re-exports and documents it.

#![forbid(unsafe_code)]

mod attributes;
mod bounds;
mod checks;
mod emit;
mod grouping;
mod mistakes;
mod model;

use proc_macro::TokenStream;

use mistakes::Mistakes;
use model::Model;

#[allow(missing_docs, reason = "documented where it is re-exported")]
#[proc_macro_derive(DeviceLayout, attributes(layout))]
pub fn derive_device_layout(input: TokenStream) -> TokenStream {
    let input: TokenStream = grouping::make_visible(input.into()).into();
    let input = syn::parse_macro_input!(input as syn::DeriveInput);
    let mut mistakes = Mistakes::default();
    let mut model: Model = Model::new(&input, &mut mistakes);
    checks::run(&input, &mut model, &mut mistakes);
    // The impl is emitted despite mistakes, so that they do not cascade to the type's users.
    let mut output: proc_macro2::TokenStream = mistakes.into_errors();
    output.extend(emit::all(&model));
    output.into()
}

/// For cunest's own impls: takes the definition of a type that is in scope, and gives only its impl.
#[doc(hidden)]
#[proc_macro]
pub fn layout_of_foreign_type(input: TokenStream) -> TokenStream {
    derive_device_layout(input)
}
