//! Only Linux's loader lets a loaded library stand in for another, so elsewhere nothing is offered.

pub(crate) fn load_shim<T>(_shim: super::Shim, _table: &'static T) -> bool {
    false
}

pub(crate) fn reserve_addresses(_len: usize) -> Option<u64> {
    None
}

pub(crate) enum HostPages {}

impl HostPages {
    pub(crate) fn new(_len: usize) -> Option<Self> {
        None
    }

    pub(crate) fn base(&self) -> u64 {
        match *self {}
    }

    pub(crate) fn is_accessible(&self) -> bool {
        match *self {}
    }

    pub(crate) fn set_accessible(&mut self, _accessible: bool) {
        match *self {}
    }
}
