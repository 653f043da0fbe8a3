#include "model/backend.h"

#include <mutex>
#include <string_view>
#include <utility>

#include <fmt/core.h>
#include <llama.h>
#include <mtmd.h>

#include "base/error.h"
#include "base/log.h"
#include "base/utf8.h"
#include "kernels/instruction_set.h"

namespace surefoot {
namespace {

constexpr std::size_t kept_error_bytes = 600;

std::string& logged_errors() {
    thread_local std::string errors;
    return errors;
}

void on_log(ggml_log_level level, const char* text, void* /*user_data*/) {
    std::string_view line = text;
    while (line.ends_with('\n')) line.remove_suffix(1);
    if (line.empty() || level == GGML_LOG_LEVEL_CONT) return;
    log(LogLevel::Debug, line);

    std::string& errors = logged_errors();
    if (level != GGML_LOG_LEVEL_ERROR || errors.size() >= kept_error_bytes) return;
    // A line starts with the name of the function that wrote it.
    const std::size_t colon = line.find(": ");
    if (colon != std::string_view::npos && line.find(' ') > colon) line.remove_prefix(colon + 2);
    if (line.starts_with("failed to load model") || line.starts_with("failed to read magic")) return;
    errors += (errors.empty() ? "" : "; ") + to_valid_utf8(line.substr(0, kept_error_bytes));
}

// ggml calls abort() when this returns. A damaged model file is enough to get here.
[[noreturn]] void on_abort(const char* message) {
    std::string_view text = message;
    const std::size_t folder = text.rfind('/', text.find(": "));
    if (folder != std::string_view::npos) text.remove_prefix(folder + 1);
    throw Error(ErrorCode::InvalidModel, fmt::format("llama.cpp cannot work with this model ({})", text));
}

std::string features_of(ggml_backend_dev_t device) {
    void* address =
        ggml_backend_reg_get_proc_address(ggml_backend_dev_backend_reg(device), "ggml_backend_get_features");
    if (address == nullptr) return {};
    std::string names;
    const auto get_features = reinterpret_cast<ggml_backend_get_features_t>(address);
    for (const auto* feature = get_features(ggml_backend_dev_backend_reg(device)); feature->name != nullptr;
         ++feature) {
        names += fmt::format(" {}", feature->name);
        if (std::string_view(feature->value) != "1") names += fmt::format("={}", feature->value);
    }
    return names;
}

}  // namespace

void start_backend() {
    static std::once_flag once;
    std::call_once(once, [] {
        llama_log_set(on_log, nullptr);
        mtmd_log_set(on_log, nullptr);
        ggml_set_abort_callback(on_abort);
        llama_backend_init();
    });
}

std::string take_backend_errors() { return std::exchange(logged_errors(), {}); }

std::string describe_backend() {
    start_backend();
    std::string text = fmt::format("llama.cpp {}", llama_version());
    for (std::size_t i = 0; i < ggml_backend_dev_count(); ++i) {
        ggml_backend_dev_t device = ggml_backend_dev_get(i);
        text += fmt::format("\n{} ({}):{}", ggml_backend_dev_name(device), ggml_backend_dev_description(device),
                            features_of(device));
    }
    const kernels::InstructionSet* set = kernels::chosen_instruction_set();
    return fmt::format("{}\nsurefoot's kernels: {}", text, set != nullptr ? set->name : "none for this CPU");
}

}  // namespace surefoot
