#include "chat/format/analysis.h"

#include <algorithm>

#include "base/json.h"
#include "base/text.h"
#include "chat/format/atoms.h"
#include "chat/format/families.h"
#include "chat/format/trial.h"
#include "chat/probes.h"

namespace surefoot::format {

Analysis analyse(const Renderer& renderer, std::string_view source) {
    const Trial trial(renderer, source);
    Analysis analysis{.format = {.thought = trial.thought(), .text = trial.wrapper()}, .header = trial.header()};
    ReplyFormat& format = analysis.format;
    const std::string_view ended = std::string_view(analysis.header).substr(trial.turn_end_in(analysis.header));
    analysis.turn_opening = trim_left(ended.substr(tag_size(ended, renderer.vocabulary())));

    const std::string call = trial.reply(probe::calling(probe::strings(), 1));
    const std::string prompt = renderer.try_out(Json::array({probe::user()}), probe::tools(), Json::object());
    analysis.rendered = prompt + renderer.try_out(probe::round_trip(), probe::tools(), Json::object());
    if (std::optional<CallSyntax> calls = find_calls(trial)) {
        format.calls = std::move(*calls);
        format.name = format.calls.codec->name();
        analysis.writes_calls = true;
    }
    const bool shows_call = contains(call, probe::first_tool);
    const auto known = families();
    const auto family = std::ranges::find_if(known, [&](const Family& each) {
        return (analysis.writes_calls || each.describe != nullptr) && contains(shows_call ? call : prompt, each.sign);
    });
    if (family != known.end()) {
        format.name = family->name;
        if (family->describe != nullptr) family->describe(format);
        analysis.writes_calls = shows_call;
    }
    analysis.native = format.calls.codec != nullptr;
    if (!analysis.native) {
        format.name = "generic";
        format.calls = generic_calls();
        if (format.text) format.calls.open_after_text = format.calls.open;
    }
    return analysis;
}

}  // namespace surefoot::format
