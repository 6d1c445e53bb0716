//! What reaches the driver for each kind of argument, and for each size.

use cunest::cudarc::driver::{DevicePtr, LaunchConfig};
use cunest::vector::{Double4, Float4, Int2};
use cunest::{Arena, Columns, Device, DeviceLayout, ErrorKind, Header, path};

use super::{A, Bench, two_rows};

fn word(bytes: &[u8], index: usize) -> u64 {
    bytemuck::pod_read_unaligned(&bytes[8 * index..][..8])
}

#[test]
fn an_arena_takes_the_form_that_the_parameter_asks_for() {
    let Some(bench) = Bench::new() else { return };
    let source = r#"extern "C" __global__ void forms(cunest::Slice<const A> root,
        const cunest::Slice<A>* pointer, const cunest::Slice<A>& reference, const A* __restrict__ first) {}"#;
    bench.watch("forms", &[16, 8, 8, 8]);
    let kernel = bench.load(Header::of::<Vec<A>>(), source).checked("forms").unwrap();
    let [mut a, mut b, mut c, mut d] = [0; 4].map(|_| bench.arena(&two_rows()));
    let base =
        |arena: &Arena<_, _>| arena.bytes_on(&bench.stream).unwrap().device_ptr(&bench.stream).0;
    let expected = [base(&a) + 256, base(&b), base(&c), base(&d) + 256];
    let check = |seen: super::Seen| {
        assert_eq!([0, 1, 2, 3].map(|index| word(&seen.parameters[index], 0)), expected);
        assert_eq!(word(&seen.parameters[0], 1), 2);
    };
    check(bench.runs(&kernel, (&a, &b, &c, &d)));
    check(bench.runs(&kernel, (&mut a, &mut b, &mut c, &mut d)));
    let on = &bench.stream;
    let (root, first) = (a.on(on).unwrap(), d.elements_on(on).unwrap());
    check(bench.runs(&kernel, (&root, b.ptr_on(on).unwrap(), c.ptr_on_mut(on).unwrap(), first)));
}

#[derive(Clone, Copy, DeviceLayout)]
struct Padded {
    small: u8,
    wide: u32,
    maybe: Option<u16>,
}

#[test]
fn values_arrive_as_cpp_lays_them_out() {
    let Some(bench) = Bench::new() else { return };
    let source = r#"extern "C" __global__ void values(bool, char, char32_t, size_t, long, cunest::i128,
        cunest::u128, double, float4, int2, cunest::double4, const __grid_constant__ Padded,
        cunest::Array<Padded, 30>, cunest::Unit) {}"#;
    bench.watch("values", &[1, 1, 4, 8, 8, 16, 16, 8, 16, 8, 32, 12, 360, 1]);
    let kernel = bench.load(Header::of::<Padded>(), source).checked("values").unwrap();
    let padded = Padded { small: 1, wide: 2, maybe: Some(3) };
    let (quad, pair, wide) = (Float4::from([1.0; 4]), Int2::from([4, 5]), Double4::from([2.0; 4]));
    let arguments = (
        true,
        7u8,
        'é',
        9usize,
        -1i64,
        -2i128,
        3u128,
        0.5,
        quad,
        pair,
        wide,
        padded,
        [padded; 30],
        (),
    );
    let in_cpp = [1, 0, 0, 0, 2, 0, 0, 0, 1, 0, 3, 0];
    let expected: [&[u8]; 14] = [
        &[1],
        &[7],
        &0xe9u32.to_le_bytes(),
        &9u64.to_le_bytes(),
        &[255; 8],
        &(-2i128).to_le_bytes(),
        &3u128.to_le_bytes(),
        &0.5f64.to_le_bytes(),
        bytemuck::bytes_of(&quad),
        bytemuck::bytes_of(&pair),
        bytemuck::bytes_of(&wide),
        &in_cpp,
        &in_cpp.repeat(30),
        &[0],
    ];
    assert_eq!(bench.runs(&kernel, arguments).parameters, expected);
}

