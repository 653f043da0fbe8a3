#include "chat/request_compiler.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "base/fields.h"
#include "base/limits.h"
#include "base/random.h"
#include "base/text.h"
#include "base/utf8.h"
#include "chat/continuation.h"
#include "chat/evidence.h"
#include "chat/history.h"
#include "chat/markup.h"
#include "chat/preamble.h"
#include "chat/schema_prompt.h"
#include "constraint/declared_keys.h"
#include "constraint/lark.h"
#include "sampling/logits_processor.h"

namespace surefoot {
namespace {

void require_usable(const LogitBias& bias, const Vocabulary& vocabulary) {
    for (const auto& [token, term] : bias.terms) {
        if (!vocabulary.contains(token)) {
            throw Error::at("logit_bias", fmt::format("has the key \"{}\", which is not a token id from 0 to {}", token,
                                                      vocabulary.size() - 1));
        }
        if (!(std::abs(term) <= 100))
            throw Error::at("logit_bias", fmt::format("must give token {} a number from -100 to 100", token));
    }
}

void require_usable(const std::vector<std::string>& stop) {
    if (stop.size() > limits::stop_strings)
        throw Error::at("stop", fmt::format("may have at most {} items", limits::stop_strings), ErrorCode::TooLarge);
    for (const std::string& text : stop) {
        if (text.empty() || text.size() > limits::stop_bytes)
            throw Error::at("stop", fmt::format("must hold strings of 1 to {} bytes", limits::stop_bytes));
    }
}

// The request's constraint in the terms of the mask. `source` is null where there is no text.
format::ReplyTerms terms_of(const GenerationOptions& options, bool may_call,
                            const std::vector<SourceText::Message>* source) {
    require_fitting_switches(options, may_call, source != nullptr);
    format::ReplyTerms terms{.style = {.extra_keys = options.extra_keys, .quote = options.quote}};
    if (source != nullptr && (options.constraint || may_call))
        terms.style.source = std::make_shared<const SourceText>(*source);
    if (!options.constraint) return terms;
    const Constraint& constraint = *options.constraint;
    format::TextRule& lowered = terms.rule.emplace();
    blaming(constraint.path, [&] {
        if (const auto* rule = std::get_if<SchemaRule>(&constraint.rule))
            lowered.lark = "start: " + lowered.schema.emplace(rule->schema, terms.style).lark() + "\n";
        if (const auto* rule = std::get_if<RegexRule>(&constraint.rule)) lowered.lark = lark_from_regex(rule->pattern);
        if (const auto* rule = std::get_if<ChoiceRule>(&constraint.rule))
            lowered.lark = lark_from_choices(rule->choices);
        if (const auto* rule = std::get_if<GrammarRule>(&constraint.rule)) lowered.lark = lark_from_grammar(rule->text);
    });
    if (may_call && !lowered.schema)
        throw Error::at(constraint.path, "cannot be combined with tools; use a JSON schema", ErrorCode::Unsupported);
    return terms;
}

void set_grammar(const GrammarCompiler& compiler, const std::string& lark, const GenerationOptions& options,
                 const std::string& path, Request& request) {
    if (options.ignore_eos) throw Error::at("ignore_eos", "cannot be combined with a constraint or tools");
    request.grammar = blaming(path, [&] { return std::make_shared<const Matcher>(compiler.compile(lark)); });
    request.stop_loops = options.stop_loops;
    if (const auto* rule = options.constraint ? std::get_if<SchemaRule>(&options.constraint->rule) : nullptr)
        collect_keys(rule->schema, request.hints.keys);
}

// For an answer that is all one instance of the schema, if there is one.
void set_judge(const GenerationOptions& options, const format::ReplyTerms& terms, Request& request) {
    if (!terms.rule || !terms.rule->schema) return;
    const Schema& schema = *terms.rule->schema;
    request.check = [schema](std::string_view answer) { return schema.check(answer); };
    if (!schema.exact()) request.settled = [](std::string_view /*answer*/) { return std::size_t{0}; };
    request.json = json_rules_of(options, schema, terms.style.source);
}

bool is_wrapped(const std::optional<format::Wrapper>& wrapper, const ChatRequest& chat, std::string_view prompt) {
    // A continued message is inside its wrapper already, and with ignore_eos there is no reply to speak of.
    if (!wrapper || chat.continue_final_message || chat.options.ignore_eos) return false;
    if (wrapper->announced_by.empty()) return true;
    return !chat.options.constraint && chat.tools.empty() && contains(prompt, wrapper->announced_by);
}

// Tells the template about `thinking`, which learns in turn whether the variables switch it off.
Json template_variables_of(const ChatRequest& chat, Thinking& thinking) {
    Json variables = chat.template_variables;
    Fields given(chat.template_variables, "chat_template_kwargs");
    for (const char* name : {"messages", "tools", "add_generation_prompt", "bos_token", "eos_token"}) {
        if (given.find(name) != nullptr) throw given.error(name, "is set by surefoot");
    }
    if (given.flag("enable_thinking") == false || thinking.budget == std::size_t{0}) thinking.enabled = false;
    if (thinking.enabled) variables["enable_thinking"] = *thinking.enabled;
    if (!thinking.effort.empty()) variables.emplace("reasoning_effort", thinking.effort);
    return variables;
}

std::size_t text_bytes_in(const Messages& messages) {
    std::size_t bytes = 0;
    for (const Message& message : messages) {
        for (const TextPart* part : message.all<TextPart>()) bytes += part->text.size();
        for (const ResultPart* part : message.all<ResultPart>()) bytes += part->text.size();
    }
    return bytes;
}

void require_fit_for_images(const GenerationOptions& options) {
    for (const auto& [name, on] :
         {std::pair("quote", options.quote), {"prompt_logprobs", options.prompt_logprobs.has_value()}}) {
        if (on) throw Error::at(name, "cannot be combined with an image", ErrorCode::Unsupported);
    }
}

void add_choices(Request request, CompiledRequest& compiled) {
    for (std::size_t i = 0; i < compiled.choices_per_prompt; ++i, ++request.sampling.sampler.seed)
        compiled.requests.push_back(request);
}

}  // namespace

RequestCompiler::RequestCompiler(std::shared_ptr<const Vocabulary> vocabulary, const TemplateSources& templates,
                                 std::size_t context_length, Attachments attachments)
    : vocabulary_(std::move(vocabulary)),
      context_length_(context_length),
      attachments_(std::move(attachments)),
      compiler_(vocabulary_) {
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

CompiledRequest RequestCompiler::compile(const ChatRequest& chat) const {
    const Tools tools = tools_of(chat);
    Request request = unconstrained(chat.options);
    require_room(text_bytes_in(chat.messages));
    const MarkedImages images(chat.messages, attachments_.lay_out_image);
    if (!images.empty()) require_fit_for_images(chat.options);
    const std::vector<SourceText::Message> source = source_of(chat.messages);
    format::ReplyTerms terms = terms_of(chat.options, tools.any_callable(), &source);
    const ChatTemplate& chosen = template_for(tools).chat;
    const auto prompt_with = [&](const std::string& instruction) {
        terms.wrapped =
            is_wrapped(chosen.reply_format().text, chat, write_prompt(chat, images, instruction, tools, request));
        return request.prompt;
    };
    request.prompt =
        terms.rule && terms.rule->schema && chat.options.describe_schema && !tools.required
            ? prompt_describing(*terms.rule->schema, tools.shown, context_length_, request.max_tokens, prompt_with)
            : prompt_with("");
    request.prompt.stable_length = chosen.stable_length(request.prompt.tokens);
    request.prompt.preamble_length = preamble_length(request.prompt.tokens, chat.messages, *vocabulary_);
    terms.thinks = request.reasoning.has_value();
    CompiledRequest compiled{.choices_per_prompt = chat.options.choices,
                             .constrained = terms.rule || tools.any_callable() || tools.limited,
                             .plan = constrain(chat.options, tools, terms, request)};
    // What is read from an image stands in no text, and is no guess for that.
    if (request.json && !images.empty()) request.json->null_guesses = false;
    add_choices(std::move(request), compiled);
    return compiled;
}

CompiledRequest RequestCompiler::compile(const CompletionRequest& completion) const {
    CompiledRequest compiled{.choices_per_prompt = completion.options.choices,
                             .constrained = completion.options.constraint.has_value()};
    if (completion.prompts.empty()) throw Error::at("prompt", "is required");
    if (completion.prompts.size() * compiled.choices_per_prompt > limits::choices)
        throw Error::at("prompt", fmt::format("asks for more than {} choices", limits::choices), ErrorCode::TooLarge);
    for (const auto& prompt : completion.prompts) {
        const auto* text = std::get_if<std::string>(&prompt);
        Request request = unconstrained(completion.options);
        if (text != nullptr) require_room(text->size());
        request.prompt.tokens = text != nullptr ? encode_markup(*text, *vocabulary_) : std::get<Tokens>(prompt);
        if (!std::ranges::all_of(request.prompt.tokens, [this](Token token) { return vocabulary_->contains(token); }))
            throw Error::at("prompt", fmt::format("must have token ids below {}", vocabulary_->size()));
        const std::vector<SourceText::Message> source{
            {text != nullptr ? *text : to_valid_utf8(vocabulary_->decode(request.prompt.tokens))}};
        constrain(completion.options, terms_of(completion.options, false, &source), request);
        add_choices(std::move(request), compiled);
    }
    return compiled;
}

Request RequestCompiler::compile(const GenerationOptions& options) const {
    if (!options.adapter.empty()) throw Error::at("adapter", "applies only to requests", ErrorCode::Unsupported);
    Request request = unconstrained(options);
    constrain(options, terms_of(options, false, nullptr), request);
    return request;
}

Request RequestCompiler::unconstrained(const GenerationOptions& options) const {
    require_usable(options.sampling.bias, *vocabulary_);
    require_usable(options.stop);
    require_count(static_cast<double>(options.choices), 1, limits::choices, "n");
    Request request;
    request.sampling = options.sampling;
    request.sampling.sampler.seed = options.seed ? *options.seed : random_bits();
    if (options.ignore_eos) {
        for (const Token end : vocabulary_->end_tokens()) request.sampling.bias.terms.emplace_back(end, masked);
    }
    request.max_tokens = options.max_tokens.value_or(request.max_tokens);
    request.stop = options.stop;
    request.logprobs = options.logprobs;
    if (options.prompt_logprobs) request.scoring = {.alternatives = *options.prompt_logprobs};
    request.prompt.adapter = adapter_named(options.adapter);
    request.stream = options.stream;
    request.use_cache = options.use_cache;
    request.hints.prediction = options.prediction.substr(0, most_prediction_bytes);
    return request;
}

void RequestCompiler::constrain(const GenerationOptions& options, const format::ReplyTerms& terms,
                                Request& request) const {
    if (!terms.rule || !options.constraint) return;
    set_grammar(compiler_, terms.rule->lark, options, options.constraint->path, request);
    set_judge(options, terms, request);
}

std::shared_ptr<const format::ReplyPlan> RequestCompiler::constrain(const GenerationOptions& options,
                                                                    const Tools& tools, const format::ReplyTerms& terms,
                                                                    Request& request) const {
    const bool may_call = tools.any_callable();
    if (!may_call && !terms.wrapped && (terms.rule || !tools.limited)) {
        constrain(options, terms, request);
        return nullptr;
    }
    const Chat& chosen = template_for(tools);
    const std::shared_ptr<const Vocabulary>& vocabulary = chosen.chat.vocabulary();
    auto plan = std::make_shared<const format::ReplyPlan>(chosen.chat.reply_format(), vocabulary, tools, terms);
    set_grammar(vocabulary == vocabulary_ ? compiler_ : chosen.compiler, plan->lark(), options,
                options.constraint && !may_call ? options.constraint->path : "tools", request);
    if (!may_call) {
        request.wrapping = plan->wrapping();
        request.stop_loops &= terms.rule || tools.limited;
        set_judge(options, terms, request);
        return terms.wrapped && request.wrapping.before.empty() ? plan : nullptr;
    }
    request.check = [plan](const AnswerView& reply) { return plan->check(reply); };
    request.settled = [plan](const AnswerView& reply) { return plan->settled(reply); };
    if (request.reasoning) request.reasoning->call = plan->call_opening();
    for (const Tool& tool : tools.list) {
        if (tool.callable) collect_keys(*tool.parameters, request.hints.keys);
    }
    return plan;
}

std::string RequestCompiler::write_prompt(const ChatRequest& chat, const MarkedImages& images,
                                          const std::string& instruction, const Tools& tools, Request& request) const {
    Json history = history_of(with_instruction(images.messages(), instruction), tools);
    if (history.empty() || chat.messages.empty()) throw Error::at("messages", "must hold at least one message");
    if (chat.continue_final_message) mark_continuation(chat, history);
    Thinking thinking = chat.thinking;
    const Json variables = template_variables_of(chat, thinking);

    const ChatTemplate& chosen = template_for(tools).chat;
    std::string prompt = blaming("messages", [&] { return chosen.render(history, tools, variables); });
    if (chat.continue_final_message) {
        cut_at_continuation(prompt);
    } else {
        request.reasoning = chosen.begin_thinking(thinking, prompt);
    }
    require_room(prompt.size());
    images.encode(prompt, *chosen.vocabulary(), request.prompt);
    return prompt;
}

const RequestCompiler::Chat& RequestCompiler::template_for(const Tools& tools) const {
    if (tool_use_ && !tools.list.empty()) return *tool_use_;
    if (!chat_)
        throw Error(ErrorCode::Unsupported, template_fault_ + "; give another with " + mention("chat_template"),
                    "messages");
    return *chat_;
}

void RequestCompiler::require_room(std::size_t bytes) const {
    if (bytes / longest_piece_ < context_length_) return;
    throw Error(
        ErrorCode::ContextOverflow,
        Phrase(fmt::format("the prompt has {} bytes, far more than fit in the context of {} tokens; shorten the prompt",
                           bytes, context_length_)),
        "", Overflow{bytes / longest_piece_, context_length_, true});
}

AdapterId RequestCompiler::adapter_named(const std::string& name) const {
    if (name.empty()) return 0;
    const std::vector<std::string>& names = attachments_.adapters;
    const auto found = std::ranges::find(names, name);
    if (found != names.end()) return 1 + static_cast<AdapterId>(found - names.begin());
    throw Error::at("adapter", fmt::format("is \"{}\", but this model was loaded with {}{}", name,
                                           names.empty() ? "none" : "only ", fmt::join(names, ", ")));
}

}  // namespace surefoot
