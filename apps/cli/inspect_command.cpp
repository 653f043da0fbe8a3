// `surefoot inspect MODEL`
#include <map>
#include <string>
#include <utility>
#include <vector>

#include <fmt/format.h>

#include "base/error.h"
#include "base/json.h"
#include "base/text.h"
#include "chat/chat_template.h"
#include "cli/commands.h"
#include "cli/console.h"
#include "cli/hub_commands.h"
#include "cli/publisher_sampling.h"
#include "cli/session.h"
#include "hub/file.h"
#include "hub/ollama.h"
#include "model/embedding_model.h"
#include "model/footprint.h"

namespace surefoot::cli {
namespace {

using Metadata = std::map<std::string, std::string>;

// GGUF's values arrive as text.
Json metadata_value(const std::string& text) {
    const Json number = Json::parse(text, nullptr, false);
    return number.is_number() ? number : text.empty() ? Json() : Json(text);
}

void add_footprint(Json& report, const Footprint& footprint, std::size_t cells) {
    report.update({{"parameters", footprint.parameters},
                   {"quantization", footprint.quantization},
                   {"context", cells},
                   {"memory",
                    {{"weights", footprint.weights},
                     {"cache", footprint.cache},
                     {"compute", footprint.compute},
                     {"total", footprint.weights + footprint.cache + footprint.compute}}},
                   {"kernels",
                    {{"instruction_set", footprint.instruction_set.empty() ? Json() : Json(footprint.instruction_set)},
                     {"coverage", footprint.coverage},
                     {"stock", footprint.stock}}},
                   {"batch_invariant", footprint.batch_invariant}});
}

void add_formats(Json& report, const ChatTemplate& chat, const ChatTemplate& with_tools) {
    report["tool_format"] = with_tools.tool_format();
    report["sample_call"] = with_tools.sample_call();
    if (const auto& thought = chat.reply_format().thought)
        report["reasoning_format"] = {{"open", thought->open}, {"close", thought->close}};
}

// A fault in the model's own template is a finding. One in the user's file is an error.
void add_template(Json& report, Metadata& metadata, const std::string& given,
                  const std::shared_ptr<const Vocabulary>& vocabulary) try {
    const std::string& source = given.empty() ? metadata["tokenizer.chat_template"] : given;
    const std::string& for_tools = given.empty() ? metadata["tokenizer.chat_template.tool_use"] : given;
    report["chat_template"] = !given.empty() ? "given" : source.empty() ? "none" : "own";
    const ChatTemplate chat(source, vocabulary);
    if (for_tools.empty() || for_tools == source) {
        add_formats(report, chat, chat);
    } else {
        add_formats(report, chat, ChatTemplate(for_tools, vocabulary));
    }
} catch (const Error& error) {
    if (!given.empty()) throw;
    report["problems"].push_back(error.what());
}

void add_embedding(Json& report, const std::string& file, const ServiceOptions& options) {
    const EmbeddingModel model(file, {options.model, 1, options.engine.context});
    const EmbeddingModel::Shape& shape = model.shape();
    add_footprint(report, model.footprint(), shape.length);
    report.update({{"kernels", nullptr}, {"batch_invariant", nullptr}});
    report["embedding"] = {
        {"dimensions", shape.dimensions}, {"pooling", shape.pooling}, {"normalized", shape.normalized}};
}

Json inspection_of(const ModelFlags& flags) {
    ServiceOptions options = service_options_of(flags);
    const std::string file = locate_model(flags.model);
    Metadata metadata = metadata_of(file);
    const std::string architecture = metadata["general.architecture"];
    const ModelKind kind = kind_of(file);
    Json report = {{"version", 1},
                   {"file", file},
                   {"kind", name_of(kind)},
                   {"architecture", architecture},
                   {"layers", metadata_value(metadata[architecture + ".block_count"])},
                   {"trained_context", metadata_value(metadata[architecture + ".context_length"])}};
    for (const char* key : {"parameters", "quantization", "vocabulary", "context", "memory", "kernels",
                            "batch_invariant", "chat_template", "tool_format", "sample_call", "reasoning_format"}) {
        report[key] = nullptr;
    }
    report.update({{"sampling", Json::object()}, {"problems", Json::array()}});
    for (const PublisherSetting& setting : publisher_settings(flags.model, metadata))
        report["sampling"][setting.field] = metadata_value(setting.value);
    if (const std::optional<hub::OllamaModel> ollama = hub::find_ollama_model(flags.model))
        report["ollama"] = {{"system", ollama->system}, {"unused", ollama->unused}};

    std::shared_ptr<const Vocabulary> vocabulary;
    try {
        options.model.weights = false;
        options.engine.speculate = false;
        if (kind == ModelKind::Generation) {
            const auto model = std::make_shared<const Model>(file, placed_model(options, file));
            vocabulary = model->vocabulary();
            if (const auto projector = projector_of(options, file); !projector.empty())
                report["image_encoder"] = projector.string();
            const std::size_t cells = cells_for(*model, options.engine);
            add_footprint(report, measure_footprint(model, cells, 1, options.engine.cache_type), cells);
        } else {
            add_embedding(report, file, options);
        }
    } catch (const Error& error) {
        report["problems"].push_back(error.what());
    }
    if (!vocabulary) vocabulary = load_vocabulary(file);
    report["vocabulary"] = vocabulary->size();
    if (kind == ModelKind::Generation) add_template(report, metadata, options.chat_template, vocabulary);
    return report;
}

std::string plain(const Json& value) {
    return value.is_string() ? value.get<std::string>() : value.is_null() ? "unknown" : dump_compact(value);
}

std::string kernels_in_words(const Json& kernels) {
    if (kernels["instruction_set"].is_null()) return "llama.cpp's";
    const auto stock = kernels["stock"].get<std::vector<std::string>>();
    const std::string ours = fmt::format("surefoot's ({})", plain(kernels["instruction_set"]));
    if (stock.empty()) return ours + " for every matrix";
    return fmt::format("{} for {:.0f}% of the weights; llama.cpp's for {}", ours,
                       100 * kernels["coverage"].get<double>(), fmt::join(stock, ", "));
}

std::string sampling_in_words(const Json& sampling) {
    std::vector<std::string> settings;
    for (const auto& [field, value] : sampling.items()) settings.push_back(field + " " + plain(value));
    if (settings.empty()) return "the publisher recommends none";
    return fmt::format("{}; used with --publisher-sampling", fmt::join(settings, ", "));
}

std::string embedding_in_words(const Json& report) {
    if (report["kind"] == "reranking")
        return fmt::format("a score for a query and a document of up to {} tokens together", plain(report["context"]));
    const Json& embedding = report["embedding"];
    return fmt::format("{} dimensions from up to {} tokens; {} pooling, {}", plain(embedding["dimensions"]),
                       plain(report["context"]), plain(embedding["pooling"]),
                       embedding["normalized"] == true ? "scaled to length one" : "not normalized");
}

std::string inspection_in_words(const Json& report) {
    std::string text;
    const auto add = [&](std::string_view label, const std::string& value) {
        for (const std::string_view line : split(trim(value), '\n'))
            text += fmt::format("{:<18}{}\n", std::exchange(label, ""), printable(line));
    };
    add("file", plain(report["file"]));
    add("architecture", fmt::format("{}, {} layers, {} tokens in the vocabulary", plain(report["architecture"]),
                                    plain(report["layers"]), plain(report["vocabulary"])));
    add("trained context", plain(report["trained_context"]) + " tokens");
    if (const Json& memory = report["memory"]; !memory.is_null()) {
        const auto bytes = [&](const char* part) { return hub::spell_bytes(memory[part].get<std::uint64_t>()); };
        add("size", fmt::format("{:.0f} million parameters, {}", report["parameters"].get<double>() / 1e6,
                                plain(report["quantization"])));
        const std::string cache =
            memory["cache"] == 0 ? ""
                                 : fmt::format("a cache of {} tokens {}, ", plain(report["context"]), bytes("cache"));
        add("memory",
            fmt::format("{}: weights {}, {}computation {}", bytes("total"), bytes("weights"), cache, bytes("compute")));
    }
    if (report.contains("image_encoder")) add("image encoder", plain(report["image_encoder"]));
    if (report.contains("embedding")) add(plain(report["kind"]), embedding_in_words(report));
    if (!report["kernels"].is_null()) {
        add("kernels", kernels_in_words(report["kernels"]));
        add("batch invariance",
            report["batch_invariant"] == true ? "yes" : "no; near-ties may fall differently in another batch");
    }
    if (report["chat_template"] == "none") add("chat template", "none; it may be a base model, for --raw");
    if (!report["tool_format"].is_null()) {
        add("tool format", plain(report["tool_format"]) +
                               (report["tool_format"] == "generic" ? "; no native format fits the template" : ""));
        add("sample call", plain(report["sample_call"]));
        const Json& thought = report["reasoning_format"];
        add("reasoning", thought.is_null() ? "none" : plain(thought["open"]) + " ... " + plain(thought["close"]));
    }
    if (report["kind"] == "generation") add("sampling", sampling_in_words(report["sampling"]));
    if (report.contains("ollama")) {
        const Json& ollama = report["ollama"];
        if (ollama["system"] != "") add("system message", plain(ollama["system"]));
        if (!ollama["unused"].empty())
            add("not used",
                fmt::format("Ollama's {}", fmt::join(ollama["unused"].get<std::vector<std::string>>(), ", ")));
    }
    for (const Json& problem : report["problems"]) add("problem", plain(problem));
    return text;
}

}  // namespace

int inspect(const ModelFlags& model, bool json) {
    const Json report = inspection_of(model);
    print_result(json ? dump_compact(report) + "\n" : inspection_in_words(report));
    return exit_success;
}

}  // namespace surefoot::cli
