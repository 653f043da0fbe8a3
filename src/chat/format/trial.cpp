#include "chat/format/trial.h"

#include <algorithm>

#include "base/json.h"
#include "base/text.h"
#include "chat/format/atoms.h"
#include "chat/format/families.h"
#include "chat/probes.h"

namespace surefoot::format {
namespace {

std::string leading_blank(std::string_view text) {
    return std::string(text.substr(0, text.size() - trim_left(text).size()));
}

std::string trailing_blank(std::string_view text) { return std::string(text.substr(trim_right(text).size())); }

std::string_view last_tag(std::string_view text, const Vocabulary& vocabulary) {
    std::string_view last;
    for (; !text.empty(); text.remove_prefix(atom_size(text, vocabulary))) {
        if (tag_size(text, vocabulary) > 0) last = text;
    }
    return last;
}

}  // namespace

std::optional<std::vector<std::string>> cut_at(std::string_view text, std::initializer_list<std::string_view> words) {
    std::vector<std::string> pieces;
    for (const std::string_view word : words) {
        const std::size_t at = text.find(word);
        if (at == std::string_view::npos) return std::nullopt;
        pieces.emplace_back(text.substr(0, at));
        text.remove_prefix(at + word.size());
    }
    pieces.emplace_back(text);
    return pieces;
}

Trial::Trial(const Renderer& renderer, std::string_view source) : renderer_(renderer) {
    const std::string prompt = after_user(Json::array(), true);
    const auto plain = cut_at(after_user(Json::array({probe::assistant(probe::text)}), false), {probe::text})
                           .value_or(std::vector<std::string>(2));
    ending_ = plain[1];
    find_thought(source, prompt, plain[0]);

    header_ = prompt;
    if (thought_) {
        header_.resize(std::min(prompt.rfind(thought_->open), prompt.size()));
        if (header_.ends_with(thought_->before_open)) header_.resize(header_.size() - thought_->before_open.size());
    }
    // Some templates put instructions after the last message.
    if (!plain[0].starts_with(trim_right(header_)) && !plain[0].empty()) header_ = plain[0];
    find_wrapper();
}

std::string Trial::after_user(const Json& messages, bool generation_prompt) const {
    Json all = Json::array({probe::user()});
    all.insert(all.end(), messages.begin(), messages.end());
    const std::string text = renderer_.try_out(all, probe::tools(), {{"enable_thinking", true}}, generation_prompt);
    const std::size_t at = text.rfind(probe::question);
    return at == std::string::npos ? "" : text.substr(at + probe::question.size());
}

// `prompt` and `plain` are what follows the user's text: in a prompt, and before the text of a message with no thought.
void Trial::find_thought(std::string_view source, const std::string& prompt, const std::string& plain) {
    Json message = probe::assistant(probe::text);
    message["reasoning_content"] = probe::thought;
    const auto shown = cut_at(after_user(Json::array({message}), false), {probe::thought, probe::text});
    const std::string_view before = shown ? std::string_view((*shown)[0]) : "";
    const std::string_view after = shown ? std::string_view((*shown)[1]) : "";

    const auto known = known_thoughts();
    auto found =
        std::ranges::find_if(known, [&](const ThoughtSyntax& t) { return trim_left(after).starts_with(t.close); });
    if (found == known.end() && trim(after).empty()) {
        found = std::ranges::find_if(known, [&](const ThoughtSyntax& t) {
            return contains(source, t.open) || contains(prompt, t.open) ||
                   (t.open == "<think>" && contains(source, t.close));
        });
    }
    if (found != known.end()) {
        thought_ = *found;
    } else if (!trim(after).empty()) {
        // What the message has without a thought is no part of the markers, unless that is an empty thought.
        const std::size_t shared = common_start(before, plain, vocabulary());
        std::string_view open = trim(before.substr(shared));
        std::string_view close = trim(after);
        const std::string_view wrapper = trim(std::string_view(plain).substr(shared));
        if (open.empty()) {
            open = trim(last_tag(before, vocabulary()));
        } else if (close.size() > wrapper.size() && close.ends_with(wrapper)) {
            close = trim(close.substr(0, close.size() - wrapper.size()));
        }
        if (!open.empty()) thought_ = ThoughtSyntax{std::string(open), std::string(close)};
    }
    if (!thought_ || !trim_right(before).ends_with(thought_->open) || !trim_left(after).starts_with(thought_->close))
        return;
    thought_->inside = trailing_blank(before) + leading_blank(after);
    thought_->after_close = leading_blank(trim_left(after).substr(thought_->close.size()));
    const std::string_view lead = before.substr(0, before.rfind(thought_->open));
    if (lead.starts_with(prompt) && trim(lead.substr(prompt.size())).empty())
        thought_->before_open = lead.substr(prompt.size());
}

void Trial::find_wrapper() {
    const auto around = cut_at(reply(probe::assistant(probe::text)), {probe::text});
    if (!around || trim((*around)[0]).empty()) return;
    // An ending that has no marker of its own is the end of the turn.
    const std::string_view ending = trim_left(ending_);
    const std::size_t end = turn_end_in(ending);
    const bool closes = end < ending.size() || last_tag(ending, vocabulary()).size() < ending.size();
    const std::size_t size = end < ending.size() ? end : tag_size(ending, vocabulary());
    wrapper_ = Wrapper{to_node((*around)[0]), std::string(closes ? trim(ending.substr(0, size)) : "")};
}

std::size_t Trial::turn_end_in(std::string_view text) const {
    for (std::size_t at = 0; at < text.size(); ++at) {
        const std::string_view rest = text.substr(at);
        const std::optional<Token> marker = vocabulary().control_at(rest);
        if (marker && vocabulary().is_end(*marker)) return at;
        if (std::ranges::any_of(known_turn_ends(), [rest](std::string_view end) { return rest.starts_with(end); }))
            return at;
    }
    return text.size();
}

std::string Trial::reply(const Json& message) const {
    const std::string whole = after_user(Json::array({message}), false);
    std::string_view text = whole;
    text.remove_prefix(common_start(text, header_, vocabulary()));
    if (thought_) {
        const std::size_t close = text.find(thought_->close);
        if (close != std::string_view::npos && !contains(text.substr(0, close), probe::stem)) {
            text.remove_prefix(close + thought_->close.size());
            if (text.starts_with(thought_->after_close)) text.remove_prefix(thought_->after_close.size());
        }
    }
    const std::size_t end = turn_end_in(ending_);
    const std::string_view ending = std::string_view(ending_).substr(end < ending_.size() ? end : 0);
    text.remove_suffix(common_end(text, ending, vocabulary()));
    return std::string(text.substr(0, turn_end_in(text)));
}

}  // namespace surefoot::format
