// A caller of one GPU's free. Without a device the call only fails.
extern "C" {

int cuMemFree_v2(unsigned long long block);
int zeMemFree(void* context, void* block);

int free_on_gpu() {
#ifdef LEVEL_ZERO
  zeMemFree(nullptr, nullptr);
#else
  cuMemFree_v2(4096);
#endif
  return 0;
}
}
