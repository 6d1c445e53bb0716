//! Kernel parameters, word for word as in `cuda/` and `kernels/`, where their fields are explained.

use cudarc::driver::{DeviceRepr, LaunchConfig};

use crate::schema;

pub(super) const NONE: u64 = u64::MAX;
pub(super) const ROW_COST: u64 = 16;
pub(super) const OWNED_BY_ROOT: u64 = 0xFFFF_FFFF;
pub(super) const OWNED_BY_TOP_ROW: u64 = 0xFFFF_FFFE;
pub(super) const LINK_BYTES: u64 = 16;
pub(super) const SUMMARY_BYTES: u64 = 24;
pub(super) const CUT_ROW_BYTES: u64 = 56;
pub(super) const SCAN_THREADS: u64 = 512;
pub(super) const MIN_TILE_SHIFT: u64 = 8;
pub(super) const SEAM_WORDS: u64 = 20;
pub(super) const MAX_PARTIAL_WORDS: u64 = 32;
pub(super) const THREAD_ROW: u64 = 16;
pub(super) const TEAM_ROW: u64 = 128;
pub(super) const CHUNK_LENGTH: u64 = 2048;
pub(super) const CHUNK_BYTES: u64 = 32;
pub(super) const ROW_THREADS: u64 = 128;
pub(super) const ROW_STATUS_BYTES: u64 = 56;
pub(super) const SORT_THREADS: u64 = 256;
pub(super) const THREAD_ITEM_BYTES: u64 = 128;
pub(super) const MOST_THREAD_ITEMS: u64 = 16;
pub(super) const MOST_PICKED: u64 = 32;
pub(super) const BATCH_LOADS: u64 = 8;
pub(super) const DIGIT_THREADS: u64 = 256;
pub(super) const TILE_ENTRIES: u64 = 4096;
pub(super) const TALLY_THREADS: u64 = 1024;
pub(super) const BUCKET_THREADS: u64 = 512;
pub(super) const PACKET_BYTES: u64 = 2048;
pub(super) const PACKET_PIECE_BYTES: u64 = 128;
pub(super) const PACKET_TEAM: u64 = 16;
const MAX_TURNS: usize = 16;
const BLOCK_THREADS: u64 = 256;
/// Enough blocks to fill any card several times. Kernels loop over the rest.
const MAX_BLOCKS: u64 = 1 << 14;

pub(super) fn grid(blocks: u64, threads: u64) -> LaunchConfig {
    let blocks: u32 = blocks.clamp(1, MAX_BLOCKS) as u32;
    LaunchConfig {
        grid_dim: (blocks, 1, 1),
        block_dim: (threads as u32, 1, 1),
        shared_mem_bytes: 0,
    }
}

/// A launch of about `threads` threads.
pub(super) fn spread(threads: u64) -> LaunchConfig {
    blocks(threads.div_ceil(BLOCK_THREADS))
}

/// A thread for each row until the card is full. Then each takes several, and so spreads the cost of its start.
pub(super) fn threads_for_rows(rows: u64) -> u64 {
    rows.min(1 << 19).max(rows / 4)
}

/// A launch for a copy, which is fastest with a thread for each piece.
pub(super) fn thread_each(pieces: u64) -> LaunchConfig {
    in_blocks_of(BLOCK_THREADS, pieces)
}

/// A launch of at least so many `threads`, or else of far more than any card runs at once.
pub(super) fn in_blocks_of(each: u64, threads: u64) -> LaunchConfig {
    let blocks: u32 = threads.div_ceil(each).clamp(1, 1 << 20) as u32;
    LaunchConfig { grid_dim: (blocks, 1, 1), ..grid(1, each) }
}

pub(super) fn blocks(blocks: u64) -> LaunchConfig {
    grid(blocks, BLOCK_THREADS)
}

