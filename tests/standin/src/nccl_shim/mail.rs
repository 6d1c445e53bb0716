//! Bytes on their way from one rank to another.

use std::collections::{BTreeMap, VecDeque};
use std::sync::{Condvar, Mutex, PoisonError};
use std::time::Duration;

use super::Code;

const TIMED_OUT: Code = 2;
pub const INVALID_USAGE: Code = 5;
const PATIENCE: Duration = Duration::from_secs(60);

/// The communicator, the sender and the receiver.
pub type Route = (u64, i32, i32);
type Boxes = BTreeMap<Route, Mailbox>;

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

#[derive(Default)]
struct Mailbox {
    letters: VecDeque<Letter>,
    /// One of its ends is gone, so nobody need wait out the time.
    is_closed: bool,
}

static BOXES: Mutex<Boxes> = Mutex::new(BTreeMap::new());
static CHANGED: Condvar = Condvar::new();

fn change<R>(route: Route, change: impl FnOnce(&mut Mailbox) -> R) -> R {
    let mut boxes = BOXES.lock().unwrap_or_else(PoisonError::into_inner);
    CHANGED.notify_all();
    change(boxes.entry(route).or_default())
}

fn wait_for(route: Route, is_empty: bool) -> Result<(), Code> {
    let must_wait = |boxes: &mut Boxes| {
        let Mailbox { letters, is_closed } = boxes.entry(route).or_default();
        letters.is_empty() != is_empty && !*is_closed
    };
    let boxes = BOXES.lock().unwrap_or_else(PoisonError::into_inner);
    drop(CHANGED.wait_timeout_while(boxes, PATIENCE, must_wait));
    change(route, |mailbox| mailbox.letters.is_empty() == is_empty).then_some(()).ok_or(TIMED_OUT)
}

pub fn post(route: Route, letter: Letter) {
    change(route, |mailbox| mailbox.letters.push_back(letter));
}

/// The next letter, unless its sender was in another operation or gave another count.
pub fn take(route: Route, operation: Operation, bytes: usize) -> Result<Vec<u8>, Code> {
    wait_for(route, false)?;
    let letter: Option<Letter> = change(route, |mailbox| mailbox.letters.pop_front());
    let fits = |letter: &Letter| letter.operation == operation && letter.bytes.len() == bytes;
    letter.filter(fits).map(|letter| letter.bytes).ok_or(INVALID_USAGE)
}

pub fn wait_until_taken(route: Route) -> Result<(), Code> {
    wait_for(route, true)
}

pub fn close(route: Route) {
    change(route, |mailbox| mailbox.is_closed = true);
}
