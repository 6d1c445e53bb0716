//! Works out the `where` clause of a generic type's impl.
//!
//! Parameters are bounded and field types are not, which is what lets recursive types compile.

use proc_macro2::{TokenStream, TokenTree};
use quote::ToTokens;
use syn::visit::{self, Visit};
use syn::{Generics, Ident, Type, TypeParamBound, TypePath, WherePredicate, parse_quote};

use crate::model::Model;

pub struct Bounds {
    /// The type's generics with every bound that the impl needs.
    pub generics: Generics,
    /// The parameters, and their associated types, that have a layout and so a name.
    pub laid_out: Vec<Type>,
}

impl Bounds {
    pub fn of(model: &Model) -> Self {
        let krate = &model.krate;
        let parameters: Vec<&Ident> =
            model.generics.type_params().map(|parameter| &parameter.ident).collect();
        let mut predicates: Vec<WherePredicate> = (parameters.iter())
            .map(|parameter| parse_quote!(#parameter: ::core::marker::Send + ::core::marker::Sync + 'static))
            .collect();
        predicates.extend(model.generics.lifetimes().map(|parameter| {
            let lifetime = &parameter.lifetime;
            parse_quote!(#lifetime: 'static)
        }));

        let laid_out: Vec<Type> = if let Some(given) = &model.bound {
            predicates.extend(given.iter().cloned());
            given.iter().filter_map(bounded_by_layout).collect()
        } else {
            let mut uses =
                Uses { parameters: &parameters, found: Vec::new(), look_into_phantoms: false };
            for field in model.fields().filter(|field| !field.broken) {
                let ty: &Type = &field.ty;
                let generic = |ty: &Type| mentions(ty, &parameters);
                if field.has("default") && generic(ty) {
                    predicates
                        .push(parse_quote!(#ty: #krate::__private::field_check::DefaultField));
                }
                if field.has("skip") {
                    predicates.extend(
                        generic(ty).then(
                            || parse_quote!(#ty: #krate::__private::field_check::SkippedField),
                        ),
                    );
                } else if field.has("pod") {
                    predicates.extend(
                        generic(ty)
                            .then(|| parse_quote!(#ty: #krate::__private::field_check::PodField)),
                    );
                } else if let Some(adapter) = &field.attributes.with {
                    let needed: bool = generic(ty) || generic(adapter);
                    predicates.extend(needed.then(|| parse_quote!(#adapter: #krate::Adapter<#ty>)));
                } else {
                    uses.visit_type(ty);
                }
            }
            predicates.extend(uses.found.iter().map(|ty| parse_quote!(#ty: #krate::DeviceLayout)));
            uses.found
        };

        let mut generics: Generics = model.generics.clone();
        generics.make_where_clause().predicates.extend(predicates);
        Self { generics, laid_out }
    }

    /// Whether the library's stand-in for a type parameter surely meets every bound.
    pub fn admit_stand_ins(&self) -> bool {
        let is_parameter = |ty: &Type| {
            (self.generics.type_params())
                .any(|parameter| matches!(ty, Type::Path(ty) if ty.path.is_ident(&parameter.ident)))
        };
        let mut predicates =
            self.generics.where_clause.iter().flat_map(|clause| &clause.predicates);
        self.generics.type_params().flat_map(|parameter| &parameter.bounds).all(is_common)
            && predicates.all(|predicate| match predicate {
                WherePredicate::Type(predicate) => {
                    is_parameter(&predicate.bounded_ty) && predicate.bounds.iter().all(is_common)
                }
                _ => false,
            })
    }

    /// The types among `laid_out` that come from `parameter`.
    pub fn laid_out_from<'b>(&'b self, parameter: &'b Ident) -> impl Iterator<Item = &'b Type> {
        self.laid_out.iter().filter(move |ty| mentions(ty, &[parameter]))
    }
}

/// Whether `bound` is the library's own, or a standard one whose name no other trait is likely to have.
fn is_common(bound: &TypeParamBound) -> bool {
    const COMMON: &str = "Clone Copy Debug Default DefaultField DeviceLayout Eq Ord PartialEq PartialOrd \
        Send Sized SkippedField Sync";
    let TypeParamBound::Trait(bound) = bound else {
        return matches!(bound, TypeParamBound::Lifetime(_));
    };
    bound.path.segments.last().is_some_and(|last| {
        last.arguments.is_none() && COMMON.split(' ').any(|name| last.ident == name)
    })
}

fn bounded_by_layout(predicate: &WherePredicate) -> Option<Type> {
    let WherePredicate::Type(predicate) = predicate else { return None };
    let is_layout = |bound: &TypeParamBound| match bound {
        TypeParamBound::Trait(bound) => {
            bound.path.segments.last().is_some_and(|last| last.ident == "DeviceLayout")
        }
        _ => false,
    };
    predicate.bounds.iter().any(is_layout).then(|| predicate.bounded_ty.clone())
}

fn mentions(ty: &Type, parameters: &[&Ident]) -> bool {
    let mut uses = Uses { parameters, found: Vec::new(), look_into_phantoms: true };
    uses.visit_type(ty);
    !uses.found.is_empty()
}

/// Finds `T`, `T::Item` and `<T as Trait>::Item`.
struct Uses<'p> {
    parameters: &'p [&'p Ident],
    found: Vec<Type>,
    look_into_phantoms: bool,
}

impl Visit<'_> for Uses<'_> {
    fn visit_type_path(&mut self, ty: &TypePath) {
        let segments = &ty.path.segments;
        let is_use: bool = match &ty.qself {
            Some(qself) => mentions(&qself.ty, self.parameters),
            None => {
                ty.path.leading_colon.is_none() && self.parameters.contains(&&segments[0].ident)
            }
        };
        if is_use {
            let text: String = ty.to_token_stream().to_string();
            if !self.found.iter().any(|known| known.to_token_stream().to_string() == text) {
                self.found.push(Type::Path(ty.clone()));
            }
        } else if self.look_into_phantoms
            || segments.last().is_none_or(|last| last.ident != "PhantomData")
        {
            visit::visit_type_path(self, ty);
        }
    }
}

/// Whether `tokens` use a name that means something only inside the type's impl.
pub fn names_a_parameter(model: &Model, tokens: TokenStream) -> bool {
    let generics: &Generics = &model.generics;
    let types = generics.type_params().map(|parameter| &parameter.ident);
    let constants = generics.const_params().map(|parameter| &parameter.ident);
    let lifetimes = generics.lifetimes().map(|parameter| &parameter.lifetime.ident);
    types.chain(constants).chain(lifetimes).any(|name| holds(tokens.clone(), name))
}

pub fn holds(tokens: TokenStream, name: &Ident) -> bool {
    tokens.into_iter().any(|token| match token {
        TokenTree::Ident(ident) => ident == *name,
        TokenTree::Group(group) => holds(group.stream(), name),
        _ => false,
    })
}
