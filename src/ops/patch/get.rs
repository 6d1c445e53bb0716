//! Reads one value, and no other part of its arena.

use std::borrow::Borrow;

use super::copy_out::{Copied, CopyOut};
use super::draft::Draft;
use super::miss::Miss;
use super::stored::Stored;
use super::target::Target;
use crate::arena::{Arena, RawArena};
use crate::build::Plan;
use crate::error::{Error, Result};
use crate::layout::DeviceLayout;
use crate::layout::pass::ArenaBytes;
use crate::layout::place::Place;
use crate::memory::Memory;
use crate::schema::{
    ElementTree, Form, POOL_ALIGN, Route, Schema, Segment, SegmentKind, Step, Way,
};
use crate::validate;

impl<T: DeviceLayout, M: Memory> Arena<T, M> {
    /// The value at `place`, with all that it holds. It waits for the arena's launches, and then
    /// reads and checks that value alone.
    ///
    /// ```
    /// use cunest::{Arena, Host, place};
    ///
    /// let arena = Arena::build(Host::new(), &vec![vec![1, 2], vec![3]])?;
    /// assert_eq!(arena.get(place!(<Vec<Vec<i32>>>[1]))?, [3]);
    /// # Ok::<(), cunest::Error>(())
    /// ```
    ///
    /// # Errors
    /// [`Error::Path`] names the place, with the kind [`NoSuchPlace`](crate::ErrorKind::NoSuchPlace)
    /// or [`WrongVariant`](crate::ErrorKind::WrongVariant) if the value has none such, or
    /// [`InvalidData`](crate::ErrorKind::InvalidData) if a kernel broke it. Also an overflow that kernels left;
    /// an adapter that refuses; no value; or a failed driver call.
    pub fn get<F: 'static>(&self, place: impl Borrow<Place<T, F>>) -> Result<F> {
        let place: &Place<T, F> = place.borrow();
        let schema: &'static Schema = self.raw.plan()?.schema;
        let (steps, indices) = (place.steps(), place.indices());
        let at_place = |error: Error| at(schema, (steps, indices), error);
        let target: Target = Target::of_value(schema, place).map_err(at_place)?;
        let codec = target.codec(place)?;
        let (bytes, plan) = self.raw.copy_of(&target, (steps, indices))?;
        ArenaBytes::lend(&bytes, POOL_ALIGN as u64, schema, plan.extents, |arena| {
            check(arena, &target).map_err(at_place)?;
            (codec.read)(arena.first_value(target.way.pool)).map_err(|error| *error)
        })
    }
}

impl RawArena {
    /// An arena of the value alone, for the address `POOL_ALIGN`. A row is a plain slice there.
    fn copy_of(
        &self,
        target: &Target,
        place @ (steps, indices): (&[Step], &[usize]),
    ) -> Result<(Vec<u8>, Plan)> {
        let is_read: Vec<bool> = vec![true; self.plan()?.extents.len()];
        let mut draft: Draft<'_, '_> =
            Draft::new(Stored::new(self.reader()?), self.known_root(), is_read);
        let (schema, way): (&'static Schema, &Way) = (draft.stored.schema(), &target.way);
        let reached = loop {
            let reached = draft.follow(way, indices);
            draft.fetch()?;
            if !matches!(reached, Err(Miss::Awaited)) {
                break reached;
            }
        };
        self.report_overflow(draft.counters())?;
        let (element, offset) =
            reached.map_err(|miss| at(schema, place, miss.explain(schema, steps, indices)))?;
        let (bytes, copy) =
            (&draft.bytes[draft.elements[element].at..], CopyOut::new(&draft.stored));
        let copied: Copied = match target.row {
            Some(form) => draft.stored.row(bytes, offset, way.pool, form).and_then(|row| {
                copy.row(
                    row,
                    Route {
                        pool: way.pool,
                        form: Form::Slice,
                        offset: 0,
                        rows: 1,
                        turns: Vec::new(),
                    },
                )
            }),
            None => copy.value(
                bytes[offset..][..schema.types[way.ty].shape.size].to_vec(),
                target.routes.clone(),
            ),
        }
        .map_err(|error| at(schema, place, error))?;

        let plan: Plan = Plan::new(schema, copied.extents.clone(), 0, false)?;
        let mut bytes: Vec<u8> = Vec::with_capacity(plan.size_bytes());
        for (offset, part) in copied.parts(&plan, POOL_ALIGN as u64) {
            bytes.resize(offset, 0);
            bytes.extend_from_slice(&part);
        }
        Ok((bytes, plan))
    }
}

fn check(arena: &ArenaBytes, Target { way, row, .. }: &Target) -> Result<()> {
    let (types, ty) = (&arena.schema.types, way.ty);
    if row.is_some() {
        let kind = SegmentKind::Row { pools_before: 0, form: Form::Slice, ty };
        let slice =
            Segment { offset: 0, bytes: Form::Slice.shape().size, kind, label: String::new() };
        return validate::check_part(arena, &[slice], way.pool);
    }
    match types[ty].shape.plain {
        true => Ok(()),
        false => validate::check_part(arena, &ElementTree::of(types, ty).checked, way.pool),
    }
}

/// `error` with the place's name, if it has no other.
fn at(schema: &Schema, (steps, indices): (&[Step], &[usize]), error: Error) -> Error {
    let (path, kind) = (schema.place_text(steps, indices), error.kind());
    match error {
        Error::Unsupported { reason, .. } => Error::Path { path, reason, kind },
        Error::Invalid { path: inner, reason, .. } if inner.is_empty() => {
            Error::Path { path, reason, kind }
        }
        Error::Invalid { path: inner, reason, .. } => {
            Error::Path { path, reason: format!("`{inner}` is invalid: {reason}"), kind }
        }
        error => error,
    }
}
