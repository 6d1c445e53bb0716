//! Compiles a kernel source against a header.

use cudarc::driver::CudaStream;

use super::header::{Header, Parts};
use super::nvrtc::{self, Compilation};
use super::remedies;
use super::scan::{signature_line, signature_lines};
use super::symbols::Symbols;
use super::unit::Input;
use crate::error::{Error, Result};

/// What a compilation makes, and for which compute capability.
#[derive(Clone, Copy, Debug)]
pub(super) enum Output {
    Ptx(u32),
    Cubin(u32),
}

impl Output {
    /// A cubin loads on a driver older than NVRTC, where PTX would not. A card newer than NVRTC needs PTX.
    pub fn for_card(stream: &CudaStream) -> Result<Self> {
        let (major, minor): (i32, i32) = stream.context().compute_capability()?;
        let card: i32 = 10 * major + minor;
        Ok(match nvrtc::architectures()?.into_iter().filter(|&known| known <= card).max() {
            Some(older) if older < card => Self::Ptx(older as u32),
            _ => Self::Cubin(card as u32),
        })
    }

    /// Names both versions if `error` came of a card that is too old for this NVRTC.
    fn explain(self, error: Error) -> Error {
        let (Self::Ptx(card) | Self::Cubin(card)) = self;
        let Error::Compile { log } = &error else { return error };
        let oldest: Option<i32> = nvrtc::architectures().unwrap_or_default().into_iter().min();
        let (Some(oldest), Ok((major, minor))) = (oldest, nvrtc::version()) else { return error };
        if card >= oldest as u32 {
            return error;
        }
        let dotted = |capability: u32| format!("{}.{}", capability / 10, capability % 10);
        let (card, oldest): (String, String) = (dotted(card), dotted(oldest as u32));
        Error::Compile {
            log: format!(
                "NVRTC {major}.{minor} cannot compile for compute capability {card}, since the oldest \
                 that it knows is {oldest}. For 6.0 to 7.2, put the NVRTC of CUDA 12 on the library \
                 path in its place.\n{log}"
            ),
        }
    }

    pub fn of(self, compilation: &Compilation) -> Result<Vec<u8>> {
        match self {
            Self::Ptx(_) => compilation.ptx().map(String::into_bytes),
            Self::Cubin(_) => compilation.cubin(),
        }
    }
}

/// A kernel source with its header and compiler options.
///
/// The header comes before the source, or after it if it checks
/// [existing](Header::existing) types. To choose the place, write `#include "cunest.cuh"` there.
#[derive(Clone, Debug)]
#[must_use]
pub struct Program {
    header: Header,
    source: String,
    file_name: String,
    options: Vec<String>,
}

impl Program {
    /// A program in C++17, called `kernel.cu` in messages.
    pub fn new(header: Header, source: impl Into<String>) -> Self {
        Self {
            header,
            source: source.into(),
            file_name: "kernel.cu".to_owned(),
            options: Vec::new(),
        }
    }

    /// The name that the compiler's messages give the source.
    pub fn file_name(self, name: impl Into<String>) -> Self {
        Self { file_name: name.into(), ..self }
    }

    /// Adds an NVRTC option, such as `--fmad=false` or `-DWIDTH=4`.
    pub fn option(mut self, option: impl Into<String>) -> Self {
        self.options.push(option.into());
        self
    }

    /// Makes an index past the end of a row, or the use of a wrong variant, print a message and trap.
    pub fn bounds_check(self) -> Self {
        self.option("-DCUNEST_BOUNDS_CHECK")
    }

    /// PTX for a compute capability such as 90. This needs no GPU.
    ///
    /// # Errors
    /// As for [`load`](Self::load).
    pub fn to_ptx(&self, capability: u32) -> Result<String> {
        self.with_every_signature(Output::Ptx(capability))?.ptx()
    }

    /// A cubin for a compute capability such as 90. This needs no GPU.
    ///
    /// # Errors
    /// As for [`load`](Self::load).
    pub fn to_cubin(&self, capability: u32) -> Result<Vec<u8>> {
        self.with_every_signature(Output::Cubin(capability))?.cubin()
    }

    /// Code for `stream`'s card, with no signatures.
    pub(crate) fn image_for(&self, stream: &CudaStream) -> Result<Vec<u8>> {
        let output: Output = Output::for_card(stream)?;
        output.of(&self.compile(output, None)?)
    }

    /// Has the signatures of the kernels that the source declares in plain sight.
    pub(super) fn with_plain_signatures(&self, output: Output) -> Result<Compilation> {
        let guessed: String = signature_lines(&self.source);
        let mut outcome: Result<Compilation> = self.compile(output, Some(&guessed));
        if matches!(outcome, Err(Error::Compile { .. })) && !guessed.is_empty() {
            // A guess may be at fault. If not, the log should not speak of lines that are ours.
            outcome = self.compile(output, Some(""));
        }
        match outcome {
            // The source may have taken one of the names that signatures need.
            Err(Error::Compile { log }) if log.contains("cunest") => {
                self.compile(output, None).map_err(|_| Error::Compile { log })
            }
            outcome => outcome,
        }
    }

    /// Has the signatures of the kernels called `names`, which makes those that are templates.
    pub(super) fn with_signatures_of<'n>(
        &self,
        output: Output,
        names: impl Iterator<Item = &'n str>,
    ) -> Result<Compilation> {
        let lines: String = names.map(signature_line).collect();
        self.compile(output, Some(&lines))
    }

    /// Code that is loaded without its source cannot be asked later for what macros declare.
    fn with_every_signature(&self, output: Output) -> Result<Compilation> {
        let first: Compilation = self.with_plain_signatures(output)?;
        let unseen: String =
            Symbols::of(first.ptx()?.as_bytes()).without_signatures().map(signature_line).collect();
        if unseen.is_empty() {
            return Ok(first);
        }
        Ok(self.compile(output, Some(&(signature_lines(&self.source) + &unseen))).unwrap_or(first))
    }

    /// `signatures` go after the source. With `None`, the header leaves out all that they need.
    fn compile(&self, output: Output, signatures: Option<&str>) -> Result<Compilation> {
        let source: &str = self.source.strip_prefix('\u{feff}').unwrap_or(&self.source);
        let header: Parts = self.header.parts()?;
        let architecture: String = match output {
            Output::Ptx(capability) => format!("compute_{capability}"),
            Output::Cubin(capability) => format!("sm_{capability}"),
        };
        let names_standard = |option: &String| option.trim_start_matches('-').starts_with("std");
        let mut options: Vec<String> = vec![
            format!("--gpu-architecture={architecture}"),
            "--device-int128".to_owned(),
            // Without it NVRTC takes a lambda with an `auto` parameter for host code.
            "--device-as-default-execution-space".to_owned(),
        ];
        options
            .extend((!self.options.iter().any(names_standard)).then(|| "--std=c++17".to_owned()));
        options.extend(signatures.is_none().then(|| "-DCUNEST_NO_SIGNATURES".to_owned()));
        options.extend(self.options.iter().cloned());
        let input = Input { source, header: &header, options: &options };
        remedies::compile(&self.file_name, &input, signatures.unwrap_or(""))
            .map_err(|error| output.explain(error))
    }
}
