//! Bytes on their way from one rank to another.

use std::collections::{BTreeMap, VecDeque};
use std::sync::{Condvar, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use super::Code;

const TIMED_OUT: Code = 2;
pub const INVALID_USAGE: Code = 5;
const PATIENCE: Duration = Duration::from_secs(120);

/// The communicator, the sender and the receiver.
pub type Route = (u64, i32, i32);
type Boxes = BTreeMap<Route, VecDeque<Letter>>;

#[derive(Clone, Copy, PartialEq)]
pub enum Operation {
    Pair,
    Broadcast,
    Gather,
}

pub struct Letter {
    pub operation: Operation,
    pub bytes: Vec<u8>,
}

static BOXES: Mutex<Boxes> = Mutex::new(BTreeMap::new());
static CHANGED: Condvar = Condvar::new();

fn boxes() -> MutexGuard<'static, Boxes> {
    BOXES.lock().unwrap_or_else(PoisonError::into_inner)
}

fn wait_for(route: Route, is_empty: bool) -> Result<MutexGuard<'static, Boxes>, Code> {
    let must_wait = |boxes: &mut Boxes| boxes.entry(route).or_default().is_empty() != is_empty;
    match CHANGED.wait_timeout_while(boxes(), PATIENCE, must_wait) {
        Ok((boxes, waited)) if !waited.timed_out() => Ok(boxes),
        _ => Err(TIMED_OUT),
    }
}

pub fn post(route: Route, letter: Letter) {
    boxes().entry(route).or_default().push_back(letter);
    CHANGED.notify_all();
}

/// The next letter, unless its sender was in another operation or gave another count.
pub fn take(route: Route, operation: Operation, bytes: usize) -> Result<Vec<u8>, Code> {
    let letter: Option<Letter> = wait_for(route, false)?.entry(route).or_default().pop_front();
    CHANGED.notify_all();
    let fits = |letter: &Letter| letter.operation == operation && letter.bytes.len() == bytes;
    letter.filter(fits).map(|letter| letter.bytes).ok_or(INVALID_USAGE)
}

pub fn wait_until_taken(route: Route) -> Result<(), Code> {
    wait_for(route, true).map(drop)
}
