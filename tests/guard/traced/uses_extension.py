"""uses_extension.py FOLDER overrun|underrun|stale|none COUNT"""

import sys

from mpi4py import MPI

sys.path.insert(0, sys.argv[1])
import extension  # type: ignore[import]

is_last = MPI.COMM_WORLD.rank + 1 == MPI.COMM_WORLD.size
for turn in range(20):
    extension.step(sys.argv[2] if is_last and turn == 7 else "none", int(sys.argv[3]))
MPI.COMM_WORLD.barrier()
