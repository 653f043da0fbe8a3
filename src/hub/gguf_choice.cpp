#include "hub/gguf_choice.h"

#include <algorithm>
#include <array>
#include <filesystem>
#include <map>
#include <set>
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

// Words that mark the weights of a draft head, which a publisher puts beside the model that they serve.
constexpr std::array<std::string_view, 4> draft_heads = {"eagle3", "mtp", "dflash", "dspark"};

// In `pattern`, # stands for a digit.
bool starts_like(std::string_view text, std::string_view pattern) {
    return std::ranges::equal(text.substr(0, pattern.size()), pattern,
                              [](char c, char p) { return p == '#' ? c >= '0' && c <= '9' : c == p; });
}

bool starts_word(std::string_view text, std::size_t at) { return at == 0 || contains("-._/", text.substr(at - 1, 1)); }

bool follows_word(std::string_view text, std::size_t at, std::string_view word) {
    return text.substr(0, at).ends_with(word) && starts_word(text, at - word.size());
}

// The last word of the stem that names a type, or nothing.
std::string quant_of(const std::string& stem) {
    std::string quant;
    for (std::size_t at = 0; at < stem.size(); ++at) {
        if (!starts_word(stem, at)) continue;
        for (const char* pattern : {"q#", "iq#", "tq#", "f16", "f32", "fp16", "bf16", "mxfp#"}) {
            if (!starts_like(std::string_view(stem).substr(at), pattern)) continue;
            const std::size_t start = follows_word(stem, at, "ud-") ? at - 3 : at;
            at = std::min(stem.find_first_of("-./", at), stem.size());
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

// A whole GGUF, or the parts of a split one.
struct Candidate {
    std::string base;  // the path in lower case, without part number and extension
    std::string stem;
    std::vector<std::string> paths;
    bool split = false;
    bool draft_head = false;
};

// The same word can stand in the name of a whole model that has its head built in. That is a head only beside a
// model without the word.
void mark_draft_heads(std::vector<Candidate>& candidates) {
    const auto leads = [](const Candidate& candidate) {
        return std::ranges::any_of(draft_heads, [&](std::string_view word) {
            return candidate.stem.starts_with(word) && starts_word(candidate.stem + " ", word.size() + 1);
        });
    };
    const auto has_word = [](const Candidate& candidate) {
        std::string words = "-" + candidate.base + "-";
        std::ranges::replace_if(words, [](char c) { return c == '.' || c == '_' || c == '/'; }, '-');
        return std::ranges::any_of(draft_heads,
                                   [&](std::string_view word) { return contains(words, fmt::format("-{}-", word)); });
    };
    const bool beside_a_model = !std::ranges::all_of(candidates, has_word);
    for (Candidate& candidate : candidates)
        candidate.draft_head = leads(candidate) || (beside_a_model && has_word(candidate));
}

// Files of one name in several folders are different models, so each takes its folder into its stem, as a head does.
void separate_namesakes(std::vector<Candidate>& candidates) {
    std::map<std::pair<std::string, bool>, int> uses;
    for (const Candidate& candidate : candidates) ++uses[{candidate.stem, candidate.split}];
    for (Candidate& candidate : candidates) {
        if (uses[{candidate.stem, candidate.split}] == 1 && !candidate.draft_head) continue;
        candidate.stem = candidate.base.substr(candidate.base.find_first_not_of('.'));
        std::ranges::replace(candidate.stem, '/', '-');
    }
}

std::vector<Candidate> candidates_among(const std::vector<std::string>& paths) {
    std::vector<Candidate> candidates;
    std::set<std::pair<std::string, bool>> seen;
    for (const std::string& path : paths) {
        if (!lower_case(path).ends_with(extension)) continue;
        std::string base = path.substr(0, path.size() - extension.size());
        const int parts = take_part_count(base);
        Candidate candidate{
            lower_case(base), lower_case(std::filesystem::path(base).filename().string()), {}, parts > 0};
        if (!names_a_model(candidate.stem) || !seen.emplace(candidate.base, candidate.split).second) continue;
        if (parts == 0) candidate.paths.push_back(path);
        for (int part = 1; part <= parts; ++part) {
            candidate.paths.push_back(fmt::format("{}-{:05}-of-{:05}{}", base, part, parts, extension));
        }
        candidates.push_back(std::move(candidate));
    }
    mark_draft_heads(candidates);
    separate_namesakes(candidates);
    return candidates;
}

void drop_ambiguous_aliases(std::vector<GgufModel>& models) {
    std::map<std::string, std::set<std::string>> meanings;
    for (const GgufModel& model : models) {
        for (const std::string& name : model.names()) meanings[name].insert(model.stem);
    }
    for (GgufModel& model : models) {
        std::erase_if(model.aliases, [&](const std::string& alias) { return meanings[alias].size() > 1; });
    }
}

void mark_default(const std::vector<GgufModel*>& models) {
    if (models.size() == 1) models[0]->is_default = true;
    for (const char* quant : preferred) {
        const auto found = std::ranges::find(models, quant, &GgufModel::quant);
        if (found == models.end()) continue;
        (*found)->is_default = true;
        return;
    }
}

}  // namespace

std::vector<std::string> GgufModel::names() const {
    std::vector<std::string> names = {quant, stem, stem + std::string(extension)};
    names.insert(names.end(), aliases.begin(), aliases.end());
    if (is_default) names.emplace_back();
    return names;
}

std::vector<GgufModel> find_gguf_models(const std::vector<std::string>& paths) {
    std::map<std::string, GgufModel> by_stem;
    std::set<std::string> heads;
    for (const Candidate& candidate : candidates_among(paths)) {
        GgufModel& model = by_stem[candidate.stem];
        model.stem = candidate.stem;
        for (const std::string& path : candidate.paths) model.aliases.push_back(lower_case(path));
        // Some repositories offer a model both whole and split.
        if (model.paths.empty() || !candidate.split) model.paths = candidate.paths;
        if (candidate.draft_head) {
            heads.insert(candidate.stem);
            continue;
        }
        model.quant = quant_of(candidate.base);
        if (model.quant.starts_with("ud-")) model.aliases.push_back(model.quant.substr(3));
        if (const std::size_t slash = candidate.base.rfind('/'); slash != std::string::npos) {
            model.aliases.push_back(candidate.base.substr(0, slash));
        }
    }

    std::map<std::string, int> uses;
    for (const auto& [stem, model] : by_stem) ++uses[model.quant];
    std::vector<GgufModel*> whole_models;
    for (auto& [stem, model] : by_stem) {
        if (model.quant.empty() || uses[model.quant] > 1) model.quant = stem;
        if (!heads.contains(stem)) whole_models.push_back(&model);
    }
    mark_default(whole_models);
    std::vector<GgufModel> models;
    for (auto& [stem, model] : by_stem) models.push_back(std::move(model));
    drop_ambiguous_aliases(models);
    return models;
}

std::string choose_projector(const std::vector<std::string>& paths, const std::string& model) {
    constexpr std::array<std::string_view, 4> types{"f16", "q8_0", "bf16", "f32"};
    std::map<std::pair<bool, std::ptrdiff_t>, std::string> ranked;
    for (const std::filesystem::path path : paths) {
        const std::string name = lower_case(path.filename().string());
        const bool beside = path.parent_path() == std::filesystem::path(model).parent_path();
        if (!contains(name, "mmproj") || !name.ends_with(extension) || name.starts_with('.')) continue;
        if (beside || !path.has_parent_path())
            ranked.emplace(std::pair(!beside, std::ranges::find(types, quant_of(name)) - types.begin()), path);
    }
    return ranked.empty() ? "" : ranked.begin()->second;
}

const GgufModel* choose_gguf_model(const std::vector<GgufModel>& models, const std::string& quant) {
    for (const GgufModel& model : models) {
        if (std::ranges::count(model.names(), quant) > 0) return &model;
    }
    return nullptr;
}

}  // namespace surefoot::hub
