//! The library's own kernels. Each is compiled when it is first needed, and loaded once for each context.

use std::collections::{BTreeMap, HashMap};
use std::ffi::CString;
use std::sync::{Arc, LazyLock, Mutex};
use std::{ptr, thread};

use cudarc::driver::CudaStream;
use cudarc::driver::sys::{CUfunction, CUmodule};

use super::params;
use super::row_kernel::{ROW_SOURCE, RowKernel};
use crate::codegen::{Header, Program};
use crate::error::Result;
use crate::memory::{Bound, Gpu, Stream, call, lock};

/// Each file stands on those before it.
const SOURCE: &str = concat!(
    include_str!("kernels/route.cu"),
    include_str!("kernels/scan.cu"),
    include_str!("kernels/list.cu"),
    include_str!("kernels/place.cu"),
    include_str!("kernels/compact.cu"),
    include_str!("kernels/copy.cu"),
    include_str!("kernels/offsets.cu"),
);

macro_rules! kernels {
    ($($variant:ident $name:literal)*) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        pub(super) enum Kernel { $($variant,)* Rows(RowKernel) }

        /// All but those of row operations.
        const ALL: &[Kernel] = &[$(Kernel::$variant),*];

        impl Kernel {
            /// Its name after `cunest_`.
            fn name(self) -> &'static str {
                match self { $(Self::$variant => $name,)* Self::Rows(kernel) => kernel.name }
            }
        }
    };
}
kernels! {
    SumListedRows "sum_listed_rows"  SumSpacedRows "sum_spaced_rows"  SumSlices "sum_slices"
    FinishScan "finish_scan"  ListRoot "list_root"  ListRows "list_rows"
    WipePool "wipe_pool"  FreePool "free_pool"  SumLengths "sum_lengths"  PlaceRows "place_rows"
    FindShifts "find_shifts"  MoveElements "move_elements"  MoveDescriptors "move_descriptors"
    CopyMoved "copy_moved"  MoveRoute "move_route"  FindOffsets "find_offsets"
    CopyStrided "copy_strided"  CopyPieces "copy_pieces"  StashElements "stash_elements"
    MoveAddresses "move_addresses"  PlaceOffsets "place_offsets"  CopyPacket "copy_packet"
}

type ComputeCapability = (i32, i32);

/// What has been made of one kernel.
#[derive(Default)]
struct Made {
    images: Mutex<BTreeMap<ComputeCapability, Arc<[u8]>>>,
    /// The address of the driver's function, by context. Unloading a module waits for the GPU, so
    /// each stays until its context goes, which it does nothing to prevent.
    functions: Mutex<BTreeMap<u64, usize>>,
}

/// Compiles all of cunest's own kernels and loads them into `stream`'s context, so that no later call
/// stops to do so. Call it when a server starts. The driver may wait for the GPU.
///
/// Without it, each call compiles the kernels that it needs the first time that it runs.
/// [Row operations](crate::rows) always do, since theirs depend on the number type.
///
/// # Errors
/// [`NoNvrtc`](crate::Error::NoNvrtc); [`Compile`](crate::Error::Compile) if this NVRTC cannot
/// compile them for the card; or a driver call fails.
pub fn preload_kernels(stream: &impl Stream) -> Result<()> {
    load(&Gpu::new(&stream.__cudarc().context().default_stream())?, ALL)
}

/// Makes `kernels` ready to launch. Those that are not yet compiled are compiled side by side.
pub(super) fn load(gpu: &Gpu, kernels: &[Kernel]) -> Result<()> {
    let (context, stream): (u64, &CudaStream) = (context_id(gpu)?, &gpu.stream);
    let missing = || kernels.iter().filter(|kernel| kernel.find(context).is_none());
    if missing().next().is_none() {
        return Ok(());
    }
    thread::scope(|threads| {
        for kernel in missing().skip(1) {
            // Whatever fails on that thread is done again below, and reported there.
            let _ = thread::Builder::new().spawn_scoped(threads, || drop(kernel.image(stream)));
        }
        missing().try_for_each(|kernel| kernel.function(gpu).map(drop))
    })
}

impl Kernel {
    fn made(self) -> &'static Made {
        static MADE: LazyLock<Mutex<HashMap<Kernel, &'static Made>>> =
            LazyLock::new(Mutex::default);
        lock(&MADE).entry(self).or_insert_with(|| Box::leak(Box::default()))
    }

    fn find(self, context: u64) -> Option<CUfunction> {
        let address: Option<usize> = lock(&self.made().functions).get(&context).copied();
        address.map(ptr::with_exposed_provenance_mut)
    }

    /// The driver's function in `gpu`'s context.
    pub fn function(self, gpu: &Gpu) -> Result<CUfunction> {
        static LOADING: Mutex<()> = Mutex::new(());
        let context: u64 = context_id(gpu)?;
        if let Some(function) = self.find(context) {
            return Ok(function);
        }
        let (image, _alone) = (self.image(&gpu.stream)?, lock(&LOADING));
        if let Some(function) = self.find(context) {
            return Ok(function);
        }
        let name = CString::new(format!("cunest_{}", self.name())).unwrap_or_default();
        let (mut module, mut function): (CUmodule, CUfunction) = (ptr::null_mut(), ptr::null_mut());
        let bound: Bound<'_> = gpu.bind()?;
        // SAFETY: the image is NVRTC's, it and the name are terminated, and the handles are writable.
        unsafe {
            call!(bound, cuModuleLoadData(&mut module, image.as_ptr().cast()))?;
            call!(bound, cuModuleGetFunction(&mut function, module, name.as_ptr()))
                .inspect_err(|_| drop(call!(bound, cuModuleUnload(module))))?;
        }
        lock(&self.made().functions).insert(context, function.expose_provenance());
        Ok(function)
    }

    fn image(self, stream: &CudaStream) -> Result<Arc<[u8]>> {
        let card: ComputeCapability = stream.context().compute_capability()?;
        let mut images = lock(&self.made().images);
        if let Some(image) = images.get(&card) {
            return Ok(image.clone());
        }
        let mut image: Vec<u8> = program(&[self]).image_for(stream)?;
        image.push(0);
        Ok(images.entry(card).or_insert(image.into()).clone())
    }
}