macro_rules! params {
    ($assertions:ident: $($name:ident $(as $class:literal)? { $($field:ident $(: $ty:ty)?),* })*) => {
        $(
            #[derive(Clone, Copy, Debug, Default)]
            #[repr(C)]
            pub(crate) struct $name { $(pub(super) $field: params!(@type $($ty)?)),* }

            // SAFETY: `repr(C)`, and made of integers alone, with no padding.
            unsafe impl DeviceRepr for $name {}
        )*

        /// C++ that compiles only if it agrees with the structs here.
        fn $assertions() -> String {
            let mut text: String = String::new();
            $(
                // A class keeps its members private, so only its size can be checked.
                let (name, is_open): (&str, bool) =
                    [$(($class, false),)? (stringify!($name), true)][0];
                text += &assertion(&format!("sizeof({name})"), size_of::<$name>() as u64);
                $(if is_open {
                    text += &assertion(
                        &format!("CUNEST_OFFSET_OF({name}, {})", stringify!($field)),
                        std::mem::offset_of!($name, $field) as u64,
                    );
                })*
            )*
            text
        }
    };
    (@type) => { u64 };
    (@type $ty:ty) => { $ty };
}

params! {
    struct_assertions:
    Form {
        address_mask, length_word: i64, length_shift, length_mask, fixed_length,
        pool, pool_bytes, stride, align_mask, longest
    }
    ScanTotals { rows, total, longest, first_bad_row, tiles, tile_shift, bad_owner }
    Level {
        form: Form, table, first_descriptor, descriptor_stride, top_descriptor, top_form: Form,
        owners, rows_per_owner, max_rows, links, first_link, picks, pick_count,
        totals, group_starts, tile_groups
    }
    ScanEnd { totals, group_starts, of_block, max_total, tile_groups, max_tiles, seams }
    Turn { tag_bytes, offset, value, rows }
    Route { offset, rows, turn_count, turns: [Turn; MAX_TURNS] }
    Descriptors { first, stride, count, route: Route }
    Addresses { stride, team_shift, len, table: [[Address; 32]; 2], pools: [[u64; 2]; 32] }
    Listing {
        route: Route, max_rows, table, links, first_owner_row, first_owner_index,
        slices, pool, side_pool, side_entries
    }
    Packet { words: [[u64; 8]; PACKET_BYTES as usize / 64] }
    PoolRoom {
        pool, pool_bytes, written_by_host, stride, row_align_mask, max_length, vast_length, counters
    }
    Lengths { buffer, count, bytes_each, from_rows, source, keeps_rows, like: Level }
    Placing { level: Level, lengths: Lengths, room: PoolRoom, totals, group_starts, capacities, pushes }
    Traversal as "Traversal<int>" { level: Level, seam_counters, parts, max_tiles, zeros: [u64; 2] }
    Appender as "Appender<int>" { level: Level, capacities, pushes, counters }
}

params! {
    row_struct_assertions:
    ChunkList { chunks, capacity }
    RowInput { level: Level, offset, counters, pools }
    RowJob {
        source: RowInput, other: RowInput, other_role, most, descends, bounds: [u64; 4], word,
        root, per_row, rows: PoolRoom, elements: PoolRoom, lengths, totals, group_starts, flat_total, status,
        lists: [ChunkList; 2], parts, items: [u64; 2], most_items, round, digit_bits, finishes
    }
}

/// An address's offset in its element. Then the offset, the size or 0, and the value of a tag that it needs.
pub(super) type Address = [u32; 4];

impl Form {
    pub(super) fn is_slice(&self) -> bool {
        (self.length_word, self.length_mask) == (1, NONE)
    }
}

impl Route {
    /// As an entry of a table, if it leads to one descriptor, past at most one small tag.
    pub(super) fn address(&self) -> Option<Address> {
        let Turn { tag_bytes, offset, value, .. } = self.turns[0];
        let is_simple: bool =
            self.turn_count == 0 || self.turn_count == 1 && (1..=4).contains(&tag_bytes);
        let words: [u64; 4] = [self.offset, offset, tag_bytes, value];
        (is_simple && words.iter().all(|&word| word < u32::MAX.into()))
            .then(|| words.map(|word| word as u32))
    }

