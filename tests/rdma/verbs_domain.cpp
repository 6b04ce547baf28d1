// A library that talks to the device by itself, as an I/O library may. On loading it opens a verbs
// domain of libfabric, which starts a registration cache.
#include <dlfcn.h>
#include <rdma/fi_domain.h>
#include <unistd.h>

#include <cstdint>
#include <cstdio>
#include <cstring>

#ifdef BY_DLOPEN
#define FROM_LIBFABRIC(name) \
  reinterpret_cast<decltype(&(name))>(dlsym(dlopen("libfabric.so.1", RTLD_NOW), #name))
#else
#define FROM_LIBFABRIC(name) name
#endif

__attribute__((constructor)) static void open_domain() {
  fi_info* hints = FROM_LIBFABRIC(fi_dupinfo)(nullptr);
  hints->mode = ~std::uint64_t{0};
  hints->ep_attr->type = FI_EP_MSG;
  hints->fabric_attr->prov_name = strdup("verbs");
  hints->domain_attr->mr_mode = FI_MR_LOCAL | FI_MR_VIRT_ADDR | FI_MR_ALLOCATED | FI_MR_PROV_KEY;
  fi_info* found = nullptr;
  fid_fabric* fabric = nullptr;
  fid_domain* domain = nullptr;
  int status = FROM_LIBFABRIC(fi_getinfo)(FI_VERSION(1, 17), nullptr, nullptr, 0, hints, &found);
  if (status == 0) status = FROM_LIBFABRIC(fi_fabric)(found->fabric_attr, &fabric, nullptr);
  if (status == 0) status = fi_domain(fabric, found, &domain, nullptr);
  if (status == 0) return;
  std::fprintf(stderr, "no verbs domain: error %d\n", status);
  _exit(2);
}
