"""A five-point stencil, each step of which makes and drops several arrays of 2 MB."""

import numpy

field = numpy.ones((512, 512))
for _ in range(600):
    field[1:-1, 1:-1] = (field[:-2, 1:-1] + field[2:, 1:-1] + field[1:-1, :-2] + field[1:-1, 2:]) / 4
