//! Operations that move elements whole, on rows of every form.

use cunest::rows::Order;
use cunest::{Arena, DeviceLayout, Memory, Patch, path, place};
use fastrand::Rng;

use super::{Bench, each, lengths, value};

#[derive(Clone, Debug, DeviceLayout, PartialEq)]
pub struct Track {
    name: String,
    pt: i16,
    is_good: bool,
    #[layout(compact)]
    hits: Vec<Vec<u8>>,
    #[layout(align = 64)]
    weights: Vec<f32>,
    extra: Option<Box<(u8, Vec<u64>)>>,
}

#[derive(Clone, Debug, DeviceLayout, PartialEq)]
struct Event {
    tracks: Vec<Track>,
    #[layout(compact)]
    compact: Vec<i32>,
    #[layout(align = 128)]
    aligned: Vec<i32>,
    #[layout(len(count: u16))]
    counted: Vec<i32>,
    #[layout(pointer)]
    bare: Vec<i32>,
    maybe: Option<Vec<i32>>,
    lanes: [Vec<i32>; 2],
}

fn some<T>(rng: &mut Rng, most: usize, mut item: impl FnMut(&mut Rng) -> T) -> Vec<T> {
    (0..rng.usize(..=most)).map(|_| item(rng)).collect()
}

fn track(rng: &mut Rng) -> Track {
    Track {
        name: String::from_iter(some(rng, 3, |rng| rng.char('a'..='é'))),
        pt: rng.i16(-5..40),
        is_good: rng.bool(),
        hits: some(rng, 2, |rng| some(rng, 3, |rng| rng.u8(..))),
        weights: some(rng, 2, Rng::f32),
        extra: rng.bool().then(|| Box::new((rng.u8(..), some(rng, 2, |rng| rng.u64(..))))),
    }
}

fn event(rng: &mut Rng, tracks: usize) -> Event {
    let row = |rng: &mut Rng| some(rng, 40, |rng| rng.i32(-9..9));
    Event {
        tracks: (0..tracks).map(|_| track(rng)).collect(),
        compact: row(rng),
        aligned: row(rng),
        counted: row(rng),
        bare: row(rng),
        maybe: rng.bool().then(|| row(rng)),
        lanes: [row(rng), row(rng)],
    }
}

/// Some of its rows have moved, and left garbage.
fn patched_events<M: Memory>(
    bench: &Bench<M>,
    rng: &mut Rng,
) -> (Vec<Event>, Arena<Vec<Event>, M>) {
    let lengths = lengths(rng).into_iter().filter(|&len| len < 600 || len == 4097);
    let mut events: Vec<Event> = lengths.map(|len| event(rng, len)).collect();
    let (mut arena, mut patch) = (bench.arena(&events), Patch::new());
    for index in (0..events.len()).step_by(7) {
        let (new, model) = (track(rng), &mut events[index]);
        patch.push(place!(<Vec<Event>>[index].tracks), &new);
        patch.push(place!(<Vec<Event>>[index].aligned), &3);
        model.tracks.push(new);
        model.aligned.push(3);
    }
    arena.apply(&patch).unwrap();
    (events, arena)
}

pub fn rows_of_every_form_agree<M: Memory>(bench: &Bench<M>) {
    let (events, arena) = patched_events(bench, &mut Rng::with_seed(1));
    macro_rules! check {
        ($($field:ident $(.$inner:ident)*: $rows:expr),+) => {$(
            let mut model: Vec<Vec<_>> = events.iter().flat_map($rows).collect();
            let rows = arena.rows(path!(Event.$field $(.$inner)*), &bench.0).unwrap();
            assert_eq!(value(rows.count()), each(&model, |row| row.len() as u32));
            model.iter_mut().for_each(|row| row.sort_by(|a, b| a.partial_cmp(b).unwrap()));
            let [found, wanted] = [value(rows.sort(Order::Ascending)), model];
            assert!(found == wanted, stringify!($field));
        )+};
    }
    check!(
        compact: |event| [event.compact.clone()],
        aligned: |event| [event.aligned.clone()],
        counted: |event| [event.counted.clone()],
        bare: |event| [event.bare.clone()],
        lanes: |event| event.lanes.clone(),
        tracks.weights: |event| event.tracks.iter().map(|track| track.weights.clone())
    );
    let sums = value(arena.rows(path!(Event.maybe), &bench.0).unwrap().count());
    let wanted = events.iter().map(|event| event.maybe.as_ref().map_or(0, Vec::len) as u32);
    assert_eq!(sums, Vec::from_iter(wanted));
}

