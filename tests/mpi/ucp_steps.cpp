// A plugin that opens a UCX context with no MPI, as NCCL's does.
#include <dlfcn.h>
#include <ucp/api/ucp.h>

extern "C" {

int open_ucx_context() {
  ucp_params_t parameters{};
  parameters.field_mask = UCP_PARAM_FIELD_FEATURES;
  parameters.features = UCP_FEATURE_TAG;
  ucp_context_h context = nullptr;
  if (ucp_init(&parameters, nullptr, &context) != UCS_OK) return 1;
  // Only the copy of UCX that has made a context can end it.
  ucp_cleanup(context);
  return ucp_init(&parameters, nullptr, &context) == UCS_OK ? 0 : 1;
}
}
