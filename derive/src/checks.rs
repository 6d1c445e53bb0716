//! The mistakes that no single attribute shows.

use std::collections::HashSet;

use quote::ToTokens;
use syn::ext::IdentExt;
use syn::{Data, DeriveInput};

use crate::mistakes::Mistakes;
use crate::model::{Field, Model, Variant};

pub fn run(input: &DeriveInput, model: &mut Model, mistakes: &mut Mistakes) {
    let mut names = Names::default();
    for variant in &mut model.variants {
        names.claim(variant.name.unraw().to_string(), &variant.name, mistakes);
        check_fields(variant, mistakes);
    }
    let before: usize = mistakes.count();
    check_type(input, model, mistakes);
    if mistakes.count() > before {
        model.variants.clear();
    }
}

fn check_type(input: &DeriveInput, model: &Model, mistakes: &mut Mistakes) {
    match &input.data {
        Data::Union(data) => mistakes.add(
            data.union_token,
            "a union has no device layout, since nothing says which field is live; use an enum, \
             or make it `bytemuck::Pod` and mark its fields in other types `#[layout(pod)]`",
        ),
        Data::Enum(data) if data.variants.is_empty() => {
            mistakes.add(&input.ident, "an enum with no variants has no value to lay out; add one");
        }
        _ => {}
    }
    if let Some(lifetime) = input.generics.lifetimes().next() {
        mistakes.add(
            lifetime,
            "a type that borrows has no device layout; own the data, with `Vec` or `String`",
        );
    }
    if let Some(packed) = &model.repr.packed {
        mistakes.add(
            packed,
            "a GPU cannot load misaligned fields; drop `packed`, or make the type `bytemuck::Pod` \
             and mark its fields in other types `#[layout(pod)]`",
        );
    }
}

fn check_fields(variant: &mut Variant, mistakes: &mut Mistakes) {
    let members: Vec<syn::Member> =
        variant.fields.iter().map(|field| field.member.clone()).collect();
    let mut names = Names::default();
    for field in &mut variant.fields {
        let before: usize = mistakes.count();
        check_keys_agree(field, mistakes);
        if field.is_laid_out() {
            match &field.attributes.rename {
                Some(name) => names.claim(field.name(), name, mistakes),
                None => names.claim(field.name(), &field.member, mistakes),
            }
        }
        if let Some(length) = &field.attributes.len {
            names.claim(length.name.unraw().to_string(), &length.name, mistakes);
            if let Some(neighbour) =
                length.neighbour.as_ref().filter(|neighbour| !members.contains(neighbour))
            {
                mistakes.add(
                    neighbour,
                    "there is no such field; name the one that the length goes beside",
                );
            }
        }
        field.broken |= mistakes.count() > before;
    }
}

fn check_keys_agree(field: &Field, mistakes: &mut Mistakes) {
    let keys = &field.attributes.keys;
    for (index, key) in keys.iter().enumerate() {
        if let Some(earlier) =
            keys[..index].iter().find(|earlier| conflict(&earlier.to_string(), &key.to_string()))
        {
            return mistakes.add(key, format!("`{key}` cannot go with `{earlier}`; remove one"));
        }
    }
}

fn conflict(first: &str, second: &str) -> bool {
    let either = |key: &str| first == key || second == key;
    let replaces_the_type: bool = either("with") || either("pod");
    either("skip")
        || (replaces_the_type && !either("rename") && !either("default"))
        || (either("compact") && (either("pointer") || either("len")))
}

#[derive(Default)]
struct Names(HashSet<String>);

impl Names {
    fn claim(&mut self, name: String, tokens: impl ToTokens, mistakes: &mut Mistakes) {
        if !self.0.insert(name.clone()) {
            mistakes.add(tokens, format!("`{name}` is already taken here; choose another name"));
        }
    }
}
