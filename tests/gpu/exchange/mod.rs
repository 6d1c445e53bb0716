//! Data that comes from other libraries on the card, or goes to them.

mod columns;
mod csr;
#[cfg(feature = "nccl")]
mod ranks;
#[cfg(feature = "dlpack")]
mod tensors;

/// Where each row starts, counted from `first`, and then where the last ends.
fn offsets<L: TryFrom<usize>>(first: usize, lengths: impl IntoIterator<Item = usize>) -> Vec<L> {
    let ends = [first].into_iter().chain(lengths).scan(0, |end, len| {
        *end += len;
        L::try_from(*end).ok()
    });
    ends.collect()
}
