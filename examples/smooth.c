/* A library for Python. Its loop goes one element too far. */
void smooth(double* values, int count) {
  for (int index = 1; index <= count; ++index) values[index] = values[index - 1] / 2;
}