pub fn elements_move_with_their_rows<M: Memory>(bench: &Bench<M>) {
    let rng = &mut Rng::with_seed(2);
    let (events, arena) = patched_events(bench, rng);
    let model: Vec<Vec<Track>> = events.into_iter().map(|event| event.tracks).collect();
    let pt = arena.rows(path!(Event.tracks.pt), &bench.0).unwrap();
    let kept = |keeps: fn(&Track) -> bool| {
        each(&model, |row| Vec::from_iter(row.iter().filter(|&track| keeps(track)).cloned()))
    };
    let hardest = |most: usize| {
        each(&model, |row| {
            let mut row: Vec<Track> = row.clone();
            row.sort_by_key(|track| -track.pt);
            Vec::from_iter(row.into_iter().take(most))
        })
    };

    // One arena takes results of every size in turn.
    let mut result: Arena<Vec<Vec<Track>>, M> = bench.arena(&vec![vec![track(rng)]]);
    pt.write_to(&mut result).top_k(2).unwrap();
    assert!(result.to_host().unwrap() == hardest(2));
    pt.write_to(&mut result).sort(Order::Descending).unwrap();
    assert!(result.to_host().unwrap() == hardest(usize::MAX));
    pt.write_to(&mut result).filter(20..).unwrap();
    assert!(result.to_host().unwrap() == kept(|track| track.pt >= 20));
    let mask = arena.rows(path!(Event.tracks.is_good), &bench.0).unwrap();
    pt.write_to(&mut result).filter_by(mask).unwrap();
    assert!(result.to_host().unwrap() == kept(|track| track.is_good));

    let longest = (0..model.len()).max_by_key(|&row| model[row].len()).unwrap() as u32;
    for indices in [some(rng, 100, |rng| rng.u32(..model.len() as u32)), vec![longest; 5], vec![]] {
        let wanted = Vec::from_iter(indices.iter().map(|&row| model[row as usize].clone()));
        let indices = bench.arena(&indices);
        pt.write_to(&mut result).take_rows(&indices).unwrap();
        assert!(
            result.to_host().unwrap() == wanted && value(pt.take_rows::<Track>(&indices)) == wanted
        );
    }

    let flat: Vec<Track> = kept(|track| track.pt >= 0).concat();
    let groups =
        (0..45).map(|key| Vec::from_iter(flat.iter().filter(|track| track.pt == key).cloned()));
    let grouped = bench.arena(&flat).rows(path!(Track.pt), &bench.0).unwrap().group::<Track>(45);
    assert!(value(grouped) == Vec::from_iter(groups));
}

pub fn groups_of_any_size_are_stable<M: Memory>(bench: &Bench<M>) {
    let rng = &mut Rng::with_seed(3);
    let lengths: Vec<usize> = lengths(rng);
    let mut keys: Vec<u64> =
        lengths.iter().zip(0..).flat_map(|(&len, key)| vec![key; len]).collect();
    rng.shuffle(&mut keys);
    type Pair = (u64, u32);
    let flat: Vec<Pair> = keys.into_iter().zip(0..).collect();
    let mut wanted: Vec<Vec<Pair>> = vec![Vec::new(); lengths.len()];
    flat.iter().for_each(|&pair| wanted[pair.0 as usize].push(pair));
    let grouped =
        bench.arena(&flat).rows(path!(Pair.0), &bench.0).unwrap().group::<Pair>(lengths.len());
    assert!(value(grouped) == wanted);
}

