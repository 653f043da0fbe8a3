// Usage: marked_products TOKENS FORMAT...
// For each format, computes a product of 256 rows and 1024 columns on our kernels and then on llama.cpp's, on one
// thread and between marks that count_instructions.py finds. Both include the rounding of the activations, and the
// second has llama.cpp's repacking wherever that applies.
#include <algorithm>
#include <string>
#include <vector>

#include <fmt/core.h>
#include <ggml-alloc.h>
#include <ggml-backend.h>
#include <ggml-cpp.h>

#include "kernels/product.h"

extern "C" [[gnu::noinline]] void surefoot_mark() { asm volatile("" ::: "memory"); }

namespace surefoot::kernels {
namespace {

constexpr std::size_t rows = 256;
constexpr std::size_t columns = 1024;
constexpr std::byte filler{0x2C};  // the count does not depend on the values

template <class Work>
void between_marks(const Work& work) {
    work();  // the first time allocates
    surefoot_mark();
    work();
    surefoot_mark();
}

void mark_ours(WeightFormat format, std::size_t tokens) {
    const InstructionSet& set = *chosen_instruction_set();
    QuantizedMatrix matrix{format, rows, columns};
    const std::vector<std::byte> weights(matrix.bytes(), filler);
    matrix.data = weights.data();
    const std::vector<float> input(columns, 0.5F);
    const std::vector<const float*> inputs(tokens, input.data());
    std::vector<ActivationStrip> activations(strips_for(columns, tokens));
    std::vector<float> output(tokens * rows);
    Routing routing;
    between_marks([&] {
        routing.in_order(inputs);
        quantize(set, matrix, routing, activations.data(), Team{});
        multiply(set, matrix, routing, activations.data(), output.data(), nullptr, Team{});
    });
}

// The first of the CPU's special buffer types that takes the product, as llama.cpp chooses it.
ggml_backend_buffer_type_t buffer_type_for(ggml_backend_dev_t cpu, ggml_tensor& product) {
    const auto special_types = reinterpret_cast<ggml_backend_dev_get_extra_bufts_t>(
        ggml_backend_reg_get_proc_address(ggml_backend_dev_backend_reg(cpu), "ggml_backend_dev_get_extra_bufts"));
    for (ggml_backend_buffer_type_t* type = special_types(cpu); *type != nullptr; ++type) {
        const ggml_backend_buffer_ptr trial(ggml_backend_buft_alloc_buffer(*type, 0));
        product.src[0]->buffer = trial.get();
        const bool takes = ggml_backend_dev_supports_op(cpu, &product);
        product.src[0]->buffer = nullptr;
        if (takes) return *type;
    }
    return ggml_backend_dev_buffer_type(cpu);
}

void mark_stock(std::string_view format, std::size_t tokens) {
    int type = 0;
    while (ggml_type_name(static_cast<ggml_type>(type)) != format) ++type;
    const ggml_init_params params{.mem_size = std::size_t{1} << 20, .no_alloc = true};
    const ggml_context_ptr model(ggml_init(params));
    const ggml_context_ptr pass(ggml_init(params));
    ggml_tensor* weights = ggml_new_tensor_2d(model.get(), static_cast<ggml_type>(type), columns, rows);
    ggml_tensor* input = ggml_new_tensor_2d(pass.get(), GGML_TYPE_F32, columns, static_cast<std::int64_t>(tokens));
    ggml_tensor* product = ggml_mul_mat(pass.get(), weights, input);
    ggml_cgraph* graph = ggml_new_graph_custom(pass.get(), 4, false);
    ggml_build_forward_expand(graph, product);

    ggml_backend_dev_t cpu = ggml_backend_dev_by_type(GGML_BACKEND_DEVICE_TYPE_CPU);
    const ggml_backend_ptr backend(ggml_backend_dev_init(cpu, nullptr));
    reinterpret_cast<ggml_backend_set_n_threads_t>(ggml_backend_reg_get_proc_address(
        ggml_backend_dev_backend_reg(cpu), "ggml_backend_set_n_threads"))(backend.get(), 1);
    const ggml_backend_buffer_ptr held(
        ggml_backend_alloc_ctx_tensors_from_buft(model.get(), buffer_type_for(cpu, *product)));
    const ggml_backend_buffer_ptr scratch(ggml_backend_alloc_ctx_tensors(pass.get(), backend.get()));
    ggml_backend_tensor_set(weights, std::vector(ggml_nbytes(weights), filler).data(), 0, ggml_nbytes(weights));
    ggml_backend_tensor_set(input, std::vector(tokens * columns, 0.5F).data(), 0, ggml_nbytes(input));
    between_marks([&] { ggml_backend_graph_compute(backend.get(), graph); });
}

}  // namespace
}  // namespace surefoot::kernels

int main(int argc, char** argv) {
    using namespace surefoot::kernels;
    for (int index = 2; index < argc; ++index) {
        const auto* traits = std::ranges::find(format_traits, argv[index], &FormatTraits::name);
        if (traits == format_traits.end()) {
            fmt::print(stderr, "there is no format {}\n", argv[index]);
            return 2;
        }
        mark_ours(static_cast<WeightFormat>(traits - format_traits.begin()), std::stoul(argv[1]));
        mark_stock(argv[index], std::stoul(argv[1]));
    }
}
