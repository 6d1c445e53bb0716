//! What a read knows about the trees of a recursive type.

use std::any::Any;
use std::sync::atomic::AtomicUsize;
use std::sync::{Mutex, PoisonError};

pub(super) type Subtree = Box<dyn Any + Send>;

#[derive(Debug, Default)]
pub(super) enum Subtrees {
    /// Each is read where it is met.
    #[default]
    InPlace,
    /// The next tree is to be shared among threads if it is large. It counts those that were not.
    Sought { small_trees: AtomicUsize },
    /// These are read already. They are sorted by the offsets of their top elements.
    Read(Vec<(usize, Mutex<Option<Subtree>>)>),
}

impl Subtrees {
    /// The value of the element at `offset`, if that is read already.
    #[inline(always)]
    pub fn take<T: 'static>(&self, offset: usize) -> Option<Box<T>> {
        let Self::Read(subtrees) = self else { return None };
        // One layout can stand for two types, where one of them has an adapter.
        take_at(subtrees, offset)?.downcast().ok()
    }
}

fn take_at(subtrees: &[(usize, Mutex<Option<Subtree>>)], offset: usize) -> Option<Subtree> {
    let index: usize = subtrees.binary_search_by_key(&offset, |&(start, _)| start).ok()?;
    subtrees[index].1.lock().unwrap_or_else(PoisonError::into_inner).take()
}
