// A fault in a template of the standard library, within an inlined call. A test names its lines.
#include <algorithm>

struct field {
  int* cells;

  void clear(int count) const { std::fill(cells, cells + count, count); }
};

[[gnu::noinline]] int advance(field& it, int count) {
  it.clear(count);
  return count;
}

int main(int argc, char** /*argv*/) {
  field empty{reinterpret_cast<int*>(8L * argc)};
  return advance(empty, argc) + 1;
}
