// A provider of some release whose private data is not laid out as in any that is known.
extern "C" const char* fi_prov_ini() { return "mr_cache_max_count"; }