#[cfg(all(feature = "half", feature = "glam"))]
#[test]
fn other_crates_numbers_go_as_their_cpp_types() {
    let Some(bench) = Bench::new() else { return };
    // CUDA's own half floats are known by their names, even if they come after the header.
    let source = r#"struct __half { short x; }; struct __nv_bfloat16 { short x; };
        extern "C" __global__ void k(cunest::f16, cunest::bf16, __half, __nv_bfloat16, float4) {}"#;
    bench.watch("k", &[2, 2, 2, 2, 16]);
    let kernel = bench.load(Header::of::<u8>(), source).checked("k").unwrap();
    let (half, brain, three) = (half::f16::ONE, half::bf16::ONE, glam::Vec3A::ONE);
    let seen = bench.runs(&kernel, (half, brain, half, brain, three)).parameters;
    assert_eq!(seen[..4], [[0, 0x3c], [0x80, 0x3f], [0, 0x3c], [0x80, 0x3f]]);
    assert_eq!(seen[4], bytemuck::bytes_of(&[1f32, 1.0, 1.0, 0.0]));
    assert_eq!(
        bench.reason(&kernel, (brain, brain, half, brain, three)),
        "argument 1 needs the parameter `cunest::bf16`, not `cunest::f16`"
    );
}

#[test]
fn every_kind_of_buffer_gives_its_address() {
    let Some(bench) = Bench::new() else { return };
    let source =
        r#"extern "C" __global__ void k(const float*, volatile float* __restrict__, void*) {}"#;
    bench.watch("k", &[8; 3]);
    let kernel = bench.load(Header::of::<u8>(), source).checked("k").unwrap();
    let (stream, scratch) = (&bench.stream, bench.scratch());
    macro_rules! check {
        ($read:expr, $written:expr) => {{
            let (read, mut written, mut any) = ($read, $written, scratch.buffer::<u8>(1).unwrap());
            let expected = [read.device_ptr(stream).0, written.device_ptr(stream).0];
            let seen = bench.runs(&kernel, (&read, &mut written, &mut any)).parameters;
            assert_eq!([word(&seen[0], 0), word(&seen[1], 0)], expected);
            assert_eq!(word(&seen[2], 0), any.device_ptr(stream).0);
        }};
    }
    let slice = || stream.alloc_zeros::<f32>(8).unwrap();
    // SAFETY: nothing reads the values.
    let unified = || unsafe { stream.context().alloc_unified::<f32>(8, true) }.unwrap();
    let ([mut a, mut b], [mut c, mut d]) = ([slice(), slice()], [unified(), unified()]);
    let [mut e, mut f] = [0; 2].map(|_| bench.arena(&two_rows()));
    check!(scratch.buffer::<f32>(4).unwrap(), scratch.buffer::<f32>(4).unwrap());
    check!(slice(), slice());
    check!(a.slice(2..), b.slice_mut(3..));
    check!(a.slice_mut(1..), unified());
    check!(unified(), d.slice_mut(1..));
    check!(c.slice(1..), slice());
    check!(c.slice_mut(2..), slice());
    check!(e.pool_on(path!(A.b), stream).unwrap(), f.pool_on_mut(path!(A.b), stream).unwrap());
    check!(e.pool_on_mut(path!(A.b), stream).unwrap(), slice());
}

#[test]
fn one_launch_takes_all_of_an_editors_arguments() {
    let Some(bench) = Bench::new() else { return };
    let list = "cunest::Slice<A>, cunest::Traversal<float>, cunest::Traversal<A>, \
                cunest::Allocator<float>, cunest::Appender<float>";
    let [all, pointer] = bench.kernels(Header::of::<Vec<A>>(), [list, "cunest::Slice<A>*"]);
    let columns = Columns::<Vec<A>>::new().lengths(path!(A.b), &[1, 0]).capacity(path!(A.b), 9);
    let mut arena = Arena::build(Device::new(&bench.stream).unwrap(), &columns).unwrap();
    let scratch = bench.scratch();
    let (room, editor) = (scratch.buffer::<u32>(2).unwrap(), arena.edit(&scratch).unwrap());
    let (appender, allocator) =
        (editor.appender(path!(A.b), &room).unwrap(), editor.allocator(path!(A.b)).unwrap());
    let (inner, outer) = (editor.traverse(path!(A.b)).unwrap(), editor.traverse(path!(A)).unwrap());
    bench.runs(&all, (editor.root().unwrap(), &inner, &outer, &allocator, &appender));
    assert_eq!(
        bench.reason(&all, (editor.root().unwrap(), &inner, &outer, &appender, &allocator)),
        "argument 4 needs the parameter `cunest::Appender<float>`, not `cunest::Allocator<float>`"
    );
    bench.runs(&pointer, &editor.ptr().unwrap());
}

