// A stand-in for a second copy of UCX, as a Python package bundles one. Its context never opens.
extern "C" int ucp_init_version() { return -1; }
