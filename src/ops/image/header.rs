//! An image's header and its table of pools, and why their sizes can be believed.

use xxhash_rust::xxh3::xxh3_64;

use super::input::Reader;
use crate::build::Plan;
use crate::error::{Error, Result};
use crate::layout::pass::Extent;
use crate::schema::{ElementTree, Role, Schema, Segment, SegmentKind};

/// The format version that this release writes. It reads every version up to this one.
pub const VERSION: u32 = 1;

/// The high bit and the line feed show a file that was moved as text.
const MAGIC: [u8; 8] = *b"\x89CUNEST\n";
const HEADER_BYTES: usize = 64;
/// Where the header's own checksum lies, in every version.
const CHECKED_BYTES: usize = 56;
const ENTRY_BYTES: usize = 16;

pub(super) struct Header {
    /// The length of the whole image.
    pub len: u64,
    pub body_checksum: u64,
}

/// The bytes before the body.
pub(super) fn front_bytes(schema: &Schema) -> usize {
    HEADER_BYTES + ENTRY_BYTES * schema.pools.len()
}

/// The header and the table.
pub(super) fn write(schema: &Schema, header: &Header, extents: &[Extent]) -> Vec<u8> {
    let entries = extents.iter().flat_map(|extent| [extent.count, extent.bytes]);
    let table: Vec<u8> = entries.flat_map(usize::to_le_bytes).collect();
    let checked: Vec<u8> = [
        &MAGIC[..],
        &VERSION.to_le_bytes(),
        &(extents.len() as u32).to_le_bytes(),
        &schema.fingerprint.to_le_bytes(),
        &header.len.to_le_bytes(),
        &xxh3_64(&table).to_le_bytes(),
        &header.body_checksum.to_le_bytes(),
    ]
    .concat();
    [&checked[..], &xxh3_64(&checked).to_le_bytes(), &table].concat()
}

/// Reads up to the body. The plan is no larger than a body of this length could fill.
pub(super) fn read(schema: &'static Schema, reader: &mut Reader<'_>) -> Result<(Header, Plan)> {
    let len: u64 = reader.len;
    let mut bytes: [u8; HEADER_BYTES] = [0; HEADER_BYTES];
    let present: usize = HEADER_BYTES.min(len as usize);
    reader.read(&mut bytes[..present])?;
    if !bytes[..present].iter().zip(&MAGIC).all(|(byte, magic)| byte == magic) {
        return Err(Error::NotAnImage);
    }
    require_len(len, HEADER_BYTES as u64)?;
    let word = |offset: usize| -> u64 { bytemuck::pod_read_unaligned(&bytes[offset..offset + 8]) };
    if xxh3_64(&bytes[..CHECKED_BYTES]) != word(CHECKED_BYTES) {
        return Err(Error::altered("the header's checksum does not match"));
    }
    let [version, pools]: [u32; 2] = bytemuck::cast(word(8));
    match version {
        0 => return Err(Error::altered("there is no format version 0")),
        1..=VERSION => {}
        _ => return Err(Error::NewerVersion { version, supported: VERSION }),
    }
    schema.require_fingerprint(bytemuck::pod_read_unaligned(&bytes[16..32]))?;

    let header = Header { len: word(32), body_checksum: word(48) };
    require_len(len, header.len)?;
    if len > header.len {
        let written: u64 = header.len;
        return Err(Error::altered(format!("the image had {written} bytes, and now has {len}")));
    }
    let body_bytes: Option<usize> = (len as usize).checked_sub(front_bytes(schema));
    let Some(body_bytes) = body_bytes.filter(|_| pools as usize == schema.pools.len()) else {
        return Err(Error::altered("the table does not list the type's pools"));
    };
    let mut table: Vec<u8> = vec![0; ENTRY_BYTES * schema.pools.len()];
    reader.read(&mut table)?;
    if xxh3_64(&table) != word(40) {
        return Err(Error::altered("the table's checksum does not match"));
    }
    Ok((header, Plan::new(schema, extents(schema, &table, body_bytes)?, 0, false)?))
}

fn require_len(len: u64, needed: u64) -> Result<()> {
    if len < needed { Err(Error::CutShort { len, needed }) } else { Ok(()) }
}

fn extents(schema: &Schema, table: &[u8], body_bytes: usize) -> Result<Vec<Extent>> {
    let (mut extents, mut unclaimed): (Vec<Extent>, usize) = (Vec::new(), body_bytes);
    for (pool, entry) in schema.pools.iter().zip(table.chunks_exact(ENTRY_BYTES)) {
        let [count, bytes]: [usize; 2] = bytemuck::pod_read_unaligned(entry);
        let refuse = |why: &str| {
            let path: &str = &pool.path;
            Error::altered(format!("`{path}` is given {count} elements in {bytes} bytes, {why}"))
        };
        let left: Option<usize> = match pool.role {
            Role::Root if count != 1 => return Err(refuse("but there is one root")),
            // A side pool has an entry for each row that has an element in the pool before it.
            Role::Lengths => extents.last().filter(|rows| count <= rows.count).map(|_| unclaimed),
            Role::Root | Role::Rows { .. } => {
                unclaimed.checked_sub(count.saturating_mul(least_bytes(&pool.tree)))
            }
        };
        unclaimed = left.ok_or_else(|| refuse("which the image is too short to hold"))?;
        let most: usize = count.saturating_mul(pool.stride + pool.row_align - 1);
        if bytes < count.saturating_mul(pool.stride) || bytes > most {
            return Err(refuse("which is not their size"));
        }
        extents.push(Extent { offset: 0, bytes, written: bytes, count });
    }
    Ok(extents)
}

/// The fewest bytes that `tree` takes in a body, without its rows' elements.
fn least_bytes(tree: &ElementTree) -> usize {
    let of_segment = |segment: &Segment| match &segment.kind {
        SegmentKind::Plain
        | SegmentKind::Filler
        | SegmentKind::Bool
        | SegmentKind::Char
        | SegmentKind::Limited(_) => segment.bytes,
        SegmentKind::Padding | SegmentKind::Length => 0,
        SegmentKind::Row { .. } => size_of::<u64>(),
        SegmentKind::Choice { tag, variants } => {
            tag.size() + variants.iter().map(|(_, variant)| least_bytes(variant)).min().unwrap_or(0)
        }
        SegmentKind::Repeat { count, item, .. } => count * least_bytes(item),
    };
    tree.segments.iter().map(of_segment).sum()
}

impl Schema {
    pub(crate) fn require_fingerprint(&self, found: u128) -> Result<()> {
        let expected: u128 = self.fingerprint;
        match found == expected {
            true => Ok(()),
            false => Err(Error::OtherType { root: self.root_name().to_string(), expected, found }),
        }
    }
}