    /// `route` as kernels follow it, or why they cannot.
    pub(super) fn of(route: &schema::Route) -> Result<Self, String> {
        let mut turns: [Turn; MAX_TURNS] = Default::default();
        for (to, turn) in turns.iter_mut().zip(&route.turns) {
            *to = match *turn {
                schema::Turn::Each { count, stride, rows } => Turn {
                    tag_bytes: 0,
                    offset: stride as u64,
                    value: count as u64,
                    rows: rows as u64,
                },
                schema::Turn::When { offset, tag, value } => {
                    let tag_bytes: u64 = tag.size() as u64;
                    let unused: u64 = 64u64
                        .checked_sub(8 * tag_bytes)
                        .ok_or("the GPU cannot follow a 128-bit tag")?;
                    Turn {
                        tag_bytes,
                        offset: offset as u64,
                        value: value as u64 & NONE >> unused,
                        rows: 0,
                    }
                }
            };
        }
        if route.turns.len() > MAX_TURNS {
            return Err(format!("it lies inside more than {MAX_TURNS} options, enums and arrays"));
        }
        let turn_count: u64 = route.turns.len() as u64;
        Ok(Self { offset: route.offset as u64, rows: route.rows as u64, turn_count, turns })
    }
}

fn assertion(expression: &str, value: u64) -> String {
    format!("static_assert({expression} == {value}ull, \"{expression}\");\n")
}

/// C++ that compiles only if it agrees with this file.
pub(super) fn assertions() -> String {
    let constants: [(&str, u64); 16] = [
        ("packet_piece_bytes", PACKET_PIECE_BYTES),
        ("packet_team", PACKET_TEAM),
        ("row_cost", ROW_COST),
        ("owned_by_root", OWNED_BY_ROOT),
        ("owned_by_top_row", OWNED_BY_TOP_ROW),
        ("sizeof(Link)", LINK_BYTES),
        ("sizeof(Summary)", SUMMARY_BYTES),
        ("scan_threads", SCAN_THREADS),
        ("min_tile_shift", MIN_TILE_SHIFT),
        ("seam_words", SEAM_WORDS),
        ("sizeof(CutRow)", CUT_ROW_BYTES),
        ("CUNEST_OFFSET_OF(Counters, reported)", crate::validate::REPORTED_OFFSET as u64),
        ("max_partial_words", MAX_PARTIAL_WORDS),
        ("max_turns", MAX_TURNS as u64),
        ("sizeof(Counters)", crate::build::COUNTER_BYTES as u64),
        ("sizeof(Allocator<int>)", size_of::<PoolRoom>() as u64),
    ];
    constants.map(|(name, value)| assertion(name, value)).concat() + &struct_assertions()
}

/// The same for the kernels of row operations.
pub(super) fn row_assertions() -> String {
    let constants: [(&str, u64); 15] = [
        ("thread_row", THREAD_ROW),
        ("chunk_length", CHUNK_LENGTH),
        ("sizeof(Chunk)", CHUNK_BYTES),
        ("row_threads", ROW_THREADS),
        ("sizeof(RowStatus)", ROW_STATUS_BYTES),
        ("sort_threads", SORT_THREADS),
        ("thread_item_bytes", THREAD_ITEM_BYTES),
        ("most_thread_items", MOST_THREAD_ITEMS),
        ("team_row", TEAM_ROW),
        ("batch_loads", BATCH_LOADS),
        ("digit_threads", DIGIT_THREADS),
        ("tile_entries", TILE_ENTRIES),
        ("tally_threads", TALLY_THREADS),
        ("bucket_threads", BUCKET_THREADS),
        ("most_picked", MOST_PICKED),
    ];
    constants.map(|(name, value)| assertion(name, value)).concat() + &row_struct_assertions()
}
