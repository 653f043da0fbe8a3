#include "cli/publisher_sampling.h"

#include <algorithm>
#include <string_view>

#include <fmt/core.h>

#include "base/log.h"
#include "cli/console.h"
#include "hub/ollama.h"
#include "model/model.h"

namespace surefoot::cli {

std::vector<PublisherSetting> publisher_settings(const std::string& model,
                                                 const std::map<std::string, std::string>& metadata) {
    constexpr std::string_view prefix = "general.sampling.";
    const std::map<std::string, std::string> fields = {{"temp", "temperature"},
                                                       {"top_k", "top_k"},
                                                       {"top_p", "top_p"},
                                                       {"min_p", "min_p"},
                                                       {"penalty_repeat", "repeat_penalty"},
                                                       {"penalty_last_n", "repeat_last_n"}};
    std::vector<PublisherSetting> settings;
    for (const auto& [key, value] : metadata) {
        if (!key.starts_with(prefix)) continue;
        const std::string name = key.substr(prefix.size());
        const bool supported = fields.contains(name);
        settings.push_back({key, supported ? fields.at(name) : name, value, supported});
    }
    if (const std::optional<hub::OllamaModel> ollama = hub::find_ollama_model(model)) {
        for (const auto& [field, value] : ollama->sampling) {
            const PublisherSetting setting{"Ollama's parameter " + field, field, value, true};
            std::erase_if(settings, [&](const PublisherSetting& other) { return other.field == setting.field; });
            settings.push_back(setting);
        }
    }
    return settings;
}

void fill_from_publisher(const std::string& model, const std::string& file, std::vector<RequestFlag>& numbers) {
    const std::vector<PublisherSetting> settings = publisher_settings(model, metadata_of(file));
    if (settings.empty()) {
        log(LogLevel::Warning, fmt::format("--publisher-sampling changes nothing: {} has no such settings", model));
    }
    for (const PublisherSetting& setting : settings) {
        const auto number = std::ranges::find(numbers, setting.field, &RequestFlag::field);
        if (!setting.supported || number == numbers.end()) {
            log(LogLevel::Warning, fmt::format("going on without {}, which surefoot lacks", printable(setting.key)));
        } else if (number->values.empty()) {
            // An error in the value then names the key.
            *number = {setting.key, setting.field, {setting.value}};
        }
    }
}

}  // namespace surefoot::cli
