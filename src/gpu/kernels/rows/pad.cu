// Writes rows as a dense matrix.

#ifdef WITH_pad_rows
// A warp writes a stretch of the matrix, which is short enough to cross at most 32 rows.
ROW_KERNEL(pad_rows, row_threads) {
  const Lines lines(job);
  check_inputs(lines);
  const unsigned width = (unsigned)job.per_row, cells = (unsigned)lines.count * width;
  if (!cells) return;
  const unsigned stretch = 32 * lesser(width, batch_loads), rows_on = 32 / width, places_on = 32 % width;
  for (size_type first = stretch * warp_in_grid(); first < cells; first += stretch * (threads_in_grid() / 32)) {
    const unsigned first_row = (unsigned)first / width, skipped = (unsigned)first - first_row * width;
    const unsigned count = lesser(stretch, cells - (unsigned)first);
    const Line mine = (size_type)lane() * width < skipped + count ? lines[first_row + lane()] : Line{};
    unsigned holder = (skipped + lane()) / width, place = skipped + lane() - holder * width;
    Bits bits[batch_loads];
#pragma unroll
    for (unsigned k = 0; k < batch_loads; k++) {
      const Line line = {from_lane(mine.address, holder % 32), from_lane(mine.length, holder % 32)};
      bits[k] = place < line.length ? line.bits(job, place) : low_bytes_of<Bits>(job.bounds);
      place += places_on;
      holder += rows_on + (place >= width);
      if (place >= width) place -= width;
    }
#pragma unroll
    for (unsigned k = 0; k < batch_loads; k++) {
      if (32 * k + lane() < count) global<Bits>(job.rows.pool)[first + lane() + 32 * k] = bits[k];
    }
  }
}
#endif
