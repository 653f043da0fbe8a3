// `surefoot run MODEL --batch FILE`: a line out for each line in, in the same order.
#include <deque>
#include <utility>

#include <fmt/core.h>

#include "base/fields.h"
#include "base/json.h"
#include "base/text.h"
#include "base/text_file.h"
#include "cli/commands.h"
#include "cli/console.h"
#include "cli/display.h"
#include "cli/session.h"
#include "protocol/openai_exchange.h"

namespace surefoot::cli {
namespace {

using openai::Endpoint;

Endpoint endpoint_of(Fields& line, const Json& body) {
    const std::optional<std::string> url = line.text("url");
    if (!url) return body.contains("prompt") && !body.contains("messages") ? Endpoint::Completion : Endpoint::Chat;
    if (url != "/v1/chat/completions" && url != "/v1/completions") {
        throw line.error("url", "must be /v1/chat/completions or /v1/completions", ErrorCode::Unsupported);
    }
    return url == "/v1/completions" ? Endpoint::Completion : Endpoint::Chat;
}

class Batch {
public:
    Batch(Service& service, ChatRequest defaults, std::size_t parallel)
        : service_(service), defaults_(std::move(defaults)), window_(parallel > 1 ? 3 * parallel : 1) {}

    // Returns false at the end of the file.
    bool read_line(LineReader& reader) {
        Line line;
        try {
            const std::optional<std::string> text = reader.next();
            if (!text) return false;
            if (trim_left(*text).empty()) return true;
            start(line, parse_json(*text, fmt::format("line {}", reader.line_number())));
        } catch (...) {
            line.error = current_error();
            if (line.error->code() == ErrorCode::Io) throw;
        }
        line.number = reader.line_number();
        lines_.push_back(std::move(line));
        if (lines_.size() >= window_) write_line();
        return true;
    }

    int finish(bool stats) {
        while (!lines_.empty()) write_line();
        if (stats) print_note(describe(service_.engine().stats().totals, service_.engine()));
        if (failed_ + unfinished_ == 0) return exit_success;
        print_note(fmt::format("of {} requests, {} failed and {} were cut short under a constraint\n", written_,
                               failed_, unfinished_));
        return exit_negative;
    }

private:
    struct Line {
        std::size_t number = 0;
        Json id;
        std::optional<openai::JsonExchange> call;
        std::optional<Error> error;
    };

    void start(Line& line, const Json& json) {
        Fields fields(json, "");
        line.id = json.value("custom_id", Json());
        Json body = fields.required_object("body").json();
        body.erase("stream");
        for (const Endpoint endpoint = endpoint_of(fields, body); !line.call;) {
            try {
                line.call.emplace(openai::start(service_, endpoint, body, {}, defaults_));
            } catch (const Error& error) {
                if (error.code() != ErrorCode::Busy || lines_.empty()) throw;
                write_line();
            }
        }
    }

    void write_line() {
        Line& line = lines_.front();
        Json result{{"custom_id", line.id}};
        try {
            if (line.call) {
                result["response"] = line.call->response();
                const Exchange& exchange = line.call->exchange;
                unfinished_ += exchange.constrained() && !exchange.reply().complete() ? 1 : 0;
            }
        } catch (...) {
            line.error = current_error();
        }
        if (line.error) {
            result["error"] = openai::error_json(line.error->worded(flag_wording()));
            result["error"]["line"] = line.number;
            ++failed_;
        }
        lines_.pop_front();
        print_result(dump_compact(result) + "\n");
        ++written_;
    }

    Service& service_;
    ChatRequest defaults_;
    // More lines are under way than run at once, so that one long answer does not idle the other slots.
    std::size_t window_;
    std::deque<Line> lines_;
    std::size_t written_ = 0;
    std::size_t failed_ = 0;
    std::size_t unfinished_ = 0;
};

}  // namespace

int run_batch(const ModelFlags& model, const RequestFlags& request, const std::string& file) {
    LineReader reader(file);
    ChatRequest defaults = chat_request_of(request);
    const std::unique_ptr<Service> service = open_service(model, 0);
    Batch batch(*service, std::move(defaults), model.parallel);
    while (batch.read_line(reader)) {
    }
    return batch.finish(request.stats);
}

}  // namespace surefoot::cli
