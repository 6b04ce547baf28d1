/* A Python extension with one function, step(bug, count). */
#include <Python.h>

__attribute__((noinline)) static void set(volatile double* array, long index) {
  array[index] = 1.5; /* [written] */
}

static PyObject* step(PyObject* self, PyObject* arguments) {
  const char* bug = 0;
  long count = 0;
  (void)self;
  if (!PyArg_ParseTuple(arguments, "sl", &bug, &count)) return 0;
  double* volatile array = PyMem_Malloc((size_t)count * sizeof(double)); /* [allocated] */
  set(array, strcmp(bug, "overrun") == 0 ? count : strcmp(bug, "underrun") == 0 ? -1 : 0);
  PyMem_Free(array); /* [freed] */
  if (strcmp(bug, "stale") == 0) set(array, 0);
  Py_RETURN_NONE;
}

PyMODINIT_FUNC PyInit_extension(void) {
  static PyMethodDef methods[] = {{"step", step, METH_VARARGS, 0}, {0, 0, 0, 0}};
  static PyModuleDef module = {PyModuleDef_HEAD_INIT, "extension", 0, -1, methods, 0, 0, 0, 0};
  return PyModule_Create(&module);
}
