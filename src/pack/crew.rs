//! Shares numbered tasks among the calling thread and its rayon pool, strictly in order.

use std::cell::Cell;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Mutex, PoisonError};

use crate::error::{Error, Result};
use crate::schema::Schema;

/// Less than this is not worth waking a thread for.
const BYTES_PER_THREAD: usize = 256 << 10;

thread_local! {
    static WORKING: Cell<bool> = const { Cell::new(false) };
}

pub(crate) struct Queue {
    next: AtomicUsize,
    tasks: usize,
}

impl Queue {
    /// The lowest task that nobody has taken.
    pub fn take(&self) -> Option<usize> {
        Some(self.next.fetch_add(1, Ordering::Relaxed)).filter(|&task| task < self.tasks)
    }

    fn has_more(&self) -> bool {
        self.next.load(Ordering::Relaxed) < self.tasks
    }
}

/// Runs `work` on this thread, and on as many more as `bytes` are worth. The first error stops all.
pub(crate) fn share_out(
    schema: &Schema,
    tasks: usize,
    bytes: usize,
    work: impl Fn(&Queue) -> Result<()> + Sync,
) -> Result<()> {
    let crew =
        Crew { queue: Queue { next: AtomicUsize::new(0), tasks }, work, failure: Mutex::new(None) };
    match (bytes / BYTES_PER_THREAD).min(tasks) {
        0 | 1 => crew.work(),
        wanted => schema.descend_in_parallel(|| {
            rayon::in_place_scope(|scope| {
                crew.recruit(scope, wanted.min(rayon::current_num_threads()) - 1);
                crew.work();
            });
        }),
    }
    crew.failure.into_inner().unwrap_or_else(PoisonError::into_inner).map_or(Ok(()), Err)
}

struct Crew<W> {
    queue: Queue,
    work: W,
    failure: Mutex<Option<Error>>,
}

impl<W: Fn(&Queue) -> Result<()> + Sync> Crew<W> {
    /// Helpers wake one another, as a tree, because each wake-up costs its sender a system call.
    fn recruit<'s>(&'s self, scope: &rayon::Scope<'s>, helpers: usize) {
        for branch in [helpers.div_ceil(2), helpers / 2].into_iter().filter(|&branch| branch > 0) {
            scope.spawn(move |scope| {
                // An adapter that calls rayon can make its thread run this in the middle of a task.
                // It might then wait for that very task, so it stands down.
                if self.queue.has_more() && !WORKING.get() {
                    self.recruit(scope, branch - 1);
                    self.work();
                }
            });
        }
    }

    fn work(&self) {
        struct Restore(bool);
        impl Drop for Restore {
            fn drop(&mut self) {
                WORKING.set(self.0);
            }
        }
        let _restore = Restore(WORKING.replace(true));
        if let Err(error) = (self.work)(&self.queue) {
            self.queue.next.store(self.queue.tasks, Ordering::Relaxed);
            self.failure.lock().unwrap_or_else(PoisonError::into_inner).get_or_insert(error);
        }
    }
}
