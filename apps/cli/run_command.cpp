// `surefoot run MODEL PROMPT`
#include "cli/commands.h"
#include "cli/display.h"
#include "cli/session.h"
#include "cli/standard_input.h"

namespace surefoot::cli {

int run_prompt(const ModelFlags& model, const RequestFlags& request, const std::optional<std::string>& prompt,
               bool raw) {
    const std::string text = read_prompt(prompt, request);
    if (text.empty()) throw Error(ErrorCode::InvalidInput, "the prompt is empty");
    ChatRequest chat = interactive_request_of(request);
    chat.messages.push_back(user_message(request.images, text));

    const std::unique_ptr<Service> service = open_service(model, 0);
    Exchange exchange = raw ? service->start(CompletionRequest{{text}, chat.options}) : service->start(chat);
    show_answer(exchange, service->engine(), request);
    return exchange.constrained() && !exchange.reply().complete() ? exit_negative : exit_success;
}

}  // namespace surefoot::cli
