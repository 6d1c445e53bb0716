//! Seeded random patches, mixed with kernels, against a plain Rust value.

pub mod plain;
mod visit;
pub mod world;

use cunest::{Arena, DeviceLayout, Error, ErrorKind, GpuMemory, Memory, Patch, Place, Plan, place};
use fastrand::Rng;

use visit::{Visitor, visit};
use world::{Extra, Random, World, random};

/// Kernels for each [`Step`], for a header that calls its root `Root`.
pub const KERNELS: &str = r#"
extern "C" __global__ void shorten(Root& world, size_t row, size_t len) {
  if (threadIdx.x == 0) world.rows[row].truncate(len);
}
extern "C" __global__ void allocate(Root& world, cunest::Allocator<int> values, size_t row, size_t len) {
  if (threadIdx.x == 0 && values.allocate(world.rows[row], len)) for (int& value : world.rows[row]) value += 7;
}"#;

/// What a kernel does to one of `World::rows`.
#[derive(Clone, Copy, Debug)]
pub enum Step {
    Shorten {
        row: usize,
        len: usize,
    },
    /// It gets a new row, and adds 7 to each value, which must have been 0.
    Allocate {
        row: usize,
        len: usize,
    },
}

#[derive(Clone, Copy, Debug, Default)]
pub struct Run {
    pub seed: u64,
    pub rounds: usize,
    /// The length of `World::ballast`.
    pub ballast: usize,
    pub headroom: Option<f64>,
}

/// What a run met, to show that it tested something.
#[derive(Clone, Copy, Debug, Default)]
pub struct Seen {
    pub moves: usize,
    pub refusals: usize,
    pub allocations: usize,
}

/// Queues a step and says whether it [`fitted`], or gives the error of an arena that has no capacity.
pub type Kernels<'k, X, M> = &'k dyn Fn(&mut Arena<World<X>, M>, Step) -> cunest::Result<bool>;

pub fn agree<X: Extra, M: Memory>(memory: M, run: Run, kernels: Option<Kernels<'_, X, M>>) -> Seen {
    let mut rng = Rng::with_seed(run.seed);
    let mut model = World::<X> { ballast: (0..run.ballast as u64).collect(), ..random(&mut rng) };
    let (mut arena, mut seen) = (Arena::build(memory, &model).unwrap(), Seen::default());
    run.headroom.inspect(|&factor| arena.reserve_headroom(factor).unwrap());
    let mut changer = Changer { rng, patch: Patch::new() };
    for round in 0..run.rounds {
        let (plan, context) =
            (arena.plan().unwrap().to_string(), format!("seed {}, round {round}", run.seed));
        changer.patch.clear();
        if changer.rng.u8(..10) == 0 {
            changer.change(&mut model.clone());
            let change = changer.patch.len();
            changer.patch.set(place!(<World<X>>.lanes[3]), &vec![]);
            let error = arena.apply(&changer.patch).unwrap_err();
            assert!(
                matches!(error, Error::Patch { change: at, .. } if at == change),
                "{context}: {error}"
            );
            seen.refusals += 1;
        } else {
            changer.change(&mut model);
            arena.apply(&changer.patch).unwrap_or_else(|error| panic!("{context}: {error}"));
        }
        seen.moves += usize::from(plan != arena.plan().unwrap().to_string());
        let rng = &mut changer.rng;
        if let Some(kernels) = kernels.filter(|_| !model.rows.is_empty() && rng.u8(..3) == 0) {
            seen.allocations += usize::from(run_kernel(kernels, &mut arena, &mut model.rows, rng));
        }
        visit(&mut Getter { rng, arena: &arena }, &mut model);
        if rng.u8(..8) == 0 || round + 1 == run.rounds {
            arena.check().unwrap_or_else(|error| panic!("{context}: {error}"));
            assert!(arena.to_host().unwrap() == model, "{context}");
        }
        if kernels.is_none() && run.headroom.is_none() {
            // `World` has 25 pools or so, each of which may round up.
            let fresh = Plan::of(&model).unwrap().size_bytes();
            assert!(arena.capacity_bytes() <= (4 * fresh).max(2 * fresh + 26 * 512), "{context}");
        }
    }
    seen
}

/// Says whether a row was allocated.
fn run_kernel<X: Extra, M: Memory>(
    kernels: Kernels<'_, X, M>,
    arena: &mut Arena<World<X>, M>,
    rows: &mut [Vec<i32>],
    rng: &mut Rng,
) -> bool {
    let (row, len) = (rng.usize(..rows.len()), rng.usize(..8));
    if rng.bool() {
        kernels(arena, Step::Shorten { row, len }).unwrap();
        rows[row].truncate(len);
        return false;
    }
    match kernels(arena, Step::Allocate { row, len }) {
        Ok(fitted) => rows[row] = vec![7; if fitted { len } else { 0 }],
        Err(error) => assert_eq!(error.kind(), ErrorKind::Capacity),
    }
    len > 0 && rows[row] == [7; 8][..len]
}

