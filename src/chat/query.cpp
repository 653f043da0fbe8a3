#include "chat/query.h"

#include <algorithm>
#include <utility>

#include <fmt/core.h>

#include "base/json.h"
#include "base/limits.h"
#include "chat/markup.h"
#include "chat/messages.h"
#include "chat/options.h"
#include "chat/schema_shape.h"
#include "chat/thinking.h"

namespace surefoot {
namespace {

constexpr std::size_t completion_tokens = 16;  // OpenAI's default for /v1/completions
constexpr auto most_alternatives = static_cast<std::int64_t>(limits::top_logprobs);

// Up to the last control token. What follows opens the assistant's turn, which the next request may spell otherwise.
std::size_t stable_length_of(TokenSpan prompt, const Vocabulary& vocabulary, const std::optional<Reasoning>& markers) {
    for (std::size_t length = prompt.size(); length > 0 && length + 16 > prompt.size(); --length) {
        const std::string& piece = vocabulary.piece(prompt[length - 1]);
        const bool marks_thought = markers && (piece == markers->open || piece == markers->close);
        if (vocabulary.is_control(prompt[length - 1]) && !marks_thought) return length;
    }
    return 0;
}

Json read_template_variables(Fields& fields) {
    std::optional<Fields> given = fields.object("chat_template_kwargs");
    if (!given) return Json::object();
    for (const char* name : {"messages", "tools", "add_generation_prompt", "bos_token", "eos_token"}) {
        if (given->find(name) != nullptr) throw given->error(name, "is set by surefoot");
    }
    return given->json();
}

std::string read_prediction(Fields& fields) {
    std::optional<Fields> prediction = fields.object("prediction");
    if (!prediction) return {};
    const Json* content = prediction->find("content");
    if (content == nullptr || !content->is_array()) return prediction->required_text("content");
    std::string text;
    for (Fields& part : prediction->objects("content", limits::messages)) text += part.required_text("text");
    return text;
}

bool is_token_list(const Json& value) {
    const auto is_token = [](const Json& item) {
        return item.is_number_integer() && item >= 0 && item <= std::numeric_limits<Token>::max();
    };
    return value.is_array() && !value.empty() && std::all_of(value.begin(), value.end(), is_token);
}

}  // namespace

QueryParser::QueryParser(std::shared_ptr<const Vocabulary> vocabulary, const TemplateSources& templates,
                         std::size_t context_length)
    : vocabulary_(std::move(vocabulary)), context_length_(context_length), compiler_(vocabulary_) {
    for (Token token = 0; vocabulary_->contains(token); ++token) {
        longest_piece_ = std::max(longest_piece_, vocabulary_->piece(token).size());
    }
    try {
        chat_.emplace(templates.chat, vocabulary_);
        if (!templates.tool_use.empty()) tool_use_.emplace(templates.tool_use, vocabulary_);
    } catch (const Error& error) {
        template_fault_ = error.what();
    }
}

const ChatTemplate& QueryParser::template_for(const Tools& tools) const {
    if (tool_use_ && !tools.list.empty()) return *tool_use_;
    if (!chat_)
        throw Error(ErrorCode::Unsupported, template_fault_ + "; give another with --chat-template", "messages");
    return *chat_;
}

void QueryParser::require_room(std::size_t bytes) const {
    if (bytes / longest_piece_ < context_length_) return;
    throw Error(
        ErrorCode::ContextOverflow,
        fmt::format("the prompt has {} bytes, far more than fit in the context of {} tokens; shorten the prompt", bytes,
                    context_length_));
}

Tokens QueryParser::encode(const std::string& prompt) const {
    require_room(prompt.size());
    return encode_markup(prompt, *vocabulary_);
}

void QueryParser::constrain(Fields& fields, const Tools& tools, Request& request, ReplyShape& shape) const {
    std::optional<Constraint> constraint = read_constraint(fields);
    if (constraint) request.hints.keys = constraint->keys;
    if (tools.any_callable()) {
        if (constraint && !constraint->schema) {
            throw fields.error(constraint->path, "cannot be combined with tools; use a JSON schema",
                               ErrorCode::Unsupported);
        }
        const auto calls = std::make_shared<const CallFormat>(template_for(tools).call_syntax(), tools,
                                                              constraint ? constraint->schema : std::nullopt);
        constraint = Constraint{.path = "tools", .lark = calls->lark(*vocabulary_)};
        request.check = [calls](std::string_view reply) { return calls->check(reply); };
        request.settled = [calls](std::string_view reply) { return calls->settled(reply); };
        shape.calls = calls;
        for (const Tool& tool : tools.list) {
            if (tool.callable) collect_keys(*tool.parameters, request.hints.keys);
        }
    } else if (constraint && constraint->schema) {
        request.check = [schema = *constraint->schema](std::string_view answer) { return schema.check(answer); };
        if (!constraint->schema->exact()) request.settled = [](std::string_view /*answer*/) { return std::size_t{0}; };
    } else if (!constraint && tools.limited) {
        constraint = Constraint{.path = "tools", .lark = lark_without_calls(template_for(tools).call_syntax())};
    }
    if (!constraint) return;
    if (fields.flag("ignore_eos").value_or(false))
        throw fields.error("ignore_eos", "cannot be combined with a constraint or tools");
    shape.constrained = true;
    request.grammar =
        blaming(constraint->path, [&] { return std::make_shared<const Matcher>(compiler_.compile(constraint->lark)); });
}

std::vector<Request> QueryParser::read_chat(Fields& fields, const Tools& tools, Request request) const {
    const auto alternatives = fields.integer("top_logprobs", 0, most_alternatives);
    if (fields.flag("logprobs").value_or(false)) {
        request.logprobs = alternatives.value_or(0);
    } else if (alternatives.value_or(0) > 0) {
        throw fields.error("top_logprobs", "needs logprobs to be true");
    }
    if (const std::vector<std::string> kinds = fields.texts("modalities", 8);
        !kinds.empty() && kinds != std::vector<std::string>{"text"}) {
        throw fields.error("modalities", "may only be [\"text\"]", ErrorCode::Unsupported);
    }
    request.hints.prediction = read_prediction(fields);

    const Json messages = read_messages(fields, tools);
    Json variables = read_template_variables(fields);
    const Thinking thinking = read_thinking(fields, variables);
    fields.refuse_others();

    std::size_t bytes = 0;
    for (const Json& message : messages) bytes += message["content"].get_ref<const std::string&>().size();
    require_room(bytes);
    const ChatTemplate& chat = template_for(tools);
    std::string prompt = blaming("messages", [&] { return chat.render(messages, tools, variables); });
    if (chat.reasoning()) request.reasoning = begin_thinking(*chat.reasoning(), thinking, prompt);
    request.prompt = encode(prompt);
    request.stable_length = stable_length_of(request.prompt, *vocabulary_, chat.reasoning());
    return {std::move(request)};
}

std::vector<Request> QueryParser::read_completion(Fields& fields, Request request, ReplyShape& shape) const {
    if (const auto alternatives = fields.integer("logprobs", 0, most_alternatives)) request.logprobs = *alternatives;
    const bool echo = fields.flag("echo").value_or(false);
    if (echo && request.logprobs)
        throw fields.error("echo", "cannot be combined with logprobs", ErrorCode::Unsupported);
    const auto choices = static_cast<std::int64_t>(shape.choices_per_prompt);
    fields.integer("best_of", choices, choices);
    const Json* given = fields.find("prompt");
    if (given == nullptr) throw fields.error("prompt", "is required");
    fields.refuse_others();

    const Json prompts =
        given->is_array() && !given->empty() && !is_token_list(*given) ? *given : Json::array({*given});
    if (prompts.size() * shape.choices_per_prompt > limits::choices) {
        throw fields.error("prompt", fmt::format("asks for more than {} choices", limits::choices),
                           ErrorCode::TooLarge);
    }
    std::vector<Request> requests;
    for (const Json& prompt : prompts) {
        if (!prompt.is_string() && !is_token_list(prompt))
            throw fields.error("prompt", "must be text, token ids, or an array of either");
        request.prompt = prompt.is_string() ? encode(prompt.get<std::string>()) : prompt.get<Tokens>();
        if (!std::ranges::all_of(request.prompt, [this](Token token) { return vocabulary_->contains(token); })) {
            throw fields.error("prompt", fmt::format("must have token ids below {}", vocabulary_->size()));
        }
        const std::string text = prompt.is_string() ? prompt.get<std::string>() : vocabulary_->decode(request.prompt);
        shape.echoes.insert(shape.echoes.end(), shape.choices_per_prompt, echo ? text : "");
        requests.push_back(request);
    }
    return requests;
}

Request QueryParser::parse_options(const Json& options) const {
    Fields fields(options, "");
    for (const char* name : {"stream", "cache_prompt"}) {
        if (fields.find(name) != nullptr) throw fields.error(name, "applies only to requests", ErrorCode::Unsupported);
    }
    Request request;
    ReplyShape unused;
    read_options(fields, *vocabulary_, request);
    constrain(fields, {}, request, unused);
    fields.refuse_others();
    return request;
}

Query QueryParser::parse(Endpoint endpoint, const Json& body) const {
    Fields fields(body, "");
    fields.ignore({"model", "user", "metadata", "store", "service_tier", "safety_identifier", "prompt_cache_key",
                   "prompt_cache_retention"});
    Request request;
    if (endpoint == Endpoint::Completion) request.max_tokens = completion_tokens;
    read_options(fields, *vocabulary_, request);

    Query query{.shape = {.endpoint = endpoint, .stream = request.stream}};
    ReplyShape& shape = query.shape;
    shape.choices_per_prompt = static_cast<std::size_t>(fields.integer("n", 1, limits::choices).value_or(1));
    if (std::optional<Fields> options = fields.object("stream_options"))
        shape.include_usage = options->flag("include_usage").value_or(false);
    const Tools tools = endpoint == Endpoint::Chat ? read_tools(fields) : Tools{};
    constrain(fields, tools, request, shape);

    for (Request& each :
         endpoint == Endpoint::Chat ? read_chat(fields, tools, request) : read_completion(fields, request, shape)) {
        shape.logprobs = each.logprobs.has_value();
        // A later choice is what the request gives with a later seed.
        for (std::size_t i = 0; i < shape.choices_per_prompt; ++i, ++each.sampling.sampler.seed)
            query.requests.push_back(each);
    }
    shape.echoes.resize(query.requests.size());
    return query;
}

}  // namespace surefoot
