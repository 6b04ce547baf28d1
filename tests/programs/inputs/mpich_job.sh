#!/usr/bin/env bash
# A batch script that builds its program first.
set -euo pipefail
mpif90.mpich ranks.f90 -o ranks
mpiexec.mpich -launcher fork -hosts 127.0.0.1 -iface lo -n 2 ./ranks
