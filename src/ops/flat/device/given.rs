//! Sorts device arrays by the pool that they fill, and checks them against the schema and each other.

use std::ops::Range;

use crate::error::{Error, Result};
use crate::gpu::DeviceArray;
use crate::layout::DeviceLayout;
use crate::ops::flat::paths::require_leaf;
use crate::schema::{Form, Pool, Role, Route, Scalar, Schema, Segment, Step, Target, TypeIndex};
use crate::sources::columns::{Length, integer_of};

const TWICE: &str = "this is given twice";

/// Refuses a place whose type is not that of an array's elements.
type Fits = fn(&Schema, &[Step], TypeIndex) -> Result<()>;

#[derive(Clone, Copy)]
pub(super) enum Given {
    Offsets(Scalar),
    Values(Fits),
    Field(Fits),
}

impl Given {
    pub fn offsets<L: Length>() -> Self {
        Self::Offsets(integer_of::<L>())
    }

    pub fn values<E: DeviceLayout>() -> Self {
        Self::Values(fits::<E>)
    }

    pub fn field<F: DeviceLayout>() -> Self {
        Self::Field(fits::<F>)
    }
}

pub(super) fn fits<E: DeviceLayout>(schema: &Schema, steps: &[Step], ty: TypeIndex) -> Result<()> {
    require_leaf::<E>(schema, steps, ty)?;
    let reason: &str = "Rust lays this out otherwise than C++; give each of its fields";
    let is_alike: bool = E::SHAPE.verbatim && E::SHAPE.size > 0;
    if is_alike { Ok(()) } else { Err(schema.wrong_path(steps, reason)) }
}

pub(super) struct Entry<'v> {
    pub steps: &'static [Step],
    pub given: Given,
    pub array: Box<dyn DeviceArray + 'v>,
}

/// What was given for one pool.
#[derive(Clone, Default)]
pub(super) struct GivenPool<'v> {
    /// Something is given at or below it.
    pub is_reached: bool,
    pub offsets: Option<(&'v dyn DeviceArray, Scalar)>,
    /// Arrays, each with the bytes that it fills in every element.
    pub parts: Vec<(&'v dyn DeviceArray, Range<usize>)>,
    /// The number of its elements, once an array has said.
    pub len: Option<usize>,
}

pub(super) fn sort_by_pool<'v>(
    schema: &Schema,
    entries: &'v [Entry<'_>],
) -> Result<Vec<GivenPool<'v>>> {
    let mut pools: Vec<GivenPool<'v>> = vec![GivenPool::default(); schema.pools.len()];
    (pools[0].is_reached, pools[0].len) = (true, Some(1));
    for Entry { steps, given, array } in entries {
        let refusal = |reason: &str| schema.wrong_path(steps, reason);
        let (array, target): (&dyn DeviceArray, Target) = (&**array, schema.locate(steps)?);
        let (pool, offset, ty): (usize, usize, TypeIndex) = match given {
            Given::Field(_) => (target.owner, target.offset, target.ty),
            Given::Offsets(_) | Given::Values(_) => {
                let (pool, _) = schema.locate_pool(steps)?;
                (pool, 0, schema.pools[pool].element.unwrap_or(schema.root))
            }
        };
        for above in schema.chain(pool).into_iter().filter(|&above| above != 0) {
            unfit_rows(schema, above).map_or(Ok(()), |reason| Err(refusal(reason)))?;
            pools[above].is_reached = true;
        }
        let (counted, count, what): (usize, usize, &str) = match *given {
            _ if !target.unconditional => return Err(refusal(CONDITIONAL)),
            Given::Offsets(integer) => {
                if pools[pool].offsets.replace((array, integer)).is_some() {
                    return Err(refusal(TWICE));
                }
                let reason: &str = "there must be one more offset than there are rows";
                let rows: usize =
                    array.count().checked_sub(1).ok_or_else(|| mismatch(schema, steps, reason))?;
                (schema.pools[pool].owner, rows, "rows")
            }
            Given::Values(fits) | Given::Field(fits) => {
                fits(schema, steps, ty)?;
                let bytes: Range<usize> = offset..offset + schema.types[ty].shape.size;
                let overlaps =
                    |other: &Range<usize>| other.start < bytes.end && bytes.start < other.end;
                if pools[pool].parts.iter().any(|(_, other)| overlaps(other)) {
                    return Err(refusal(TWICE));
                }
                pools[pool].parts.push((array, bytes));
                (pool, array.count(), "values")
            }
        };
        let needed: usize = *pools[counted].len.get_or_insert(count);
        if count != needed {
            return Err(mismatch(
                schema,
                steps,
                &format!("{count} {what} are given, but there must be {needed}"),
            ));
        }
    }
    let mut reached =
        pools.iter().zip(&schema.pools).enumerate().filter(|(_, (given, _))| given.is_reached);
    reached.try_for_each(|(index, (given, pool))| check_whole(schema, (index, pool), given))?;
    Ok(pools)
}

fn mismatch(schema: &Schema, steps: &[Step], reason: &str) -> Error {
    Error::Lengths { path: schema.path_text(steps), reason: reason.to_owned() }
}

const CONDITIONAL: &str = "a column cannot lie in an `Option`, an enum, an array or a `Box`";

/// Why offsets cannot describe the rows of `index`, if they cannot.
fn unfit_rows(schema: &Schema, index: usize) -> Option<&'static str> {
    let pool: &Pool = &schema.pools[index];
    let is_in_each: bool =
        Route::of(schema, pool.owner, index).is_some_and(|route| route.turns.is_empty());
    match pool.role {
        _ if pool.shared => Some("device columns cannot give the rows of a recursive type"),
        Role::Rows { form: Form::Boxed, .. } => Some(CONDITIONAL),
        _ if !is_in_each => Some(CONDITIONAL),
        _ if pool.is_bare() => {
            Some("the GPU cannot make rows behind a bare pointer; give it a `len`")
        }
        _ if pool.row_align > 1 => {
            Some("`#[layout(align)]` pads these rows, so CSR cannot be copied as it is")
        }
        _ => None,
    }
}

fn check_whole(
    schema: &Schema,
    (index, pool): (usize, &Pool),
    given: &GivenPool<'_>,
) -> Result<()> {
    let missing =
        |reason: &str| Error::Lengths { path: pool.path.clone(), reason: reason.to_owned() };
    if index > 0 && pool.owner > 0 && given.offsets.is_none() {
        return Err(missing("something inside these rows is given, but not their `offsets`"));
    }
    if given.len.is_none() && given.offsets.is_some() {
        return Err(missing(
            "their `offsets` are given, but no array says how many elements they have",
        ));
    }
    let is_given = |offset: usize| given.parts.iter().any(|(_, bytes)| bytes.contains(&offset));
    let mut zeroed = pool.tree.checked.iter().filter(|segment| !is_given(segment.offset));
    match zeroed.find_map(Segment::invalid_when_zero).filter(|_| given.len > Some(0)) {
        None => Ok(()),
        Some(label) => Err(Error::wrong_path(
            pool.path_of(&schema.types, label, false),
            "zero is no valid value here, so values must be given",
        )),
    }
}
