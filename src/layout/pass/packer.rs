//! Measures and writes one value into a parcel, on the calling thread.

use super::copy::copy_bytes;
use super::parcel::{PARCEL_BASE, Packed, Packer, Parcel};
use super::values::verbatim;
use super::{Collection, Count, Item, Measure, WriteCursor, Writer};
use crate::error::{Error, Result};
use crate::layout::DeviceLayout;

impl Packer<'_> {
    /// `T` must be the type that the schema has at this place.
    #[inline]
    pub(crate) fn elements<T: DeviceLayout>(mut self, elements: &[T]) -> Result<Packed> {
        let (start, tops): (usize, &mut Vec<u8>) = (self.align_for::<T>(), &mut self.parcel.tops);
        match verbatim(elements) {
            Some(bytes) => {
                tops.reserve(bytes.len());
                copy_bytes(bytes, &mut tops.spare_capacity_mut()[..bytes.len()]);
                // SAFETY: the copy has written those bytes.
                unsafe { tops.set_len(start + bytes.len()) };
            }
            // SAFETY: `elements` writes every byte of them.
            None => unsafe {
                self.convert(elements.iter(), |writer, first| writer.elements(elements, first))
            }?,
        }
        Ok((start, elements.len()))
    }

    /// The same for a collection, in the order of its row.
    pub(crate) fn collection<'v, C: Collection<'v>>(mut self, collection: C) -> Result<Packed> {
        let (start, len) = (self.align_for::<<C::Item as Item>::Laid>(), collection.items().len());
        // SAFETY: `in_order` writes every byte of so many elements.
        unsafe {
            self.convert(collection.items(), |writer, first| {
                writer.in_order(collection, len, first)
            })
        }?;
        Ok((start, len))
    }

    /// Says where the next value starts. Copies go by the widest words that both of their ends allow.
    #[inline]
    fn align_for<T: DeviceLayout>(&mut self) -> usize {
        let tops: &mut Vec<u8> = &mut self.parcel.tops;
        tops.resize(tops.len().next_multiple_of(T::SHAPE.align.min(16)), 0);
        tops.len()
    }

    /// # Safety
    /// `write` writes every byte of as many elements as `items` says that it has.
    unsafe fn convert<'v, I: Item<'v>>(
        self,
        items: impl ExactSizeIterator<Item = I>,
        write: impl FnOnce(&mut Writer<'_>, WriteCursor<'_>),
    ) -> Result<()> {
        let (shape, len) = (I::Laid::SHAPE, items.len());
        let Self { parcel: Parcel { tops, pools }, schema, first_pool, depth } = self;
        let mut counts: Vec<Count> = Vec::new();
        if shape.child_pools > 0 {
            pools.resize(schema.pools.len(), Vec::new());
            let mut measure = Measure::of_whole(schema, depth);
            items.for_each(|item| item.measure(first_pool, &mut measure));
            measure.take_error().map_or(Ok(()), Err)?;
            counts.extend(measure.counted());
        }
        let addresses =
            std::iter::repeat_n(PARCEL_BASE, if shape.child_pools > 0 { pools.len() } else { 0 });
        let mut writer = Writer::new(schema, addresses, 0, 0, false);
        for &Count { pool, bytes, .. } in &counts {
            let start: usize = pools[pool].len();
            // SAFETY: the room is spare in a vector, which is not touched again until `finish`.
            let room = unsafe { WriteCursor::new(spare(&mut pools[pool], bytes)?, bytes, 0) };
            writer.open(pool, start, bytes, Some(room));
        }
        let bytes: usize = len.saturating_mul(shape.stride());
        writer.begin(depth, None);
        // SAFETY: as above.
        write(&mut writer, unsafe { WriteCursor::new(spare(tops, bytes)?, bytes, first_pool) });
        writer.finish(counts.iter().map(|count| count.pool))?;
        let grow = |vector: &mut Vec<u8>, bytes: usize| {
            // SAFETY: `write` wrote every byte of the values, and `finish` shows the same of their rows.
            unsafe { vector.set_len(vector.len() + bytes) }
        };
        grow(tops, bytes);
        counts.iter().for_each(|count| grow(&mut pools[count.pool], count.bytes));
        Ok(())
    }
}

/// The start of `bytes` of room after the vector's end.
fn spare(vector: &mut Vec<u8>, bytes: usize) -> Result<*mut u8> {
    let held: usize = vector.len();
    let refusal = Error::OutOfMemory { memory: "host", requested: bytes, free: None, held };
    vector.try_reserve(bytes).map_err(|_| refusal)?;
    Ok(vector.spare_capacity_mut().as_mut_ptr().cast())
}
