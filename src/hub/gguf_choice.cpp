#include "hub/gguf_choice.h"

#include <algorithm>
#include <array>
#include <filesystem>
#include <map>
#include <string_view>
#include <utility>

#include <fmt/core.h>

#include "base/text.h"
#include "hub/model_name.h"

namespace surefoot::hub {
namespace {

constexpr std::string_view extension = ".gguf";
// Four bits with K-quants is the usual balance of size and quality; the rest are the nearest to it.
constexpr std::array preferred = {"q4_k_m", "q4_0", "q4_k_s", "q4_k", "q5_k_m", "q6_k", "q8_0", "mxfp4", "f16", "bf16"};

// In `pattern`, # stands for a digit.
bool starts_like(std::string_view text, std::string_view pattern) {
    return std::ranges::equal(text.substr(0, pattern.size()), pattern,
                              [](char c, char p) { return p == '#' ? c >= '0' && c <= '9' : c == p; });
}

// The last word of the stem that names a type, or nothing.
std::string quant_of(const std::string& stem) {
    std::string quant;
    for (std::size_t at = 0; at < stem.size(); ++at) {
        if (at > 0 && std::string_view("-._").find(stem[at - 1]) == std::string_view::npos) continue;
        for (const char* pattern : {"q#", "iq#", "tq#", "f16", "f32", "fp16", "bf16", "mxfp#"}) {
            if (!starts_like(std::string_view(stem).substr(at), pattern)) continue;
            const std::size_t start = stem.substr(0, at).ends_with("-ud-") ? at - 3 : at;
            at = std::min(stem.find_first_of("-.", at), stem.size());
            quant = stem.substr(start, at - start);
            break;
        }
    }
    return quant == "fp16" ? "f16" : quant;
}

// Takes "-00002-of-00003" off the end of `base` and returns the count of parts; 0 for a single file.
int take_part_count(std::string& base) {
    constexpr std::string_view pattern = "-#####-of-#####";
    if (base.size() < pattern.size() || !starts_like(base.substr(base.size() - pattern.size()), pattern)) return 0;
    const int count = std::stoi(base.substr(base.size() - 5));
    if (count > 0) base.resize(base.size() - pattern.size());
    return count;
}

bool names_a_model(const std::string& stem) {
    const bool importance_matrix = stem.find("imatrix") != std::string::npos && quant_of(stem).empty();
    return !stem.empty() && !stem.starts_with('.') && !importance_matrix && stem.find("mmproj") == std::string::npos;
}

void mark_default(std::vector<GgufModel>& models) {
    if (models.size() == 1) models[0].is_default = true;
    for (const char* quant : preferred) {
        const auto found = std::ranges::find(models, quant, &GgufModel::quant);
        if (found == models.end()) continue;
        found->is_default = true;
        return;
    }
}

}  // namespace

std::vector<std::string> GgufModel::names() const {
    std::vector<std::string> names = {quant, stem, stem + std::string(extension)};
    if (is_default) names.emplace_back();
    return names;
}

std::vector<GgufModel> find_gguf_models(const std::vector<std::string>& paths) {
    std::map<std::string, GgufModel> by_stem;
    for (const std::string& path : paths) {
        if (!lower_case(path).ends_with(extension)) continue;
        std::string base = path.substr(0, path.size() - extension.size());
        const int parts = take_part_count(base);
        const std::string stem = lower_case(std::filesystem::path(base).filename().string());
        if (!names_a_model(stem)) continue;
        GgufModel& model = by_stem[stem];
        // Some repositories offer a model both whole and split.
        if (model.paths.size() == 1 || (parts > 0 && !model.paths.empty())) continue;
        model = {stem, quant_of(stem)};
        if (parts == 0) model.paths.push_back(path);
        for (int part = 1; part <= parts; ++part) {
            model.paths.push_back(fmt::format("{}-{:05}-of-{:05}{}", base, part, parts, extension));
        }
    }

    std::map<std::string, int> uses;
    for (const auto& [stem, model] : by_stem) ++uses[model.quant];
    std::vector<GgufModel> models;
    for (auto& [stem, model] : by_stem) {
        if (model.quant.empty() || uses[model.quant] > 1) model.quant = stem;
        models.push_back(std::move(model));
    }
    mark_default(models);
    return models;
}

const GgufModel* choose_gguf_model(const std::vector<GgufModel>& models, const std::string& quant) {
    for (const GgufModel& model : models) {
        if (std::ranges::count(model.names(), quant) > 0) return &model;
    }
    return nullptr;
}

}  // namespace surefoot::hub
