#include "actor.h"

#include <algorithm>

#include "base/text.h"
#include "protocol/openai_exchange.h"
#include "support/scripted_decoder.h"
#include "support/toy_vocabulary.h"

namespace surefoot::testing {
namespace {

constexpr std::size_t longest_plain = 5;  // of the vocabulary's pieces

std::shared_ptr<const Vocabulary> vocabulary_with(const Markers& markers) {
    std::vector<Vocabulary::Entry> entries;
    for (const std::string& piece : markers.ends) entries.push_back({.piece = piece, .control = true, .end = true});
    for (const std::string& piece : markers.controls) entries.push_back({.piece = piece, .control = true});
    for (const std::string& piece : markers.user_defined) entries.push_back({.piece = piece, .user_defined = true});
    // Tokens that reach across the joints of a format.
    for (const char* piece : {"</", ">\n", "\"}}", "}\n", "=\"", "\">", ".\n\n", "ø"})
        entries.push_back({.piece = piece});
    return toy_vocabulary_with(entries);
}

// What is left of the reply after the written text, which may have more or less white space.
std::string_view rest_of(std::string_view reply, std::string_view written) {
    while (!written.empty() && !reply.empty()) {
        const bool same = written[0] == reply[0];
        if (!same && contains(blanks, reply.substr(0, 1))) {
            reply.remove_prefix(1);
            continue;
        }
        written.remove_prefix(1);
        if (same) reply.remove_prefix(1);
    }
    return reply;
}

}  // namespace

Actor::Actor(const std::string& chat_template, const Markers& markers) : vocabulary_(vocabulary_with(markers)) {
    const Decoder::Shape shape{.slots = 2, .length = 32768, .cells = 65536, .batch = 4096, .outputs = 64};
    auto decoder = std::make_unique<ScriptedDecoder>(
        vocabulary_, [this](TokenSpan sequence, std::span<float> logits) { score(sequence, logits); }, shape);
    service_ = std::make_unique<Service>(std::make_unique<Engine>(std::move(decoder), EngineOptions{}), "actor",
                                         TemplateSources{chat_template});
}

std::string Actor::signed_text(std::string_view text) const {
    std::string result;
    while (!text.empty()) {
        const std::optional<Token> marker = vocabulary_->marker_at(text);
        const std::size_t size = marker ? vocabulary_->piece(*marker).size() : 1;
        result.append(marker ? 1 : 0, marker_sign).append(text.substr(0, size));
        text.remove_prefix(size);
    }
    return result;
}

std::string Actor::spelled(TokenSpan tokens) const {
    std::string text;
    for (const Token token : tokens)
        text.append(vocabulary_->is_marker(token) ? 1 : 0, marker_sign) += vocabulary_->piece(token);
    return text;
}

void Actor::score(TokenSpan sequence, std::span<float> logits) {
    const std::scoped_lock lock(mutex_);
    const TokenSpan prompt = sequence.first(std::min(prompt_length_, sequence.size()));
    prompt_.assign(prompt.begin(), prompt.end());
    const std::string_view rest = rest_of(reply_, spelled(sequence.subspan(prompt.size())));
    std::ranges::fill(logits, 0);
    for (const Token closer : {'"', ']', '}'}) logits[static_cast<std::size_t>(closer)] = 1;
    for (const Token end : vocabulary_->end_tokens()) logits[static_cast<std::size_t>(end)] = 2;
    if (rest.starts_with(marker_sign)) {
        logits[static_cast<std::size_t>(vocabulary_->marker_at(rest.substr(1)).value_or(0))] = 10;
        return;
    }
    for (std::size_t size = 1; size <= std::min(longest_plain, rest.size()); ++size) {
        const std::optional<Token> token = vocabulary_->find(rest.substr(0, size));
        if (token && !vocabulary_->is_marker(*token))
            logits[static_cast<std::size_t>(*token)] = 10 + static_cast<float>(size);
    }
}

Performance Actor::perform(const Json& body, const std::string& reply) {
    Json greedy{{"temperature", 0}, {"max_tokens", 2000}};
    greedy.update(body);
    openai::ResponseOptions unused;
    const ChatRequest request = openai::read_chat(greedy, openai::defaults_for(openai::Endpoint::Chat), unused);
    const Tokens prompt = service_->compiler().compile(request).requests.at(0).prompt.tokens;
    {
        const std::scoped_lock lock(mutex_);
        reply_ = reply;
        prompt_length_ = prompt.size();
    }
    openai::JsonExchange started = openai::start(*service_, openai::Endpoint::Chat, greedy);
    Performance performance{spelled(prompt)};
    while (const std::optional<ReplyEvents> events = started.exchange.next()) performance.events += events->size();
    performance.response = started.response();
    for (const Generated& each : started.exchange.reply().first().tokens) {
        if (!vocabulary_->is_end(each.token)) performance.written += spelled({&each.token, 1});
    }
    return performance;
}

WireExchange Actor::begin(const std::function<WireExchange(Service&)>& start, const std::string& reply) {
    const std::scoped_lock lock(mutex_);  // the model waits until it knows where its prompt ends
    WireExchange started = start(*service_);
    reply_ = reply;
    prompt_length_ = started.exchange.prompt_length();
    return started;
}

std::string Actor::last_prompt() {
    const std::scoped_lock lock(mutex_);
    return vocabulary_->decode(prompt_);
}

}  // namespace surefoot::testing
