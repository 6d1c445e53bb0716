//! Streams, contexts and graphs.

use cunest::jagged::Graph;
use cunest::{ErrorKind, Header, Kernel, path};

use super::{A, Bench, two_rows};

/// A kernel that turns the number `x` at its first parameter into `10 * x + digit`.
fn append(bench: &Bench) -> Kernel {
    bench.standin.register_kernel("append", &[8, 4], |launch| {
        let address: u64 = launch.param(0);
        launch.write(address, 10 * launch.read::<i32>(address) + launch.param::<i32>(1));
    });
    let source = r#"extern "C" __global__ void append(int* x, int digit) {}"#;
    bench.load(Header::of::<u8>(), source).checked("append").unwrap()
}

#[test]
fn launches_on_two_streams_run_in_order_and_the_host_does_not_wait() {
    let Some(bench) = Bench::new() else { return };
    let (kernel, other) = (append(&bench), bench.standin.context().new_stream().unwrap());
    let (mut root, mut row) = (bench.arena(&0), bench.arena(&vec![0]));
    let mut slice = bench.stream.alloc_zeros::<i32>(1).unwrap();
    bench.standin.reset_counts();
    for (digit, stream) in (1..).zip([&other, &bench.stream, &other, &bench.stream]) {
        // SAFETY: each argument has one number.
        unsafe {
            kernel.launch(stream, 1, (&mut root, digit)).unwrap();
            kernel.launch(stream, 1, (&mut row, digit)).unwrap();
            kernel.launch(stream, 1, (&mut slice, digit)).unwrap();
        }
    }
    assert_eq!(bench.standin.blocking_waits(), 0);
    let copied = other.clone_dtoh(&slice).unwrap();
    other.synchronize().unwrap();
    assert_eq!(
        (copied, root.to_host().unwrap(), row.to_host().unwrap()),
        (vec![1234], 1234, vec![1234])
    );
}

#[test]
fn a_buffer_that_cudarc_fails_to_order_stops_the_launch() {
    let Some(bench) = Bench::new() else { return };
    let (kernel, mut slice) = (append(&bench), bench.stream.alloc_zeros::<i32>(1).unwrap());
    bench.standin.reset_counts();
    bench.standin.fail_nth_call_of("cuStreamWaitEvent", 1);
    bench.launch(&kernel, (&mut slice, 1)).unwrap_err();
    assert_eq!(bench.standin.calls("cuLaunchKernel"), 0);
}

#[test]
fn an_argument_for_another_stream_is_refused() {
    let Some(bench) = Bench::new() else { return };
    let lists = ["const float*", "cunest::Slice<const A>", "cunest::Traversal<const float>"];
    let [floats, root, rows] = bench.kernels(Header::of::<Vec<A>>(), lists);
    let (other, arena, mut scratch) =
        (bench.standin.context().new_stream().unwrap(), bench.arena(&two_rows()), bench.scratch());
    scratch.set_stream(&other).unwrap();
    for error in [
        bench.refusal(&floats, &scratch.buffer::<f32>(1).unwrap()),
        bench.refusal(&floats, &arena.pool_on(path!(A.b), &other).unwrap()),
        bench.refusal(&root, &arena.on(&other).unwrap()),
        bench.refusal(&rows, &arena.traverse(path!(A.b), &scratch).unwrap()),
    ] {
        assert_eq!(error.kind(), ErrorKind::WrongStream);
        assert!(error.to_string().ends_with("was made for another stream than the launch's"));
    }
}

#[test]
fn a_kernel_or_an_argument_of_another_context_is_refused() {
    let (Some(bench), Some(other)) = (Bench::new(), Bench::new()) else { return };
    let (kernel, scratch) = (append(&bench), other.scratch());
    for error in [
        bench.refusal(&kernel, (&mut other.arena(&0), 1)),
        bench.refusal(&kernel, (other.arena(&0).ptr_on_mut(&other.stream).unwrap(), 1)),
        bench.refusal(&kernel, (&mut scratch.buffer::<i32>(1).unwrap(), 1)),
        bench.refusal(&kernel, (&mut other.stream.alloc_zeros::<i32>(1).unwrap(), 1)),
    ] {
        assert_eq!(error.kind(), ErrorKind::WrongContext);
        assert_eq!(
            error.to_string(),
            "argument 1 of `append` belongs to another context than the stream"
        );
    }
    let error = other.refusal(&kernel, (&mut other.arena(&0), 1));
    assert_eq!(error.kind(), ErrorKind::WrongContext);
    assert!(error.to_string().starts_with("`append` was loaded into another context"));
}

