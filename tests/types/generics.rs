//! Generic types, their bounds and their C++ names.

use std::marker::PhantomData;

use cunest::{DeviceLayout, cuda_header, cuda_type};

use crate::common::{compiles, reads, round_trips};

#[derive(DeviceLayout, Clone, Debug, PartialEq)]
struct Grid<T = f32, const N: usize = 2>([T; N])
where
    T: Clone;

#[derive(DeviceLayout)]
struct Flags<const ON: bool, const SHIFT: i8, const MARK: char>(u8);

/// `Unit` needs no layout, and is no part of the name.
#[derive(DeviceLayout, Clone, Debug, PartialEq)]
struct Id<Unit>(u32, PhantomData<Unit>);

#[derive(DeviceLayout)]
struct Blob<P>(#[layout(pod)] P);

#[test]
fn an_instance_is_named_by_its_arguments() {
    macro_rules! names {
        ($($ty:ty => $name:literal,)+) => {
            $(assert_eq!(cuda_type::<$ty>().unwrap(), concat!("::", $name));)+
            compiles(&[$(cuda_header::<$ty>().unwrap()),+].concat());
        };
    }
    names! {
        Grid => "Grid_f32_2",
        Grid<usize, 3> => "Grid_u64_3",
        Grid<Vec<Option<String>>, 1> => "Grid_Vec_Option_String_1",
        Grid<Box<[Grid; 4]>, 0> => "Grid_Box_Array_Grid_f32_2_4_0",
        Flags<true, -3, '*'> => "Flags_true_neg3_u002A",
        Id<std::fs::File> => "Id",
        Blob<u32> => "Blob_Opaque_4",
        Blob<u64> => "Blob_Opaque_8",
        (u8, (u8, u8), u8) => "Tuple3_u8_Tuple2_u8_u8_u8",
        (u8, (u8, u8, u8)) => "Tuple2_u8_Tuple3_u8_u8_u8",
    }
}

#[test]
fn instances_with_one_layout_are_one_cpp_type() {
    let ids = (Id::<u8>(1, PhantomData), Id::<String>(2, PhantomData));
    reads(
        (ids, Grid([vec![3u8]]), Grid([Box::from([4u8])] as [Box<[u8]>; 1])),
        "IS(root._0._0, Id); IS(root._0._1, Id); IS(root._1, decltype(root._2));
         CHECK(root._0._1._0 == 2 && root._2._0[0][0] == 4);",
    );
}

trait Precision: Sized {
    type Real;
}

#[derive(Clone, Debug, PartialEq)]
struct Single;

impl Precision for Single {
    type Real = f32;
}

#[test]
fn associated_types_are_bounded_in_place_of_their_parameter() {
    #[derive(DeviceLayout, Clone, Debug, PartialEq)]
    struct Samples<P: Precision>(Vec<P::Real>);
    reads(Samples::<Single>(vec![0.5]), "IS(root, Samples_f32&); CHECK(root._0[0] == 0.5f);");
}

#[test]
fn bound_replaces_the_inferred_bounds() {
    #[derive(DeviceLayout, Debug, PartialEq)]
    #[layout(bound = "T: DeviceLayout")]
    struct Tagged<T, Unit> {
        value: T,
        id: Id<Unit>,
    }
    round_trips(&[Tagged::<u8, Single> { value: 1, id: Id(2, PhantomData) }]);
    assert_eq!(cuda_type::<Tagged<u8, Single>>().unwrap(), "::Tagged_u8");
}

#[test]
fn a_parameter_may_be_only_skipped_and_bounds_may_name_self() {
    #[derive(DeviceLayout, Debug, PartialEq)]
    enum Noted<Note> {
        Bare,
        With(u8, #[layout(skip)] Option<Note>),
    }
    round_trips(&[Noted::<Single>::Bare, Noted::With(1, None)]);

    trait Fits<Owner> {}
    impl<Owner> Fits<Owner> for u8 {}
    #[derive(DeviceLayout, Debug, PartialEq)]
    struct Slot<T: Fits<Self>>(T);
    round_trips(&[Slot(1u8)]);
}
