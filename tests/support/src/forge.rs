//! Makes altered images that pass their checksums.

use std::ops::Range;

use cunest::{Arena, DeviceLayout, Error, Host, Memory, Options};
use xxhash_rust::xxh3::xxh3_64;

use crate::every_kind::EveryKind;
use crate::later::{DROPPED, Later};
use crate::more_kinds::MoreKinds;

pub const HEADER_BYTES: usize = 64;

/// Where the schema lies with its length, as far as the image goes. It is empty in version 1.
pub fn schema_range(image: &[u8]) -> Range<usize> {
    let pools = u32::from_le_bytes(image[12..16].try_into().unwrap()) as usize;
    let start = image.len().min(HEADER_BYTES + 16 * pools);
    let bytes = match image[start..].first_chunk() {
        Some(len) if image[8] != 1 => usize::from_le_bytes(*len).saturating_add(8),
        _ => 0,
    };
    start..image.len().min(start.saturating_add(bytes))
}

pub fn body(image: &[u8]) -> &[u8] {
    &image[schema_range(image).end..]
}

/// Sets the length and the three checksums as docs/files.md gives them.
pub fn repair(image: &mut [u8]) {
    if image.len() < HEADER_BYTES {
        return;
    }
    let (front, body) = image.split_at(schema_range(image).end);
    let words = [image.len() as u64, xxh3_64(&front[HEADER_BYTES..]), xxh3_64(body)];
    image[32..56].copy_from_slice(&words.map(u64::to_le_bytes).concat());
    let checksum = xxh3_64(&image[..56]);
    image[56..64].copy_from_slice(&checksum.to_le_bytes());
}

pub fn as_version_1(image: &[u8]) -> Vec<u8> {
    let mut old = image.to_vec();
    old.drain(schema_range(image));
    old[8] = 1;
    repair(&mut old);
    old
}

/// An image with no table, and the fingerprint of no type.
pub fn image_with(schema: &[u8], body: &[u8]) -> Vec<u8> {
    let header = [&b"\x89CUNEST\n\x02"[..], &[0; HEADER_BYTES - 9]].concat();
    let mut image = [&header, &schema.len().to_le_bytes()[..], schema, body].concat();
    repair(&mut image);
    image
}

/// The same image with another fingerprint, so that `migrate` converts it even for its own type.
pub fn disguised(image: &[u8]) -> Vec<u8> {
    let mut image = image.to_vec();
    image[16] ^= 1;
    repair(&mut image);
    image
}

/// Loads any bytes. What is accepted must be valid, and be the one image of its value.
pub fn load_strictly<T: DeviceLayout>(image: &[u8]) -> Result<(), Error> {
    let memory = Host::new();
    let loaded = Arena::<T, _>::load_from_bytes(memory.clone(), image);
    assert!(memory.stats().peak_bytes <= 256 * image.len(), "a size was believed");
    let arena = loaded.inspect_err(|_| assert_eq!(memory.stats().live_bytes, 0))?;
    let saved = saved_like_a_build(&arena);
    assert!(image == if image[8] == 1 { as_version_1(&saved) } else { saved });
    Ok(())
}

/// Migrates any bytes. What is accepted must be valid, and the result is its image.
pub fn migrate_strictly<T: DeviceLayout>(image: &[u8], dropped: &[&str]) -> Result<Vec<u8>, Error> {
    let memory = Host::with_options(Options::new().budget(32 << 20));
    let arena = Arena::<T, _>::migrate_from_bytes(memory.clone(), image, dropped)
        .inspect_err(|_| assert_eq!(memory.stats().live_bytes, 0))?;
    Ok(saved_like_a_build(&arena))
}

fn saved_like_a_build<T: DeviceLayout>(arena: &Arena<T, Host>) -> Vec<u8> {
    arena.check().unwrap();
    let rebuilt = Arena::build(Host::new(), &arena.to_host().unwrap()).unwrap();
    assert!(rebuilt.plan().unwrap().pools().eq(arena.plan().unwrap().pools()));
    arena.save_to_bytes().unwrap()
}

/// Gives any bytes to every reader. It says whether they load as `MoreKinds`, and migrate to `Later`.
pub fn read_every_way(image: &[u8]) -> [Result<(), Error>; 2] {
    let _ = load_strictly::<EveryKind>(image);
    let loaded = load_strictly::<MoreKinds>(image);
    if image.len() >= HEADER_BYTES {
        let converted = migrate_strictly::<MoreKinds>(&disguised(image), &[]);
        match &loaded {
            Ok(()) if image[8] != 1 => assert!(converted.unwrap() == image),
            Err(Error::Invalid { .. }) => assert!(converted.is_err()),
            _ => {}
        }
    }
    [loaded, migrate_strictly::<Later>(image, DROPPED).map(drop)]
}
