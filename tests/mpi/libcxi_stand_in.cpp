// A stand-in for as much of libcxi, the library of Slingshot's driver, as libfabric's real cxi
// provider needs to open a domain and to register memory. It counts the registrations.
#include <sys/syscall.h>
#include <unistd.h>

#include <cerrno>
#include <cstdint>
#include <cstring>

namespace {

/// `struct cxil_devinfo`. The package's header needs another that it does not have.
struct device {
  unsigned number = 0, address = 1, process_bits = 9, processes = 512, granule = 256;
  unsigned least_free_shift = 0, rendezvous_index = 255;
  char name[14] = "cxi0", driver[9] = "cxi_ss1";
  unsigned vendor = 0, model = 0, revision = 0, protocol = 0, platform = 1;
  std::uint16_t resources[8] = {2048, 1024, 512, 2048, 2048, 1022, 2048, 16384};
  std::uint16_t pci_domain = 0;
  std::uint8_t pci_bus = 0xc5, pci_device = 0, pci_function = 0;
  std::size_t largest_packet = 2048, speed = 200000;
  char later[128] = {};
};

struct {
  unsigned count = 1;
  device only;
} devices;

/// `struct cxi_md`.
struct region {
  std::uintptr_t address_for_device, begin;
  std::size_t size;
  char later[40];
};

long empty_record[16];
int registrations = 0;

int give(void** result, void* value) {
  *result = value;
  return 0;
}

}  // namespace

extern "C" {

int cxi_registrations() { return registrations; }

int cxil_map(void*, std::uintptr_t begin, std::size_t size, unsigned, void*, void** result) {
  const std::uintptr_t first = begin / 4096 * 4096;
  ++registrations;
  return give(result, new region{first, first, (begin + size - first + 4095) / 4096 * 4096, {}});
}

int cxil_unmap(region* gone) {
  delete gone;
  return 0;
}

int cxil_get_device_list(void** result) { return give(result, &devices); }
int cxil_open_device(unsigned, void** result) { return give(result, &devices.only); }
int cxil_get_svc_list(void*, void** result) { return give(result, empty_record); }
int cxil_alloc_lni(void*, void** result) { return give(result, empty_record); }

int cxil_get_svc(void*, unsigned, void* service) {
  std::memset(service, 0, 64);
  return 0;
}

int cxil_get_amo_remap_to_pcie_fadd(void*, int* operation) {
  *operation = -1;
  return 0;
}

int cxil_get_svc_rsrc_use() { return -ENOSYS; }
int cxil_svc_get_vni_range() { return -ENOSYS; }
int cxil_svc_get_netns() { return -ENOSYS; }
int cxil_destroy_lni() { return 0; }
void cxil_close_device() {}
void cxil_free_device_list() {}
void cxil_free_svc_list() {}

/// The provider wants an interface that is up at the device's PCI address, so loopback gets that.
ssize_t readlink(const char* path, char* target, std::size_t room) noexcept {
  if (std::strcmp(path, "/sys/class/net/lo/device") != 0)
    return syscall(SYS_readlinkat, -100, path, target, room);
  return stpncpy(target, "0000:c5:00.0", room) - target;
}
}
