// `surefoot chat MODEL`
#include <algorithm>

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
Exchange start_turn(Service& service, ChatRequest& request) {
    const std::size_t first = request.messages.front().role == Role::System ? 1 : 0;
    const std::size_t context = service.engine().context_length();
    ChatRequest shorter = request;
    for (Messages& messages = shorter.messages;;) {
        const bool can_shorten = messages.size() > first + 1;
        try {
            Exchange exchange = service.start(shorter, {.abandoned = interrupted});
            const std::size_t wanted = std::min(context / 4, request.options.max_tokens.value_or(context));
            if (!can_shorten || exchange.prompt_length() + wanted <= context) {
                if (messages.size() < request.messages.size())
                    print_note("The context is full, so the oldest turns are left out.\n");
                request = shorter;
                return exchange;
            }
        } catch (const Error& error) {
            if (error.code() != ErrorCode::ContextOverflow || !can_shorten) throw;
        }
        // Half at once, since each change at the front costs a pass over the rest.
        for (std::size_t count = (messages.size() - first + 3) / 4 * 2; count > 0 && messages.size() > first + 1;
             --count) {
            messages.erase(messages.begin() + static_cast<std::ptrdiff_t>(first));
        }
    }
}

}  // namespace

int chat(const ModelFlags& model, const RequestFlags& request) {
    const ChatRequest fresh = interactive_request_of(request);
    const std::unique_ptr<Service> service = open_service(model, 0);
    LineEditor editor;
    if (editor.is_terminal()) print_note("Ctrl-C stops a reply, /reset starts afresh, and /exit or Ctrl-D leaves.\n");

    int status = exit_success;
    for (ChatRequest talk = fresh;;) {
        catch_interrupts(!editor.is_terminal());
        const std::optional<std::string> line = editor.read();
        if (!line || *line == "/exit") return status;
        if (*line == "/reset") talk = fresh;
        if (*line == "/reset" || trim_left(*line).empty()) continue;

        catch_interrupts(true);
        ChatRequest next = talk;
        next.messages.push_back(Message::of(Role::User, *line));
        try {
            Exchange exchange = start_turn(*service, next);
            show_answer(exchange, service->engine(), request);
            const Reply::Choice& answer = exchange.reply().first();
            next.messages.push_back(Message::of(Role::Assistant, answer.text));
            talk = std::move(next);
            const bool incomplete =
                exchange.constrained() && answer.finished && answer.finished->reason == Finish::Length;
            if (incomplete && !editor.is_terminal()) status = std::max(status, exit_negative);
        } catch (const Error& error) {
            // These belong to one turn. Anything else would fail in every turn.
            if (error.code() != ErrorCode::ContextOverflow && error.code() != ErrorCode::InvalidAnswer) throw;
            print_note(std::string("error: ") + error.worded(flag_wording()).what() + "\n");
            if (!editor.is_terminal()) status = exit_error;
        }
    }
}

}  // namespace surefoot::cli
