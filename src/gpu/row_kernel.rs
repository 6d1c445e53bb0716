//! The kernels of row operations, each of which is compiled for the numbers that it meets.

use crate::schema::Scalar;

/// Each file stands on those before it, and on the library's other kernels.
pub(super) const ROW_SOURCE: &str = concat!(
    include_str!("kernels/rows/number.cu"),
    include_str!("kernels/rows/job.cu"),
    include_str!("kernels/rows/status.cu"),
    include_str!("kernels/rows/share.cu"),
    include_str!("kernels/rows/result.cu"),
    include_str!("kernels/rows/fold.cu"),
    include_str!("kernels/rows/write.cu"),
    include_str!("kernels/rows/running.cu"),
    include_str!("kernels/rows/passes.cu"),
    include_str!("kernels/rows/pad.cu"),
    include_str!("kernels/rows/sort.cu"),
    include_str!("kernels/rows/top.cu"),
    include_str!("kernels/rows/group.cu"),
    include_str!("kernels/rows/buckets.cu"),
);

/// A kernel of `ROW_SOURCE`, and the macros that it is compiled with.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) struct RowKernel {
    pub name: &'static str,
    /// The struct to run, if the kernel is one of `passes.cu`.
    pub fold: &'static str,
    pub number: Scalar,
    /// The job's `other_role`, or `None` for any.
    pub role: Option<u64>,
    /// Whether the source's elements, and the result's, are the size of the number.
    pub is_plain: [bool; 2],
}

impl RowKernel {
    /// For one that reads no number, and serves every job.
    pub const fn untyped(name: &'static str) -> Self {
        Self { name, fold: "", number: Scalar::U32, role: None, is_plain: [false; 2] }
    }

    pub fn macros(self) -> String {
        let Self { fold, number, role, is_plain: [source, result], .. } = self;
        let macros: [(&str, String); 5] = [
            ("FOLD", fold.to_owned()),
            ("NUMBER_KIND", format!("'{}'", &number.name()[..1])),
            ("NUMBER_BYTES", number.size().to_string()),
            ("ROLE", role.map_or(-1, u64::cast_signed).to_string()),
            ("PLAIN", (u8::from(source) + 2 * u8::from(result)).to_string()),
        ];
        macros.map(|(name, value)| format!("#define {name} {value}\n")).concat()
    }
}