/// Keys of one digit and of several, in elements of each size that a GPU moves in its own way.
pub fn keys_of_any_width_are_grouped<M: Memory>(bench: &Bench<M>) {
    let rng = &mut Rng::with_seed(4);
    macro_rules! check {
        ($($ty:ty, $path:expr, $rows:expr, |$key:ident, $nth:pat_param| $make:expr;)+) => {$({
            type Element = $ty;
            let (mut flat, mut wanted) = (Vec::new(), vec![Vec::new(); $rows.0]);
            for $nth in 0..9000u32 {
                let $key: usize = rng.usize(..$rows.1);
                flat.push($make);
                wanted[$key].push($make);
            }
            let grouped = bench.arena(&flat).rows($path, &bench.0).unwrap().group::<Element>($rows.0);
            assert!(value(grouped) == wanted, stringify!($ty));
        })+};
    }
    check! {
        u8, path!(u8), (1000, 256), |key, _| key as u8;
        i64, path!(i64), (70_000, 70_000), |key, _| key as i64;
        (u32, i32), path!(Element.1), (70_000, 70_000), |key, nth| (nth, key as i32);
        i64, path!(i64), (270_000, 270_000), |key, _| key as i64;
        (u32, i32), path!(Element.1), (270_000, 270_000), |key, nth| (nth, key as i32);
        (u128, u32), path!(Element.0), (270_000, 270_000), |key, nth| (key as u128, nth);
        (u32, u16), path!(Element.1), (40_000, 70), |key, nth| (nth, key as u16);
        (u32, u8, u16), path!(Element.2), (300, 300), |key, nth| (nth, 255u8, key as u16);
        (u16, u16, u16), path!(Element.1), (1, 1), |key, nth| (nth as u16, key as u16, 7u16);
        (u128, u32), path!(Element.0), (513, 513), |key, nth| (key as u128, nth);
    }
}

/// Past 8,192 rows a GPU sums their lengths in another way, as it does once it cannot know where they lie.
pub fn many_rows_agree_before_and_after_a_patch<M: Memory>(bench: &Bench<M>) {
    let rng = &mut Rng::with_seed(6);
    let mut model =
        Vec::from_iter((0..9000).map(|row| some(rng, row / 3000 * 9, |rng| rng.i32(-9..9))));
    let (mut arena, mut patch) = (bench.arena(&model), Patch::new());
    for _ in 0..2 {
        let (rows, mut sorted) = (arena.rows(path!([]), &bench.0).unwrap(), model.clone());
        sorted.iter_mut().for_each(|row| row.sort());
        assert!(value(rows.sort::<i32>(Order::Ascending)) == sorted);
        let kept = each(&model, |row| Vec::from_iter(row.iter().copied().filter(|&x| x >= 0)));
        assert!(value(rows.filter::<i32>(0..)) == kept);
        patch.push(place!(<Vec<Vec<i32>>>[4000]), &5);
        arena.apply(&patch).unwrap();
        model[4000].push(5);
    }
}

pub fn no_rows_and_empty_rows_give_empty_results<M: Memory>(bench: &Bench<M>) {
    for model in [vec![], vec![Vec::<i32>::new(); 70]] {
        let arena = bench.arena(&model);
        let rows = arena.rows(path!([]), &bench.0).unwrap();
        assert_eq!(value(rows.sum()), vec![0; model.len()]);
        assert_eq!(value(rows.pad(2, 7)), vec![7; 2 * model.len()]);
        for result in
            [rows.running_sum(), rows.sort(Order::Ascending), rows.top_k(3), rows.filter(..)]
        {
            assert_eq!(value(result), model);
        }
    }
    let none = bench.arena(&Vec::<i32>::new());
    for groups in [0, 3] {
        let grouped = none.rows(path!(i32), &bench.0).unwrap().group::<i32>(groups);
        assert_eq!(value(grouped), vec![Vec::<i32>::new(); groups]);
    }
}
