//! Reads a body in its stored order, and writes each value where the new type has it.
//!
//! The image's table is for the old pools, so a first reading writes nothing and finds the new sizes.

use super::super::decode::{Decoder, Element, check_length};
use super::super::input::Input;
use super::super::sink::{Nowhere, Sink};
use super::super::stored::Label;
use super::conversion::{Case, Conversion, ConversionIndex, Elements, Migration, Step};
use super::number::widen;
use crate::build::Plan;
use crate::error::{Error, Result};
use crate::layout::pass::{Extent, Fallible};
use crate::schema::{ElementTree, FieldPlace, Form, Schema};

/// More than any pool can have, and so little that the most pools of this size fit in a plan.
const ENDLESS_BYTES: usize = 1 << 50;

/// The plan of the arena that [`convert`] makes of this body.
pub fn measure(
    migration: &Migration<'_>,
    schema: &'static Schema,
    input: Input<'_>,
) -> Result<Plan> {
    let endless = Extent { bytes: ENDLESS_BYTES, ..Extent::default() };
    let plan: Plan = Plan::new(schema, vec![endless; schema.pools.len()], 0, false)?;
    let mut converter = Converter::new(migration, Decoder::new(&plan, 0, input, Nowhere));
    converter.root().map_err(|error| *error)?;
    Plan::new(schema, converter.decoder.extents_taken(), 0, false)
}

/// On success, `sink` was given every byte of an arena that starts at the address `base`.
pub fn convert(
    migration: &Migration<'_>,
    (plan, base): (&Plan, u64),
    input: Input<'_>,
    sink: impl Sink,
) -> Result<()> {
    let mut converter = Converter::new(migration, Decoder::new(plan, base, input, sink));
    converter.root().and_then(|()| converter.decoder.require_full()).map_err(|error| *error)
}

/// Where a value goes, and what errors call it.
#[derive(Clone, Copy)]
struct Target<'m> {
    offset: usize,
    element: Element<'m>,
    label: &'m Label<'m>,
}

impl<'m> Target<'m> {
    fn field(self, place: FieldPlace, label: &'m Label<'m>) -> Self {
        let first_child: usize = self.element.first_child + place.pools_before;
        let element: Element<'m> = Element { first_child, ..self.element };
        Self { offset: self.offset + place.offset, element, label }
    }

    #[cold]
    fn invalid(self, reason: String) -> Box<Error> {
        Error::Invalid { path: self.label.to_string(), index: self.element.index, reason }.into()
    }
}

struct Converter<'m, 'f, S> {
    migration: &'m Migration<'m>,
    decoder: Decoder<'m, 'f, S>,
    /// The bytes of each default, which the decoder's input borrows in turn.
    defaults: Vec<Vec<u8>>,
}

impl<'m, 'f, S: Sink> Converter<'m, 'f, S> {
    fn new(migration: &'m Migration<'m>, decoder: Decoder<'m, 'f, S>) -> Self {
        let defaults = migration.defaults.iter().map(|default| default.bytes.clone());
        Self { migration, decoder, defaults: defaults.collect() }
    }

    fn root(&mut self) -> Fallible<()> {
        self.decoder.start()?;
        self.elements(self.migration.root, (0, 0, 1), &self.migration.root_label)?;
        self.decoder.require_end()
    }

    /// Reads the row that `pool` has just set aside.
    fn elements(
        &mut self,
        Elements { conversion, had_no_size, has_no_size }: Elements,
        (pool, offset, len): (usize, usize, usize),
        label: &'m Label<'m>,
    ) -> Fallible<()> {
        if let Conversion::Copy(bytes @ 1..) = self.migration.conversions[conversion] {
            return self.decoder.copy(offset, len * bytes);
        }
        let first: Element<'m> = self.decoder.enter(pool, len)?;
        for nth in 0..len {
            let element: Element<'m> = Element { index: first.index + nth, ..first };
            let target = Target { offset: offset + nth * first.pool.stride, element, label };
            if had_no_size && let filler @ 1.. = self.decoder.input.take(1)?[0] {
                return Err(target.invalid(format!("{filler} stands for an element of no size")));
            }
            if has_no_size {
                self.decoder.sink.zero(target.offset, 1)?;
            }
            self.value(conversion, target)?;
        }
        self.decoder.leave();
        Ok(())
    }

