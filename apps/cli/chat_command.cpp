// `surefoot chat MODEL`
#include <algorithm>
#include <utility>

#include "base/text.h"
#include "cli/commands.h"
#include "cli/console.h"
#include "cli/display.h"
#include "cli/interrupts.h"
#include "cli/line_editor.h"
#include "cli/session.h"
#include "cli/slash_commands.h"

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

class Chat {
public:
    Chat(const ModelFlags& model, const RequestFlags& request)
        : flags_(request),
          talk_(interactive_request_of(request)),
          service_(open_service(model, 0)),
          editor_(!request.no_history) {}

    int converse() {
        const SlashCommands commands(
            {[this] { return has_system() ? talk_.messages.front().text() : ""; },
             [this](const std::string& text) { set_system(text); },
             [this] { return Messages(first_turn(), talk_.messages.end()); }, [this] { return stats_; }},
            {{"/image", "FILE", "Add a picture to the next message",
              [this](const std::string& file) { attach(typed_path(file)); }},
             {"/reset", "", "Start afresh", [this](const std::string& /*none*/) { reset(); }}},
            editor_.is_terminal());
        if (editor_.is_terminal()) print_note("/help lists the commands. Ctrl-C stops a reply, and Ctrl-D leaves.\n");
        for (;;) {
            catch_interrupts(!editor_.is_terminal());
            const std::optional<std::string> line = editor_.read();
            if (!line || *line == "/exit") return editor_.is_terminal() ? exit_success : status_;
            catch_interrupts(true);
            bool is_message = false;
            try {
                is_message = !trim(*line).empty() && !commands.run(*line);
                if (is_message) answer(*line);
            } catch (const Error& error) {
                // These belong to one turn. Anything else would fail in every turn, and a script relies on its
                // commands.
                const bool is_passing =
                    error.code() == ErrorCode::ContextOverflow || error.code() == ErrorCode::InvalidAnswer;
                if (is_message ? !is_passing : !editor_.is_terminal()) throw;
                print_note("error: " + printable(error.worded(flag_wording()).what()) + "\n");
                status_ = exit_error;
            }
        }
    }

private:
    bool has_system() const { return !talk_.messages.empty() && talk_.messages.front().role == Role::System; }
    Messages::iterator first_turn() { return talk_.messages.begin() + (has_system() ? 1 : 0); }

    void set_system(const std::string& text) {
        talk_.messages.insert(talk_.messages.erase(talk_.messages.begin(), first_turn()),
                              Message::of(Role::System, text));
    }

    void reset() {
        talk_.messages.erase(first_turn(), talk_.messages.end());
        pending_ = {};
    }

    // An image that the model cannot be given is refused now, and not with the message.
    void attach(const std::string& file) {
        const Message alone = user_message({file}, ".");
        service_->prompt_length({.messages = {alone}});
        pending_.parts.push_back(alone.parts.front());
    }

    void answer(const std::string& text) {
        ChatRequest next = talk_;
        next.messages.push_back(std::exchange(pending_, {}));
        next.messages.back().parts.emplace_back(TextPart{text});
        Exchange exchange = start_turn(*service_, next);
        show_answer(exchange, service_->engine(), flags_);
        const Reply::Choice& reply = exchange.reply().first();
        next.messages.push_back(Message::of(Role::Assistant, reply.text));
        talk_ = std::move(next);
        stats_ = describe(exchange.reply().timings(), service_->engine());
        if (exchange.constrained() && reply.finished && reply.finished->reason == Finish::Length)
            status_ = std::max(status_, exit_negative);
    }

    const RequestFlags& flags_;
    ChatRequest talk_;
    std::unique_ptr<Service> service_;
    LineEditor editor_;
    Message pending_;  // the images for the next message
    std::string stats_;
    int status_ = exit_success;
};

}  // namespace

int chat(const ModelFlags& model, const RequestFlags& request) { return Chat(model, request).converse(); }

}  // namespace surefoot::cli
