// Finds the first few items of each row that `sort_short` listed, and leaves the rest unsorted.

#ifdef WITH_pick_first
// Gives lane i the ith least item, for the first `job.most` lanes. `load(places, items)` is as `load_items`.
//
// Sorting the least of each lane's first batch finds most of them at once. Any other item is put in its
// place only if it comes before the last that is wanted, which few do.
template <class Load> CUNEST_DEVICE Sorted least_items(const RowJob& job, Places places, Load load) {
  const unsigned last_wanted = (unsigned)job.most - 1;
  Sorted mine = Sorted::last(), bar = mine;
#pragma unroll 1
  for (unsigned first = places.begin; first < places.end; first += 32 * batch_loads) {
    Sorted items[batch_loads];
    load(Places{first + lane(), places.end}, items);
    auto bring_least_first = [&] {
#pragma unroll
      for (unsigned k = 1; k < batch_loads; k++) order(items[0], items[k]);
    };
    bring_least_first();
    if (first == places.begin) {
      mine = sort_lanes(items[0], Ascending());
      bar = from_lane(mine, last_wanted);
      items[0] = Sorted::last();
      bring_least_first();
    }
    while (unsigned left = __ballot_sync(all_lanes, items[0] < bar)) {
      for (; left; left &= left - 1) {
        const Sorted found = from_lane(items[0], __ffs(left) - 1), below = from_below(mine, 1);
        mine = lesser(mine, lane() ? greater(found, below) : found);
      }
      bar = from_lane(mine, last_wanted);
      items[0] = Sorted::last();
      bring_least_first();
    }
  }
  return mine;
}

ROW_KERNEL(pick_first, row_threads) {
  using Batch = Sorted[batch_loads];
  for_each_chunk(job, forwards, [&](const WarpChunk& chunk) {
    Sorted mine = least_items(job, chunk.places, [&](Places places, Batch& items) { load_items(job, chunk.line, places, 32, items); });
    if (!chunk.is_whole_row()) {
      const unsigned most = (unsigned)job.most;
      Sorted* parts = items_of(job, chunk, 0);
      if (lane() < most) parts[chunk.nth * most + lane()] = mine;
      if (!chunk.arrives_last(job)) return;
      mine = least_items(job, {0, chunk.chunks_in_row() * most}, [&](Places places, Batch& items) {
#pragma unroll
        for (unsigned k = 0; k < batch_loads; k++) {
          items[k] = places.begin + 32 * k < places.end ? read_part(parts + places.begin + 32 * k) : Sorted::last();
        }
      });
    }
    if (lane() < chunk.length) emit_item(job, chunk, lane(), mine);
  });
}
#endif
