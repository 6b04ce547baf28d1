// A stand-in for a second copy of UCX, as a Python package bundles one, and with USER a plugin that
// reaches its copy by a tail call. Each copy answers with its own number.
extern "C" int ucp_init_version();

#ifdef USER
extern "C" int USER() { return ucp_init_version(); }
#else
extern "C" int ucp_init_version() { return ANSWER; }
#endif
