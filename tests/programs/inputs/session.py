# mypy: ignore-errors
"""What a scientist's Python does: several runtimes of OpenMP and C++ may come with it, and MPI."""
import numpy
import scipy.linalg
import scipy.sparse.linalg
from mpi4py import MPI
from sklearn.cluster import KMeans

points = numpy.random.default_rng(0).random((200, 8))
scipy.linalg.svd(points)
KMeans(3, n_init=1, random_state=0).fit(points)
print("sum", MPI.COMM_WORLD.allreduce(1))
