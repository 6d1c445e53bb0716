//! glam's types, as CUDA's vector types or arrays of them.

use glam::{
    DMat2, DMat3, DMat4, DQuat, DVec2, DVec3, DVec4, IVec2, IVec3, IVec4, Mat2, Mat3, Mat4, Quat,
};
use glam::{UVec2, UVec3, UVec4, Vec2, Vec3, Vec3A, Vec4};

use super::leaf::{changed_in_place, leaf_items};
use super::vector::{
    Double2, Double3, Double4, Float2, Float3, Float4, Int2, Int3, Int4, UInt2, UInt3, UInt4,
};
use crate::layout::DeviceLayout;
use crate::layout::pass::{Fallible, ReadCursor, WriteCursor, Writer};
use crate::schema::{Name, Registry, Shape, TypeIndex};

macro_rules! same_bytes {
    ($($glam:ty as $device:ty),+) => {$(
        static_assertions::assert_eq_size!($glam, $device);
        static_assertions::const_assert!(align_of::<$glam>() <= align_of::<$device>());

        // SAFETY: both types are `Pod`, of one size, with their components in one order.
        unsafe impl DeviceLayout for $glam {
            const SHAPE: Shape = <$device>::SHAPE;

            leaf_items!(ReadCursor::get, |&one: &Self, &other: &Self| {
                bytemuck::cast::<Self, $device>(one).layout_cmp(&bytemuck::cast(other))
            });

            fn layout_name() -> Name {
                Name::new(stringify!($glam), [])
            }

            fn layout_describe(registry: &mut Registry) -> TypeIndex {
                <$device>::layout_describe(registry)
            }
        }
    )+};
}

same_bytes!(Vec2 as Float2, Vec3 as Float3, Vec4 as Float4, Quat as Float4);
same_bytes!(DVec2 as Double2, DVec3 as Double3, DVec4 as Double4, DQuat as Double4);
same_bytes!(
    IVec2 as Int2,
    IVec3 as Int3,
    IVec4 as Int4,
    UVec2 as UInt2,
    UVec3 as UInt3,
    UVec4 as UInt4
);
same_bytes!(Mat2 as Float4, Mat3 as [Float3; 3], Mat4 as [Float4; 4]);
same_bytes!(DMat2 as [Double2; 2], DMat3 as [Double3; 3], DMat4 as [Double4; 4]);

// SAFETY: it is written and read as a `Float4`. Its hidden fourth lane holds anything, so it is
// converted instead of copied.
unsafe impl DeviceLayout for Vec3A {
    const SHAPE: Shape = Float4::SHAPE.converted();
    type Element = Self;
    type View<'a> = Self;

    fn layout_name() -> Name {
        Name::new("Vec3A", [])
    }

    fn layout_describe(registry: &mut Registry) -> TypeIndex {
        Float4::layout_describe(registry)
    }

    #[inline]
    fn layout_write(&self, cursor: WriteCursor<'_>, _: &mut Writer<'_>) {
        cursor.put(self.extend(0.0))
    }

    #[inline]
    fn layout_read(at: ReadCursor<'_>) -> Fallible<Self> {
        Ok(Self::layout_view(at))
    }

    #[inline]
    fn layout_cmp(&self, other: &Self) -> std::cmp::Ordering {
        self.to_array().layout_cmp(&other.to_array())
    }

    fn layout_view(at: ReadCursor<'_>) -> Self {
        at.get::<Vec3>().into()
    }

    changed_in_place!(Vec3);
}
