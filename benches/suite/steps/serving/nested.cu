// A block makes all of a request's results while its tokens are in the cache.
extern "C" __global__ void __launch_bounds__(128, 12) serve(const Request* requests, Served* all, size_t slot, float least_share) {
  const cunest::Slice<float> tokens = requests[blockIdx.x].tokens;
  if (tokens.size() > slot) __trap();
  const cunest::Block block;
  Served out = all[blockIdx.x];
  out.shares.len = out.running.len = out.kept.len = tokens.size(), out.best.len = 8;
  auto same = [](float x) { return x; };
  auto plus = [](float a, float b) { return a + b; };
  const float greatest = block.reduce_row(tokens, -INFINITY, same, [](float a, float b) { return fmaxf(a, b); });
  const float scale = 1 / block.reduce_row(tokens, 0.f, [=](float x) { return expf(x - greatest); }, plus);
  block.map_row(tokens, [=](float x) { return expf(x - greatest) * scale; }, out.shares);
  block.scan_row(out.shares, 0.f, same, plus, out.running);
  out.best.len = block.top_k<8>(out.shares, out.best);
  out.kept.len = block.filter_row(out.shares, [=](float x) { return x >= least_share; }, out.kept);
  if (block.rank() == 0) all[blockIdx.x] = out;
}
