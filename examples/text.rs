//! Turns the bytes of a file into text.

use std::io::Read;

use flate2::read::MultiGzDecoder;

use crate::Result;

const GZIP_MARK: [u8; 2] = [0x1F, 0x8B];

/// Reads UTF-8, or UTF-16 after its byte order mark, with or without gzip. The result ends its
/// lines with `\n`, holds no NUL, and has U+FFFD for the bytes of any other encoding.
pub fn decode(bytes: &[u8]) -> Result<String> {
    let mut unpacked: Vec<u8> = Vec::new();
    let bytes: &[u8] = if bytes.starts_with(&GZIP_MARK) {
        (MultiGzDecoder::new(bytes).read_to_end(&mut unpacked))
            .map_err(|error| format!("its gzip data cannot be read ({error})"))?;
        &unpacked
    } else {
        bytes
    };
    let (text, ..) = encoding_rs::UTF_8.decode(bytes);
    if text.contains('\0') {
        return Err(
            "it is not UTF-8 text; unpack it if it is an archive, or save it as text".into()
        );
    }
    // Files that were joined have a byte order mark at the start of each.
    Ok(text.replace("\r\n", "\n").replace('\r', "\n").replace('\u{feff}', ""))
}
