#include "constraint/outline.h"

#include <algorithm>

#include "base/json.h"
#include "base/limits.h"

namespace surefoot {
namespace {

// Walks a text whose syntax has been checked.
class Scanner {
public:
    explicit Scanner(std::string_view text) : text_(text) {}

    bool scan(Outline& value, std::size_t depth) {
        value.begin = skip();
        const char first = text_[at_];
        if (first == '"') {
            skip_string();
        } else if (first != '{' && first != '[') {
            at_ = std::min(text_.find_first_of(",]} \t\r\n", at_), text_.size());
        } else {
            if (depth == limits::json_depth) return false;
            for (++at_; text_[skip()] != '}' && text_[at_] != ']';) {
                Outline& child = value.children.emplace_back();
                child.name = first == '{' ? key(child) : std::to_string(value.children.size() - 1);
                if (!scan(child, depth + 1)) return false;
            }
            ++at_;
        }
        value.end = at_;
        return true;
    }

private:
    std::size_t skip() { return at_ = text_.find_first_not_of(",: \t\r\n", at_); }

    void skip_string() {
        for (++at_; text_[at_] != '"';) at_ += text_[at_] == '\\' ? 2 : 1;
        ++at_;
    }

    std::string key(Outline& member) {
        member.key_begin = at_;
        skip_string();
        member.key_end = at_;
        const std::string_view quoted = text_.substr(member.key_begin, at_ - member.key_begin);
        if (quoted.find('\\') != std::string_view::npos) return parse_json(quoted, "a key").get<std::string>();
        return std::string(quoted.substr(1, quoted.size() - 2));
    }

    std::string_view text_;
    std::size_t at_ = 0;
};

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
    Outline root;
    if (!Scanner(text).scan(root, 0)) return std::nullopt;
    return root;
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
