//! Serving with a patch and row operations, which a graph replays.

use std::sync::Arc;

use cunest::cudarc::driver::CudaStream;
use cunest::{Arena, Device, Patch, Result, Scratch, path, place};
use cunest::{jagged::Graph, rows::RowWorkspace};

use super::LEAST_SHARE;
use crate::live::{Request, RequestChanges, Requests};

type Floats = Arena<Vec<Vec<f32>>, Device>;
type Arenas = (Arena<Requests, Device>, Floats, Floats, Floats, Floats);

pub struct Server {
    pub graph: Graph<Arenas>,
    patch: Patch<Requests>,
}

fn serve(arenas: &mut Arenas, workspace: &impl RowWorkspace) -> Result<()> {
    let (requests, shares, running, best, kept) = arenas;
    requests.rows(path!(Request.tokens), workspace)?.write_to(shares).softmax()?;
    let shares = shares.rows(path!([]), workspace)?;
    shares.write_to(running).running_sum()?;
    shares.write_to(best).top_k(8)?;
    shares.write_to(kept).filter(LEAST_SHARE..)
}

impl Server {
    pub fn new(stream: &Arc<CudaStream>, requests: &Requests) -> Result<Self> {
        let device: Device = Device::new(stream)?;
        let empty = || Arena::with_capacity(device.clone(), 0);
        let mut requests: Arena<Requests, Device> = Arena::build(device.clone(), requests)?;
        requests.reserve_headroom(2.0)?;
        let mut arenas: Arenas = (requests, empty()?, empty()?, empty()?, empty()?);
        serve(&mut arenas, &Scratch::new(device))?;
        Ok(Self { graph: Graph::capture(stream, arenas, serve)?, patch: Patch::new() })
    }

    pub fn step(&mut self, changes: &RequestChanges) -> Result<()> {
        self.patch.clear();
        self.patch.set(place!(Requests[changes.replaced]), &changes.new);
        for (index, token) in &changes.tokens {
            self.patch.push(place!(Requests[*index].tokens), token);
        }
        self.graph.resources_mut().0.apply(&self.patch)?;
        self.graph.replay()
    }
}
