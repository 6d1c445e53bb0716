//! Says how the type that saved an image differs from the one that is to load it.

use std::collections::{HashMap, HashSet, VecDeque};

use super::findings::{Findings, Label, describe, describe_stored};
use super::types::{Head, StoredField, StoredSchema, StoredType, StoredVariant};
use crate::schema::{Field, Kind, Schema, Type, TypeIndex, Variant};

/// `None` if the stored schema does not show why the fingerprints differ.
pub fn difference(stored: &StoredSchema<'_>, schema: &Schema) -> Option<String> {
    let mut comparison = Comparison {
        stored,
        types: &schema.types,
        pending: [(stored.root, schema.root, Label::of(&schema.types[schema.root]))].into(),
        findings: Findings::default(),
        consequences: Findings::default(),
    };
    let mut seen: HashSet<(usize, TypeIndex)> = HashSet::new();
    while let Some((old, new, label)) = comparison.pending.pop_front() {
        if seen.insert((old, new)) && !comparison.findings.is_full() {
            comparison.compare(old, new, label);
        }
    }
    comparison.findings.text().or(comparison.consequences.text())
}

struct Comparison<'c> {
    stored: &'c StoredSchema<'c>,
    types: &'c [Type],
    pending: VecDeque<(usize, TypeIndex, Label<'c>)>,
    findings: Findings,
    /// Differences that most others bring with them, and that are worth telling only alone.
    consequences: Findings,
}

impl<'c> Comparison<'c> {
    fn compare(&mut self, old: usize, new: TypeIndex, label: Label<'c>) {
        let (stored, ty): (&StoredSchema<'_>, &Type) = (self.stored, &self.types[new]);
        match (&stored.types[old], &ty.kind) {
            (StoredType::Struct { head, fields: old }, Kind::Record { fields, .. }) => {
                self.heads(head, ty);
                return self.fields(old, fields, Label::of(ty), None);
            }
            (
                StoredType::Enum { head, tag: old_tag, variants: old },
                Kind::Enum { tag, variants, optional },
            ) => {
                self.heads(head, ty);
                if old_tag != tag {
                    let (was, is) = (old_tag.name(), tag.name());
                    self.findings.add(|| {
                        format!("the tag of `{}` is `{was}` in the file and `{is}` here", ty.name)
                    });
                }
                return self.variants(old, variants, Label::of(ty), optional.then_some(label));
            }
            (StoredType::Array { element: old, .. }, Kind::Array { element, .. })
            | (StoredType::Row { element: old, .. }, Kind::Row { element, text: false, .. }) => {
                self.pending.push_back((*old, *element, label));
            }
            _ => {}
        }
        let (was, is) = (describe_stored(stored, old), describe(self.types, new));
        if was != is {
            self.findings.add(|| format!("`{label}` has {was} in the file and {is} here"));
        }
    }

    fn heads(&mut self, &Head { name: old_name, size, align }: &Head<'_>, ty: &Type) {
        let Type { name, shape, .. } = ty;
        if old_name != name.to_string() {
            // A generic type's name changes with its arguments.
            let is_renamed: bool = old_name.split('<').next() != Some(&name.base);
            let list = if is_renamed { &mut self.findings } else { &mut self.consequences };
            list.add(|| format!("`{name}` is called `{}` in the file", old_name.escape_debug()));
        }
        if (size, align) != (shape.size, shape.align) {
            self.consequences.add(|| {
                format!(
                    "`{name}` has {size} bytes aligned to {align} in the file, and {} aligned to {} here",
                    shape.size, shape.align
                )
            });
        }
    }

    /// An `Option`'s value goes by the label of the `option` itself.
    fn variants(
        &mut self,
        old: &'c [StoredVariant<'c>],
        new: &'c [Variant],
        owner: Label<'c>,
        option: Option<Label<'c>>,
    ) {
        let names = (old.iter().map(|old| old.name), new.iter().map(|new| new.name));
        for (old_index, new_index) in self.pair(names, ("variant", owner), Label::variant) {
            let (old, new) = (&old[old_index], &new[new_index]);
            let label: Label<'c> = owner.variant(new.name);
            if old.tag != new.tag {
                self.consequences.add(|| {
                    format!("`{label}` has the tag {} in the file and {} here", old.tag, new.tag)
                });
            }
            self.fields(&old.fields, &new.fields, label, option);
        }
    }

    fn fields(
        &mut self,
        old: &'c [StoredField<'c>],
        new: &'c [Field],
        owner: Label<'c>,
        option: Option<Label<'c>>,
    ) {
        let names = (old.iter().map(|old| old.name), new.iter().map(|new| new.name));
        for (old_index, new_index) in self.pair(names, ("field", owner), Label::field) {
            let label: Label<'c> = option.unwrap_or(owner.field(new[new_index].name));
            self.pending.push_back((old[old_index].ty, new[new_index].ty, label));
        }
    }

    /// The positions of the names that both lists have. It notes the others, and a change of order.
    fn pair(
        &mut self,
        (old, new): (impl Iterator<Item = &'c str>, impl Iterator<Item = &'c str> + Clone),
        (noun, owner): (&str, Label<'c>),
        label: fn(Label<'c>, &'c str) -> Label<'c>,
    ) -> Vec<(usize, usize)> {
        let mut unpaired: HashMap<&str, usize> = new.clone().zip(0..).collect();
        let mut pairs: Vec<(usize, usize)> = Vec::new();
        for (old_index, name) in old.enumerate() {
            match unpaired.remove(name) {
                Some(new_index) => pairs.push((old_index, new_index)),
                None => self
                    .findings
                    .add(|| format!("the {noun} `{}` is only in the file", label(owner, name))),
            }
        }
        for name in new.filter(|name| unpaired.contains_key(name)) {
            self.findings.add(|| format!("the {noun} `{}` is not in the file", label(owner, name)));
        }
        if !pairs.is_sorted_by_key(|&(_, new_index)| new_index) {
            self.findings.add(|| format!("the {noun}s of `{owner}` are in another order"));
        }
        pairs
    }
}
