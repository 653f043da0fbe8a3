#include "agent/builtin/line_pattern.h"

#include <algorithm>
#include <cstring>
#include <utility>

#include "base/error.h"
#include "base/json.h"
#include "constraint/limits.h"
#include "constraint/regex/regex.h"

namespace surefoot::agent {
namespace {

constexpr std::size_t most_states = 2000;

// About the size of the regex's automaton. Throws for what would make the time for a line more than linear.
std::size_t states_of(const RegexNode& node) {
    using Kind = RegexNode::Kind;
    if (node.kind == Kind::Ahead || node.kind == Kind::NotAhead || node.construct == "a lookbehind" ||
        node.construct == "a backreference") {
        throw Error(ErrorCode::Unsupported, "lookarounds and backreferences are not supported");
    }
    std::size_t states = 1;
    for (const RegexNode& part : node.parts) states += states_of(part);
    if (node.kind == Kind::Repeat) {
        const std::size_t copies = node.repetition.max == unbounded ? node.repetition.min : node.repetition.max;
        states *= std::clamp<std::size_t>(copies, 1, most_states);
    }
    if (states > most_states) throw Error(ErrorCode::TooLarge, "it is too large");
    return states;
}

}  // namespace

LinePattern::LinePattern(std::string pattern) : text_(std::move(pattern)) {
    if (text_.find_first_of(R"(\.+*?()|[{^$)") == std::string::npos) return;
    try {
        const Regex regex = parse_regex(text_);
        states_of(regex.root);
        regex_.emplace(Json{{"pattern", regex.standard}});
    } catch (const Error& error) {
        fault_ = error.what();
    }
}

std::optional<std::size_t> LinePattern::find(std::string_view line) const {
    if (const void* found = memmem(line.data(), line.size(), text_.data(), text_.size())) {
        return static_cast<std::size_t>(static_cast<const char*>(found) - line.data());
    }
    std::size_t budget = limits::validation_work;
    if (regex_ && regex_->accepts(Json(line.substr(0, regex_line_bytes)), budget)) return 0;
    return std::nullopt;
}

}  // namespace surefoot::agent
