#!/usr/bin/env bash
# Writes topol.tpr: 20 steps for 512 argon atoms on a lattice.
set -euo pipefail
cat >topol.top <<END
[ defaults ]
1 2
[ atomtypes ]
AR 39.95 0 A 0.34 1
[ moleculetype ]
AR 0
[ atoms ]
1 AR 1 AR AR 1 0
[ system ]
argon
[ molecules ]
AR 512
END
printf '%s\n' nsteps=20 dt=0.005 gen-vel=yes gen-seed=12 gen-temp=90 ld-seed=12 >grompp.mdp
awk 'BEGIN {
  print "argon\n512"
  for (i = 0; i < 512; i++)
    printf "%5dAR      AR%5d%8.3f%8.3f%8.3f\n", i + 1, i + 1, i % 8 / 2, int(i / 8) % 8 / 2, int(i / 64) / 2
  print "4 4 4"
}' >conf.gro
gmx -quiet grompp >&2
