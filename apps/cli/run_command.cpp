// `surefoot run MODEL PROMPT`
#include "base/json.h"
#include "cli/commands.h"
#include "cli/display.h"
#include "cli/session.h"

namespace surefoot::cli {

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
