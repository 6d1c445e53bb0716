"""Has the example `events` read pyarrow's Parquet, and pyarrow read the pairs that it saves."""

import math
import subprocess
import sys
import tempfile
from pathlib import Path

import pyarrow
import pyarrow.parquet


def muon(pt, phi, charge):
    return {"pt": pt, "eta": 0.0, "phi": phi, "charge": charge}


# Two muons back to back have the mass 2 * sqrt(pt1 * pt2).
events = [
    [muon(45.0, 0.0, 1), muon(45.0, math.pi, -1)],
    [],
    [muon(40.0, 0.0, 1), muon(40.0, math.pi, -1), muon(62.5, math.pi, -1)],
]
with tempfile.TemporaryDirectory() as folder:
    source, out = Path(folder, "events.parquet"), Path(folder, "pairs.parquet")
    pyarrow.parquet.write_table(pyarrow.table({"muons": events}), source)
    subprocess.run([sys.argv[1], source, "--out", out], check=True)
    saved = pyarrow.parquet.read_table(out)

saved.validate(full=True)
found = [[(pair["first"], pair["second"], pair["mass"]) for pair in row] for row in saved["pairs"].to_pylist()]
assert found == [[(0, 1, 90.0)], [], [(0, 1, 80.0), (0, 2, 100.0)]], found
print("pyarrow reads the saved pairs")
