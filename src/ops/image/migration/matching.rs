//! Pairs stored fields and variants with a type's own by name, and refuses what would lose data.
//!
//! It recurses only into what the type holds by value, so the file has no say in the depth.

use std::collections::{HashMap, VecDeque};
use std::ops::Range;

use super::super::stored::{
    Findings, Label, StoredField, StoredForm, StoredSchema, StoredType, StoredVariant, describe,
    describe_stored, value_fields,
};
use super::conversion::{
    Case, Conversion, ConversionIndex, DefaultValue, Elements, Migration, Step,
};
use super::number::widens;
use super::skip::{Part, Skipper};
use crate::error::Result;
use crate::schema::{
    ElementTree, Field, Form, Kind, MakeDefault, Scalar, Schema, Type, TypeIndex, Variant,
};

/// `found` is the image's fingerprint, and `dropped` the fields that it may have and the type lack.
pub fn match_types<'m>(
    (stored, found): (&'m StoredSchema<'m>, u128),
    schema: &'m Schema,
    dropped: &[&str],
) -> Result<Migration<'m>> {
    let mut matcher = Matcher {
        stored,
        types: &schema.types,
        dropped,
        conversions: Vec::new(),
        known: HashMap::new(),
        pending: VecDeque::new(),
        new_fields: Vec::new(),
        new_field_numbers: HashMap::new(),
        findings: Findings::default(),
    };
    let root_label: Label<'m> = Label::of(&schema.types[schema.root]);
    let root: Elements = matcher.elements(stored.root, schema.root, root_label);
    while let Some((old, new, label)) = matcher.pending.pop_front() {
        matcher.resolve(old, new, label);
    }
    if let Some(reason) = matcher.findings.text() {
        return Err(schema.other_type(found, Some(reason)));
    }
    let default = |&(ty, make): &(TypeIndex, MakeDefault)| -> Result<DefaultValue> {
        Ok(DefaultValue { tree: ElementTree::of(&schema.types, ty), bytes: make()? })
    };
    Ok(Migration {
        conversions: matcher.conversions.into_iter().flatten().collect(),
        root,
        root_label,
        defaults: matcher.new_fields.iter().map(default).collect::<Result<_>>()?,
        skipper: Skipper::new(stored),
        found,
    })
}

struct Matcher<'m, 'd> {
    stored: &'m StoredSchema<'m>,
    types: &'m [Type],
    dropped: &'d [&'d str],
    /// `None` for a pair that is still pending.
    conversions: Vec<Option<Conversion<'m>>>,
    known: HashMap<(usize, TypeIndex), ConversionIndex>,
    pending: VecDeque<(usize, TypeIndex, Label<'m>)>,
    new_fields: Vec<(TypeIndex, MakeDefault)>,
    new_field_numbers: HashMap<*const Field, usize>,
    findings: Findings,
}

