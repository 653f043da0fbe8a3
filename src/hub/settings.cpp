#include "hub/settings.h"

#include <algorithm>
#include <cstdlib>
#include <system_error>

#include <fmt/core.h>

#include "base/error.h"
#include "base/folders.h"
#include "base/text.h"
#include "base/text_file.h"
#include "hub/model_name.h"

namespace surefoot::hub {
namespace {

namespace fs = std::filesystem;

std::chrono::seconds seconds_from(const char* variable, std::chrono::seconds otherwise) {
    const std::string text = first_of({variable});
    if (text.empty()) return otherwise;
    char* end = nullptr;
    const double value = std::strtod(text.c_str(), &end);
    if (*end != '\0' || !(value > 0)) {
        throw Error(ErrorCode::InvalidInput,
                    fmt::format("{} is \"{}\"; set it to a number of seconds", variable, text));
    }
    return std::chrono::seconds(static_cast<long>(std::clamp(value, 1.0, 3600.0)));
}

}  // namespace

Settings Settings::from_environment() {
    const fs::path cache = path_from({"XDG_CACHE_HOME"}, below(first_of({"HOME"}), ".cache"));
    const fs::path hf_home = path_from({"HF_HOME"}, below(cache, "huggingface"));

    Settings settings;
    settings.store = path_from({"SUREFOOT_MODELS"}, below(path_from({"HF_HOME"}, cache), "surefoot"));
    if (settings.store.empty()) {
        throw Error(ErrorCode::InvalidInput,
                    "HOME is not set; set SUREFOOT_MODELS to the folder that is to hold models");
    }
    settings.shared_cache = path_from({"HF_HUB_CACHE"}, below(hf_home, "hub"));
    settings.endpoint = first_of({"HF_ENDPOINT"}, "https://huggingface.co");
    while (settings.endpoint.ends_with('/')) settings.endpoint.pop_back();

    settings.token = trim(first_of({"HF_TOKEN", "HUGGING_FACE_HUB_TOKEN"}));
    const fs::path token_file = path_from({"HF_TOKEN_PATH"}, below(hf_home, "token"));
    std::error_code ignored;
    if (settings.token.empty() && fs::is_regular_file(token_file, ignored)) {
        settings.token = trim(LineReader(token_file).next().value_or(""));
    }

    settings.offline = is_switched_on("HF_HUB_OFFLINE");
    settings.listing_timeout = seconds_from("HF_HUB_ETAG_TIMEOUT", settings.listing_timeout);
    settings.download_timeout = seconds_from("HF_HUB_DOWNLOAD_TIMEOUT", settings.download_timeout);
    return settings;
}

bool is_switched_on(const char* variable) {
    const std::string value = lower_case(first_of({variable}));
    return value == "1" || value == "on" || value == "yes" || value == "true";
}

}  // namespace surefoot::hub
