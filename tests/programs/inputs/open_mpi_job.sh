#!/usr/bin/env bash
# A batch script: the launcher is checked too.
set -euo pipefail
mkdir results
$MPIRUN -n 2 lmp -in argon.lmp -screen none -log results/log
grep --count Neighbor results/log