#[test]
fn a_graph_replays_checked_launches_and_keeps_their_module() {
    let Some(bench) = Bench::new() else { return };
    let (kernel, scratch) = (append(&bench), bench.scratch());
    let resources = (bench.arena(&0), scratch.buffer::<i32>(1).unwrap());
    let mut graph = Graph::capture(&bench.stream, resources, |(arena, buffer), _| {
        bench.launch(&kernel, (arena, 1))?;
        bench.launch(&kernel, (buffer, 2))
    })
    .unwrap();
    bench.standin.reset_counts();
    drop(kernel);
    (0..3).for_each(|_| graph.replay().unwrap());
    assert_eq!(graph.resources().0.to_host().unwrap(), 111);
    let copied = bench.stream.clone_dtoh(&graph.resources().1).unwrap();
    bench.stream.synchronize().unwrap();
    assert_eq!((copied, bench.standin.calls("cuModuleUnload")), (vec![222], 0));
    drop(graph);
    assert_eq!(bench.standin.calls("cuModuleUnload"), 1);
}

#[test]
fn a_capture_refuses_what_the_graph_does_not_hold() {
    let Some(bench) = Bench::new() else { return };
    let lists = ["cunest::Slice<const A>", "A*", "const float*", "cunest::Traversal<const float>"];
    let [reads, writes, floats, rows] = bench.kernels(Header::of::<Vec<A>>(), lists);
    let ([held, mut stray], scratch) = ([0; 2].map(|_| bench.arena(&two_rows())), bench.scratch());
    let (buffer, slice) =
        (scratch.buffer::<f32>(1).unwrap(), bench.stream.alloc_zeros::<f32>(1).unwrap());
    let earlier = held.traverse(path!(A.b), &scratch).unwrap();
    let other = bench.standin.context().new_stream().unwrap();
    let graph = Graph::capture(&bench.stream, &held, |held, capture| {
        for error in [
            bench.refusal(&reads, &stray),
            bench.refusal(&writes, &mut stray),
            bench.refusal(&floats, &buffer),
            bench.refusal(&floats, &slice),
            // Its tables lie in a scratch that the graph does not hold.
            bench.refusal(&rows, &earlier),
        ] {
            assert_eq!(error.kind(), ErrorKind::NotHeld, "{error}");
        }
        assert_eq!(bench.refusal(&writes, *held).kind(), ErrorKind::Mismatch);
        // SAFETY: the kernel does nothing.
        unsafe { reads.launch(&other, 1, &stray) }?;
        bench.launch(&reads, *held)?;
        bench.launch(&rows, &held.traverse(path!(A.b), capture)?)
    });
    graph.unwrap().replay().unwrap();
    assert_eq!(bench.seen().len(), 3);
    bench.runs(&writes, &mut stray);
}

#[test]
fn the_buffers_of_a_forgotten_traversal_outlast_its_launch() {
    let Some(bench) = Bench::new() else { return };
    let [kernel] = bench.kernels(Header::of::<Vec<Vec<i32>>>(), ["cunest::Traversal<const int>"]);
    let (scratch, other) = (bench.scratch(), bench.standin.context().new_stream().unwrap());
    let offsets = bench.stream.clone_htod(&[0u32, 0]).unwrap();
    for is_picks in [false, true] {
        let (values, picks) =
            (other.clone_htod(&[1i32]).unwrap(), other.clone_htod(&[0u32]).unwrap());
        let csr =
            cunest::flat::DeviceCsr::new(scratch.memory().clone(), &offsets, &values).unwrap();
        let rows = csr.traverse_rows(&picks, &scratch).unwrap();
        // SAFETY: the kernel is empty.
        unsafe { kernel.launch(&bench.stream, rows.config(), &rows) }.unwrap();
        std::mem::forget(rows);
        drop(csr);
        if is_picks {
            drop(picks)
        } else {
            drop(values)
        }
        other.synchronize().unwrap();
        assert_eq!(std::mem::take(&mut *bench.seen.lock().unwrap()).len(), 1);
    }
}
