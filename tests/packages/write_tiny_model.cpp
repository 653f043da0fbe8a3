// Writes a quantized model with random weights. By default it is small enough to run on an emulated CPU.
#include <cstdio>
#include <string>

#include "support/tiny_model.h"

int main(int argc, char** argv) {
    if (argc != 2 && argc != 5) {
        std::fputs("usage: write_tiny_model FILE [SEED WIDTH LAYERS]\n", stderr);
        return 2;
    }
    surefoot::testing::TinyModel model{.weights = surefoot::testing::TinyWeights::Q4_0};
    if (argc == 5) {
        const auto number = [&](int index) { return static_cast<std::uint32_t>(std::stoul(argv[index])); };
        model.seed = number(2);
        model.width = number(3);
        model.layers = number(4);
    }
    surefoot::testing::write_tiny_model(argv[1], model);
    return 0;
}
