#include "model/cleared_buffers.h"

#include <ggml-backend.h>

#include <cstdint>

#include "kernels/weight_buffer.h"

namespace surefoot {
namespace {

thread_local bool outputs_untouched = false;

}  // namespace

LeaveOutputsUntouched::LeaveOutputsUntouched() { outputs_untouched = true; }

LeaveOutputsUntouched::~LeaveOutputsUntouched() { outputs_untouched = false; }

}  // namespace surefoot

#ifdef SUREFOOT_WRAPS_CLEAR
extern "C" void __real_ggml_backend_buffer_clear(ggml_backend_buffer_t buffer, std::uint8_t value);

extern "C" void __wrap_ggml_backend_buffer_clear(ggml_backend_buffer_t buffer, std::uint8_t value) {
    if (surefoot::outputs_untouched) return;
    if (ggml_backend_buffer_is_host(buffer)) surefoot::kernels::prefer_huge_pages(*buffer);
    __real_ggml_backend_buffer_clear(buffer, value);
}
#endif
