#include "chat/reply_reader.h"

#include <utility>

#include <fmt/core.h>

#include "base/hash.h"
#include "base/random.h"

namespace surefoot {

namespace {

// OpenAI takes ids of at most 40 characters.
constexpr std::size_t longest_own_id = 18;

}  // namespace

ReplyReader::ReplyReader(const CompiledRequest& compiled)
    : plan_(compiled.plan),
      choices_per_prompt_(compiled.choices_per_prompt),
      id_(random_bits()),
      choices_(compiled.requests.size()) {}

ReplyEvents ReplyReader::read(Update update) {
    if (update.error) throw Error(*update.error);
    ReplyEvents events;
    if (!update.reasoning.empty()) events.push_back({update.choice, ReasoningDelta{std::move(update.reasoning)}});
    if (plan_) {
        read_by_plan(update, events);
    } else if (!update.text.empty()) {
        events.push_back({update.choice, TextDelta{std::move(update.text)}});
    }
    if (!update.tokens.empty() || !update.prompt.empty())
        events.push_back({update.choice, TokensDelta{std::move(update.tokens), std::move(update.prompt)}});
    if (update.finish) events.push_back({update.choice, finished(update)});
    return events;
}

void ReplyReader::read_by_plan(const Update& update, ReplyEvents& events) {
    const auto emit = [&](auto what) { events.push_back({update.choice, std::move(what)}); };
    Progress& progress = choices_.at(update.choice);
    progress.answer += update.text;
    progress.tokens.insert(progress.tokens.end(), update.answer_tokens.begin(), update.answer_tokens.end());
    const format::Turn turn = plan_->parse({progress.answer, progress.tokens}, update.finish.has_value());
    if (turn.text.size() > progress.text_sent)
        emit(TextDelta{turn.text.substr(std::exchange(progress.text_sent, turn.text.size()))});
    for (std::size_t i = 0; i < turn.calls.size(); ++i) {
        const format::Call& call = turn.calls[i];
        if (i == progress.calls.size()) {
            progress.calls.emplace_back();
            // A model's own id need not be unique, but the next prompt finds the call in the cache only with it.
            const std::string own = call.id.empty() || call.id.size() > longest_own_id ? "" : "_" + call.id;
            emit(CallStart{i, fmt::format("call_{:016x}{}", mix(mix(id_ + update.choice) + i), own),
                           plan_->name_of(call)});
        }
        CallProgress& sent = progress.calls[i];
        const std::string& json = call.arguments.json;
        if (json.size() > sent.bytes_sent)
            emit(ArgumentsDelta{i, json.substr(std::exchange(sent.bytes_sent, json.size()))});
        // The engine has checked all of a reply that is complete.
        const bool checked = update.finish == Finish::Stop;
        if (sent.judged || !(checked || call.arguments.complete)) continue;
        sent.judged = true;
        if (checked || !plan_->check(call)) emit(CallEnd{i});
    }
}

Finished ReplyReader::finished(const Update& update) const {
    const Timings& timings = update.timings;
    Finished end{.reason = update.finish.value_or(Finish::Stop),
                 .timings = timings,
                 .cut = update.cut,
                 .fields = update.fields,
                 .stop_string = update.stop_string};
    end.usage.completion_tokens = timings.predicted_n;
    if (update.choice % choices_per_prompt_ == 0) {
        end.usage.prompt_tokens = timings.prompt_n + timings.cache_n;
        end.usage.cached_tokens = timings.cache_n;
    }
    return end;
}

}  // namespace surefoot