    fn value(&mut self, conversion: ConversionIndex, target: Target<'m>) -> Fallible<()> {
        match &self.migration.conversions[conversion] {
            Conversion::Copy(bytes) => self.decoder.copy(target.offset, *bytes),
            Conversion::Same(tree) => self.decode(tree, target),
            &Conversion::Number { from, to, limit } => {
                let bytes: [u8; 16] = widen(from, to, self.decoder.input.take(from.size())?);
                let bytes: &[u8] = &bytes[..to.size()];
                (limit.map_or(Ok(()), |limit| limit.check(bytes)))
                    .map_err(|reason| target.invalid(reason))?;
                self.decoder.sink.put(target.offset, bytes)
            }
            &Conversion::Array { item, len, stride } => (0..len).try_for_each(|nth| {
                self.value(item, Target { offset: target.offset + nth * stride, ..target })
            }),
            &Conversion::Row { elements, form, .. } => self.row(elements, form, target),
            Conversion::Struct(steps) => self.steps(steps, target),
            Conversion::Enum { from, to, cases } => {
                let tag: i128 = from.decode(self.decoder.input.take(from.size())?);
                let found = cases.binary_search_by_key(&tag, |(known, _)| *known);
                match found.map(|found| &cases[found].1) {
                    Ok(Case::Known { tag, steps }) => {
                        self.decoder.sink.put(target.offset, &tag.to_le_bytes()[..to.size()])?;
                        self.steps(steps, target)
                    }
                    Ok(Case::Removed(variant)) => Err(self.removed(variant, target)),
                    Err(_) => Err(target.invalid(format!("{tag} is the tag of no variant"))),
                }
            }
        }
    }

    fn steps(&mut self, steps: &'m [Step<'m>], target: Target<'m>) -> Fallible<()> {
        let migration: &'m Migration<'m> = self.migration;
        steps.iter().try_for_each(|step| match step {
            Step::Field { conversion, place, label } => {
                let label: &Label<'_> = label.as_ref().unwrap_or(target.label);
                self.value(*conversion, target.field(*place, label))
            }
            Step::Drop(parts) => migration.skipper.skip(parts, &mut self.decoder.input),
            Step::Default { value, place, label } => {
                let position: usize = self.decoder.input.exchange(&mut self.defaults[*value], 0);
                self.decode(&migration.defaults[*value].tree, target.field(*place, label))?;
                self.decoder.input.exchange(&mut self.defaults[*value], position);
                Ok(())
            }
            Step::Padding(gap) => self.decoder.sink.zero(target.offset + gap.start, gap.len()),
        })
    }

    fn row(&mut self, elements: Elements, form: Form, target: Target<'m>) -> Fallible<()> {
        let len: usize = bytemuck::pod_read_unaligned(self.decoder.input.take(8)?);
        check_length(form, len).map_err(|reason| target.invalid(reason))?;
        let (pool, schema) = (target.element.first_child, self.decoder.schema);
        let offset: usize = self.decoder.place_row(pool, form, (target.offset, len))?;
        match len {
            0 => Ok(()),
            _ => schema.descend(|| self.elements(elements, (pool, offset, len), target.label)),
        }
    }

    /// Reads a value that needs no conversion.
    fn decode(&mut self, tree: &ElementTree, target: Target<'m>) -> Fallible<()> {
        let outcome = self.decoder.segments(&tree.segments, target.offset, &target.element);
        outcome.map_err(|error| match *error {
            Error::Invalid { reason, .. } => target.invalid(reason),
            _ => error,
        })
    }

    #[cold]
    fn removed(
        &self,
        variant: &Label<'_>,
        Target { label, element, .. }: Target<'_>,
    ) -> Box<Error> {
        let reason: String = format!(
            "`{label}` at index {} holds the variant `{variant}`, which is only in the file",
            element.index
        );
        self.decoder.schema.other_type(self.migration.found, Some(reason)).into()
    }
}
