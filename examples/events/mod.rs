//! Finds the muon pairs of each event, on a GPU or through host views.

pub mod pairs;
pub mod read;
mod write;

use std::path::Path;
use std::sync::Arc;

use cunest::cudarc::driver::CudaStream;
use cunest::{
    Arena, Columns, Device, GpuMemory, Host, Managed, Memory, Module, Pinned, Scratch, path,
};

use crate::{Chosen, Result};
use pairs::{Event, Pair};

type Pairs = Vec<Vec<Pair>>;

/// The pairs of each event in `file`. They are also saved to `out` as Parquet, if that is given.
pub fn find_pairs(chosen: Chosen, file: &Path, out: Option<&Path>) -> Result<Pairs> {
    out.map_or(Ok(()), |out| write::refuse_to_replace(file, out))?;
    match chosen {
        Chosen::Host => keep(on_host(&read::events(Host::new(), file)?)?, out),
        Chosen::Device(on) => keep(on_gpu(&read::events(Device::new(&on)?, file)?, &on)?, out),
        Chosen::Pinned(on) => keep(on_gpu(&read::events(Pinned::new(&on)?, file)?, &on)?, out),
        Chosen::Managed(on) => keep(on_gpu(&read::events(Managed::new(&on)?, file)?, &on)?, out),
    }
}

fn keep(pairs: Arena<Pairs, impl Memory>, out: Option<&Path>) -> Result<Pairs> {
    out.map_or(Ok(()), |out| write::pairs(&pairs, out))?;
    Ok(pairs.to_host()?)
}

/// One kernel counts each event's pairs, cunest makes rows of those lengths, and another fills them.
fn on_gpu<M: GpuMemory>(
    events: &Arena<Vec<Event>, M>,
    stream: &Arc<CudaStream>,
) -> Result<Arena<Pairs, M>> {
    let module: Module = pairs::program().load(stream)?;
    // Pool 0 is the root, and pool 1 holds its events.
    let count: usize = events.plan()?.pools().nth(1).map_or(0, |pool| pool.count);
    let (count_pairs, fill_pairs) = (module.checked("count_pairs")?, module.checked("fill_pairs")?);

    let scratch: Scratch<Device> = Scratch::new(Device::new(stream)?);
    let mut counts = scratch.buffer::<u64>(count)?;
    // SAFETY: the kernel writes one count for each event.
    unsafe { count_pairs.launch(stream, count, (events, &mut counts)) }?;
    let mut pairs = Arena::<Pairs, M>::from_lengths(events.memory().clone(), &counts, &scratch)?;
    // SAFETY: each event's row has room for the pairs that were counted.
    unsafe { fill_pairs.launch(stream, count, (events, &mut pairs)) }?;
    Ok(pairs)
}

fn on_host(events: &Arena<Vec<Event>, Host>) -> Result<Arena<Pairs, Host>> {
    let events = events.view()?;
    let rows = events.root().iter().map(|event| pairs::among(event.muons.as_slice()));
    Ok(Arena::build(Host::new(), &Columns::new().rows(path!([]), rows))?)
}
