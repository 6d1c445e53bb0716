"""`cunest_demo` on the host, against NumPy. Run `python -m unittest test_host` in this folder."""

import gc
import unittest

import numpy
from cunest_demo import Batch, Particles, bytes_in_use


class OnTheHost(unittest.TestCase):
    def tearDown(self):
        gc.collect()
        self.assertEqual(bytes_in_use(), 0)

    def test_arrays_lie_in_the_arena_and_outlive_the_batch(self):
        batch = Batch([[1.0, 2.5], [], [3, 4, 5]], on_host=True)
        values, offsets = numpy.from_dlpack(batch.values()), numpy.from_dlpack(batch.offsets())
        self.assertEqual((values.ctypes.data, len(batch)), (batch.address, 3))
        del batch
        others = [Batch([[9.0] * 2, [], [9.0] * 3], on_host=True) for _ in range(10)]
        self.assertEqual((values.dtype, offsets.dtype, len(others)), (numpy.float32, numpy.int64, 10))
        self.assertEqual((values.tolist(), offsets.tolist()), ([1, 2.5, 3, 4, 5], [0, 2, 2, 5]))

    def test_no_rows_and_empty_rows(self):
        for rows in [], [[], []]:
            batch = Batch(rows, on_host=True)
            self.assertEqual(numpy.from_dlpack(batch.values()).shape, (0,))
            self.assertEqual(numpy.from_dlpack(batch.offsets()).tolist(), [0] * (len(rows) + 1))

    def test_a_field_has_a_stride(self):
        rows = [[{"mass": 0.5, "charge": -1}], [{"mass": 1.5, "charge": 2}, {"mass": 2.5, "charge": 0}]]
        particles = Particles(rows, on_host=True)
        masses, charges = numpy.from_dlpack(particles.masses()), numpy.from_dlpack(particles.charges())
        self.assertEqual((masses.tolist(), charges.tolist()), ([0.5, 1.5, 2.5], [-1, 2, 0]))
        self.assertEqual((charges.strides, charges.ctypes.data - masses.ctypes.data), ((8,), 4))

    def test_exports_leak_nothing_whether_they_are_taken_or_not(self):
        for _ in range(10_000):
            values = Batch([[1.0]], on_host=True).values()
            held = numpy.from_dlpack(values), values.__dlpack__(), values.__dlpack__(max_version=(1, 0))
        del values
        self.assertGreater(bytes_in_use(), 0)
        del held

    def test_bad_input_is_an_exception(self):
        for rows in [["a"]], [1.0], None:
            self.assertRaises(TypeError, Batch, rows)
        values = Batch([[1.0]], on_host=True).values()
        self.assertRaises(BufferError, values.__dlpack__, dl_device=(2, 0))
        self.assertRaises(ValueError, values.__dlpack__, stream=1)
