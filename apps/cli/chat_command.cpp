// `surefoot chat MODEL`
#include <algorithm>

#include "base/json.h"
#include "base/text.h"
#include "cli/commands.h"
#include "cli/console.h"
#include "cli/display.h"
#include "cli/interrupts.h"
#include "cli/line_editor.h"
#include "cli/session.h"

namespace surefoot::cli {
namespace {

// When the conversation leaves too little room for a reply, its oldest turns are left out.
Exchange start_turn(Service& service, Json& body, const RequestFlags& flags) {
    const std::size_t first = flags.system ? 1 : 0;
    const std::size_t context = service.engine().context_length();
    Json shorter = body;
    for (Json& messages = shorter["messages"];;) {
        const bool can_shorten = messages.size() > first + 1;
        try {
            Exchange exchange = start(service, Endpoint::Chat, shorter, flags, {.abandoned = interrupted});
            const std::size_t wanted = std::min(context / 4, body["max_tokens"].get<std::size_t>());
            if (!can_shorten || exchange.prompt_length + wanted <= context) {
                if (messages.size() < body["messages"].size())
                    print_note("The context is full, so the oldest turns are left out.\n");
                body = shorter;
                return exchange;
            }
        } catch (const Error& error) {
            if (error.code() != ErrorCode::ContextOverflow || !can_shorten) throw;
        }
        // Half at once, since each change at the front costs a pass over the rest.
        for (std::size_t count = (messages.size() - first + 3) / 4 * 2; count > 0 && messages.size() > first + 1;
             --count) {
            messages.erase(first);
        }
    }
}

}  // namespace

int chat(const ModelFlags& model, const RequestFlags& request) {
    Json fresh = interactive_body_of(request);
    fresh["messages"] = Json::array();
    if (request.system) fresh["messages"].push_back({{"role", "system"}, {"content", *request.system}});
    const std::unique_ptr<Service> service = open_service(model, 0);
    LineEditor editor;
    if (editor.is_terminal()) print_note("Ctrl-C stops a reply, /reset starts afresh, and /exit or Ctrl-D leaves.\n");

    int status = exit_success;
    for (Json body = fresh;;) {
        catch_interrupts(!editor.is_terminal());
        const std::optional<std::string> line = editor.read();
        if (!line || *line == "/exit") return status;
        if (*line == "/reset") body = fresh;
        if (*line == "/reset" || trim_left(*line).empty()) continue;

        catch_interrupts(true);
        Json next = body;
        next["messages"].push_back({{"role", "user"}, {"content", *line}});
        try {
            Exchange exchange = start_turn(*service, next, request);
            const Shown shown = show_answer(exchange, service->engine(), request);
            next["messages"].push_back({{"role", "assistant"}, {"content", shown.text}});
            body = std::move(next);
            const bool incomplete = shown.finish == Finish::Length && exchange.reply.shape().constrained;
            if (incomplete && !editor.is_terminal()) status = std::max(status, exit_negative);
        } catch (const Error& error) {
            // These belong to one turn. Anything else would fail in every turn.
            if (error.code() != ErrorCode::ContextOverflow && error.code() != ErrorCode::InvalidAnswer) throw;
            print_note(std::string("error: ") + error.what() + "\n");
            if (!editor.is_terminal()) status = exit_error;
        }
    }
}

}  // namespace surefoot::cli
