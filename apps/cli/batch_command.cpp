// `surefoot run MODEL --batch FILE`: a line out for each line in, in the same order.
#include <deque>
#include <map>
#include <set>
#include <utility>

#include <fmt/core.h>

#include "base/json.h"
#include "base/text.h"
#include "base/text_file.h"
#include "chat/fields.h"
#include "cli/commands.h"
#include "cli/console.h"
#include "cli/display.h"
#include "cli/session.h"

namespace surefoot::cli {
namespace {

Endpoint endpoint_of(Fields& line, const Json& body) {
    const std::optional<std::string> url = line.text("url");
    if (!url) return body.contains("prompt") && !body.contains("messages") ? Endpoint::Completion : Endpoint::Chat;
    if (url != "/v1/chat/completions" && url != "/v1/completions") {
        throw line.error("url", "must be /v1/chat/completions or /v1/completions", ErrorCode::Unsupported);
    }
    return url == "/v1/completions" ? Endpoint::Completion : Endpoint::Chat;
}

// Fields that say the same thing in different ways have one name here.
std::string topic_of(const std::string& field) {
    static const std::map<std::string, std::string> topics{{"max_completion_tokens", "max_tokens"},
                                                           {"repetition_penalty", "repeat_penalty"},
                                                           {"reasoning_effort", "reasoning_budget"},
                                                           {"thinking_budget_tokens", "reasoning_budget"},
                                                           {"thinking_token_budget", "reasoning_budget"},
                                                           {"structured_outputs", "response_format"},
                                                           {"json_schema", "response_format"},
                                                           {"grammar", "response_format"}};
    const auto topic = topics.find(field);
    return topic != topics.end() ? topic->second : field;
}

Json with_defaults(Json body, const Json& defaults) {
    std::set<std::string> given;
    for (const auto& field : body.items()) {
        if (!field.value().is_null()) given.insert(topic_of(field.key()));
    }
    for (const auto& field : defaults.items()) {
        if (!given.contains(topic_of(field.key()))) body[field.key()] = field.value();
    }
    return body;
}

class Batch {
public:
    Batch(Service& service, Json defaults, std::size_t parallel)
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
        std::optional<Exchange> exchange;
        std::optional<Error> error;
    };

    void start(Line& line, const Json& json) {
        Fields fields(json, "");
        line.id = json.value("custom_id", Json());
        Json body = with_defaults(fields.required_object("body").json(), defaults_);
        body.erase("stream");
        for (const Endpoint endpoint = endpoint_of(fields, body); !line.exchange;) {
            try {
                line.exchange.emplace(service_.start(endpoint, body));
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
            if (line.exchange) {
                line.exchange->wait();
                const Reply& reply = line.exchange->reply;
                result["response"] = reply.whole();
                unfinished_ += reply.shape().constrained && !reply.complete() ? 1 : 0;
            }
        } catch (...) {
            line.error = current_error();
        }
        if (line.error) {
            result["error"] = error_json(*line.error);
            result["error"]["line"] = line.number;
            ++failed_;
        }
        lines_.pop_front();
        print_result(dump_compact(result) + "\n");
        ++written_;
    }

    Service& service_;
    Json defaults_;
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
    Json defaults = body_of(request);
    const std::unique_ptr<Service> service = open_service(model, 0);
    Batch batch(*service, std::move(defaults), model.parallel);
    while (batch.read_line(reader)) {
    }
    return batch.finish(request.stats);
}

}  // namespace surefoot::cli
