// The kernels that run `FOLD`, which names a struct of `fold.cu`, `write.cu` or `running.cu`.

#ifdef WITH_fold_short
ROW_KERNEL(fold_short, row_threads) { fold_short<FOLD>(job); }
#endif

#ifdef WITH_fold_chunks
CHUNK_KERNEL(fold_chunks) { fold_chunks<FOLD>(job); }
#endif

#ifdef WITH_write_short
// Lays the rows out, and writes all but the long ones.
ROW_KERNEL(write_short, row_threads) {
  using Token = FOLD::Token;
  lay_out_rows(job, [&](unsigned row, const Line& line, unsigned start, unsigned length) {
    const bool is_short = line.length <= thread_row, is_long = line.length > team_row;
    auto fill = [&](bool is_due, unsigned offset) {
      if (is_due && is_short) FOLD::fill(job, line, own_tokens<Token>() + offset);
      for_each_team_row(job, is_due && !is_short, line, [&](unsigned holder, const Line& its) {
        FOLD::Total total = FOLD::start<team_lanes>(job, its, nullptr, 0);
        FOLD::write<team_lanes>(job, its, {0, its.length}, total, own_tokens<Token>() + from_lane(offset, holder));
      });
    };
    write_staged_rows<Token>(job, start, length, is_long, fill, [&](unsigned index, Token token) { FOLD::emit(job, index, token); });
    if (job.lengths) {
      // Rows that were counted have been listed too. They get their start in place of their length.
      if (is_long) global<unsigned>(job.lengths)[row] = start;
      return;
    }
    const bool is_for_blocks = Same<FOLD, Scanning>::value && line.length > chunk_length;
    list_for_warps(job, is_long && !is_for_blocks, {line.address, line.length, row, start});
    if (Same<FOLD, Scanning>::value) list_chunks(job, 1, chunk_length, is_for_blocks, {line.address, line.length, row, start});
  });
}
#endif

template <class Fold> CUNEST_DEVICE unsigned written_before(Fold*, Places places, const typename Fold::Total&) { return places.begin; }
template <class Test> CUNEST_DEVICE unsigned written_before(Filtering<Test>*, Places, unsigned kept) { return kept; }

#ifdef WITH_write_chunks
CHUNK_KERNEL(write_chunks) {
  using Token = FOLD::Token;
  const bool fits = elements_fit(job);
  if constexpr (Same<FOLD, Scanning>::value) scan_cut_rows(job);
  for_each_chunk(job, backwards, [&](const WarpChunk& chunk) {
    if (!fits) return;
    FOLD::Total total = FOLD::start<32>(job, chunk.line, chunk.is_whole_row() ? nullptr : chunk.parts<const FOLD::Total>(job), chunk.nth);
    unsigned next = job.lengths ? global<const unsigned>(job.lengths)[chunk.row] : chunk.start;
    next += written_before((FOLD*)nullptr, chunk.places, total);
#pragma unroll 1
    for (unsigned begin = chunk.places.begin; begin < chunk.places.end; begin += staged_tokens) {
      const unsigned count = FOLD::write<32>(job, chunk.line, {begin, lesser(begin + staged_tokens, chunk.places.end)}, total, own_tokens<Token>());
      __syncwarp();
      emit_run(job, next, own_tokens<Token>(), count, [&](unsigned index, Token token) { FOLD::emit(job, index, token); });
      __syncwarp();
      next += count;
    }
  });
}
#endif
