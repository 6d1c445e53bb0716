//! Gives elements that were copied from another arena their own copies of the rows that they hold.

use crate::build::COUNTER_BYTES;
use crate::error::Result;
use crate::gpu::library::Kernel;
use crate::gpu::params::{self, PoolRoom, spread};
use crate::gpu::place::{Lengths, Placing, wipe_config};
use crate::gpu::pools::Pools;
use crate::gpu::row_kernel::RowKernel;
use crate::gpu::scan::{Level, MAX_PICKED_ELEMENTS, Tiles};

const ADOPT_ROWS: Kernel = Kernel::Rows(RowKernel::untyped("adopt_rows"));

/// The elements of the result's pool are copies of some in the source's. Their type is not recursive.
pub(super) fn adopt_rows(
    (result, owner): (&Pools<'_>, usize),
    (source, original): (&Pools<'_>, usize),
) -> Result<()> {
    let (ours, theirs) = (&result.schema().pools[owner], &source.schema().pools[original]);
    assert_eq!(ours.child_pools, theirs.child_pools);
    for (pool, from) in (ours.first_child..).zip(theirs.first_child..).take(ours.child_pools) {
        adopt_pool((result, pool), (source, from))?;
        adopt_rows((result, pool), (source, from))?;
    }
    Ok(())
}

fn adopt_pool(
    (result, pool): (&Pools<'_>, usize),
    (source, from): (&Pools<'_>, usize),
) -> Result<()> {
    assert!(!result.schema().pools[pool].shared);
    let (scope, rows): (_, Level<'_>) = (result.scope, result.level(pool)?);
    let param = params::Level { form: source.form(from)?, ..rows.param };
    assert!(param.table != 0 && param.form.stride == rows.param.form.stride);
    // Rows may have been copied many times, so their elements can be more than their pool holds.
    let originals: Tiles<'_> =
        Level { capacity: MAX_PICKED_ELEMENTS, ..Level::new(source, from, param) }.scan()?;
    let placing = Placing::new(rows, &Lengths::like(originals.level()))?;
    let room: PoolRoom = result.room_to_lay_out(pool)?;
    let shifts: u64 = scope.take(param.first_link + param.max_rows, 8)?.address;
    let counters: usize = (room.counters - result.bytes.address) as usize;
    let of_result: u64 = result.room(1)?.counters;
    scope.load(&[Kernel::WipePool, Kernel::FindShifts, ADOPT_ROWS, Kernel::PlaceRows])?;
    // SAFETY: the result is lent for writing, and both arenas are ordered for its stream. There is a
    // shift for every link. Rows are read only if they lie in the source's pool, and written only
    // if all of them fit the result's.
    unsafe {
        scope.launch(Kernel::WipePool, wipe_config(&room), [&room])?;
        // The last result's errors go with it.
        scope.fill(&result.bytes.part(counters..counters + COUNTER_BYTES), 0)?;
        scope.launch(Kernel::FindShifts, spread(param.max_rows), [&placing.param, &shifts])?;
        scope.launch(
            ADOPT_ROWS,
            originals.config(),
            [&originals.level.param, &shifts, &placing.param, &of_result],
        )?;
        scope.launch(Kernel::PlaceRows, placing.config(), [&placing.param])
    }
}
