#include "kernels/weight_buffer.h"

#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <cstdint>
#include <mutex>
#include <string_view>

#include <ggml-backend-impl.h>
#include <ggml-cpu.h>
#include <traits.h>

#include "kernels/operations.h"
#include "kernels/team.h"

namespace surefoot::kernels {
namespace {

// Mapped pages are given up in pieces of this size, so that no large matrix is ever in memory twice.
constexpr std::size_t release_bytes = std::size_t{1} << 21;

thread_local bool packing = false;

ggml_backend_buffer_type_t buffer_type();

std::optional<PackedMatrix> packed_shape(const ggml_tensor& tensor) {
    const auto* traits = std::ranges::find(format_traits, ggml_type_name(tensor.type), &FormatTraits::name);
    if (traits == format_traits.end() || !ggml_is_matrix(&tensor) || tensor.view_src != nullptr) return std::nullopt;
    return PackedMatrix{.format = static_cast<WeightFormat>(traits - format_traits.begin()),
                        .rows = static_cast<std::size_t>(tensor.ne[1]),
                        .columns = static_cast<std::size_t>(tensor.ne[0]),
                        .data = static_cast<std::byte*>(tensor.data)};
}

// Gives the advice for the whole pages within a range, and returns how many bytes of the range that leaves behind it.
std::size_t advise(const std::byte* data, std::size_t bytes, int advice) {
    const auto page = static_cast<std::size_t>(sysconf(_SC_PAGESIZE));
    const std::size_t skip = (page - reinterpret_cast<std::uintptr_t>(data) % page) % page;
    if (bytes < skip + page) return 0;
    const std::size_t length = (bytes - skip) / page * page;
    madvise(const_cast<std::byte*>(data + skip), length, advice);
    return skip + length;
}

// llama.cpp passes a whole tensor: its mapped file, or a buffer that it discards.
void set_tensor(ggml_backend_buffer_t /*buffer*/, ggml_tensor* tensor, const void* data, std::size_t offset,
                std::size_t size) {
    const std::optional<PackedMatrix> matrix = packed_shape(*tensor);
    GGML_ASSERT(matrix && offset == 0 && size == ggml_nbytes(tensor));
    const auto* source = static_cast<const std::byte*>(data);
    std::size_t released = 0;
    for (std::size_t panel = 0; panel < matrix->panels(); ++panel) {
        pack_panel(*matrix, panel, source);
        const std::size_t done = std::min(size, (panel + 1) * panel_rows * matrix->row_bytes());
        if (done == size || done - released >= release_bytes) {
            released += advise(source + released, done - released, MADV_DONTNEED);
        }
    }
}

ggml_backend_buffer_t allocate(ggml_backend_buffer_type_t type, std::size_t size) {
    ggml_backend_buffer_t buffer = ggml_backend_buft_alloc_buffer(ggml_backend_cpu_buffer_type(), size);
    if (buffer == nullptr) return nullptr;
#ifdef MADV_HUGEPAGE
    // Every step walks through all the weights, and small pages would cost a TLB miss for each 4 KB.
    advise(static_cast<const std::byte*>(ggml_backend_buffer_get_base(buffer)), size, MADV_HUGEPAGE);
#endif
    buffer->buft = type;
    buffer->iface.set_tensor = set_tensor;
    buffer->iface.get_tensor = nullptr;
    buffer->iface.cpy_tensor = nullptr;
    return buffer;
}

class Extension final : public ggml::cpu::extra_buffer_type {
public:
    // llama.cpp asks this to place each weight, which has no data yet, and later to schedule each operation.
    bool supports_op(ggml_backend_dev_t /*device*/, const ggml_tensor* op) override {
        const std::optional<PackedMatrix> weights = packed_matrix(*op->src[0]);
        if (!weights || (weights->data == nullptr && !packing)) return false;
        // Holding the embeddings here lets a tied output layer be the same tensor.
        if (op->op == GGML_OP_GET_ROWS) {
            return weights->data != nullptr || std::string_view(op->src[0]->name) == "token_embd.weight";
        }
        return op->op == GGML_OP_MUL_MAT && op->src[1]->type == GGML_TYPE_F32;
    }

    // ggml asks this about every node of every context. Only a Dispatcher sets `extra` on nodes of these kinds.
    ggml::cpu::tensor_traits* get_tensor_traits(const ggml_tensor* op) override {
        return has_kernel(op->op) ? static_cast<ggml::cpu::tensor_traits*>(op->extra) : nullptr;
    }
};

ggml_backend_buffer_type_t buffer_type() {
    static Extension extension;
    static ggml_backend_buffer_type type{
        .iface = {.get_name = [](ggml_backend_buffer_type_t) { return "SUREFOOT"; },
                  .alloc_buffer = allocate,
                  .get_alignment = [](ggml_backend_buffer_type_t) { return cache_line; },
                  .get_alloc_size =
                      [](ggml_backend_buffer_type_t, const ggml_tensor* tensor) {
                          const std::optional<PackedMatrix> matrix = packed_shape(*tensor);
                          return matrix ? matrix->bytes() : ggml_nbytes(tensor);
                      }},
        .device = ggml_backend_reg_dev_get(ggml_backend_cpu_reg(), 0),
        .context = static_cast<ggml::cpu::extra_buffer_type*>(&extension)};
    return &type;
}

}  // namespace

void register_with_ggml() {
    static std::once_flag once;
    std::call_once(once, [] {
        // llama.cpp gives a weight to the first type that takes it, and ggml's own repacking is on this list.
        std::vector<ggml_backend_buffer_type_t>& types = ggml_backend_cpu_get_extra_buffer_types();
        types.insert(types.begin(), buffer_type());
    });
}

PackingScope::PackingScope() { packing = true; }

PackingScope::~PackingScope() { packing = false; }

std::optional<PackedMatrix> packed_matrix(const ggml_tensor& tensor) {
    if (tensor.buffer == nullptr || tensor.buffer->buft != buffer_type()) return std::nullopt;
    return packed_shape(tensor);
}

}  // namespace surefoot::kernels
