//! Integers of which some values are invalid.

/// Which values an integer may have.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Limit {
    /// Any but zero.
    NonZero,
    /// The part of a second in a `Duration`, as a `u32`.
    Nanoseconds,
}

impl Limit {
    /// Fingerprints are made of it, so it never changes.
    pub(crate) const fn name(self) -> &'static str {
        match self {
            Self::NonZero => "nonzero",
            Self::Nanoseconds => "nanoseconds",
        }
    }

    /// Why the integer that has just these `bytes` is invalid, if it is.
    #[inline]
    pub(crate) fn check(self, bytes: &[u8]) -> Result<(), String> {
        match self {
            Self::NonZero if bytes.iter().all(|&byte| byte == 0) => {
                Err("a `NonZero` is zero".to_owned())
            }
            Self::NonZero => Ok(()),
            Self::Nanoseconds => match bytemuck::pod_read_unaligned::<u32>(bytes) {
                ..1_000_000_000 => Ok(()),
                nanoseconds => Err(format!("{nanoseconds} nanoseconds are a second or more")),
            },
        }
    }
}
