// Writes a quantized model that is small enough to run on an emulated CPU.
#include <cstdio>

#include "support/tiny_model.h"

int main(int argc, char** argv) {
    if (argc != 2) {
        std::fputs("usage: write_tiny_model FILE\n", stderr);
        return 2;
    }
    surefoot::testing::write_tiny_model(argv[1], {.weights = surefoot::testing::TinyWeights::Q4_0});
    return 0;
}
