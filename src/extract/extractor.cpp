#include "extract/extractor.h"

#include <algorithm>
#include <chrono>
#include <thread>
#include <utility>
#include <vector>

#include <fmt/core.h>

#include "base/image.h"
#include "base/text.h"
#include "extract/clean_text.h"
#include "extract/merge.h"
#include "extract/parts.h"

namespace surefoot::extract {
namespace {

constexpr std::chrono::milliseconds answer_poll(50);
// When an answer fills the context, the parts are halved, but no more often than this and never below this size.
constexpr int most_halvings = 3;
constexpr std::size_t least_part_tokens = 32;

// A form feed ends a PDF's page.
constexpr std::string_view margin = " \t\r\n\f";

// Blank lines around a text come from the editor, and would change the answer.
std::string_view without_margins(std::string_view text) {
    text = text.substr(0, text.find_last_not_of(margin) + 1);
    return text.substr(std::min(text.find_first_not_of(margin), text.size()));
}

}  // namespace

const Json& schema_of(const ChatRequest& request) {
    const auto& constraint = request.options.constraint;
    const SchemaRule* rule = constraint ? std::get_if<SchemaRule>(&constraint->rule) : nullptr;
    if (rule == nullptr) throw Error(ErrorCode::InvalidInput, "extraction needs a JSON Schema");
    return rule->schema;
}

Extractor::Extractor(Service& service, ChatRequest request)
    : service_(service), request_(std::move(request)), schema_(schema_of(request_)) {
    GenerationOptions& options = request_.options;
    options.field_details = true;
    options.max_tokens = options.max_tokens.value_or(default_max_tokens);

    const std::size_t context = service.engine().context_length();
    const std::size_t frame = service.prompt_length(request_for("."));
    if (frame >= context) {
        throw Error(ErrorCode::ContextOverflow,
                    fmt::format("the system message leaves no room for a document in a context of {} tokens", context));
    }
    // The answer gets up to a quarter of what the template, the system message and the schema's description leave.
    const std::size_t room = context - frame;
    budget_ = std::max(least_part_tokens, room - std::min(*options.max_tokens, room / 4));
}

ChatRequest Extractor::request_for(std::string_view text) const {
    ChatRequest request = request_;
    request.messages.push_back(Message::of(Role::User, std::string(text)));
    return request;
}

// A queue that other callers have filled is no fault of the document.
Exchange Extractor::start(const ChatRequest& request, const Waiting& waiting) const {
    for (;; std::this_thread::sleep_for(answer_poll)) {
        if (waiting) waiting();
        try {
            return service_.start(request);
        } catch (const Error& error) {
            if (error.code() != ErrorCode::Busy) throw;
        }
    }
}

Record Extractor::read_image(std::string_view bytes, const Waiting& waiting) const {
    ChatRequest request = request_;
    request.messages.push_back({Role::User,
                                {ImagePart{std::make_shared<const std::string>(bytes), "the document"},
                                 TextPart{"Read this document, and answer in JSON."}}});
    return record_for(request, waiting);
}

Record Extractor::record_for(const ChatRequest& request, const Waiting& waiting) const {
    Exchange exchange = start(request, waiting);
    while (!exchange.wait_until(std::chrono::steady_clock::now() + answer_poll) || exchange.next()) {
        if (waiting) waiting();
    }
    const Reply::Choice& answer = exchange.reply().first();
    if (answer.complete()) return {std::string(trim(answer.text)), answer.finished->fields.value()};

    const std::string fact =
        fmt::format("the answer was cut short after {} tokens", answer.finished->usage.completion_tokens);
    if (answer.finished->cut == Cut::Context) {
        throw Error(ErrorCode::ContextOverflow, fact + ", which filled the context; raise " + mention("context"));
    }
    if (answer.finished->cut == Cut::TokenLimit) {
        throw Error(ErrorCode::InvalidAnswer,
                    fact + "; raise " + mention("max_tokens") + ", or bound the strings and lists in the schema");
    }
    const bool looped = answer.finished->cut == Cut::Loop;
    throw Error(ErrorCode::InvalidAnswer, looped ? fact + ", since the model was repeating itself" : fact);
}

Record Extractor::extract(std::string_view text, const Waiting& waiting) const {
    if (is_image(text)) return read_image(text, waiting);
    const Vocabulary& vocabulary = *service_.engine().vocabulary();
    const TokenCounter count = [&](std::string_view part) { return vocabulary.encode(part).size(); };

    const CleanText clean(text);
    std::string_view rest = without_margins(clean.text());
    if (rest.empty()) throw Error(ErrorCode::InvalidInput, "the document is empty");
    const auto characters_between = [](std::string_view from, std::string_view to) {
        return characters_in(from.substr(0, static_cast<std::size_t>(to.data() - from.data())));
    };
    std::size_t offset = characters_between(clean.text(), rest);  // of `rest`, in code points

    std::vector<PartRecord> parts;
    std::size_t budget = budget_;
    for (int halvings = 0; !rest.empty();) {
        const PartBounds bounds = first_part(rest, budget, count);
        if (const std::string_view part = without_margins(rest.substr(0, bounds.end)); !part.empty()) {
            const std::size_t begin = offset + characters_between(rest, part);
            try {
                parts.push_back({record_for(request_for(part), waiting), {begin, begin + characters_in(part)}});
            } catch (const Error& error) {
                budget = std::min(budget, count(part)) / 2;
                const bool may_halve = ++halvings <= most_halvings && budget >= least_part_tokens;
                if (error.code() == ErrorCode::ContextOverflow && may_halve) continue;
                throw;
            }
            for (FieldDetail& field : parts.back().record.fields) {
                if (field.span) field.span = Span{begin + field.span->begin, begin + field.span->end};
            }
        }
        offset += characters_in(rest.substr(0, bounds.next));
        rest.remove_prefix(bounds.next);
    }
    Record record = merge(parts, schema_);
    for (FieldDetail& field : record.fields) {
        if (field.span) field.span = clean.in_original(*field.span);
    }
    return record;
}

}  // namespace surefoot::extract
