//! The counters in which kernels report that a pool was too small. See `allocate.cuh`.

use crate::error::{Error, Result};
use crate::plan::{COUNTER_BYTES, Plan};

/// `counters` is the arena from `plan.counters` on.
pub(crate) fn check_counters(plan: &Plan, counters: &[u8]) -> Result<()> {
    for ((pool, extent), bytes) in
        plan.schema.pools.iter().zip(&*plan.extents).zip(counters.chunks_exact(COUNTER_BYTES))
    {
        let [_, needed_bytes, ..]: [usize; 8] = bytemuck::pod_read_unaligned(bytes);
        if needed_bytes != 0 {
            let (needed, capacity) =
                (needed_bytes.div_ceil(pool.stride), extent.bytes / pool.stride);
            return Err(Error::Capacity { path: pool.path.clone(), needed, capacity });
        }
    }
    Ok(())
}
