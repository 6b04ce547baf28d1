"""Runs a LAMMPS script and then overruns its array of positions, to get that block's watch id."""

import ctypes
import sys

lammps = ctypes.CDLL("liblammps.so.0", ctypes.RTLD_GLOBAL)
lammps.lammps_open_no_mpi.restype = ctypes.c_void_p
lammps.lammps_extract_atom.restype = ctypes.POINTER(ctypes.c_void_p)
words = (ctypes.c_char_p * 5)(b"lmp", b"-screen", b"none", b"-log", b"none")
instance = ctypes.c_void_p(lammps.lammps_open_no_mpi(len(words), words, None))
lammps.lammps_file(instance, sys.argv[1].encode())
positions = lammps.lammps_extract_atom(instance, b"x")[0]
size = ctypes.CDLL(None).malloc_usable_size(ctypes.c_void_p(positions))
ctypes.memset(positions + size, 0, 8)
lammps.lammps_close(instance)
