// Turns descriptors into CSR offsets, and back.

#ifdef WITH_find_offsets
// Sets `verdict[0]` unless each row starts where the one before ends, and `verdict[1]` to the number
// of elements. Unless `offset_bytes` is 0, it also writes the CSR offsets. Every row must be live.
extern "C" __global__ void cunest_find_offsets(const UNCOPIED Descriptors descriptors, Form form,
                                               size_type offsets, size_type offset_bytes, size_type* verdict) {
  const size_type pool = (size_type)form.pool;
  for (size_type index = thread_in_grid(); index < descriptors.count; index += threads_in_grid()) {
    const Row row = form.read_unchecked(descriptors[index]);
    const size_type end = row.address + row.length * form.stride, elements = (end - pool) / form.stride;
    const bool last = index + 1 == descriptors.count;
    const bool is_followed = last || form.read_unchecked(descriptors[index + 1]).address == end;
    if (!form.holds(row) || (index == 0 && row.address != pool) || !is_followed) verdict[0] = 1;
    if (last) verdict[1] = elements;
    if (offset_bytes == 0) continue;
    if (index == 0) store_bytes(offsets, offset_bytes, 0);
    store_bytes(offsets + (index + 1) * offset_bytes, offset_bytes, elements);
  }
}
#endif

#ifdef WITH_place_offsets
// Writes `rows` evenly spaced descriptors from CSR offsets, none of which may pass `limit`. With
// `offset_bytes` of 0 there is one row, which ends at `limit`. A wrong row is left empty.
// `verdict` gets the flipped bits of the first wrong row's number, and then the first and the last offset.
extern "C" __global__ void cunest_place_offsets(size_type first, size_type stride, size_type rows, Form form,
                                                size_type offsets, size_type offset_bytes, size_type limit,
                                                size_type* verdict) {
  auto offset = [&](size_type row) {
    return offset_bytes ? load_bytes(offsets + row * offset_bytes, offset_bytes) : row * limit;
  };
  if (thread_in_grid() == 0) {
    verdict[1] = offset(0);
    verdict[2] = offset(rows);
  }
  for (size_type row = thread_in_grid(); row < rows; row += threads_in_grid()) {
    const size_type start = offset(row), end = offset(row + 1);
    Row made = {(size_type)form.pool + start * form.stride, end - start};
    if (start > end || end > limit || made.length > form.longest) {
      atomicMax(verdict, ~row);
      made = {(size_type)form.pool, 0};
    }
    write_descriptor(form, first + row * stride, made);
  }
}
#endif
