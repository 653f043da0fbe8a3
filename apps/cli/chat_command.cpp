// `surefoot chat MODEL`
#include <algorithm>
#include <cstring>
#include <utility>

#include "base/folders.h"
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

// A terminal quotes the path of a file that is dropped on it, or escapes its spaces.
std::string path_in(std::string_view typed) {
    typed = trim(typed);
    if (typed.empty()) throw Error(ErrorCode::InvalidInput, "/image needs a file");
    const bool quoted = typed.size() > 1 && contains("'\"", typed.substr(0, 1)) && typed.back() == typed.front();
    std::string path(quoted ? typed.substr(1, typed.size() - 2) : typed);
    for (std::size_t at = 0; !quoted && (at = path.find("\\ ", at)) != std::string::npos;) path.erase(at, 1);
    return with_home(path);
}

// Adds the image to those for the next message. False, and the reason is shown, if the model cannot be given it.
bool attach(const Service& service, std::string_view typed, Message& pending) {
    try {
        const Message alone = user_message({path_in(typed)}, ".");
        service.prompt_length({.messages = {alone}});
        pending.parts.push_back(alone.parts.front());
        return true;
    } catch (const Error& error) {
        print_note(std::string("error: ") + error.worded(flag_wording()).what() + "\n");
        return false;
    }
}

}  // namespace

int chat(const ModelFlags& model, const RequestFlags& request) {
    const ChatRequest fresh = interactive_request_of(request);
    const std::unique_ptr<Service> service = open_service(model, 0);
    LineEditor editor;
    if (editor.is_terminal()) print_note("Ctrl-C stops a reply, /reset starts afresh, and /exit or Ctrl-D leaves.\n");
    if (editor.is_terminal() && service->reads_images())
        print_note("/image FILE adds a picture to your next message.\n");

    int status = exit_success;
    Message pending;
    for (ChatRequest talk = fresh;;) {
        catch_interrupts(!editor.is_terminal());
        const std::optional<std::string> line = editor.read();
        if (!line || *line == "/exit") return status;
        if (*line == "/image" || line->starts_with("/image ")) {
            if (!attach(*service, line->substr(std::strlen("/image")), pending) && !editor.is_terminal())
                return exit_error;
            continue;
        }
        if (*line == "/reset") {
            talk = fresh;
            pending = {};
        }
        if (*line == "/reset" || trim_left(*line).empty()) continue;

        catch_interrupts(true);
        ChatRequest next = talk;
        next.messages.push_back(std::exchange(pending, {}));
        next.messages.back().parts.emplace_back(TextPart{*line});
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
