// A safetensors file. An input that starts with a brace is only the header, and gets its length and some data.

#include "fuzz/fuzz.h"
#include "hub/safetensors.h"
#include "support/scratch_folder.h"

void surefoot::testing::fuzz(std::string_view input) {
    static const ScratchFolder folder;
    std::string bytes(input);
    if (input.starts_with('{')) {
        for (int shift = 56; shift >= 0; shift -= 8) bytes.insert(0, 1, static_cast<char>(input.size() >> shift));
        bytes.append(64, '\x3C');
    }
    folder.write(std::string(hub::single_weights_file), bytes);
    const hub::Safetensors file(folder.path());
    for (const auto& [name, tensor] : file.tensors()) {
        tensor.require(tensor.shape);
        std::size_t elements = 1;
        for (const std::int64_t extent : tensor.shape) elements *= static_cast<std::size_t>(extent);
        require(elements <= bytes.size() && tensor.offset + tensor.bytes <= bytes.size(), "a tensor lies in the file");
        std::vector<float> values(elements);
        tensor.read(0, values);
    }
}
