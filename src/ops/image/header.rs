//! What comes before an image's body: header, table and schema, and why their sizes can be believed.

use std::fmt::Display;

use xxhash_rust::xxh3::xxh3_64;

use super::input::Reader;
use super::stored::{self, MAX_SCHEMA_BYTES, StoredSchema};
use crate::build::Plan;
use crate::error::{Error, ErrorKind, Result};
use crate::layout::pass::Extent;
use crate::schema::{ElementTree, MAX_POOLS, Role, Schema, Segment, SegmentKind};

/// The format version that this release writes. It reads every version up to this one.
pub const VERSION: u32 = 2;

/// The high bit and the line feed show a file that was moved as text.
const MAGIC: [u8; 8] = *b"\x89CUNEST\n";
const HEADER_BYTES: usize = 64;
/// Where the header's own checksum lies, in every version.
const CHECKED_BYTES: usize = 56;
const ENTRY_BYTES: usize = 16;
/// The schema's length comes before it.
const SCHEMA_LENGTH_BYTES: usize = 8;

pub(super) struct Header {
    version: u32,
    pools: usize,
    pub fingerprint: u128,
    /// The length of the whole image.
    len: u64,
    /// Of the table and the schema.
    table_checksum: u64,
    pub body_checksum: u64,
}

/// The bytes before the body, where `stored` is the schema's own.
pub(super) fn front_bytes(schema: &Schema, stored: &[u8]) -> usize {
    HEADER_BYTES + ENTRY_BYTES * schema.pools.len() + SCHEMA_LENGTH_BYTES + stored.len()
}

/// Those bytes, for an image of `len` in all.
pub(super) fn write(
    (schema, stored): (&Schema, &[u8]),
    extents: &[Extent],
    (len, body_checksum): (u64, u64),
) -> Vec<u8> {
    let entries = extents.iter().flat_map(|extent| [extent.count, extent.bytes]);
    let mut rest: Vec<u8> = entries.chain([stored.len()]).flat_map(usize::to_le_bytes).collect();
    rest.extend(stored);
    let checked: Vec<u8> = [
        &MAGIC[..],
        &VERSION.to_le_bytes(),
        &(extents.len() as u32).to_le_bytes(),
        &schema.fingerprint.to_le_bytes(),
        &len.to_le_bytes(),
        &xxh3_64(&rest).to_le_bytes(),
        &body_checksum.to_le_bytes(),
    ]
    .concat();
    [&checked[..], &xxh3_64(&checked).to_le_bytes(), &rest].concat()
}

/// Reads the header alone.
pub(super) fn read(reader: &mut Reader<'_>) -> Result<Header> {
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
    Ok(Header {
        version,
        pools: pools as usize,
        fingerprint: bytemuck::pod_read_unaligned(&bytes[16..32]),
        len: word(32),
        table_checksum: word(40),
        body_checksum: word(48),
    })
}

impl Header {
    /// Reads up to the body of an image that has the fingerprint of `schema`. The plan is no larger
    /// than a body of this length could fill.
    pub fn read_plan(&self, schema: &'static Schema, reader: &mut Reader<'_>) -> Result<Plan> {
        // The limits are for other types' schemas, so that any type can load what it has saved.
        let own: Vec<u8> = if self.version == 1 { Vec::new() } else { stored::write(schema) };
        let (table, stored) = self.read_rest(reader, MAX_SCHEMA_BYTES.max(own.len()))?;
        if self.pools != schema.pools.len() {
            return Err(wrong_table());
        }
        if stored != own {
            return Err(Error::altered("the image's schema does not go with its fingerprint"));
        }
        Plan::new(schema, extents(schema, &table, reader.left())?, 0, false)
    }

    /// Reads up to the body of an image of another type than `schema`, and gives the schema in it.
    pub fn read_schema(&self, schema: &Schema, reader: &mut Reader<'_>) -> Result<Vec<u8>> {
        match self.version {
            1 => Err(self.unexplained(
                schema,
                "a file of version 1 holds no schema, so load it as its old type and save it again",
            )),
            _ => self.read_rest(reader, MAX_SCHEMA_BYTES).map(|(_, stored)| stored),
        }
    }

    /// Why `schema` cannot load an image of another type.
    pub fn refusal(&self, schema: &Schema, reader: &mut Reader<'_>) -> Error {
        let difference = self.read_schema(schema, reader).and_then(|bytes| {
            stored::parse(&bytes)
                .map(|stored: StoredSchema<'_>| stored::difference(&stored, schema))
        });
        match difference {
            Ok(difference) => schema.other_type(self.fingerprint, difference),
            Err(error) if error.kind() == ErrorKind::Limit => self.unexplained(schema, error),
            Err(error) => error,
        }
    }

    fn unexplained(&self, schema: &Schema, why: impl Display) -> Error {
        let (found, root, expected) = (self.fingerprint, schema.root_name(), schema.fingerprint);
        let reason: String = format!(
            "its fingerprint is {found:032x}, and that of `{root}` is {expected:032x}; {why}"
        );
        schema.other_type(found, Some(reason))
    }

    /// The table, and the schema if this version has one.
    fn read_rest(
        &self,
        reader: &mut Reader<'_>,
        most_schema_bytes: usize,
    ) -> Result<(Vec<u8>, Vec<u8>)> {
        let (len, written): (u64, u64) = (reader.len, self.len);
        require_len(len, written)?;
        if len > written {
            return Err(Error::altered(format!(
                "the image had {written} bytes, and now has {len}"
            )));
        }
        let table_bytes: usize = ENTRY_BYTES * self.pools;
        let fixed_bytes: usize =
            table_bytes + if self.version == 1 { 0 } else { SCHEMA_LENGTH_BYTES };
        if self.pools > MAX_POOLS || fixed_bytes > reader.left() {
            return Err(wrong_table());
        }
        let mut bytes: Vec<u8> = vec![0; fixed_bytes];
        reader.read(&mut bytes)?;
        let schema_bytes: usize = bytes[table_bytes..].try_into().map_or(0, usize::from_le_bytes);
        if schema_bytes > reader.left() {
            return Err(Error::altered("the image's schema is longer than the image"));
        }
        if schema_bytes > most_schema_bytes {
            return Err(stored::too_large(schema_bytes));
        }
        bytes.resize(fixed_bytes + schema_bytes, 0);
        reader.read(&mut bytes[fixed_bytes..])?;
        if xxh3_64(&bytes) != self.table_checksum {
            return Err(Error::altered(match self.version {
                1 => "the table's checksum does not match",
                _ => "the checksum of the table and the schema does not match",
            }));
        }
        let stored: Vec<u8> = bytes.split_off(fixed_bytes);
        bytes.truncate(table_bytes);
        Ok((bytes, stored))
    }
}

fn wrong_table() -> Error {
    Error::altered("the table does not list the type's pools")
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
        if found == self.fingerprint { Ok(()) } else { Err(self.other_type(found, None)) }
    }

    /// The error for data whose fingerprint is `found`.
    pub(super) fn other_type(&self, found: u128, reason: Option<String>) -> Error {
        let (root, expected) = (self.root_name().to_string(), self.fingerprint);
        Error::OtherType { root, expected, found, reason }
    }
}
