#include "constraint/outline.h"

#include <algorithm>
#include <utility>

#include "base/json.h"
#include "base/json_scanner.h"
#include "base/limits.h"

namespace surefoot {
namespace {

std::string key_of(std::string_view quoted) {
    if (quoted.find('\\') != std::string_view::npos) return parse_json(quoted, "a key").get<std::string>();
    return std::string(quoted.substr(1, quoted.size() - 2));
}

}  // namespace

const Outline* Outline::child(std::string_view child_name) const {
    const auto it = std::ranges::find(children, child_name, &Outline::name);
    return it == children.end() ? nullptr : &*it;
}

const Outline& Outline::at(std::string_view pointer) const {
    const Outline* value = this;
    for (const std::string& step : split_pointer(pointer)) {
        const Outline* next = value->child(step);
        if (next == nullptr) break;
        value = next;
    }
    return *value;
}

std::optional<Outline> outline_of(std::string_view text) {
    // The library's lexer would pass over a byte-order mark, and stop at a NUL.
    if (text.starts_with('\xEF') || text.find('\0') != std::string_view::npos || !Json::accept(text)) {
        return std::nullopt;
    }
    using Role = JsonScanner::Role;
    JsonScanner scanner;
    std::vector<Outline> open(1);  // a holder for the root, then the values that have not ended
    Outline next;
    const auto end_value = [&](std::size_t end) {
        open.back().end = end;
        open[open.size() - 2].children.push_back(std::move(open.back()));
        open.pop_back();
    };
    for (std::size_t at = 0; at < text.size(); ++at) {
        const JsonScanner::Step step = scanner.step(text[at]);
        if (scanner.depth() > limits::json_depth) return std::nullopt;
        if (step.ends_scalar) end_value(at);
        if (step.role == Role::ValueEnd) end_value(at + 1);
        if (step.role == Role::KeyBegin) next.key_begin = at;
        if (step.role == Role::KeyEnd) {
            next.key_end = at + 1;
            next.name = key_of(text.substr(next.key_begin, next.key_end - next.key_begin));
        }
        if (step.role != Role::ValueBegin) continue;
        if (next.key_end == 0) next.name = std::to_string(open.back().children.size());
        next.begin = at;
        open.push_back(std::exchange(next, {}));
    }
    if (open.size() > 1) end_value(text.size());
    return std::move(open[0].children[0]);
}

std::string pointer_to(std::string_view pointer, std::string_view name) {
    std::string out = std::string(pointer) + '/';
    for (const char c : name) {
        if (c == '~' || c == '/') {
            out += c == '~' ? "~0" : "~1";
        } else {
            out += c;
        }
    }
    return out;
}

std::vector<std::string> split_pointer(std::string_view pointer) {
    std::vector<std::string> steps;
    for (std::size_t i = 0; i < pointer.size(); ++i) {
        if (pointer[i] == '/' || steps.empty()) {
            steps.emplace_back();
        } else if (pointer[i] == '~' && i + 1 < pointer.size()) {
            steps.back() += pointer[++i] == '1' ? '/' : '~';
        } else {
            steps.back() += pointer[i];
        }
    }
    return steps;
}

}  // namespace surefoot
