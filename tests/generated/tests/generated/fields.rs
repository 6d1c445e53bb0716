//! The functions of `Sample` for fields whose types have no layout of their own.

#![allow(dead_code, reason = "a small share does not use them all")]

use std::collections::BTreeSet;
use std::convert::Infallible;
use std::net::Ipv4Addr;

use renamed::Adapter;
use renamed::view::{SliceView, SliceViewMut};

use crate::sample::{Dice, Sample, Sum};

pub struct Skipped;

impl Skipped {
    pub fn make(_: &mut Dice) -> Option<std::time::Instant> {
        None
    }
}

pub struct Address;

impl Adapter<Ipv4Addr> for Address {
    type Layout = u32;
    type Error = Infallible;

    fn to_layout(address: &Ipv4Addr) -> u32 {
        address.to_bits()
    }

    fn from_layout(bits: u32) -> Result<Ipv4Addr, Infallible> {
        Ok(bits.into())
    }
}

impl Address {
    pub fn make(dice: &mut Dice) -> Ipv4Addr {
        u32::make(dice).into()
    }

    pub fn add(address: &Ipv4Addr, sum: &mut Sum) {
        sum.leaf(address.to_bits());
    }

    pub fn add_view(bits: u32, sum: &mut Sum) {
        sum.leaf(bits);
    }

    pub fn stir(address: &mut Ipv4Addr) {
        *address = !*address;
    }

    pub fn stir_view(bits: &mut u32) {
        *bits = !*bits;
    }
}

pub struct Set;

impl Adapter<BTreeSet<u16>> for Set {
    type Layout = Vec<u16>;
    type Error = Infallible;

    fn to_layout(set: &BTreeSet<u16>) -> Vec<u16> {
        set.iter().copied().collect()
    }

    fn from_layout(row: Vec<u16>) -> Result<BTreeSet<u16>, Infallible> {
        Ok(row.into_iter().collect())
    }
}

impl Set {
    pub fn make(dice: &mut Dice) -> BTreeSet<u16> {
        Vec::make(dice).into_iter().collect()
    }

    pub fn add(set: &BTreeSet<u16>, sum: &mut Sum) {
        set.iter().for_each(|&number| sum.leaf(number));
    }

    pub fn add_view(row: SliceView<'_, u16>, sum: &mut Sum) {
        row.iter().for_each(|number| sum.leaf(number));
    }

    pub fn stir(set: &mut BTreeSet<u16>) {
        *set = set.iter().map(|number| !number).collect();
    }

    pub fn stir_view(row: SliceViewMut<'_, u16>) {
        row.into_iter().for_each(|number| *number = !*number);
    }
}

/// A `pod` field.
pub struct Blob;

impl Blob {
    pub fn make(dice: &mut Dice) -> [u16; 3] {
        Sample::make(dice)
    }

    pub fn add(blob: &[u16; 3], sum: &mut Sum) {
        sum.leaf(*blob);
    }

    pub fn add_view(blob: [u16; 3], sum: &mut Sum) {
        sum.leaf(blob);
    }

    pub fn stir(blob: &mut [u16; 3]) {
        blob.reverse();
    }

    pub fn stir_view(blob: &mut [u16; 3]) {
        blob.reverse();
    }
}
