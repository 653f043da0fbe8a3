// Usage: product_repeater auto|stock FORMAT TOKENS TIMES
// Computes one product of 256 rows and 1024 columns so many times, on one thread, for count_instructions.py. Both ways
// include the rounding of the activations, and the stock one has llama.cpp's repacking wherever that applies.
#include <cstdlib>
#include <string>
#include <vector>

#include <fmt/core.h>
#include <ggml-alloc.h>
#include <ggml-backend.h>
#include <ggml-cpp.h>

#include "kernels/product.h"

namespace surefoot::kernels {
namespace {

constexpr std::size_t rows = 256;
constexpr std::size_t columns = 1024;
constexpr std::byte filler{0x2C};  // the count does not depend on the values

void repeat_ours(WeightFormat format, std::size_t tokens, int times) {
    const InstructionSet& set = *chosen_instruction_set();
    QuantizedMatrix matrix{format, rows, columns};
    const std::vector<std::byte> weights(matrix.bytes(), filler);
    matrix.data = weights.data();
    const std::vector<float> input(columns, 0.5F);
    const std::vector<const float*> inputs(tokens, input.data());
    std::vector<ActivationStrip> activations(strips_for(columns, tokens));
    std::vector<float> output(tokens * rows);
    Routing routing;
    for (int time = 0; time < times; ++time) {
        routing.in_order(inputs);
        quantize(set, matrix, routing, activations.data(), Team{});
        multiply(set, matrix, routing, activations.data(), output.data(), nullptr, Team{});
    }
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

void repeat_stock(std::string_view format, std::size_t tokens, int times) {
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
    for (int time = 0; time < times; ++time) ggml_backend_graph_compute(backend.get(), graph);
}

}  // namespace
}  // namespace surefoot::kernels

int main(int argc, char** argv) {
    using namespace surefoot::kernels;
    for (std::size_t format = 0; argc == 5 && format < format_traits.size(); ++format) {
        if (format_traits[format].name != argv[2]) continue;
        if (std::string_view(argv[1]) == "stock") {
            repeat_stock(argv[2], std::stoul(argv[3]), std::stoi(argv[4]));
        } else {
            repeat_ours(static_cast<WeightFormat>(format), std::stoul(argv[3]), std::stoi(argv[4]));
        }
        return 0;
    }
    fmt::print(stderr, "usage: product_repeater auto|stock FORMAT TOKENS TIMES\n");
    return 2;
}
