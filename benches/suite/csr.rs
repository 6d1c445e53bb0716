//! Flattening by hand, which the baselines are made of. Offsets are 32-bit, and mark rows' ends.

use bytemuck::{Pod, cast_slice, cast_slice_mut};
use cunest::DeviceLayout;
use rayon::prelude::*;
use rkyv::api::high::HighSerializer;
use rkyv::ser::{allocator::ArenaHandle, writer::Buffer};

use crate::workloads::{Event, Hit, Rows, Run, Track};

/// Elements at each level.
pub type Counts = [usize; 3];

pub trait Nested:
    DeviceLayout
    + PartialEq
    + for<'a, 'b> rkyv::Serialize<HighSerializer<Buffer<'a>, ArenaHandle<'b>, rkyv::rancor::Error>>
{
    type Item: Sync;
    /// The flat arrays as growable `Vec`s.
    type Vecs: Default;
    /// The start of the names of its checksum kernels.
    const KERNELS: &str;
    /// Each flat array's level, and its bytes for each element.
    const ARRAYS: &[(usize, usize)];

    fn items(&self) -> &[Self::Item];
    fn count(items: &[Self::Item]) -> Counts;
    /// Writes `items`, which follow `before` elements, from the start of each array.
    fn flatten(items: &[Self::Item], before: Counts, arrays: &mut [&mut [u8]]);
    fn unflatten(arrays: &[&[u8]]) -> Self;
    fn vecs_with_capacity(counts: Counts) -> Self::Vecs;
    fn refill(&self, vecs: &mut Self::Vecs);
    fn bytes_of(vecs: &Self::Vecs) -> Vec<&[u8]>;
    /// What the kernels of checksums.cu compute.
    fn checksum(&self) -> u64;
}

fn weighted<T>(items: &[T], value: impl Fn(&T) -> u64) -> u64 {
    items
        .iter()
        .zip(1u64..)
        .fold(1, |sum: u64, (item, weight)| sum.wrapping_add(weight.wrapping_mul(value(item))))
}

fn between<'a, T>(values: &'a [T], ends: &[u32], row: usize) -> &'a [T] {
    &values[row.checked_sub(1).map_or(0, |before| ends[before] as usize)..ends[row] as usize]
}

fn typed<'a, T: Pod>(array: &'a mut &mut [u8]) -> &'a mut [T] {
    cast_slice_mut(array)
}

impl Nested for Rows {
    type Item = Vec<i32>;
    type Vecs = (Vec<u32>, Vec<i32>);
    const KERNELS: &str = "rows";
    const ARRAYS: &[(usize, usize)] = &[(0, 4), (1, 4)];

    fn items(&self) -> &[Vec<i32>] {
        self
    }

    fn count(rows: &[Vec<i32>]) -> Counts {
        [rows.len(), rows.iter().map(Vec::len).sum(), 0]
    }

    fn flatten(rows: &[Vec<i32>], before: Counts, arrays: &mut [&mut [u8]]) {
        let [ends, values] = arrays else { panic!("rows have two arrays") };
        let (values, mut done): (&mut [i32], usize) = (typed(values), 0);
        for (row, end) in rows.iter().zip(typed::<u32>(ends)) {
            values[done..done + row.len()].copy_from_slice(row);
            done += row.len();
            *end = (before[1] + done) as u32;
        }
    }

    fn unflatten(arrays: &[&[u8]]) -> Self {
        let (ends, values): (&[u32], &[i32]) = (cast_slice(arrays[0]), cast_slice(arrays[1]));
        (0..ends.len()).map(|row| between(values, ends, row).to_vec()).collect()
    }

    fn vecs_with_capacity([rows, values, _]: Counts) -> Self::Vecs {
        (Vec::with_capacity(rows), Vec::with_capacity(values))
    }

    fn refill(&self, (ends, values): &mut Self::Vecs) {
        ends.clear();
        values.clear();
        for row in self {
            values.extend_from_slice(row);
            ends.push(values.len() as u32);
        }
    }

    fn bytes_of((ends, values): &Self::Vecs) -> Vec<&[u8]> {
        vec![cast_slice(ends), cast_slice(values)]
    }

    fn checksum(&self) -> u64 {
        weighted(self, |row| weighted(row, |&value| u64::from(value as u32)))
    }
}

#[derive(Default)]
pub struct RunVecs {
    ids: Vec<u64>,
    track_ends: Vec<u32>,
    momenta: Vec<[f32; 3]>,
    hit_ends: Vec<u32>,
    hits: Vec<Hit>,
}

impl Nested for Run {
    type Item = Event;
    type Vecs = RunVecs;
    const KERNELS: &str = "deep";
    const ARRAYS: &[(usize, usize)] = &[(0, 8), (0, 4), (1, 12), (1, 4), (2, 16)];

    fn items(&self) -> &[Event] {
        &self.events
    }

    fn count(events: &[Event]) -> Counts {
        let tracks = events.iter().flat_map(|event| &event.tracks);
        tracks.fold([events.len(), 0, 0], |[events, tracks, hits], track| {
            [events, tracks + 1, hits + track.hits.len()]
        })
    }

