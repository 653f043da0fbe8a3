// Reads the tensors of a folder's safetensors files piece by piece, as 32-bit floats.
#pragma once

#include <cstdint>
#include <deque>
#include <filesystem>
#include <map>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "hub/file.h"

namespace surefoot::hub {

inline constexpr std::string_view single_weights_file = "model.safetensors";
inline constexpr std::string_view weights_index_file = "model.safetensors.index.json";

using Shape = std::vector<std::int64_t>;  // outermost dimension first

struct SourceTensor {
    std::string name;
    std::string type;  // as the file spells it
    Shape shape;
    const File* file = nullptr;
    std::uint64_t offset = 0;
    std::uint64_t bytes = 0;

    // Throws unless the type is F32, F16 or BF16, and the shape is this one.
    void require(const Shape& expected) const;
    // Fills `values` from element `first` on. Call it only after require; any thread may.
    void read(std::int64_t first, std::span<float> values) const;
};

// The shards that the folder's index names, or else the single file.
std::vector<std::string> weight_files(const std::filesystem::path& folder);

class Safetensors {
public:
    // Reads only the headers. Throws InvalidModel for a damaged or truncated file.
    explicit Safetensors(const std::filesystem::path& folder) : Safetensors(folder, weight_files(folder)) {}
    Safetensors(const std::filesystem::path& folder, const std::vector<std::string>& files);

    const std::map<std::string, SourceTensor>& tensors() const { return tensors_; }

private:
    void add_tensors_of(const File& file);

    std::deque<File> files_;
    std::map<std::string, SourceTensor> tensors_;
};

}  // namespace surefoot::hub
