//! Serving on flat buffers, in which each request has a slot of one fixed size.

use std::sync::Arc;

use cunest::cudarc::driver::{CudaSlice, CudaStream, DevicePtr};
use cunest_example_support::Result;
use libloading::Library;

use super::{LEAST_SHARE, SLOT};
use crate::live::{Request, RequestChanges, Requests};
use crate::steps::call;

// These three are as in `flat.cu`.
#[derive(Default)]
#[repr(C)]
struct Header {
    name: [u8; 32],
    temperature: [f32; 2],
    biases: [[u32; 2]; 8],
    counts: [[u32; 2]; 8],
    lengths: [u32; 4],
}

#[repr(C)]
struct Changes(Header, *const f32, u32, [u32; 4], [f32; 4]);

#[repr(C)]
struct Buffers([u64; 5], u64, u64, u32, f32);

pub struct Server<'s> {
    function: (&'s Library, &'s [u8]),
    stream: &'s Arc<CudaStream>,
    buffers: Buffers,
    /// The tokens, and then each result.
    pub slots: Vec<CudaSlice<f32>>,
    pub kept_counts: CudaSlice<u32>,
    _headers: CudaSlice<u8>,
}

impl Header {
    fn of(Request { name, temperature, biases, counts, tokens }: &Request) -> Result<Self> {
        let lengths: [usize; 4] = [name.len(), biases.len(), counts.len(), tokens.len()];
        if lengths.iter().zip([32, 8, 8, SLOT]).any(|(&len, most)| len > most) {
            return Err("a request does not fit its slot".into());
        }
        let mut header = Self { lengths: lengths.map(|len| len as u32), ..Self::default() };
        header.name[..name.len()].copy_from_slice(name.as_bytes());
        header.temperature = temperature.map_or([0.0; 2], |temperature| [1.0, temperature]);
        header
            .biases
            .iter_mut()
            .zip(biases)
            .for_each(|(to, from)| *to = [from.0, from.1.to_bits()]);
        header.counts.iter_mut().zip(counts).for_each(|(to, &from)| *to = from.into());
        Ok(header)
    }
}

impl<'s> Server<'s> {
    pub fn new(
        function: (&'s Library, &'s [u8]),
        stream: &'s Arc<CudaStream>,
        requests: &Requests,
    ) -> Result<Self> {
        let count: usize = requests.len();
        let slots: Vec<CudaSlice<f32>> =
            (0..5).map(|_| Ok(stream.alloc_zeros(count * SLOT)?)).collect::<Result<_>>()?;
        let kept_counts: CudaSlice<u32> = stream.alloc_zeros(count)?;
        let _headers: CudaSlice<u8> = stream.alloc_zeros(count * size_of::<Header>())?;
        let floats: [u64; 5] = std::array::from_fn(|nth| slots[nth].device_ptr(stream).0);
        let others: [u64; 2] = [kept_counts.device_ptr(stream).0, _headers.device_ptr(stream).0];
        let buffers = Buffers(floats, others[0], others[1], count as u32, LEAST_SHARE);
        let mut server = Self { function, stream, buffers, slots, kept_counts, _headers };
        for (index, request) in requests.iter().enumerate() {
            server.send((function.0, b"change"), index, request, &[(count, 0.0); 4])?;
        }
        Ok(server)
    }

    pub fn step(&mut self, changes: &RequestChanges) -> Result<()> {
        self.send(self.function, changes.replaced, &changes.new, &changes.tokens)
    }

    fn send(
        &mut self,
        function: (&Library, &[u8]),
        index: usize,
        new: &Request,
        tokens: &[(usize, f32); 4],
    ) -> Result<()> {
        let (grown, added) = (tokens.map(|token| token.0 as u32), tokens.map(|token| token.1));
        let changes = Changes(Header::of(new)?, new.tokens.as_ptr(), index as u32, grown, added);
        // SAFETY: each function takes these. The request has a slot that it fits, and is copied at once.
        unsafe { call(function, (&mut self.buffers, &changes), self.stream.cu_stream()) }
    }
}