    fn flatten(events: &[Event], before: Counts, arrays: &mut [&mut [u8]]) {
        let [ids, track_ends, momenta, hit_ends, hits] = arrays else {
            panic!("a run has five arrays")
        };
        let (momenta, hit_ends, hits): (&mut [[f32; 3]], &mut [u32], &mut [Hit]) =
            (typed(momenta), typed(hit_ends), typed(hits));
        let (mut tracks_done, mut hits_done): (usize, usize) = (0, 0);
        for ((event, id), end) in events.iter().zip(typed::<u64>(ids)).zip(typed::<u32>(track_ends))
        {
            for track in &event.tracks {
                hits[hits_done..hits_done + track.hits.len()].copy_from_slice(&track.hits);
                hits_done += track.hits.len();
                (momenta[tracks_done], hit_ends[tracks_done]) =
                    (track.momentum, (before[2] + hits_done) as u32);
                tracks_done += 1;
            }
            (*id, *end) = (event.id, (before[1] + tracks_done) as u32);
        }
    }

    fn unflatten(arrays: &[&[u8]]) -> Self {
        let (ids, track_ends): (&[u64], &[u32]) = (cast_slice(arrays[0]), cast_slice(arrays[1]));
        let (momenta, hit_ends, hits): (&[[f32; 3]], &[u32], &[Hit]) =
            (cast_slice(arrays[2]), cast_slice(arrays[3]), cast_slice(arrays[4]));
        let track = |index: usize| Track {
            momentum: momenta[index],
            hits: between(hits, hit_ends, index).to_vec(),
        };
        let mut start: usize = 0;
        let event = |(&id, &end): (&u64, &u32)| Event {
            id,
            tracks: (std::mem::replace(&mut start, end as usize)..end as usize)
                .map(track)
                .collect(),
        };
        Self { events: ids.iter().zip(track_ends).map(event).collect() }
    }

    fn vecs_with_capacity([events, tracks, hits]: Counts) -> RunVecs {
        RunVecs {
            ids: Vec::with_capacity(events),
            track_ends: Vec::with_capacity(events),
            momenta: Vec::with_capacity(tracks),
            hit_ends: Vec::with_capacity(tracks),
            hits: Vec::with_capacity(hits),
        }
    }

    fn refill(&self, RunVecs { ids, track_ends, momenta, hit_ends, hits }: &mut RunVecs) {
        ids.clear();
        track_ends.clear();
        momenta.clear();
        hit_ends.clear();
        hits.clear();
        for event in &self.events {
            for track in &event.tracks {
                hits.extend_from_slice(&track.hits);
                momenta.push(track.momentum);
                hit_ends.push(hits.len() as u32);
            }
            ids.push(event.id);
            track_ends.push(momenta.len() as u32);
        }
    }

    fn bytes_of(vecs: &RunVecs) -> Vec<&[u8]> {
        vec![
            cast_slice(&vecs.ids),
            cast_slice(&vecs.track_ends),
            cast_slice(&vecs.momenta),
            cast_slice(&vecs.hit_ends),
            cast_slice(&vecs.hits),
        ]
    }

    fn checksum(&self) -> u64 {
        let floats = |floats: &[f32]| weighted(floats, |float| float.to_bits().into());
        let track = |track: &Track| {
            floats(&track.momentum).wrapping_add(weighted(&track.hits, |hit| floats(&hit.point)))
        };
        weighted(&self.events, |event| event.id.wrapping_add(weighted(&event.tracks, track)))
    }
}

/// The bytes of each flat array.
pub fn array_bytes<V: Nested>(counts: Counts) -> Vec<usize> {
    V::ARRAYS.iter().map(|&(level, bytes)| counts[level] * bytes).collect()
}

/// Cuts the arrays from the start of `buffer`, end to end.
pub fn arrays_in<V: Nested>(mut buffer: &mut [u8], counts: Counts) -> Vec<&mut [u8]> {
    let cut = |bytes: usize| buffer.split_off_mut(..bytes).expect("the buffer holds the arrays");
    array_bytes::<V>(counts).into_iter().map(cut).collect()
}

/// Counts chunks in parallel, gives each its part of every array, and flattens them in parallel.
pub fn flatten_in_parallel<V: Nested>(value: &V, buffer: &mut [u8]) -> Counts {
    let add = |a: Counts, b: &Counts| [a[0] + b[0], a[1] + b[1], a[2] + b[2]];
    let items: &[V::Item] = value.items();
    let chunk: usize = items.len().div_ceil(16 * rayon::current_num_threads()).max(512);
    let counts: Vec<Counts> = items.par_chunks(chunk).map(V::count).collect();
    let (total, mut before): (Counts, Counts) = (counts.iter().fold([0; 3], add), [0; 3]);
    let mut arrays: Vec<&mut [u8]> = arrays_in::<V>(buffer, total);
    let mut parts: Vec<(Counts, Vec<&mut [u8]>)> = Vec::with_capacity(counts.len());
    for count in &counts {
        let cuts = arrays.iter_mut().zip(array_bytes::<V>(*count));
        parts.push((
            before,
            cuts.filter_map(|(array, bytes)| array.split_off_mut(..bytes)).collect(),
        ));
        before = add(before, count);
    }
    (items.par_chunks(chunk).zip(parts))
        .for_each(|(items, (before, mut arrays))| V::flatten(items, before, &mut arrays));
    total
}
