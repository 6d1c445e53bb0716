//! CUDA's vector types, with their sizes and alignments.
//!
//! `[f32; 4]` is aligned to 4 bytes and `float4` to 16, so only a [`Float4`] field can be loaded
//! in one instruction. Each type converts to and from an array.

use super::leaf::leaf_items;
use crate::layout::DeviceLayout;
use crate::layout::pass::ReadCursor;
use crate::schema::{Field, FieldPlace, Kind, Name, Registry, Shape, TypeIndex};

macro_rules! vector {
    ($($name:ident = $cuda:literal, $ty:ty [$len:literal] $fields:tt align $align:literal;)+) => {
        $(vector!(@one $name $cuda $ty, $len $fields $align);)+
    };
    (@one $name:ident $cuda:literal $ty:ty, $len:literal ($($field:ident)+) $align:literal) => {
        #[doc = concat!("CUDA's `", $cuda, "`.")]
        #[derive(Clone, Copy, Debug, Default, PartialEq)]
        #[repr(C, align($align))]
        pub struct $name {
            $(#[doc = concat!("The `", stringify!($field), "` component.")] pub $field: $ty,)+
        }

        static_assertions::assert_eq_size!($name, [$ty; $len]);

        // SAFETY: numbers alone, and the assertion above rules out padding.
        unsafe impl bytemuck::Zeroable for $name {}
        // SAFETY: as for `Zeroable`.
        unsafe impl bytemuck::Pod for $name {}

        impl From<[$ty; $len]> for $name {
            fn from([$($field),+]: [$ty; $len]) -> Self {
                Self { $($field),+ }
            }
        }

        impl From<$name> for [$ty; $len] {
            fn from(vector: $name) -> Self {
                [$(vector.$field),+]
            }
        }

        // SAFETY: the type is `Pod`, and is described with its own offsets.
        unsafe impl DeviceLayout for $name {
            const SHAPE: Shape = Shape::plain(size_of::<Self>(), $align);

            leaf_items!(ReadCursor::get, |&one: &Self, &other: &Self| {
                <[$ty; $len]>::from(one).layout_cmp(&other.into())
            });

            fn layout_name() -> Name {
                Name::new($cuda, [])
            }

            fn layout_describe(registry: &mut Registry) -> TypeIndex {
                registry.define::<Self>(Self::layout_name(), Self::SHAPE, |registry| {
                    let ty: TypeIndex = <$ty>::layout_describe(registry);
                    let field = |name, offset| Field { name, host_name: name, ty, place: FieldPlace { offset, pools_before: 0 }, wrapper: None, default: None };
                    let fields: Vec<Field> = vec![$(field(stringify!($field), std::mem::offset_of!(Self, $field))),+];
                    Kind::Record { fields, builtin: Some($cuda) }
                })
            }
        }
    };
}

vector! {
    Char2 = "char2", i8[2] (x y) align 2;
    Char3 = "char3", i8[3] (x y z) align 1;
    Char4 = "char4", i8[4] (x y z w) align 4;
    UChar2 = "uchar2", u8[2] (x y) align 2;
    UChar3 = "uchar3", u8[3] (x y z) align 1;
    UChar4 = "uchar4", u8[4] (x y z w) align 4;
    Short2 = "short2", i16[2] (x y) align 4;
    Short3 = "short3", i16[3] (x y z) align 2;
    Short4 = "short4", i16[4] (x y z w) align 8;
    UShort2 = "ushort2", u16[2] (x y) align 4;
    UShort3 = "ushort3", u16[3] (x y z) align 2;
    UShort4 = "ushort4", u16[4] (x y z w) align 8;
    Int2 = "int2", i32[2] (x y) align 8;
    Int3 = "int3", i32[3] (x y z) align 4;
    Int4 = "int4", i32[4] (x y z w) align 16;
    UInt2 = "uint2", u32[2] (x y) align 8;
    UInt3 = "uint3", u32[3] (x y z) align 4;
    UInt4 = "uint4", u32[4] (x y z w) align 16;
    LongLong2 = "longlong2", i64[2] (x y) align 16;
    ULongLong2 = "ulonglong2", u64[2] (x y) align 16;
    Float2 = "float2", f32[2] (x y) align 8;
    Float3 = "float3", f32[3] (x y z) align 4;
    Float4 = "float4", f32[4] (x y z w) align 16;
    Double2 = "double2", f64[2] (x y) align 16;
    Double3 = "double3", f64[3] (x y z) align 8;
    Double4 = "double4", f64[4] (x y z w) align 16;
}
