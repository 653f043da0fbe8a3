#include "chat/format/notation.h"

#include <utility>

#include <fmt/core.h>

#include "base/json.h"
#include "base/text.h"

namespace surefoot::format {
namespace {

void append_escaped(std::string& json, char byte) {
    constexpr std::string_view special = "\"\\\b\f\n\r\t";
    if (const std::size_t at = special.find(byte); at != std::string_view::npos) {
        json.append(1, '\\').append(1, "\"\\bfnrt"[at]);
    } else if (static_cast<unsigned char>(byte) < ' ') {
        json += fmt::format("\\u{:04x}", static_cast<int>(byte));
    } else {
        json += byte;
    }
}

// Each function that reads something returns false where the reply ends before it does.
class Transcoder {
public:
    Transcoder(const MarkedText& reply, std::size_t at, const FixedText& quote)
        : reply_(reply), quote_(quote), at_(at) {}

    ValueRead run() && {
        bool complete = false;
        while (!complete && at_ < reply_.text.size() && step()) complete = open_.empty() && !json_.empty();
        return {std::move(json_), at_, complete};
    }

private:
    std::string_view rest() const { return std::string_view(reply_.marked).substr(at_); }

    bool step() {
        const char byte = rest()[0];
        const bool delimited = !quote_.text().empty();
        if (contains(blanks, rest().substr(0, 1))) {
            ++at_;
            return true;
        }
        if (delimited && quote_.marked().starts_with(rest().substr(0, quote_.text().size()))) return delimited_string();
        if (delimited && before_key_ && byte != '}') return bare_key();
        if (byte == '"' || byte == '\'') return quoted_string(byte);
        if (!contains("{}[],:", rest().substr(0, 1))) return scalar();

        if (byte == '{' || byte == '[') open_ += byte;
        if ((byte == '}' || byte == ']') && !open_.empty()) open_.pop_back();
        before_key_ = (byte == '{' || byte == ',') && open_.ends_with('{');
        json_.append(1, byte).append(byte == ',' || byte == ':' ? " " : "");
        ++at_;
        return true;
    }

    bool delimited_string() {
        if (rest().size() < quote_.text().size()) return false;
        before_key_ = false;
        at_ += quote_.text().size();
        const std::size_t size = rest().find(quote_.marked());
        const bool closed = size != std::string_view::npos;
        json_ += open_json_string(reply_.text.substr(at_, closed ? size : quote_.settled(rest(), false)));
        if (!closed) return false;
        json_ += '"';
        at_ += size + quote_.text().size();
        return true;
    }

    bool bare_key() {
        const std::size_t size = rest().find(':');
        if (size == std::string_view::npos) return false;
        json_ += open_json_string(reply_.text.substr(at_, size)) + '"';
        at_ += size;
        before_key_ = false;
        return true;
    }

    bool quoted_string(char quote) {
        json_ += '"';
        for (++at_; at_ < reply_.text.size(); ++at_) {
            const char byte = reply_.text[at_];
            if (byte == quote) {
                json_ += '"';
                ++at_;
                return true;
            }
            if (byte != '\\') {
                append_escaped(json_, byte);
            } else if (at_ + 1 < reply_.text.size()) {
                const char escaped = reply_.text[++at_];
                json_ += escaped == '\'' ? "'" : escaped == 'x' ? "\\u00" : std::string{'\\', escaped};
            }
        }
        return false;
    }

    bool scalar() {
        const std::size_t size = rest().find_first_not_of("0123456789+-.EFNTaeflnorstu", 1);
        if (size == std::string_view::npos) return false;
        const std::string_view word = reply_.text.substr(at_, size);
        json_ += word == "None" ? "null" : word == "True" ? "true" : word == "False" ? "false" : word;
        at_ += size;
        return true;
    }

    const MarkedText& reply_;
    const FixedText& quote_;
    std::size_t at_;
    std::string json_;
    std::string open_;  // brackets
    bool before_key_ = false;
};

}  // namespace

bool is_bare_key(std::string_view key) {
    return !key.empty() && trim(key) == key && key.find_first_of(":,{}[]<") == std::string_view::npos;
}

std::string open_json_string(std::string_view text) {
    std::string json = "\"";
    for (const char byte : text) append_escaped(json, byte);
    return json;
}

std::string write_value(const Json& value, const Notation& notation) {
    const bool delimited = notation.kind == Notation::Kind::Delimited;
    if (delimited && value.is_string()) return notation.quote + value.get<std::string>() + notation.quote;
    if (notation.kind == Notation::Kind::Python && value.is_null()) return "None";
    if (notation.kind == Notation::Kind::Python && value.is_boolean()) return value.get<bool>() ? "True" : "False";
    if (!value.is_structured()) return dump_compact(value);
    std::string text;
    for (auto item = value.begin(); item != value.end(); ++item) {
        if (item != value.begin()) text += delimited ? "," : ", ";
        if (value.is_object()) {
            text += delimited && is_bare_key(item.key()) ? item.key() : write_value(item.key(), notation);
            text += delimited ? ":" : ": ";
        }
        text += write_value(*item, notation);
    }
    return value.is_object() ? "{" + text + "}" : "[" + text + "]";
}

ValueRead read_value(const MarkedText& reply, std::size_t at, const FixedText& quote) {
    return Transcoder(reply, at, quote).run();
}

}  // namespace surefoot::format
