#include "hub/model_name.h"

#include <algorithm>
#include <filesystem>
#include <optional>
#include <system_error>
#include <vector>

#include <fmt/core.h>

#include "base/error.h"
#include "base/text.h"
#include "hub/http.h"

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

// The path of a URL at Hugging Face, without its query and its outer slashes.
std::optional<std::string> page_on_hub(std::string_view url) {
    for (const std::string_view start : {"https://", "http://", "www."}) {
        if (url.starts_with(start)) url.remove_prefix(start.size());
    }
    if (!url.starts_with("huggingface.co/") && !url.starts_with("hf.co/")) return std::nullopt;
    url = url.substr(0, url.find_first_of("?#")).substr(url.find('/') + 1);
    return std::string(url.substr(0, url.find_last_not_of('/') + 1));
}

// OWNER/REPO, or below it tree/main[/FOLDER], blob/main/FILE or resolve/main/FILE.
std::optional<ModelName> named_by_page(const std::string& page, const std::string& quant) {
    const std::vector<std::string_view> parts = split(page, '/');
    if (parts.size() < 2 || !is_word(parts[0]) || !is_word(parts[1])) return std::nullopt;
    ModelName name{ModelName::Kind::Repository, fmt::format("{}/{}", parts[0], parts[1]), quant};
    if (parts.size() == 2) return name;
    if (parts.size() == 3 || (parts[2] != "tree" && parts[2] != "blob" && parts[2] != "resolve")) return std::nullopt;
    if (parts[3] != "main") {
        throw Error(
            ErrorCode::Unsupported,
            fmt::format(
                "surefoot pulls only the branch main, not {}; download that revision of {} and name its folder or file",
                parts[3], name.source));
    }
    if (parts.size() == 4) return name;
    const std::string path =
        lower_case(decode_url_path(page.substr(static_cast<std::size_t>(parts[4].data() - page.data()))));
    // Any other file, such as model.safetensors, stands for the checkpoint that it is part of.
    if (parts[2] != "tree" && !path.ends_with(".gguf") && !contains(path, "/")) return name;
    if (!quant.empty()) {
        throw Error(ErrorCode::InvalidInput, fmt::format("the URL already names {}; leave out \":{}\"", path, quant));
    }
    name.quant = path;
    return name;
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
    if (const std::optional<std::string> page = page_on_hub(source)) {
        if (std::optional<ModelName> name = named_by_page(*page, quant)) return *name;
    }
    if (source.find("://") == std::string::npos) {
        if (lower_case(source).ends_with(".gguf")) return {ModelName::Kind::File, source, ""};
        if (source.starts_with('/') || source.starts_with('.') || source.starts_with('~')) return folder(source, quant);
        if (is_repository(source)) return {ModelName::Kind::Repository, source, quant};
    }
    throw Error(
        ErrorCode::InvalidInput,
        fmt::format("\"{}\" is not a file, a folder or a Hugging Face name; write OWNER/REPO[:QUANT], as in "
                    "HuggingFaceTB/SmolLM2-135M-Instruct, or a name from `surefoot models`, which lists Ollama's too",
                    text));
}

}  // namespace surefoot::hub
