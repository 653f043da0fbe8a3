#include "kernels/weight_buffer.h"

#include <unistd.h>

#include <algorithm>
#include <array>
#include <cstdint>
#include <deque>
#include <mutex>
#include <string_view>

#include <ggml-backend-impl.h>
#include <ggml-cpu.h>
#include <traits.h>

#include "base/os/os.h"
#include "kernels/operations.h"
#include "kernels/team.h"

namespace surefoot::kernels {
namespace {

// Mapped pages are given up in pieces of this size, so that no large matrix is ever in memory twice.
constexpr std::size_t release_bytes = std::size_t{1} << 21;

thread_local bool packing = false;
thread_local std::optional<std::uint64_t> bytes_left;

ggml_backend_buffer_type_t buffer_type();

std::optional<QuantizedMatrix> shape_of(const ggml_tensor& tensor, bool packed) {
    // This runs for each product of each step.
    static const auto formats = [] {
        std::array<std::optional<WeightFormat>, GGML_TYPE_COUNT> table;
        for (std::size_t type = 0; type < table.size(); ++type) {
            const char* name = ggml_type_name(static_cast<ggml_type>(type));
            const auto* traits = std::ranges::find(format_traits, name != nullptr ? name : "", &FormatTraits::name);
            if (traits != format_traits.end()) table[type] = static_cast<WeightFormat>(traits - format_traits.begin());
        }
        return table;
    }();
    const std::optional<WeightFormat> format = formats[tensor.type];
    if (!format || tensor.ne[3] != 1 || tensor.view_src != nullptr) return std::nullopt;
    return QuantizedMatrix{.format = *format,
                           .rows = extent(tensor, 1),
                           .columns = extent(tensor, 0),
                           .data = static_cast<const std::byte*>(tensor.data),
                           .packed = packed};
}

// Gives the advice for the whole pages within a range, and returns how many bytes of the range that leaves behind it.
std::size_t advise(const std::byte* data, std::size_t bytes, void (*advice)(const void*, std::size_t)) {
    const auto page = static_cast<std::size_t>(sysconf(_SC_PAGESIZE));
    const std::size_t skip = (page - reinterpret_cast<std::uintptr_t>(data) % page) % page;
    if (bytes < skip + page) return 0;
    const std::size_t length = (bytes - skip) / page * page;
    advice(data + skip, length);
    return skip + length;
}

// llama.cpp passes a whole tensor: its mapped file, or a buffer that it discards.
void set_tensor(ggml_backend_buffer_t /*buffer*/, ggml_tensor* tensor, const void* data, std::size_t offset,
                std::size_t size) {
    std::optional<QuantizedMatrix> source = shape_of(*tensor, false);
    GGML_ASSERT(source && offset == 0 && size == ggml_nbytes(tensor));
    const std::byte* released = source->data = static_cast<const std::byte*>(data);
    const std::byte* end = released + size;
    auto* packed = static_cast<std::byte*>(tensor->data);
    for (std::size_t index = 0; index < extent(*tensor, 2); ++index) {
        const QuantizedMatrix matrix = source->expert(index);
        for (std::size_t panel = 0; panel < matrix.panels(); ++panel, packed += matrix.panel_bytes()) {
            pack_panel(matrix, panel, packed);
            const std::byte* done = matrix.data + std::min(matrix.bytes(), (panel + 1) * matrix.panel_bytes());
            const auto bytes = static_cast<std::size_t>(done - released);
            if (done == end || bytes >= release_bytes) released += advise(released, bytes, os::release_pages);
        }
    }
}

ggml_backend_buffer_t allocate(ggml_backend_buffer_type_t type, std::size_t size) {
    ggml_backend_buffer_t buffer = ggml_backend_buft_alloc_buffer(ggml_backend_cpu_buffer_type(), size);
    if (buffer == nullptr) return nullptr;
    // Every step walks through all the weights, and small pages would cost a TLB miss for each 4 KB.
    prefer_huge_pages(*buffer);
    buffer->buft = type;
    buffer->iface.set_tensor = set_tensor;
    buffer->iface.get_tensor = nullptr;
    buffer->iface.cpy_tensor = nullptr;
    return buffer;
}

bool is_packed(const ggml_tensor& tensor) { return tensor.buffer != nullptr && tensor.buffer->buft == buffer_type(); }

// Spends the budget, if the answer is yes.
bool may_pack(const ggml_tensor& op) {
    if (!bytes_left) return packing;
    if (op.op == GGML_OP_MUL_MAT_ID || ggml_nbytes(op.src[0]) > *bytes_left) return false;
    *bytes_left -= ggml_nbytes(op.src[0]);
    return true;
}

// Stands before one of ggml's own repacking types, which would otherwise copy the weights that we leave mapped.
class Restraint final : public ggml::cpu::extra_buffer_type {
public:
    explicit Restraint(ggml_backend_buffer_type& type) : inner_(static_cast<extra_buffer_type*>(type.context)) {
        type.context = static_cast<extra_buffer_type*>(this);
    }

    bool supports_op(ggml_backend_dev_t device, const ggml_tensor* op) override {
        return !bytes_left && inner_->supports_op(device, op);
    }

    ggml::cpu::tensor_traits* get_tensor_traits(const ggml_tensor* op) override {
        return inner_->get_tensor_traits(op);
    }

private:
    extra_buffer_type* inner_;
};

class Extension final : public ggml::cpu::extra_buffer_type {
public:
    // llama.cpp asks this to place each weight, which has no data yet, and later to schedule each operation.
    bool supports_op(ggml_backend_dev_t /*device*/, const ggml_tensor* op) override {
        const ggml_tensor& weights = *op->src[0];
        if (!is_packed(weights) || !shape_of(weights, true)) return false;
        const bool placing = weights.data == nullptr;
        // Holding the embeddings here lets a tied output layer be the same tensor.
        const bool lookup =
            op->op == GGML_OP_GET_ROWS && (!placing || std::string_view(weights.name) == "token_embd.weight");
        return (lookup || is_product(*op)) && (!placing || may_pack(*op));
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
                          const std::optional<QuantizedMatrix> matrix = shape_of(*tensor, true);
                          return matrix ? matrix->bytes() * extent(*tensor, 2) : ggml_nbytes(tensor);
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
        // Never destroyed, since ggml points to them until the process ends.
        static auto& restraints = *new std::deque<Restraint>;
        for (ggml_backend_buffer_type_t type : types) restraints.emplace_back(*type);
        types.insert(types.begin(), buffer_type());
    });
}

void prefer_huge_pages(ggml_backend_buffer& buffer) {
    advise(static_cast<const std::byte*>(ggml_backend_buffer_get_base(&buffer)), buffer.size, os::prefer_huge_pages);
}

PackingScope::PackingScope(std::optional<std::uint64_t> budget) {
    packing = true;
    bytes_left = budget;
}

PackingScope::~PackingScope() {
    packing = false;
    bytes_left.reset();
}

std::optional<QuantizedMatrix> quantized_matrix(const ggml_tensor& tensor) {
    if (!is_packed(tensor) && !is_plain_weights(tensor)) return std::nullopt;
    return shape_of(tensor, is_packed(tensor));
}

bool is_plain_weights(const ggml_tensor& tensor) {
    return tensor.buffer != nullptr && ggml_backend_buffer_is_host(tensor.buffer) &&
           ggml_backend_buffer_get_usage(tensor.buffer) == GGML_BACKEND_BUFFER_USAGE_WEIGHTS && tensor.ne[3] == 1 &&
           ggml_is_contiguous(&tensor);
}

}  // namespace surefoot::kernels
