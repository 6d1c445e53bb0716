//! A definition in Rust, with its `Sample` impl.

use crate::model::{Definition, Field, Style, Variant};

pub fn definition(family: &[Definition], index: usize) -> String {
    let definition = &family[index];
    let repr = definition.repr.map_or(String::new(), |repr| format!("#[repr({repr})]\n"));
    let rename = match definition.renamed {
        true => format!("#[layout(rename = \"R{index}\")]\n"),
        false => String::new(),
    };
    let (bound, parameters, clause) = match (definition.generic, index % 2) {
        (false, _) => ("", "", ""),
        (true, 0) => ("", "<P = u8, const N: usize = 2>", "where P: PartialEq"),
        (true, _) => {
            ("#[layout(bound = \"P: DeviceLayout\")]\n", "<P: PartialEq, const N: usize>", "")
        }
    };
    let item = if definition.is_enum {
        let variant = |(number, variant): (usize, &Variant)| {
            let tag = if variant.explicit { format!(" = {}", variant.tag) } else { String::new() };
            format!("V{number}{}{tag},\n", body(variant))
        };
        let variants: String = definition.variants.iter().enumerate().map(variant).collect();
        format!("enum T{index}{parameters} {clause} {{\n{variants}}}")
    } else {
        match body(&definition.variants[0]) {
            named if named.starts_with('{') => {
                format!("struct T{index}{parameters} {clause} {named}")
            }
            other => format!("struct T{index}{parameters}{other} {clause};"),
        }
    };
    let sample = sample_impl(definition, index);
    format!("#[derive(DeviceLayout, PartialEq)]\n{repr}{rename}{bound}{item}\n{sample}")
}

fn body(variant: &Variant) -> String {
    let Some(first) = variant.fields.first() else { return String::new() };
    let positional = first.member == "0";
    let field = |field: &Field| {
        let name = if positional { String::new() } else { format!("{}: ", field.member) };
        format!("{} {name}{}, ", attributes(field), type_and_impl(field).0)
    };
    let fields: String = variant.fields.iter().map(field).collect();
    if positional { format!("({fields})") } else { format!("{{ {fields}}}") }
}

fn attributes(field: &Field) -> String {
    let style = match field.style {
        Style::Plain => None,
        Style::Skip => Some("skip".to_owned()),
        Style::Address => Some("with = Address".to_owned()),
        Style::Set => Some("with = Set".to_owned()),
        Style::Pod => Some("pod".to_owned()),
        Style::Align(align) => Some(format!("align = {align}")),
        Style::Compact => Some("compact".to_owned()),
        Style::Pointer => Some("pointer".to_owned()),
        Style::Len(integer, after) => {
            let side = if after { "after" } else { "before" };
            Some(format!("len(n_{}: {}, {side} = {})", field.cpp, integer.rust, field.member))
        }
    };
    let rename = field.renamed.then(|| format!("rename = \"{}\"", field.cpp));
    style.into_iter().chain(rename).map(|key| format!("#[layout({key})]")).collect()
}

/// The field's type, and what has the functions of `Sample` for it.
fn type_and_impl(field: &Field) -> (String, String) {
    let (ty, functions) = match field.style {
        Style::Skip => ("Option<std::time::Instant>", "Skipped"),
        Style::Address => ("std::net::Ipv4Addr", "Address"),
        Style::Set => ("std::collections::BTreeSet<u16>", "Set"),
        Style::Pod => ("[u16; 3]", "Blob"),
        _ => return (field.ty.rust(), format!("<{} as Sample>", field.ty.rust())),
    };
    (ty.to_owned(), functions.to_owned())
}

fn sample_impl(definition: &Definition, index: usize) -> String {
    let suffix = |number| if definition.is_enum { format!("::V{number}") } else { String::new() };
    // A `match` that calls `function` on each field, after adding the tag to any checksum.
    let each_field = |ty: &str, function: &str, sum: &str| -> String {
        let arm = |(number, variant): (usize, &Variant)| {
            let (mut bindings, mut calls) = (String::new(), String::new());
            if definition.is_enum && !sum.is_empty() {
                calls += &format!("sum.add({}i64 as u64);", variant.tag);
            }
            for (position, field) in variant.fields.iter().enumerate() {
                if !matches!(field.style, Style::Skip) {
                    bindings += &format!("{}: v{position}, ", field.member);
                    let call =
                        format!("{}::{function}(v{position}, {sum});", type_and_impl(field).1);
                    calls += match field.style {
                        Style::Pointer if !sum.is_empty() => "sum.next_row_is_bare();",
                        _ => "",
                    };
                    calls += &call;
                }
            }
            format!("{ty}{} {{ {bindings}.. }} => {{ {calls} }}\n", suffix(number))
        };
        let arms: String = definition.variants.iter().enumerate().map(arm).collect();
        format!("match value {{\n{arms}}}")
    };
    let make = |(number, variant): (usize, &Variant)| {
        let field =
            |field: &Field| format!("{}: {}::make(dice), ", field.member, type_and_impl(field).1);
        let fields: String = variant.fields.iter().map(field).collect();
        format!("{number} => Self{} {{ {fields} }},\n", suffix(number))
    };
    let (count, makes): (usize, String) =
        (definition.variants.len(), definition.variants.iter().enumerate().map(make).collect());
    let (stir, stir_view) = match definition.variants.iter().all(|v| v.fields.is_empty()) {
        true if definition.is_enum => {
            ("*value = Self::V0".to_owned(), "{ value }.set(Self::V0)".to_owned())
        }
        _ => (each_field("Self", "stir", ""), each_field("ViewMut::<Self>", "stir_view", "")),
    };
    let (add, add_view) =
        (each_field("Self", "add", "sum"), each_field("View::<Self>", "add_view", "sum"));
    let (parameters, arguments) =
        if definition.generic { ("<P: Sample, const N: usize>", "<P, N>") } else { ("", "") };
    format!(
        "impl{parameters} Sample for T{index}{arguments} {{
fn make(dice: &mut Dice) -> Self {{ match dice.below({count}) {{\n{makes}_ => unreachable!() }} }}
fn add(value: &Self, sum: &mut Sum) {{ {add} }}
fn add_view(value: View<'_, Self>, sum: &mut Sum) {{ {add_view} }}
fn stir(value: &mut Self) {{ {stir} }}
fn stir_view(value: ViewMut<'_, Self>) {{ {stir_view} }}
}}\n"
    )
}
