// `surefoot score MODEL TEXT`
#include <filesystem>

#include <fmt/core.h>

#include "base/json.h"
#include "base/text_file.h"
#include "cli/commands.h"
#include "cli/console.h"
#include "cli/progress_bar.h"
#include "cli/session.h"
#include "cli/standard_input.h"
#include "protocol/score.h"

namespace surefoot::cli {
namespace {

// A text is scored as it is, while a prompt is read as `run` reads it.
std::string text_to_score(const RequestFlags& request, const std::optional<std::string>& text,
                          const std::optional<std::string>& file) {
    if (file) return read_text_file(*file);
    std::error_code ignored;
    if (text && std::filesystem::is_regular_file(*text, ignored))
        throw Error(ErrorCode::InvalidInput,
                    fmt::format("{0} is a file; to score what it holds, give --file {0}", *text));
    if (request.choice) return read_prompt(text, request);
    if (!text && isatty(STDIN_FILENO) != 0) throw Error(ErrorCode::InvalidInput, "give a TEXT, or --file");
    return text.value_or("-") == "-" ? read_text_file("-") : text.value_or("");
}

ScoreRequest score_request_of(const RequestFlags& request, const std::string& text, bool raw) {
    ChatRequest chat{.options = {.adapter = request.adapter.value_or("")}};
    if (!request.choice) return {text, chat};
    if (raw) return {{}, CompletionRequest{{text}, chat.options}, choices_of(*request.choice)};
    if (request.system) chat.messages.push_back(Message::of(Role::System, *request.system));
    chat.messages.push_back(user_message(request.images, text));
    return {{}, chat, choices_of(*request.choice)};
}

std::string scores_in_words(const Json& scores) {
    if (!scores.contains("choices")) {
        return fmt::format("tokens      {}\nlogprob     {:.4f}\nperplexity  {:.4f}\n", scores["tokens"].size(),
                           scores["logprob"].get<double>(), scores["perplexity"].get<double>());
    }
    std::string lines;
    for (const Json& choice : scores["choices"])
        lines += fmt::format("{:.4f}  {}\n", choice["probability"].get<double>(), choice["choice"].get<std::string>());
    return lines;
}

}  // namespace

int score(const ModelFlags& model, const RequestFlags& request, const std::optional<std::string>& text,
          const std::optional<std::string>& file, bool raw) {
    const ScoreRequest wanted = score_request_of(request, text_to_score(request, text, file), raw);
    const std::unique_ptr<Service> service = open_service(model, 0);
    const Json scores = score_response(
        *service, wanted, [](std::size_t done, std::size_t total) { show_progress("scoring", "", done, total); });
    clear_progress();
    print_result(request.json ? dump_compact(scores) + "\n" : scores_in_words(scores));
    return exit_success;
}

}  // namespace surefoot::cli
