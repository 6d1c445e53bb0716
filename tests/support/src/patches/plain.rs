//! Seeded random patches of elements that hold no rows, which are changed without being fetched.

use cunest::{Arena, DeviceLayout, Memory, Patch, place};
use fastrand::Rng;

#[derive(Clone, Copy, Debug, DeviceLayout, PartialEq)]
pub struct Dot {
    pub id: u8,
    pub at: [u32; 3],
    pub weight: Option<u16>,
}

pub type Dots = Vec<Vec<Dot>>;

fn dot(rng: &mut Rng) -> Dot {
    Dot { id: rng.u8(..), at: [rng.u32(..); 3], weight: rng.bool().then(|| rng.u16(..)) }
}

/// Rows are short, so that changes meet: at one field, at one element, and at those that removals move.
fn change(rng: &mut Rng, model: &mut Dots, patch: &mut Patch<Dots>, looks_inside: bool) {
    let (row, new, axis) = (rng.usize(..model.len()), dot(rng), rng.usize(..3));
    let dots = &mut model[row];
    let index = rng.usize(..dots.len().max(1));
    match rng.u8(..12) {
        kind if dots.is_empty() || kind < 2 => {
            let more = Vec::from_iter((0..rng.usize(1..4)).map(|_| dot(rng)));
            patch.extend(place!(Dots[row]), &more);
            dots.extend(more);
        }
        2..=4 => {
            patch.swap_remove(place!(Dots[row]), index);
            dots.swap_remove(index);
        }
        5 if rng.u8(..4) == 0 => {
            patch.truncate(place!(Dots[row]), index);
            dots.truncate(index);
        }
        6 => {
            patch.set(place!(Dots[row][index]), &new);
            dots[index] = new;
        }
        7 => {
            patch.set(place!(Dots[row][index].at), &new.at);
            dots[index].at = new.at;
        }
        8 => {
            patch.set(place!(Dots[row][index].weight), &new.weight);
            dots[index].weight = new.weight;
        }
        9 if looks_inside && dots[index].weight.is_some() => {
            patch.set(place!(Dots[row][index].weight?), &7);
            dots[index].weight = Some(7);
        }
        10 => {
            patch.set(place!(Dots[row][index].id), &new.id);
            dots[index].id = new.id;
        }
        _ => {
            patch.set(place!(Dots[row][index].at[axis]), &new.at[0]);
            dots[index].at[axis] = new.at[0];
        }
    }
}

pub fn agree<M: Memory>(memory: M, rounds: usize) {
    let rng = &mut Rng::with_seed(rounds as u64);
    let mut model: Dots = (0..3).map(|_| (0..6).map(|_| dot(rng)).collect()).collect();
    let mut arena = Arena::build(memory, &model).unwrap();
    for round in 0..rounds {
        let mut patch = Patch::new();
        let count = if round % 16 == 0 { 150 } else { rng.usize(1..14) };
        (0..count).for_each(|_| change(rng, &mut model, &mut patch, round % 4 == 3));
        arena.apply(&patch).unwrap();
        assert_eq!(arena.to_host().unwrap(), model, "round {round}");
    }
}
