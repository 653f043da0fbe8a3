#include "hub/model_name.h"

#include <algorithm>
#include <filesystem>
#include <system_error>

#include <fmt/core.h>

#include "base/error.h"
#include "base/text.h"

namespace surefoot::hub {
namespace {

namespace fs = std::filesystem;

// Such a word is safe both in a URL and as a folder's name.
bool is_word(std::string_view text) {
    const auto allowed = [](char c) {
        return (c >= 'a' && c <= 'z') || (c >= '0' && c <= '9') || c == '-' || c == '_' || c == '.';
    };
    return !text.empty() && text.size() <= 200 && text.front() != '.' && std::ranges::all_of(lower_case(text), allowed);
}

bool is_repository(std::string_view text) {
    const std::size_t slash = text.find('/');
    return slash != std::string_view::npos && is_word(text.substr(0, slash)) && is_word(text.substr(slash + 1));
}

ModelName folder(const std::string& path, const std::string& quant) {
    std::string absolute = fs::weakly_canonical(fs::absolute(path));
    if (absolute.size() > 1 && absolute.back() == '/') absolute.pop_back();
    return {ModelName::Kind::Folder, absolute, quant};
}

}  // namespace

ModelName parse_model_name(const std::string& text) {
    std::error_code ignored;
    if (fs::is_directory(text, ignored)) return folder(text, "");
    if (fs::exists(text, ignored)) return {ModelName::Kind::File, text, ""};

    std::string source = text;
    std::string quant;
    if (const std::size_t colon = text.rfind(':'); colon != std::string::npos && is_word(text.substr(colon + 1))) {
        source = text.substr(0, colon);
        quant = lower_case(text.substr(colon + 1));
    }
    if (fs::is_directory(source, ignored)) return folder(source, quant);
    if (fs::exists(source, ignored)) {
        throw Error(ErrorCode::InvalidInput,
                    fmt::format("{} is a file, which is used as it is; leave out \":{}\"", source, quant));
    }
    for (const std::string_view site : {"https://huggingface.co/", "huggingface.co/", "https://hf.co/", "hf.co/"}) {
        if (!source.starts_with(site)) continue;
        std::string repository = source.substr(site.size());
        if (repository.ends_with('/')) repository.pop_back();
        if (is_repository(repository)) return {ModelName::Kind::Repository, repository, quant};
    }
    if (source.find("://") == std::string::npos) {
        if (lower_case(source).ends_with(".gguf")) return {ModelName::Kind::File, source, ""};
        if (source.starts_with('/') || source.starts_with('.') || source.starts_with('~')) return folder(source, quant);
        if (is_repository(source)) return {ModelName::Kind::Repository, source, quant};
    }
    throw Error(ErrorCode::InvalidInput,
                fmt::format("\"{}\" is not a file, a folder or a Hugging Face name; write OWNER/REPO[:QUANT], as in "
                            "HuggingFaceTB/SmolLM2-135M-Instruct",
                            text));
}

}  // namespace surefoot::hub
