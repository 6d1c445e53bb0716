//! Lets keys be compared through pages.

use std::cell::RefCell;
use std::cmp::Ordering;

use super::pages::{PAGE_BYTES, Pages};
use crate::error::Error;
use crate::layout::pass::Fallible;
use crate::schema::{Form, Scalar, Schema};
use crate::validate::{KeyBytes, Stretch, Verdict, check_key, locate_row};

/// Whether key `index` of `row` follows the one before it. Both must be valid.
pub fn check_paged_key(pages: &mut Pages<'_>, row: Stretch, index: usize) -> Fallible<Verdict> {
    let schema: &'static Schema = pages.plan.schema;
    let keys = PagedKeys { schema, pages: RefCell::new(pages), failure: RefCell::new(None) };
    let verdict: Verdict = check_key(&keys, row, index);
    keys.failure.into_inner().map_or(Ok(verdict), Err)
}

struct PagedKeys<'k, 'a> {
    schema: &'static Schema,
    pages: RefCell<&'k mut Pages<'a>>,
    /// After a failed fetch, every read gives a stand-in, and the verdict is not used.
    failure: RefCell<Option<Box<Error>>>,
}

impl<'a> PagedKeys<'_, 'a> {
    fn read<R>(&self, read: impl FnOnce(&mut Pages<'a>) -> Fallible<R>) -> Option<R> {
        let mut failure = self.failure.borrow_mut();
        if failure.is_some() {
            return None;
        }
        read(&mut self.pages.borrow_mut()).map_err(|error| *failure = Some(error)).ok()
    }
}

impl KeyBytes for PagedKeys<'_, '_> {
    fn schema(&self) -> &Schema {
        self.schema
    }

    fn integer(&self, at: usize, scalar: Scalar) -> i128 {
        self.read(|pages| pages.integer(pool_of(pages, at), at, scalar)).unwrap_or(0)
    }

    fn row(&self, at: usize, pool: usize, form: Form) -> (usize, usize) {
        let row: Option<Option<Stretch>> = self.read(|pages| {
            let descriptor = pages.descriptor((pool_of(pages, at), at), pool, form)?;
            let (stride, extent) = (self.schema.pools[pool].stride, pages.plan.extents[pool]);
            Ok(locate_row(descriptor, form, (pool, stride), (pages.base, extent)).ok())
        });
        row.flatten().map_or((0, 0), |row| (row.offset, row.len))
    }

    fn compare_bytes(
        &self,
        [(first, first_len), (second, second_len)]: [(usize, usize); 2],
    ) -> Ordering {
        let order: Option<Ordering> = self.read(|pages| {
            let (pool, shared) = (pool_of(pages, first), first_len.min(second_len));
            let (mut copy, mut done): ([u8; PAGE_BYTES], usize) = ([0; PAGE_BYTES], 0);
            while done < shared {
                let piece: &[u8] = pages.piece(pool, first + done, shared - done)?;
                let len: usize = piece.len();
                copy[..len].copy_from_slice(piece);
                let other: &[u8] = pages.piece(pool, second + done, len)?;
                match copy[..other.len()].cmp(other) {
                    Ordering::Equal => done += other.len(),
                    order => return Ok(order),
                }
            }
            Ok(first_len.cmp(&second_len))
        });
        order.unwrap_or(Ordering::Equal)
    }
}

fn pool_of(pages: &Pages<'_>, offset: usize) -> usize {
    pages.plan.extents.partition_point(|extent| extent.offset <= offset) - 1
}
