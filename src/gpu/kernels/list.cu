// Lists the descriptors of a path, by visiting the live elements that own them.

// Where an element keeps its descriptors of one pool, and where to list them.
struct Listing {
  Route route;
  size_type max_rows;
  size_type table, links;  // the first free entry of each table
  size_type first_owner_row, first_owner_index;  // for a round of a recursive type
  // If not 0, the rows are bare pointers into `pool`, and this table gets a slice for each.
  size_type slices, pool;
  size_type side_pool, side_entries;  // each row's offset and length, sorted, and then spare zeros
};

// A pointer that starts no row gets a length that no pool holds.
CUNEST_DEVICE size_type bare_length(const Listing& listing, size_type address) {
  if (!address) return 0;
  const Row* entries = global<const Row>(listing.side_pool);
  for (size_type low = 0, high = listing.side_entries, offset = address - listing.pool; low < high;) {
    const size_type middle = (low + high) / 2;
    const Row entry = entries[middle];
    if (entry.length && entry.address == offset) return entry.length;
    if (entry.length && entry.address < offset) {
      low = middle + 1;
    } else {
      high = middle;
    }
  }
  return none;
}

CUNEST_DEVICE void list_row(const Listing& listing, size_type row, size_type descriptor, Link link) {
  if (row >= listing.max_rows) return;
  if (descriptor && listing.slices) {
    const size_type address = *global<const size_type>(descriptor);
    descriptor = listing.slices + row * sizeof(Row);
    *global<Row>(descriptor) = {address, bare_length(listing, address)};
  }
  global<size_type>(listing.table)[row] = descriptor;
  global<Link>(listing.links)[row] = link;
}

#ifdef WITH_list_root
extern "C" __global__ void cunest_list_root(size_type root, const UNCOPIED Listing listing) {
  for (size_type nth = thread_in_grid(); nth < listing.route.rows; nth += threads_in_grid()) {
    list_row(listing, nth, find_descriptor(listing.route, root, nth), {0, 0, owned_by_root, owned_by_root});
  }
}
#endif

#ifdef WITH_list_rows
extern "C" __global__ void cunest_list_rows(Level owners, const UNCOPIED Listing listing) {
  for_each_element<1>(owners, [&](size_type row, const Position& at) {
    const Link link = {(unsigned)(listing.first_owner_row + at.row), (unsigned)at.place,
                       (unsigned)(listing.first_owner_index + at.index), at.link_};
#pragma unroll 1
    for (size_type nth = 0; nth < listing.route.rows; nth++) {
      const size_type descriptor = find_descriptor(listing.route, row + at.place * owners.form.stride, nth);
      list_row(listing, at.index * listing.route.rows + nth, descriptor, link);
    }
  });
}
#endif
