//! Jagged data made and traversed on the GPU.