#[test]
fn lists_of_no_one_and_thirty_two_arguments_keep_their_order() {
    let Some(bench) = Bench::new() else { return };
    let long = ["int"; 32].join(", ");
    let [none, one] = bench.kernels(Header::of::<u8>(), ["", "int*"]);
    let mut buffer = bench.stream.alloc_zeros::<i32>(1).unwrap();
    bench.runs(&none, ());
    bench.runs(&one, &mut buffer);
    bench.runs(&one, (&mut buffer,));
    bench.watch("k", &[4; 32]);
    let module =
        bench.load(Header::of::<u8>(), &format!("extern \"C\" __global__ void k({long}) {{}}"));
    #[rustfmt::skip]
    let numbers = (0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15, 16, 17, 18, 19, 20, 21, 22, 23,
                   24, 25, 26, 27, 28, 29, 30, 31);
    let seen = bench.runs(&module.checked("k").unwrap(), numbers).parameters;
    assert_eq!(seen, (0..32).map(i32::to_le_bytes).collect::<Vec<_>>());
}

#[test]
fn threads_are_rounded_up_to_blocks_and_never_cut() {
    let Some(bench) = Bench::new() else { return };
    let [kernel] = bench.kernels(Header::of::<u8>(), ["int"]);
    // SAFETY: the kernel does nothing.
    let shapes = |threads: usize| unsafe {
        kernel.launch(&bench.stream, threads, (1,)).map(|()| {
            bench.seen().iter().map(|seen| (seen.blocks, seen.threads)).collect::<Vec<_>>()
        })
    };
    let most = 256 * i32::MAX as usize;
    assert_eq!(shapes(0).unwrap(), []);
    assert_eq!(shapes(256).unwrap(), [(1, 256)]);
    assert_eq!(shapes(257).unwrap(), [(2, 256)]);
    assert_eq!(shapes(most).unwrap(), [(i32::MAX as u32, 256)]);
    for threads in [most + 1, 1 << 40, usize::MAX] {
        assert_eq!(shapes(threads).unwrap_err().kind(), ErrorKind::Limit);
    }
    // SAFETY: as above.
    unsafe {
        assert_eq!(
            kernel.launch(&bench.stream, 0, (1u32,)).unwrap_err().kind(),
            ErrorKind::Mismatch
        );
        kernel.launch(&bench.stream, LaunchConfig::for_num_elems(0), (1,)).unwrap();
        kernel.launch(&bench.stream, LaunchConfig::for_num_elems(2000), (1,)).unwrap();
    }
    assert!(matches!(bench.seen()[..], [super::Seen { blocks: 2, threads: 1024, .. }]));
}

#[test]
fn a_traversal_needs_whole_warps_in_one_dimension() {
    let Some(bench) = Bench::new() else { return };
    let [kernel] = bench.kernels(Header::of::<Vec<A>>(), ["cunest::Traversal<const float>"]);
    let (arena, scratch) = (bench.arena(&two_rows()), bench.scratch());
    let rows = arena.traverse(path!(A.b), &scratch).unwrap();
    // SAFETY: the kernel does nothing.
    let launch = |block_dim| unsafe {
        kernel.launch(&bench.stream, LaunchConfig { block_dim, ..rows.config() }, &rows)
    };
    launch((64, 1, 1)).unwrap();
    for block in [(48, 1, 1), (32, 2, 1)] {
        assert_eq!(
            launch(block).unwrap_err().to_string(),
            "argument 1 of `k0` is a traversal, which needs one dimension and whole warps"
        );
    }
}

#[test]
fn a_map_or_a_set_is_the_row_of_its_elements() {
    use std::collections::{BTreeMap, BTreeSet};
    let Some(bench) = Bench::new() else { return };
    let header = Header::of::<BTreeMap<u8, f32>>().and::<BTreeSet<u8>>();
    let lists = ["cunest::Map<MapEntry_u8_f32>", "const cunest::Set<unsigned char>*"];
    let [of_map, of_set] = bench.kernels(header, lists);
    let mut map = bench.arena(&BTreeMap::from([(1u8, 1f32)]));
    let mut set = bench.arena(&BTreeSet::from([1u8]));
    // SAFETY: the kernels are empty.
    unsafe {
        of_map.launch(&bench.stream, 1, &mut map).unwrap();
        of_set.launch(&bench.stream, 1, &mut set).unwrap();
        assert!(of_map.launch(&bench.stream, 1, &mut set).is_err());
    }
}
