#include "hub/safetensors.h"

#include <ggml.h>

#include <bit>
#include <set>
#include <utility>

#include <fmt/core.h>

#include "base/error.h"
#include "base/json.h"
#include "hub/json_file.h"

namespace surefoot::hub {
namespace {

static_assert(std::endian::native == std::endian::little, "safetensors and GGUF are read and written in place");

constexpr std::uint64_t largest_header = 100'000'000;  // the format's own limit

template <class T>
std::span<char> bytes_of(std::span<T> values) {
    return {reinterpret_cast<char*>(values.data()), values.size_bytes()};
}

std::string spell(const Shape& shape) { return dump_spaced(shape); }

[[noreturn]] void damaged(const File& file, std::string_view reason) {
    throw Error(ErrorCode::InvalidModel, fmt::format("{} {}; download it again", file.path().string(), reason));
}

std::string read_header(const File& file) {
    std::uint64_t length = 0;
    file.read(0, bytes_of(std::span(&length, 1)));
    if (std::string_view(reinterpret_cast<const char*>(&length), sizeof length) == "version ") {
        throw Error(ErrorCode::InvalidModel, file.path().string() + " is only a Git LFS pointer; run `git lfs pull`");
    }
    if (length > largest_header) damaged(file, "is not a safetensors file");
    if (length > file.size()) damaged(file, "is truncated");
    std::string header(length, ' ');
    file.read(sizeof length, header);
    return header;
}

}  // namespace

void SourceTensor::require(const Shape& expected) const {
    if (type != "F32" && type != "F16" && type != "BF16") {
        throw Error(ErrorCode::Unsupported,
                    fmt::format("the tensor {} is {}; surefoot imports F32, F16 and BF16", name, type));
    }
    if (shape != expected) {
        throw Error(ErrorCode::InvalidModel, fmt::format("the tensor {} has the shape {}, but config.json calls for {}",
                                                         name, spell(shape), spell(expected)));
    }
    std::uint64_t size = type == "F32" ? 4 : 2;
    for (const std::int64_t length : shape) size *= static_cast<std::uint64_t>(length);
    if (size != bytes) damaged(*file, fmt::format("has {} bytes for {}, which needs {}", bytes, name, size));
}

void SourceTensor::read(std::int64_t first, std::span<float> values) const {
    const auto start = static_cast<std::uint64_t>(first);
    if (type == "F32") {
        file->read(offset + 4 * start, bytes_of(values));
        return;
    }
    std::vector<std::uint16_t> halves(values.size());
    file->read(offset + 2 * start, bytes_of(std::span(halves)));
    if (type == "F16") {
        ggml_fp16_to_fp32_row(halves.data(), values.data(), std::ssize(values));
    } else {
        ggml_bf16_to_fp32_row(reinterpret_cast<const ggml_bf16_t*>(halves.data()), values.data(), std::ssize(values));
    }
}

std::vector<std::string> weight_files(const std::filesystem::path& folder) {
    if (std::filesystem::exists(folder / single_weights_file) ||
        !std::filesystem::exists(folder / weights_index_file)) {
        return {std::string(single_weights_file)};
    }
    const JsonFile index(folder / weights_index_file);
    std::set<std::string> shards;
    for (const Json& shard : index["weight_map"]) {
        if (!shard.is_string() || shard.get_ref<const std::string&>().find('/') != std::string::npos) {
            index.fail("weight_map", "must name files in the same folder");
        }
        shards.insert(shard.get<std::string>());
    }
    if (shards.empty()) index.fail("weight_map", "names no file");
    return {shards.begin(), shards.end()};
}

Safetensors::Safetensors(const std::filesystem::path& folder, const std::vector<std::string>& files) {
    for (const std::string& name : files) {
        const File& file = files_.emplace_back(folder / name, File::Access::Read);
        try {
            add_tensors_of(file);
        } catch (const Json::exception&) {
            damaged(file, "has a malformed header");
        }
    }
}

void Safetensors::add_tensors_of(const File& file) {
    const std::string text = read_header(file);
    const std::uint64_t start = 8 + text.size();
    const std::uint64_t room = file.size() - start;
    const Json header = parse_json(text, "the header of " + file.path().string());
    for (const auto& [name, entry] : header.get_ref<const Json::object_t&>()) {
        if (name == "__metadata__") continue;
        const std::uint64_t begin = natural(entry.at("data_offsets").at(0));
        const std::uint64_t end = natural(entry.at("data_offsets").at(1));
        if (begin > end) damaged(file, "has a malformed header");
        if (end > room) damaged(file, fmt::format("is truncated inside the tensor {}", name));
        Shape shape;
        for (const Json& extent : entry.at("shape").get_ref<const Json::array_t&>())
            shape.push_back(static_cast<std::int64_t>(natural(extent)));
        tensors_[name] = {name, entry.at("dtype"), std::move(shape), &file, start + begin, end - begin};
    }
}

}  // namespace surefoot::hub
