#include "base/json.h"

#include <algorithm>
#include <cmath>
#include <iterator>
#include <unordered_set>
#include <utility>
#include <vector>

#include <fmt/core.h>

#include "base/decimal.h"
#include "base/error.h"
#include "base/limits.h"
#include "base/utf8.h"

namespace surefoot {
namespace {

// An input iterator that publishes how far the parser has read, which SAX events do not say.
struct Cursor {
    using iterator_category = std::input_iterator_tag;
    using value_type = char;
    using difference_type = std::ptrdiff_t;
    using pointer = const char*;
    using reference = const char&;

    const char* at;
    const char** reached;

    reference operator*() const { return *at; }
    Cursor& operator++() {
        *reached = ++at;
        return *this;
    }
    bool operator==(const Cursor& other) const { return at == other.at; }
};

// Builds the value from SAX events. ordered_json's own builder searches the object for each key it adds.
class Builder final : public nlohmann::json_sax<Json> {
public:
    Builder(std::string_view text, std::string_view what) : text_(text), what_(what), reached_(text.data()) {}

    Json build() {
        Json::sax_parse(Cursor{text_.data(), &reached_}, Cursor{text_.data() + text_.size(), &reached_}, this);
        return std::move(values_.back());
    }

    bool null() override { return add(nullptr); }
    bool boolean(bool value) override { return add(value); }
    bool number_integer(number_integer_t value) override { return add(value); }
    bool number_unsigned(number_unsigned_t value) override { return add(value); }
    bool number_float(number_float_t value, const string_t& text) override {
        // The lexer puts the locale's decimal point in its copy.
        std::string spelled = text;
        if (const auto point = spelled.find_first_not_of("0123456789+-eE"); point != std::string::npos)
            spelled[point] = '.';
        return add(exact_number(spelled, value));
    }
    bool string(string_t& value) override { return add(std::move(value)); }
    bool binary(binary_t& /*value*/) override { return false; }
    bool start_object(std::size_t /*size*/) override { return open(); }
    bool start_array(std::size_t /*size*/) override { return open(); }

    bool key(string_t& key) override {
        if (!open_.back().keys.insert(key).second) {
            fail(ErrorCode::InvalidInput, fmt::format("the key \"{}\" appears twice in one object", key));
        }
        return add(std::move(key));
    }

    bool end_object() override {
        Json::object_t object;
        object.reserve((values_.size() - open_.back().first) / 2);
        for (std::size_t i = open_.back().first; i < values_.size(); i += 2) {
            object.emplace_back(std::move(values_[i].get_ref<std::string&>()), std::move(values_[i + 1]));
        }
        return close(std::move(object));
    }

    bool end_array() override {
        const auto first = values_.begin() + static_cast<std::ptrdiff_t>(open_.back().first);
        return close(Json::array_t(std::make_move_iterator(first), std::make_move_iterator(values_.end())));
    }

    bool parse_error(std::size_t /*position*/, const std::string& /*token*/, const Json::exception& error) override {
        // Keep the library's diagnosis, without its prefix and without the input that it quotes at any length.
        std::string_view reason = error.what();
        const std::size_t dash = reason.find(" - ");
        reason.remove_prefix(dash != std::string_view::npos ? dash + 3 : reason.find("] ") + 2);
        fail(ErrorCode::InvalidInput, reason.substr(0, std::min(reason.find("; last read"), std::size_t{200})));
    }

private:
    struct Container {
        std::size_t first;  // index into values_
        std::unordered_set<std::string> keys;
    };

    bool add(Json value) {
        values_.push_back(std::move(value));
        return true;
    }

    bool open() {
        if (open_.size() == limits::json_depth) {
            fail(ErrorCode::TooLarge, fmt::format("it is nested more than {} levels deep", limits::json_depth));
        }
        open_.push_back({values_.size(), {}});
        return true;
    }

    bool close(Json value) {
        values_.resize(open_.back().first);
        open_.pop_back();
        return add(std::move(value));
    }

    [[noreturn]] void fail(ErrorCode code, std::string_view reason) const {
        const auto read = static_cast<std::size_t>(reached_ - text_.data());
        throw Error(code, fmt::format("cannot read {} as JSON, at {}: {}", what_,
                                      line_and_column(text_, read == 0 ? 0 : read - 1), to_valid_utf8(reason)));
    }

    std::string_view text_;
    std::string_view what_;
    const char* reached_;
    std::vector<Json> values_;  // finished values, and keys, of all open containers
    std::vector<Container> open_;
};

void write_json_string(const std::string& text, std::string& out) {
    const auto is_plain = [](unsigned char byte) { return byte >= ' ' && byte < 0x7F && byte != '"' && byte != '\\'; };
    if (std::ranges::all_of(text, is_plain)) {
        out.append(1, '"').append(text).append(1, '"');
    } else {
        out += Json(text).dump(-1, ' ', false, Json::error_handler_t::replace);
    }
}

// The library knows no long numbers, and its digits for a double are not always the shortest: it writes 1e23 in nines.
void write_json(const Json& value, std::string_view space, std::string& out) {
    if (value.is_string()) {
        write_json_string(value.get_ref<const std::string&>(), out);
    } else if (is_long_number(value)) {
        out.append(value.get_binary().begin(), value.get_binary().end());
    } else if (value.is_number_float() && std::isfinite(value.get<double>())) {
        const std::string text = fmt::format("{}", value.get<double>());
        out.append(text).append(text.find_first_of(".e") == std::string::npos ? ".0" : "");
    } else if (!value.is_structured()) {
        out += value.dump();
    } else {
        out += value.is_object() ? '{' : '[';
        for (auto it = value.begin(); it != value.end(); ++it) {
            if (it != value.begin()) out.append(1, ',').append(space);
            if (value.is_object()) {
                write_json_string(it.key(), out);
                out.append(1, ':').append(space);
            }
            write_json(*it, space, out);
        }
        out += value.is_object() ? '}' : ']';
    }
}

}  // namespace

Json parse_json(std::string_view text, std::string_view what) {
    // The lexer takes a NUL for the end of the input, and would drop what follows.
    if (const std::size_t nul = text.find('\0'); nul != std::string_view::npos) {
        throw Error(ErrorCode::InvalidInput,
                    fmt::format("cannot read {} as JSON, at {}: a NUL byte", what, line_and_column(text, nul)));
    }
    if (text.empty()) throw Error(ErrorCode::InvalidInput, fmt::format("cannot read {} as JSON: it is empty", what));
    return Builder(text, what).build();
}

std::string dump_compact(const Json& value) {
    std::string out;
    write_json(value, "", out);
    return out;
}

std::string dump_spaced(const Json& value) {
    std::string out;
    write_json(value, " ", out);
    return out;
}

}  // namespace surefoot
