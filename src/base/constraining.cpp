#include "base/constraining.h"

#include <algorithm>
#include <array>
#include <string_view>
#include <vector>

#include "base/json.h"
#include "base/spelling.h"
#include "base/text.h"

namespace surefoot {
namespace {

// Whatever the server, a name that holds one of these is about the form of the answer.
bool names_a_form(const std::string& name) {
    static constexpr std::array signs{"schema", "grammar", "regex", "bnf", "json", "guided", "structur", "constrain"};
    const std::string lower = lower_case(name);
    return lower == "format" || lower == "response_format" ||
           std::ranges::any_of(signs, [&](std::string_view sign) { return contains(lower, sign); });
}

// From the protocols of OpenAI, Anthropic, Google, Ollama, vLLM, SGLang and llama-server.
const std::vector<std::string>& constraining_names() {
    static const std::vector<std::string> names{
        // The form
        "response_format", "response_model", "response_mime_type", "format", "output_format", "output_config",
        "text_format", "structured_outputs", "json_schema", "schema", "grammar", "regex", "pattern", "choice", "enum",
        // Calls
        "tools", "tool_choice", "tool_config", "allowed_tools", "parallel_tool_calls", "disable_parallel_tool_use",
        "functions", "function_call", "parameters",
        // Words
        "logit_bias", "logits_processors", "allowed_token_ids", "bad_words", "banned_strings", "banned_tokens",
        // The end
        "stop", "stop_sequences", "stop_strings", "stop_token_ids", "max_tokens", "max_completion_tokens",
        "max_output_tokens", "max_new_tokens", "min_tokens", "n_predict", "num_predict"};
    return names;
}

// What clients send for a setting that is off. An empty object is a schema.
bool is_off(const Json& value) {
    if (value.is_number()) return value.get<double>() <= 0;
    if (value.is_string()) return value.get_ref<const std::string&>().empty();
    return value.is_boolean() ? !value.get<bool>() : value.empty() && !value.is_object();
}

// The path is the user's own text, so no front end may take it for one of its settings.
Error constraining_field_error(const std::string& path, const std::string& cure) {
    return {ErrorCode::Unsupported, path + " could constrain the answer, and is not supported here; " + cure, path};
}

}  // namespace

std::optional<Error> refusal_if_constraining(const std::string& path, const std::string& name, const Json& value) {
    if (is_off(value)) return std::nullopt;
    const std::string meant = nearest_word(name, constraining_names());
    if (!meant.empty() && meant != name) return constraining_field_error(path, "did you mean " + meant + "?");
    if (!meant.empty() || names_a_form(name)) return constraining_field_error(path, "leave it out");
    if (!value.is_object()) return std::nullopt;
    // As in an `extra_body` that the client has not unpacked.
    for (auto inner = value.begin(); inner != value.end(); ++inner) {
        if (names_a_form(inner.key()) && !is_off(*inner))
            return constraining_field_error(path + "." + inner.key(), "leave it out");
    }
    return std::nullopt;
}

}  // namespace surefoot
