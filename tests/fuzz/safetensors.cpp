// {"architecture", "quantization"?, "files"}: a tiny checkpoint whose files, by name, get these JSON merge patches;
// that of the weights applies to their header. What is imported is refused by the loader, or computes a token. Any
// other input is a file of weights.
#include "hub/safetensors.h"

#include <cstring>

#include "base/fields.h"
#include "base/text.h"
#include "fuzz/targets.h"
#include "hub/checkpoint.h"
#include "hub/import.h"
#include "model/context.h"
#include "support/scratch_folder.h"

namespace surefoot::fuzz {
namespace {

std::string patched(std::string_view text, const Json& patch) {
    Json value = Json::parse(text.empty() ? "{}" : text);
    value.merge_patch(patch);
    return dump_compact(value);
}

std::string with_header_patched(const std::string& weights, const Json& patch) {
    std::uint64_t before = 0;
    std::memcpy(&before, weights.data(), sizeof before);
    const std::string header = patched(weights.substr(sizeof before, before), patch);
    const std::uint64_t after = header.size();
    return std::string(reinterpret_cast<const char*>(&after), sizeof after) + header +
           weights.substr(sizeof before + before);
}

void read_weights(const testing::ScratchFolder& folder, std::string_view bytes) {
    folder.write(std::string(hub::single_weights_file), bytes);
    const hub::Safetensors file(folder.path());
    for (const auto& [name, tensor] : file.tensors()) {
        require(tensor.offset + tensor.bytes <= bytes.size(), "a tensor lies in the file", name);
        tensor.require(tensor.shape);
        std::vector<float> values(tensor.bytes / (tensor.type == "F32" ? 4 : 2));
        tensor.read(0, values);
    }
}

const std::map<std::string, std::string>& files_of(const std::string& architecture) {
    static std::map<std::string, std::map<std::string, std::string>> checkpoints;
    if (!contains(" llama qwen2 qwen3 smollm3 granite granitemoe granitemoehybrid gpt2 ", " " + architecture + " "))
        throw Error(ErrorCode::NotFound, "there is no such checkpoint");
    auto& files = checkpoints[architecture];
    if (files.empty()) files = testing::Checkpoint(architecture, 32).files();
    return files;
}

}  // namespace

void safetensors(std::string_view input) {
    const testing::ScratchFolder folder;
    if (!input.starts_with('{')) return read_weights(folder, input);
    const Json given = parse_json(input, "the input");
    Fields fields(given, "");
    const Json patches = fields.required_object("files").json();
    std::map<std::string, std::string> files = files_of(fields.required_text("architecture"));
    for (const std::string& name : hub::description_files()) {
        if (!patches.contains(name)) continue;
        files[name] =
            patches[name].is_string() ? patches[name].get<std::string>() : patched(files[name], patches[name]);
        if (patches[name].is_null()) files.erase(name);
    }
    if (const std::string name(hub::single_weights_file); patches.contains(name))
        files[name] = with_header_patched(files[name], patches[name]);
    for (const auto& [name, bytes] : files) folder.write(name, bytes);

    const hub::Quantization& quantization = hub::find_quantization(fields.text("quantization").value_or("q8_0"));
    const auto written =
        hub::Import(folder.path()).write(folder.path(), "tiny", quantization, [](const PullProgress& /*progress*/) {});
    const std::filesystem::path path = folder.path() / written.front();
    const auto model = std::make_shared<const Model>(path, ModelOptions{.gpu_layers = 0});
    model->vocabulary()->encode_start("he é\n<think>");
    Context context(model, {.cells = 16, .threads = 1});
    context.forward(std::array{Decoder::Input{.wants_logits = true}});
}

}  // namespace surefoot::fuzz