impl<'m> Matcher<'m, '_> {
    fn index(&mut self, old: usize, new: TypeIndex) -> ConversionIndex {
        *self.known.entry((old, new)).or_insert_with(|| {
            self.conversions.push(None);
            self.conversions.len() - 1
        })
    }

    fn elements(&mut self, old: usize, new: TypeIndex, label: Label<'m>) -> Elements {
        self.pending.push_back((old, new, label));
        Elements {
            conversion: self.index(old, new),
            had_no_size: self.stored.has_no_size(old),
            has_no_size: self.types[new].shape.size == 0,
        }
    }

    fn resolve(&mut self, old: usize, new: TypeIndex, label: Label<'m>) -> ConversionIndex {
        let index: ConversionIndex = self.index(old, new);
        if self.conversions[index].is_none() && !self.findings.is_full() {
            self.conversions[index] = self.conversion(old, new, label).or_else(|| {
                let (was, is) = (describe_stored(self.stored, old), describe(self.types, new));
                self.findings
                    .add(|| format!("`{label}` has {was} in the file, which cannot become {is}"));
                Some(Conversion::Copy(0))
            });
        }
        index
    }

    /// The bytes of a conversion that only copies.
    fn copied_bytes(&self, conversion: ConversionIndex) -> Option<usize> {
        match self.conversions[conversion] {
            Some(Conversion::Copy(bytes)) => Some(bytes),
            _ => None,
        }
    }

    fn conversion(
        &mut self,
        old: usize,
        new: TypeIndex,
        label: Label<'m>,
    ) -> Option<Conversion<'m>> {
        let (stored, types): (&'m StoredSchema<'m>, &'m [Type]) = (self.stored, self.types);
        let (ty, size): (&'m Type, usize) = (&types[new], types[new].shape.size);
        Some(match (&stored.types[old], &ty.kind) {
            (StoredType::Unit, Kind::Unit) => Conversion::Copy(0),
            (&StoredType::Opaque { size: old_size, .. }, Kind::Opaque) if old_size == size => {
                Conversion::Copy(size)
            }
            (&StoredType::Scalar(from, _), &Kind::Scalar(to)) if widens(from, to) => match to {
                Scalar::Bool | Scalar::Char => Conversion::Same(ElementTree::of(types, new)),
                _ if from == to => Conversion::Copy(size),
                _ => Conversion::Number { from, to, limit: None },
            },
            (&StoredType::Scalar(from, _), &Kind::Limited(to, limit)) if widens(from, to) => {
                Conversion::Number { from, to, limit: Some(limit) }
            }
            (StoredType::Text { .. }, Kind::Row { text: true, .. }) => {
                Conversion::Same(ElementTree::of(types, new))
            }
            (
                &StoredType::Row { element: old, form: old_form, keyed: old_keyed, .. },
                &Kind::Row { element, form, keyed, text: false, .. },
            ) if (old_form == StoredForm::Boxed) == (form == Form::Boxed) && old_keyed == keyed => {
                Conversion::Row { elements: self.elements(old, element, label), form, keyed }
            }
            (&StoredType::Array { element: old, len: old_len }, &Kind::Array { element, len })
                if old_len == len =>
            {
                let item: ConversionIndex = self.resolve(old, element, label);
                match self.copied_bytes(item) {
                    Some(_) => Conversion::Copy(size),
                    None => Conversion::Array { item, len, stride: types[element].shape.size },
                }
            }
            (StoredType::Struct { fields: old, .. }, Kind::Record { fields, .. }) => {
                let steps: Vec<Step<'m>> = self.steps((old, fields), 0..size, Label::of(ty), None);
                match self.only_copies(&steps) {
                    true => Conversion::Copy(size),
                    false => Conversion::Struct(steps),
                }
            }
            (
                StoredType::Enum { tag: from, variants: old, .. },
                Kind::Enum { tag: to, variants, optional },
            ) => {
                let (payload, option) = (to.size()..size, optional.then_some(label));
                let cases = self.cases((old, variants), payload, Label::of(ty), option);
                Conversion::Enum { from: *from, to: *to, cases }
            }
            _ => return None,
        })
    }

    fn only_copies(&self, steps: &[Step<'_>]) -> bool {
        let follow = |end: usize, step: &Step<'_>| match *step {
            Step::Field { conversion, place, .. } if place.offset == end => {
                Some(end + self.copied_bytes(conversion)?)
            }
            _ => None,
        };
        steps.iter().try_fold(0, follow).is_some()
    }

    fn cases(
        &mut self,
        (old, new): (&'m [StoredVariant<'m>], &'m [Variant]),
        payload: Range<usize>,
        owner: Label<'m>,
        option: Option<Label<'m>>,
    ) -> Vec<(i128, Case<'m>)> {
        let by_name: HashMap<&str, &Variant> = new.iter().map(|new| (new.name, new)).collect();
        let case = |old: &'m StoredVariant<'m>| -> (i128, Case<'m>) {
            let label: Label<'m> = owner.variant(old.name);
            let case: Case<'m> = by_name.get(old.name).map_or(Case::Removed(label), |new| {
                let steps = self.steps((&old.fields, &new.fields), payload.clone(), label, option);
                Case::Known { tag: new.tag, steps }
            });
            (old.tag, case)
        };
        let mut cases: Vec<(i128, Case<'m>)> = old.iter().map(case).collect();
        cases.sort_unstable_by_key(|(tag, _)| *tag);
        cases
    }

    /// The steps that write all of `bytes`. An `Option`'s value goes by the label of the `option`.
    fn steps(
        &mut self,
        (old, new): (&'m [StoredField<'m>], &'m [Field]),
        bytes: Range<usize>,
        owner: Label<'m>,
        option: Option<Label<'m>>,
    ) -> Vec<Step<'m>> {
        let (stored, fields) = (self.stored, value_fields(self.types, new));
        let mut unmatched: HashMap<&str, &Field> =
            fields.iter().map(|field| (field.name, *field)).collect();
        let mut steps: Vec<Step<'m>> = Vec::new();
        for old in old.iter().filter(|old| !stored.is_length(old)) {
            let label: Label<'m> = owner.field(old.name);
            match unmatched.remove(old.name) {
                Some(&Field { ty, place, .. }) => steps.push(Step::Field {
                    conversion: self.resolve(old.ty, ty, option.unwrap_or(label)),
                    place,
                    label: option.is_none().then_some(label),
                }),
                None => self.drop_field(old, label, &mut steps),
            }
        }
        for field in fields.into_iter().filter(|field| unmatched.contains_key(field.name)) {
            steps.extend(self.new_field(field, owner.field(field.name)));
        }
        steps.extend(padding(self.types, new, bytes).into_iter().map(Step::Padding));
        steps
    }

    fn drop_field(&mut self, field: &StoredField<'_>, label: Label<'m>, steps: &mut Vec<Step<'m>>) {
        if self.findings.is_full() {
            return;
        }
        if !self.dropped.contains(&label.to_string().as_str()) {
            self.findings.add(|| {
                format!("the field `{label}` is only in the file (`migrate_dropping` can drop it)")
            });
        }
        let part: Part = Part::of(self.stored, field.ty);
        match steps.last_mut() {
            Some(Step::Drop(parts)) => part.add_to(parts),
            _ => steps.push(Step::Drop(vec![part])),
        }
    }

    fn new_field(&mut self, field: &'m Field, label: Label<'m>) -> Option<Step<'m>> {
        let Some(make) = field.default else {
            self.findings.add(|| {
                format!("the field `{label}` is not in the file, and has no `#[layout(default)]`")
            });
            return None;
        };
        if self.types[field.ty].shape.size == 0 {
            return None;
        }
        let value: usize = *self.new_field_numbers.entry(field).or_insert_with(|| {
            self.new_fields.push((field.ty, make));
            self.new_fields.len() - 1
        });
        Some(Step::Default { value, place: field.place, label })
    }
}

/// The parts of `bytes` that none of `fields` covers.
fn padding(types: &[Type], fields: &[Field], bytes: Range<usize>) -> Vec<Range<usize>> {
    let (mut gaps, mut end): (Vec<Range<usize>>, usize) = (Vec::new(), bytes.start);
    for field in fields.iter().filter(|field| types[field.ty].shape.size > 0) {
        gaps.push(end..field.place.offset);
        end = field.place.offset + types[field.ty].shape.size;
    }
    gaps.push(end..bytes.end);
    gaps.retain(|gap| !gap.is_empty());
    gaps
}
