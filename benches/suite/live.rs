//! The seeded values that live on the GPU and change a little at each step.

use bytemuck::{Pod, Zeroable};
use cunest::DeviceLayout;
use fastrand::Rng;

#[derive(Clone, DeviceLayout, PartialEq)]
pub struct Particle {
    pub position: [f32; 3],
    pub velocity: [f32; 3],
    pub neighbours: Vec<u32>,
}

/// Its maps are sorted rows.
#[derive(Clone, DeviceLayout, PartialEq)]
pub struct Request {
    pub name: String,
    pub temperature: Option<f32>,
    pub biases: Vec<(u32, f32)>,
    pub counts: Vec<(u32, u32)>,
    pub tokens: Vec<f32>,
}

pub type Requests = Vec<Request>;

/// One request is replaced, and four get a token.
pub struct RequestChanges {
    pub replaced: usize,
    pub new: Request,
    pub tokens: [(usize, f32); 4],
}

impl RequestChanges {
    /// Draws some changes, and makes them to `requests`.
    pub fn make(requests: &mut Requests, rng: &mut Rng) -> Self {
        let (replaced, new): (usize, Request) = (rng.usize(..requests.len()), request(rng));
        let tokens = std::array::from_fn(|_| (rng.usize(..requests.len()), token(rng)));
        requests[replaced] = new.clone();
        tokens.iter().for_each(|&(index, token)| requests[index].tokens.push(token));
        Self { replaced, new, tokens }
    }
}

#[derive(Clone, DeviceLayout, PartialEq)]
pub struct Scene {
    pub meshes: Vec<Mesh>,
}

#[derive(Clone, DeviceLayout, PartialEq)]
pub struct Mesh {
    pub vertices: Vec<Vertex>,
    pub indices: Vec<u32>,
    pub bounds: Node,
}

#[derive(Clone, Copy, DeviceLayout, PartialEq, Pod, Zeroable)]
#[repr(C)]
pub struct Vertex {
    pub position: [f32; 3],
    pub normal: [f32; 3],
}

#[derive(Clone, DeviceLayout, PartialEq)]
pub struct Node {
    pub corners: [f32; 6],
    pub triangles: [u32; 2],
    pub kids: Vec<Node>,
}

pub fn floats<const N: usize>(rng: &mut Rng) -> [f32; N] {
    std::array::from_fn(|_| rng.f32())
}

pub fn particle(rng: &mut Rng) -> Particle {
    let neighbours: Vec<u32> = (0..rng.usize(0..=15)).map(|_| rng.u32(..1_000_000)).collect();
    Particle { position: floats(rng), velocity: floats(rng), neighbours }
}

pub fn request(rng: &mut Rng) -> Request {
    Request {
        name: format!("request-{}", rng.u32(..)),
        temperature: rng.bool().then(|| rng.f32()),
        biases: (0..rng.u32(0..=8)).map(|key| (key, rng.f32())).collect(),
        counts: (0..rng.u32(0..=8)).map(|key| (key, rng.u32(..100))).collect(),
        tokens: (0..rng.usize(16..=4096)).map(|_| token(rng)).collect(),
    }
}

/// A token's score.
pub fn token(rng: &mut Rng) -> f32 {
    4.0 * rng.f32()
}

/// About 1.2 MB: 17,000 vertices, twice as many triangles, and a tree with 8 of those in each leaf.
pub fn mesh(rng: &mut Rng) -> Mesh {
    let vertices: u32 = rng.u32(16_500..17_500);
    Mesh {
        vertices: (0..vertices)
            .map(|_| Vertex { position: floats(rng), normal: floats(rng) })
            .collect(),
        indices: (0..6 * vertices).map(|_| rng.u32(..vertices)).collect(),
        bounds: node(rng, [0, 2 * vertices], 12),
    }
}

fn node(rng: &mut Rng, [first, end]: [u32; 2], depth: usize) -> Node {
    let halves: [[u32; 2]; 2] = [[first, first.midpoint(end)], [first.midpoint(end), end]];
    let kids: Vec<Node> =
        if depth == 0 { Vec::new() } else { halves.map(|half| node(rng, half, depth - 1)).into() };
    Node { corners: floats(rng), triangles: [first, end], kids }
}
