//! Fills an arena from an image, as it is or through a migration.

use std::io::Cursor;

use super::decode::decode;
use super::file::NO_FILE;
use super::header::{self, Header};
use super::input::{Input, Reader};
use super::migration::{self, Migration};
use super::sink::{InPlace, Paged, Sink};
use super::stored::{self, StoredSchema};
use crate::arena::RawArena;
use crate::build::Plan;
use crate::error::Result;
use crate::layout::pass::fault_in;
use crate::schema::Schema;

/// What becomes of an image that another type saved.
#[derive(Clone, Copy)]
pub(super) enum OtherTypes<'d> {
    Refused,
    Migrated { dropped: &'d [&'d str] },
}

impl RawArena {
    /// After an error the arena must be dropped, since its keys may be out of order.
    pub(super) fn load(
        &mut self,
        schema: &'static Schema,
        reader: &mut Reader<'_>,
        others: OtherTypes<'_>,
    ) -> Result<()> {
        let header: Header = header::read(reader)?;
        match others {
            _ if header.fingerprint == schema.fingerprint => {
                let plan: Plan = header.read_plan(schema, reader)?;
                self.read_body(&plan, (&header, reader), None)?;
                self.check_keys()
            }
            OtherTypes::Refused => Err(header.refusal(schema, reader)),
            OtherTypes::Migrated { dropped } => self.migrate(schema, (&header, reader), dropped),
        }
    }

    fn migrate(
        &mut self,
        schema: &'static Schema,
        (header, reader): (&Header, &mut Reader<'_>),
        dropped: &[&str],
    ) -> Result<()> {
        let bytes: Vec<u8> = header.read_schema(schema, reader)?;
        let stored: StoredSchema<'_> = stored::parse(&bytes)?;
        let migration: Migration<'_> =
            migration::match_types((&stored, header.fingerprint), schema, dropped)?;
        let body_bytes: usize = reader.left();
        let plan: Plan = reader
            .stream(header.body_checksum, |input| migration::measure(&migration, schema, input))?;
        reader.go_back(body_bytes)?;
        self.read_body(&plan, (header, reader), Some(&migration))?;
        if !migration::may_reorder_keys(&migration.conversions) {
            return self.check_keys();
        }
        let image: Vec<u8> = migration::sorted_image(self)?;
        let (len, mut cursor) = (image.len() as u64, Cursor::new(image));
        self.load(schema, &mut Reader::new(&mut cursor, len, NO_FILE.as_ref()), OtherTypes::Refused)
    }

    fn read_body(
        &mut self,
        plan: &Plan,
        (header, reader): (&Header, &mut Reader<'_>),
        migration: Option<&Migration<'_>>,
    ) -> Result<()> {
        let (block, shift) = self.make_room(plan)?;
        let (base, size): (u64, usize) = (block.address() + shift as u64, plan.size_bytes());
        // A forged table must not make a small file touch much memory.
        let is_filled_by_file: bool = size as u64 / 4 <= reader.len;
        reader.stream(header.body_checksum, |input| match block.host() {
            Some(_) => block.overwrite(shift..shift + size, |bytes| {
                if is_filled_by_file {
                    fault_in(bytes);
                }
                fill(migration, (plan, base), input, InPlace(bytes))
            }),
            None => fill(migration, (plan, base), input, Paged::new(block, shift, plan)),
        })?;
        self.adopt_written(plan, shift)
    }
}

fn fill(
    migration: Option<&Migration<'_>>,
    (plan, base): (&Plan, u64),
    input: Input<'_>,
    sink: impl Sink,
) -> Result<()> {
    match migration {
        None => decode(plan, base, input, sink),
        Some(migration) => migration::convert(migration, (plan, base), input, sink),
    }
}
