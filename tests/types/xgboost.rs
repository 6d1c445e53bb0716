//! A real gradient-boosted model as a recursive enum.

use std::sync::Arc;

use cunest::cudarc::driver::{CudaStream, LaunchConfig, PushKernelArg};
use cunest::view::View;
use cunest::{Arena, Device, DeviceLayout, GpuMemory, Header, Host, Pinned, Program};
use cunest_test_support as support;
use serde::Deserialize;

type Features = [f32; 20];

#[derive(DeviceLayout, PartialEq)]
enum Tree {
    Leaf(f32),
    Split { feature: u8, threshold: f32, default_left: bool, left: Box<Tree>, right: Box<Tree> },
}

const MARGINS: &str = r#"
extern "C" __global__ void margins(const cunest::Slice<Tree> trees,
                                   const cunest::Slice<float[20]> rows, float* out) {
  size_t row = blockIdx.x * (size_t)blockDim.x + threadIdx.x;
  if (row >= rows.size()) return;
  double sum = 0;
  for (const Tree& tree : trees) {
    const Tree* node = &tree;
    while (node->is_Split()) {
      const auto& split = node->as_Split();
      float value = rows[row][split.feature];
      bool left = value != value ? split.default_left : value < split.threshold;
      node = (left ? split.left : split.right).get();
    }
    sum += node->as_Leaf()._0;
  }
  out[row] = sum;
}"#;

/// A tree as XGBoost saves it.
#[derive(Deserialize)]
struct Saved {
    left_children: Vec<i32>,
    right_children: Vec<i32>,
    split_indices: Vec<u8>,
    split_conditions: Vec<f32>,
    default_left: Vec<u8>,
}

impl Saved {
    fn tree(&self, node: usize) -> Tree {
        let child = |children: &[i32]| Box::new(self.tree(children[node] as usize));
        match self.left_children[node] {
            -1 => Tree::Leaf(self.split_conditions[node]),
            _ => Tree::Split {
                feature: self.split_indices[node],
                threshold: self.split_conditions[node],
                default_left: self.default_left[node] == 1,
                left: child(&self.left_children),
                right: child(&self.right_children),
            },
        }
    }
}

/// The trees, the inputs and XGBoost's margins. The base score of 0.5 adds nothing to a margin.
fn load() -> Option<(Vec<Tree>, Vec<Features>, Vec<f32>)> {
    let read = |name| support::data(name).map(|file| std::fs::read_to_string(file).unwrap());
    let model: serde_json::Value = read("agc_ttbar_xgboost_model_even.json")?.parse().unwrap();
    let saved = Vec::<Saved>::deserialize(&model["learner"]["gradient_booster"]["model"]["trees"]);
    let trees: Vec<Tree> = saved.unwrap().iter().map(|saved| saved.tree(0)).collect();
    let parse = |line: &str| {
        let numbers: Vec<f32> = line.split(',').map(|number| number.parse().unwrap()).collect();
        (Features::try_from(&numbers[..20]).unwrap(), numbers[20])
    };
    let (rows, margins) =
        read("expected/agc_xgboost_inputs_and_margin.csv")?.lines().skip(1).map(parse).unzip();
    assert_eq!(trees.len(), 251);
    Some((trees, rows, margins))
}

#[track_caller]
fn assert_close(found: &[f32], expected: &[f32]) {
    assert_eq!((found.len(), expected.len()), (256, 256));
    for (row, (found, expected)) in found.iter().zip(expected).enumerate() {
        assert!((found - expected).abs() < 1e-5, "row {row}: {found}, not {expected}");
    }
}

fn score(tree: View<'_, Tree>, row: &Features) -> f64 {
    match tree {
        View::<Tree>::Leaf(weight) => weight.into(),
        View::<Tree>::Split { feature, threshold, default_left, left, right } => {
            let value = row[usize::from(feature)];
            let goes_left = if value.is_nan() { default_left } else { value < threshold };
            score(if goes_left { left } else { right }.get(), row)
        }
    }
}

#[test]
fn views_give_xgboosts_margins() {
    let Some((trees, rows, expected)) = load() else { return };
    let arena = Arena::build(Host::new(), &trees).unwrap();
    arena.check().unwrap();
    assert!(arena.to_host().unwrap() == trees);
    let view = arena.view().unwrap();
    let margin = |row| view.iter().map(|tree| score(tree, row)).sum::<f64>() as f32;
    assert_close(&rows.iter().map(margin).collect::<Vec<_>>(), &expected);
}

fn on_a_gpu(
    memory: impl GpuMemory,
    stream: &Arc<CudaStream>,
    program: &Program,
    (trees, rows): (&[Tree], &[Features]),
) -> Vec<f32> {
    let kernel = program.load(stream).unwrap().kernel("margins").unwrap();
    let mut out = stream.alloc_zeros::<f32>(rows.len()).unwrap();
    let config = LaunchConfig::for_num_elems(rows.len() as u32);
    let (trees, rows) =
        (Arena::build(memory.clone(), trees).unwrap(), Arena::build(memory, rows).unwrap());
    let (trees, rows) = (trees.on(stream).unwrap(), rows.on(stream).unwrap());
    // SAFETY: these are the kernel's parameters, and it only reads the arenas.
    unsafe { stream.launch_builder(&kernel).arg(&trees).arg(&rows).arg(&mut out).launch(config) }
        .unwrap();
    stream.clone_dtoh(&out).unwrap()
}

#[test]
fn a_kernel_gives_xgboosts_margins() {
    let Some(()) = support::nvrtc() else { return };
    let program = Program::new(Header::of::<Vec<Tree>>().and::<Vec<Features>>(), MARGINS);
    program.to_cubin(80).unwrap();
    let Some(stream) = support::gpu() else { return };
    let Some((trees, rows, expected)) = load() else { return };
    let inputs = (&trees[..], &rows[..]);
    assert_close(&on_a_gpu(Device::new(&stream).unwrap(), &stream, &program, inputs), &expected);
    assert_close(&on_a_gpu(Pinned::new(&stream).unwrap(), &stream, &program, inputs), &expected);
}