fn program(kernels: &[Kernel]) -> Program {
    Program::new(Header::of::<u8>(), source(kernels)).file_name("cunest_kernels.cu")
}

fn source(kernels: &[Kernel]) -> String {
    let wanted = kernels.iter().map(|kernel| format!("#define WITH_{}\n", kernel.name()));
    let common: String = wanted.collect::<String>() + SOURCE + &params::assertions();
    match kernels {
        [Kernel::Rows(kernel)] => {
            common + &kernel.macros() + ROW_SOURCE + &params::row_assertions()
        }
        _ => common,
    }
}

/// A number that no other context of the process has had, or will have.
fn context_id(gpu: &Gpu) -> Result<u64> {
    const IDS_SINCE: i32 = 12000;
    if let Some(&id) = gpu.context_id.get() {
        return Ok(id);
    }
    let (bound, context) = (gpu.bind()?, gpu.stream.context());
    let (mut version, mut id): (i32, u64) = (0, context.cu_ctx().addr() as u64);
    // SAFETY: the results are writable, and the stream keeps its context alive.
    unsafe {
        call!(bound, cuDriverGetVersion(&mut version))?;
        match version >= IDS_SINCE {
            true => call!(bound, cuCtxGetId(context.cu_ctx(), &mut id))?,
            // An address will do for a context that never ends.
            false => std::mem::forget(context.clone()),
        }
    }
    Ok(*gpu.context_id.get_or_init(|| id))
}

#[cfg(test)]
mod tests {
    use super::{ALL, Header, Kernel, ROW_SOURCE, RowKernel, SOURCE, program, source};

    #[test]
    fn each_kernel_compiles_alone_and_agrees_with_its_parameters() {
        let Some([oldest, _]) = cunest_test_support::nvrtc_cards() else { return };
        assert_eq!(ALL.len(), SOURCE.matches("__global__").count());
        for (kernel, name) in ALL.iter().map(|&kernel| (kernel, kernel.name())) {
            let ptx = program(&[kernel]).to_ptx(oldest).unwrap_or_else(|error| panic!("{error}"));
            assert_eq!(ptx.matches(".entry ").count(), 1);
            assert!(ptx.contains(&format!(".entry cunest_{name}(")));
        }
    }

    #[test]
    fn each_row_kernel_compiles_alone_and_each_fold_and_number_type_does_in_one() {
        let Some([oldest, _]) = cunest_test_support::nvrtc_cards() else { return };
        use crate::schema::Scalar::*;
        let mut numbers = [U8, I8, U16, I16, U32, I32, U64, I64, U128, I128, F16, Bf16, F32, F64]
            .into_iter()
            .cycle();
        let names = ROW_SOURCE.lines().filter_map(|line| line.strip_prefix("#ifdef WITH_"));
        let reductions = ["Summing", "Averaging", "FindingFirst", "PlacingFirst"];
        let writings = ["Scanning", "Normalising", "Copying", "Filtering<InMask>"];
        let kernels = names
            .map(|name| (name, "Filtering<InRange>"))
            .chain(reductions.map(|fold| ("fold_chunks", fold)))
            .chain(writings.map(|fold| ("write_short", fold)));
        for ((name, fold), nth) in kernels.zip(0..) {
            let number = if fold == "Normalising" { F64 } else { numbers.next().unwrap() };
            let is_plain = [nth % 2 == 0; 2];
            let kernel =
                Kernel::Rows(RowKernel { fold, number, is_plain, ..RowKernel::untyped(name) });
            let ptx = program(&[kernel])
                .to_ptx(oldest)
                .unwrap_or_else(|error| panic!("{kernel:?}: {error}"));
            assert_eq!(ptx.matches(".entry ").count(), 1);
            assert!(ptx.contains(&format!(".entry cunest_{name}(")));
        }
    }

    #[test]
    fn the_kernels_compile_under_nvcc_with_no_warning() {
        let Some(mut nvcc) = cunest_test_support::nvcc() else { return };
        let folder = tempfile::tempdir().unwrap();
        let text = Header::of::<u8>().text().unwrap() + &source(ALL);
        std::fs::write(folder.path().join("all.cu"), text).unwrap();
        let options = ["--ptx", "-std=c++17", "-arch=sm_90", "--Werror=all-warnings", "all.cu"];
        let output = nvcc.current_dir(&folder).args(options).output().unwrap();
        assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
        let ptx = std::fs::read_to_string(folder.path().join("all.ptx")).unwrap();
        assert_eq!(ptx.matches(".entry ").count(), ALL.len());
    }
}
