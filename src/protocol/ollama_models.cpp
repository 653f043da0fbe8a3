#include "protocol/ollama_models.h"

#include <sys/stat.h>

#include <ctime>
#include <string>

#include <fmt/core.h>

#include "base/json.h"
#include "base/text.h"
#include "hub/checksum.h"
#include "protocol/ollama_response.h"

namespace surefoot::ollama {
namespace {

std::string modified_at(const ModelFacts& facts) {
    struct stat file{};
    return rfc3339(stat(facts.file.c_str(), &file) == 0 ? file.st_mtime : 0);
}

// Clients tell models apart by it. Reading the weights for a real one would take seconds.
std::string digest_of(const std::string& name, const ModelFacts& facts) {
    hub::Checksum checksum = hub::Checksum::sha256();
    checksum.add(fmt::format("{} {} {}", name, facts.file_bytes, modified_at(facts)));
    return checksum.finish();
}

Json details_of(const ModelFacts& facts) {
    const auto millions = static_cast<double>(facts.parameters) / 1e6;
    return {{"parent_model", ""},
            {"format", "gguf"},
            {"family", facts.architecture},
            {"families", Json::array({facts.architecture})},
            {"parameter_size",
             millions < 1000 ? fmt::format("{:.2f}M", millions) : fmt::format("{:.1f}B", millions / 1000)},
            {"quantization_level", facts.quantization},
            {"context_length", facts.context_length}};
}

// Any model can call tools here, in the generic format if it has none of its own.
Json capabilities_of(const ModelFacts& facts, bool thinks) {
    if (facts.kind == ModelKind::Embedding) return Json::array({"embedding"});
    if (facts.kind != ModelKind::Generation) return Json::array();
    Json capabilities = Json::array({"completion", "tools"});
    if (facts.reads_images) capabilities.push_back("vision");
    if (thinks) capabilities.push_back("thinking");
    return capabilities;
}

Json entry_of(const std::string& name, const ModelFacts& facts) {
    // Clients split a name at the colon, and expect two parts.
    const std::string tagged = contains(name, ":") ? name : name + ":latest";
    return {{"name", tagged},
            {"model", tagged},
            {"size", facts.file_bytes},
            {"digest", digest_of(name, facts)},
            {"details", details_of(facts)}};
}

}  // namespace

Json available_models(const std::vector<ModelStatus>& models) {
    Json list = Json::array();
    for (const ModelStatus& model : models) {
        if (!model.facts) continue;
        list.emplace_back(entry_of(model.name, *model.facts))["modified_at"] = modified_at(*model.facts);
    }
    return {{"models", std::move(list)}};
}

Json running_models(const std::vector<ModelStatus>& models) {
    // A model stays until its room is needed. Ollama's clients show a date this far away as "forever".
    constexpr std::time_t century = std::time_t{100} * 365 * 24 * 3600;
    Json list = Json::array();
    for (const ModelStatus& model : models) {
        if (!model.facts || !model.loaded) continue;
        list.emplace_back(entry_of(model.name, *model.facts))
            .update({{"size", model.facts->memory},
                     {"size_vram", 0},
                     {"expires_at", rfc3339(std::time(nullptr) + century)},
                     {"context_length", model.facts->context_length}});
    }
    return {{"models", std::move(list)}};
}

Json model_card(const ModelStatus& model, bool thinks) {
    if (!model.facts) throw model.problem.value_or(Error(ErrorCode::NotFound, model.name + " is not on the disk"));
    const ModelFacts& facts = *model.facts;
    return {{"modelfile", ""},
            {"parameters", fmt::format("num_ctx {}", facts.context_length)},
            {"template", ""},
            {"details", details_of(facts)},
            {"model_info",
             {{"general.architecture", facts.architecture},
              {"general.basename", model.name},
              {"general.parameter_count", facts.parameters},
              {facts.architecture + ".context_length", facts.context_length}}},
            {"capabilities", capabilities_of(facts, thinks)},
            {"modified_at", modified_at(facts)}};
}

}  // namespace surefoot::ollama
