// `surefoot run MODEL PROMPT`
#include <unistd.h>

#include "base/json.h"
#include "base/text.h"
#include "base/text_file.h"
#include "cli/commands.h"
#include "cli/display.h"
#include "cli/session.h"

namespace surefoot::cli {
namespace {

std::string read_prompt(const std::optional<std::string>& argument, const RequestFlags& flags) {
    if (argument && *argument != "-") return *argument;
    if (!argument && isatty(STDIN_FILENO) != 0) {
        throw Error(ErrorCode::InvalidInput,
                    "give a PROMPT, or - to read it from standard input, or use `surefoot chat`");
    }
    if (flags.schema == "-" || flags.grammar == "-") {
        throw Error(ErrorCode::InvalidInput, "the prompt and the constraint cannot both come from standard input");
    }
    // Blank lines around the text come from the editor, and would change the answer.
    const std::string file = read_text_file("-");
    const std::string_view text = trim_right(file);
    return std::string(text.substr(text.rfind('\n', text.find_first_not_of(blanks)) + 1));
}

}  // namespace

int run_prompt(const ModelFlags& model, const RequestFlags& request, const std::optional<std::string>& prompt,
               bool raw) {
    const std::string text = read_prompt(prompt, request);
    if (text.empty()) throw Error(ErrorCode::InvalidInput, "the prompt is empty");
    Json body = interactive_body_of(request);
    if (request.system) body["messages"].push_back({{"role", "system"}, {"content", *request.system}});
    if (raw) {
        body["prompt"] = text;
    } else {
        body["messages"].push_back({{"role", "user"}, {"content", text}});
    }

    const std::unique_ptr<Service> service = open_service(model, 0);
    Exchange exchange = start(*service, raw ? Endpoint::Completion : Endpoint::Chat, body, request);
    const Shown shown = show_answer(exchange, service->engine(), request);
    return shown.finish != Finish::Stop && exchange.reply.shape().constrained ? exit_negative : exit_success;
}

}  // namespace surefoot::cli
