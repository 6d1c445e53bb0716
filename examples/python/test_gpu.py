"""`cunest_demo` on a GPU, against PyTorch and CuPy. Run `python -m unittest test_gpu` in this folder."""

import gc
import importlib.util
import random
import unittest

from cunest_demo import Batch, Particles, bytes_in_use, sort_rows

if Batch([]).values().__dlpack_device__()[0] == 1 or not importlib.util.find_spec("torch"):
    raise unittest.SkipTest("these need a GPU and PyTorch")
import torch


def seeded_rows(count):
    rng = random.Random(count)
    return [[float(rng.randrange(-99, 99)) for _ in range(rng.choice([0, 3, 40, 900]))] for _ in range(count)]


class OnTheGpu(unittest.TestCase):
    def tearDown(self):
        gc.collect()
        self.assertEqual(bytes_in_use(), 0)

    def test_a_nested_tensor_lies_in_the_arena_and_outlives_the_batch(self):
        rows = seeded_rows(5000)
        with torch.cuda.stream(torch.cuda.Stream()):
            batch = Batch(rows)
            values, offsets = torch.from_dlpack(batch.values()), torch.from_dlpack(batch.offsets())
            nested = torch.nested.nested_tensor_from_jagged(values.unsqueeze(1), offsets, min_seqlen=0, max_seqlen=900)
            self.assertEqual(nested.values().data_ptr(), batch.address)
            del batch, values, offsets
            other = Batch([[7.0] * len(row) for row in rows])
            self.assertEqual(nested.sum(dim=1).flatten().tolist(), [sum(row) for row in rows])
            self.assertNotEqual(nested.values().data_ptr(), other.address)

    def test_rows_of_pytorch_are_sorted_after_its_queued_work(self):
        rows = seeded_rows(2000)
        with torch.cuda.stream(torch.cuda.Stream()):
            offsets = torch.tensor([0] + [len(row) for row in rows], device="cuda").cumsum(0)
            values = torch.tensor([-value for row in rows for value in row], device="cuda")
            sort_rows(offsets, values)
            torch.cuda._sleep(200_000_000)
            batch = sort_rows(offsets, values.neg_())
            self.assertEqual(torch.from_dlpack(batch.values()).tolist(), [x for row in rows for x in sorted(row)])
            self.assertTrue(torch.equal(torch.from_dlpack(batch.offsets()), offsets))

    def test_wrong_tensors_are_refused(self):
        offsets, values = torch.tensor([0, 1, 3], device="cuda"), torch.ones(6, device="cuda")
        for arguments, message in [
            ((offsets.flip(0), values), "fall from 3 to 1"),
            ((offsets * 3, values), "run to 9"),
            ((offsets, values.double()), "holds float64"),
            ((offsets, values[::2]), "strides"),
            ((offsets, values.reshape(2, 3)), "shape"),
            ((offsets, values.cpu()), "host's memory"),
        ]:
            self.assertRaisesRegex(ValueError, message, sort_rows, *arguments)

    @unittest.skipUnless(importlib.util.find_spec("cupy"), "this needs CuPy")
    def test_cupy_reads_a_field_with_a_stride(self):
        import cupy

        rows = [[{"mass": place / 2, "charge": row - place} for place in range(row)] for row in range(50)]
        with cupy.cuda.Stream(non_blocking=True):
            charges = cupy.from_dlpack(Particles(rows).charges())
            self.assertEqual(charges.strides, (8,))
            self.assertEqual((charges * 2).tolist(), [2 * each["charge"] for row in rows for each in row])

    def test_exports_leak_nothing(self):
        # Free memory is the whole card's, so no other process may allocate meanwhile.
        def free_after(exports):
            for _ in range(exports):
                total = torch.from_dlpack(Batch([[1.0] * 1000]).values()).sum()
            self.assertEqual(total.item(), 1000)
            return torch.cuda.mem_get_info()[0]

        before = free_after(10)
        self.assertGreaterEqual(free_after(10_000), before - (2 << 20))
