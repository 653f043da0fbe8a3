#include "service/adapters.h"

#include <algorithm>
#include <array>
#include <cerrno>
#include <cstdio>
#include <system_error>

#include <fmt/core.h>

#include "base/error.h"
#include "base/folders.h"
#include "hub/checksum.h"
#include "hub/peft.h"

namespace surefoot {
namespace {

std::string checksum_of(std::FILE* file) {
    hub::Checksum checksum = hub::Checksum::sha256();
    std::vector<char> bytes(std::size_t{1} << 16);
    if (std::fseek(file, 0, SEEK_SET) != 0) throw Error(ErrorCode::Io, "it is no regular file");
    while (std::feof(file) == 0 && std::ferror(file) == 0)
        checksum.add(std::span(bytes).first(std::fread(bytes.data(), 1, bytes.size(), file)));
    return checksum.finish();
}

AdapterSource source_named(const std::string& text) {
    std::error_code ignored;
    const std::size_t equals = text.find('=');
    const bool named = equals != std::string::npos && equals > 0 && !std::filesystem::exists(text, ignored);
    const std::filesystem::path path = with_home(named ? text.substr(equals + 1) : text);
    if (!std::filesystem::exists(path, ignored))
        throw Error(ErrorCode::NotFound, fmt::format("there is no adapter at {}; check the path", path.string()));
    if (named) return {text.substr(0, equals), path};
    const std::filesystem::path whole = std::filesystem::absolute(path / "").lexically_normal().parent_path();
    return {std::filesystem::is_directory(path) ? whole.filename() : whole.stem(), path};
}

}  // namespace

std::vector<AdapterSource> adapter_sources(const std::vector<std::string>& given) {
    std::vector<AdapterSource> sources;
    for (const std::string& text : given) {
        AdapterSource source = source_named(text);
        if (std::ranges::count(sources, source.name, &AdapterSource::name) > 0) {
            throw Error(ErrorCode::InvalidInput,
                        fmt::format("two adapters are named {}; give each as NAME=PATH", source.name));
        }
        sources.push_back(std::move(source));
    }
    return sources;
}

std::shared_ptr<const Adapter> load_adapter(const std::shared_ptr<const Model>& model,
                                            const std::filesystem::path& path) try {
    if (path.extension() == ".safetensors")
        throw Error(ErrorCode::InvalidInput, "it holds only weights; name its folder");
    const bool is_peft = std::filesystem::is_directory(path);
    const std::unique_ptr<std::FILE, int (*)(std::FILE*)> file(
        is_peft ? std::tmpfile() : std::fopen(path.c_str(), "rbe"), std::fclose);
    if (!file) throw Error(ErrorCode::Io, std::generic_category().message(errno));
    if (is_peft) hub::convert_peft(path, *model, file.get());
    return std::make_shared<const Adapter>(model, file.get(), checksum_of(file.get()));
} catch (const Error& error) {
    throw Error(error.code(), fmt::format("cannot use the adapter {}: {}", path.string(), error.what()));
}

std::uint64_t adapter_bytes(const std::filesystem::path& path) {
    std::error_code unknown;
    const bool is_peft = std::filesystem::is_directory(path, unknown);
    const std::uintmax_t size =
        std::filesystem::file_size(is_peft ? path / "adapter_model.safetensors" : path, unknown);
    return unknown ? 0 : size;
}

}  // namespace surefoot