/// After [`Step::Allocate`]: whether the row fitted. One that did not is empty.
pub fn fitted<T: DeviceLayout>(arena: &mut Arena<T, impl GpuMemory>) -> cunest::Result<bool> {
    match arena.check_overflow() {
        Err(Error::Capacity { .. }) => arena.forget_overflow().map(|()| false),
        outcome => outcome.map(|()| true),
    }
}

struct Getter<'g, W, M> {
    rng: &'g mut Rng,
    arena: &'g Arena<W, M>,
}

impl<W: DeviceLayout, M: Memory> Visitor<W> for Getter<'_, W, M> {
    fn rng(&mut self) -> &mut Rng {
        self.rng
    }

    fn value<F: Random>(&mut self, place: Place<W, F>, value: &mut F) {
        assert_eq!(self.arena.get(place.clone()).unwrap(), *value, "{place:?}");
    }

    fn row<E: Random + DeviceLayout>(&mut self, place: Place<W, Vec<E>>, row: &mut Vec<E>) {
        self.value(place, row);
    }

    fn text(&mut self, place: Place<W, String>, text: &mut String) {
        self.value(place, text);
    }
}

/// Makes each change to the model, and records it.
struct Changer<W> {
    rng: Rng,
    patch: Patch<W>,
}

impl<X: Extra> Changer<World<X>> {
    fn change(&mut self, world: &mut World<X>) {
        match self.rng.u8(..40) {
            0 => {
                *world =
                    World { ballast: std::mem::take(&mut world.ballast), ..random(&mut self.rng) };
                self.patch.set(place!(<World<X>>), world);
            }
            1..=3 if world.rows.len() < 32 => {
                let more: Vec<Vec<i32>> = (0..40).map(|_| random(&mut self.rng)).collect();
                self.patch.extend(place!(<World<X>>.rows), &more);
                world.rows.extend(more);
            }
            4..=12 if world.rows.len() >= 32 => self.change_many_rows_alike(&mut world.rows),
            kind => (0..self.rng.usize(1..if kind < 20 { 40 } else { 5 }))
                .for_each(|_| visit(self, world)),
        }
    }

    fn change_many_rows_alike(&mut self, rows: &mut [Vec<i32>]) {
        let (kind, is_in_order) = (self.rng.u8(..4), self.rng.bool());
        for nth in 0..rows.len() + 8 * usize::from(!is_in_order) {
            let row = if is_in_order { nth } else { self.rng.usize(..rows.len()) };
            let (place, values) = (place!(<World<X>>.rows[row]), random::<Vec<i32>>(&mut self.rng));
            match kind {
                0 => {
                    self.patch.set(place, &values);
                    rows[row] = values;
                }
                1 => {
                    self.patch.extend(place, &values);
                    rows[row].extend(values);
                }
                2 => {
                    self.patch.push(place, &(nth as i32));
                    rows[row].push(nth as i32);
                }
                _ if rows[row].is_empty() => {}
                _ => {
                    self.patch.set(place!(<World<X>>.rows[row][0]), &(nth as i32));
                    rows[row][0] = nth as i32;
                }
            }
        }
    }
}

impl<W: DeviceLayout> Visitor<W> for Changer<W> {
    fn rng(&mut self) -> &mut Rng {
        &mut self.rng
    }

    fn value<F: Random>(&mut self, place: Place<W, F>, value: &mut F) {
        *value = random(&mut self.rng);
        self.patch.set(place, value);
    }

    fn row<E: Random + DeviceLayout>(&mut self, place: Place<W, Vec<E>>, row: &mut Vec<E>) {
        let index = self.rng.usize(..row.len() + 2);
        match self.rng.u8(..10) {
            0 => self.value(place, row),
            1 => {
                row.truncate(index);
                self.patch.truncate(place, index);
            }
            2..=4 if index < row.len() => {
                row.swap_remove(index);
                self.patch.swap_remove(place, index);
            }
            5 => {
                let more: Vec<E> = random(&mut self.rng);
                self.patch.extend(place, &more);
                row.extend(more);
            }
            _ => {
                row.push(random(&mut self.rng));
                self.patch.push(place, row.last().unwrap());
            }
        }
    }

    fn text(&mut self, place: Place<W, String>, text: &mut String) {
        let (letter, more, len): (char, String, usize) =
            (random(&mut self.rng), random(&mut self.rng), self.rng.usize(..=text.len()));
        match self.rng.u8(..4) {
            0 if text.is_char_boundary(len) => {
                text.truncate(len);
                self.patch.truncate(place, len);
            }
            1 => {
                text.push(letter);
                self.patch.push(place, &letter);
            }
            2 => {
                text.push_str(&more);
                self.patch.extend(place, &more);
            }
            _ => self.value(place, text),
        }
    }
}
