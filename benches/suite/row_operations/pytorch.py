"""Times PyTorch and cuSPARSE on rows, and prints a line of `name ms` for each result that is right.

Each argument is a folder, which holds `lengths` and `values` as 32-bit integers.
"""

import statistics
import sys
from collections.abc import Callable
from pathlib import Path

import torch

# Past this a dense matrix, which nested tensors make on the way, is out of reach.
MOST_CELLS = 2**31


def load(path: Path) -> torch.Tensor:
    return torch.frombuffer(bytearray(path.read_bytes()), dtype=torch.int32).cuda()


def report(name: str, work: Callable[[], torch.Tensor], wanted: torch.Tensor, slack: float) -> None:
    torch.testing.assert_close(work().reshape(-1).double(), wanted, rtol=1e-2, atol=slack)
    samples: list[float] = []
    while len(samples) < 3 or (sum(samples) < 20 and len(samples) < 25):
        events = [torch.cuda.Event(enable_timing=True) for _ in range(2)]
        events[0].record()
        for _ in range(10):
            work()
        events[1].record()
        torch.cuda.synchronize()
        samples.append(events[0].elapsed_time(events[1]) / 10)
    print(name, statistics.median(samples))


def time_rivals(folder: Path) -> None:
    lengths, values = load(folder / "lengths").long(), load(folder / "values").float()
    rows, width, logits = len(lengths), int(lengths.max()), values / 100
    offsets = torch.nn.functional.pad(lengths.cumsum(0), (1, 0))
    row_of = torch.arange(rows, device="cuda").repeat_interleave(lengths)
    place_of = torch.arange(len(values), device="cuda") - offsets[row_of]

    def by_row(numbers: torch.Tensor, how: str) -> torch.Tensor:
        return numbers.new_zeros(rows).scatter_reduce_(0, row_of, numbers, how, include_self=False)

    def scattered_softmax(numbers: torch.Tensor) -> torch.Tensor:
        powers = torch.exp(numbers - by_row(numbers, "amax")[row_of])
        return powers / powers.new_zeros(rows).index_add_(0, row_of, powers)[row_of]

    matrix = torch.sparse_csr_tensor(offsets.int(), place_of.int(), values, (rows, width))
    ones = values.new_ones(width)
    report("spmv", lambda: torch.mv(matrix, ones), by_row(values.double(), "sum"), 0.5)
    shares = scattered_softmax(logits.double())
    report("scattered-softmax", lambda: scattered_softmax(logits), shares, 0)
    if rows * width < MOST_CELLS:
        nested = torch.nested.nested_tensor_from_jagged(logits.unsqueeze(1), offsets, max_seqlen=width)
        report("nested-softmax", lambda: torch.softmax(nested, 1).values(), shares, 0)
        dense = shares.new_full((rows * width,), -1)
        dense[row_of * width + place_of] = logits.double()
        report("nested-pad", lambda: nested.to_padded_tensor(-1), dense, 0)


if __name__ == "__main__":
    for name in sys.argv[1:]:
        print("workload", Path(name).name)
        time_rivals(Path(name))
