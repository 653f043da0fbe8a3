#include "chat/jinja_values.h"

#include <algorithm>
#include <cstdint>
#include <limits>
#include <optional>
#include <stdexcept>
#include <string>
#include <utility>

#include <fmt/core.h>

#include "base/decimal.h"
#include "base/json.h"
#include "base/limits.h"
#include "base/text.h"
#include "base/utf8.h"
#include "chat/markup.h"

namespace surefoot {
namespace {

// The fewest digits that give the number back.
std::string python_float(double number) {
    std::string text = fmt::format("{}", number);
    return text.find_first_of(".en") == std::string::npos ? text + ".0" : text;
}

struct SpelledNumber final : jinja::value_float_t {
    // The base class casts its number to an integer, which is undefined for a large one.
    SpelledNumber(double number, std::string text)
        : value_float_t(std::clamp(number, -9e18, 9e18)), digits(std::move(text)) {
        val_flt = number;
    }
    jinja::string as_string() const override { return digits; }
    bool nonequal(const value_t& other) const override { return !equivalent(other); }

    std::string digits;
};

std::string python_repr(const std::string& text) {
    const char quote = contains(text, "'") && !contains(text, "\"") ? '"' : '\'';
    std::string repr(1, quote);
    for (const char byte : text) {
        if (const std::size_t at = std::string_view("\n\r\t\\").find(byte); at != std::string_view::npos) {
            repr.append(1, '\\').append(1, "nrt\\"[at]);
        } else if (static_cast<unsigned char>(byte) < ' ' || byte == '\x7F') {
            repr += fmt::format("\\x{:02x}", static_cast<int>(byte));
        } else {
            repr.append(byte == quote ? "\\" : "").append(1, byte);
        }
    }
    return repr + quote;
}

// Writes a value as json.dumps() or as repr() does.
struct ValueWriter {
    bool python = false;
    bool only_ascii = false;
    bool sort_keys = false;
    std::optional<std::size_t> indent;
    std::string comma = ", ";
    std::string colon = ": ";

    std::string string(const std::string& text) const {
        if (python) return python_repr(text);
        std::string json = Json(text).dump(-1, ' ', only_ascii, Json::error_handler_t::replace);
        return only_ascii ? with_shields_unescaped(std::move(json)) : json;
    }

    std::string write(const jinja::value& value, std::size_t depth = 0) const {
        // A template can make a list that holds itself.
        if (depth > 2 * limits::json_depth) throw std::runtime_error("a value is nested too deeply");
        if (jinja::is_val<jinja::value_string>(value)) return string(value->as_string().str());
        if (jinja::is_val<jinja::value_bool>(value) && !python) return value->as_bool() ? "true" : "false";
        if (jinja::is_val<jinja::value_float>(value) && !jinja::is_val<SpelledNumber>(value))
            return python_float(value->as_float());
        if (value->is_numeric()) return value->as_string().str();
        const bool object = jinja::is_val<jinja::value_object>(value);
        if (!object && !jinja::is_val<jinja::value_array>(value)) return python ? "None" : "null";

        std::string text;
        const auto line = [&](std::size_t level) { return indent ? "\n" + std::string(*indent * level, ' ') : ""; };
        const auto add = [&](const std::string& item) { text += (text.empty() ? "" : comma) + line(depth + 1) + item; };
        if (object) {
            auto members = value->as_ordered_object();
            if (sort_keys)
                std::ranges::sort(members, {}, [](const auto& member) { return member.first->as_string().str(); });
            for (const auto& [key, item] : members)
                add(string(key->as_string().str()) + colon + write(item, depth + 1));
        } else {
            for (const jinja::value& item : value->as_array()) add(write(item, depth + 1));
        }
        if (!text.empty()) text += line(depth);
        return object ? "{" + text + "}" : "[" + text + "]";
    }
};

struct JsonSubject final : jinja::value_none_t {
    explicit JsonSubject(jinja::value of) : subject(std::move(of)) {}

    static jinja::value tojson(const jinja::func_args& arguments) {
        constexpr std::int64_t widest_indent = 64;
        ValueWriter writer{.only_ascii = arguments.get_kwarg_or_pos("ensure_ascii", 1)->as_bool(),
                           .sort_keys = arguments.get_kwarg_or_pos("sort_keys", 4)->as_bool()};
        if (const jinja::value indent = arguments.get_kwarg_or_pos("indent", 2);
            jinja::is_val<jinja::value_int>(indent)) {
            writer.indent = std::clamp<std::int64_t>(indent->as_int(), 0, widest_indent);
            writer.comma = ",";
        }
        if (const jinja::value both = arguments.get_kwarg_or_pos("separators", 3);
            jinja::is_val<jinja::value_array>(both)) {
            writer.comma = both->as_array().at(0)->as_string().str();
            writer.colon = both->as_array().at(1)->as_string().str();
        }
        const jinja::value self = arguments.get_pos(0);
        return jinja::mk_val<jinja::value_string>(writer.write(dynamic_cast<const JsonSubject&>(*self).subject));
    }

    const jinja::func_builtins& get_builtins() const override {
        static const jinja::func_builtins filters{{"tojson", tojson}};
        return filters;
    }

    jinja::value subject;
};

}  // namespace

jinja::value jinja_value(const Json& json) {
    if (json.is_string()) return jinja::mk_val<jinja::value_string>(to_valid_utf8(json.get_ref<const std::string&>()));
    if (json.is_boolean()) return jinja::mk_val<jinja::value_bool>(json.get<bool>());
    if (is_long_number(json)) return std::make_shared<SpelledNumber>(nearest_double(json), dump_compact(json));
    if (json.is_number_float())
        return std::make_shared<SpelledNumber>(json.get<double>(), python_float(json.get<double>()));
    if (json.is_number_unsigned() &&
        json.get<std::uint64_t>() > std::uint64_t{std::numeric_limits<std::int64_t>::max()})
        return std::make_shared<SpelledNumber>(json.get<double>(), json.dump());
    if (json.is_number()) return jinja::mk_val<jinja::value_int>(json.get<std::int64_t>());
    if (json.is_array()) {
        auto array = jinja::mk_val<jinja::value_array>();
        for (const Json& item : json) array->push_back(jinja_value(item));
        return array;
    }
    if (!json.is_object()) return jinja::mk_val<jinja::value_none>();
    auto object = jinja::mk_val<jinja::value_object>();
    for (auto member = json.begin(); member != json.end(); ++member)
        object->insert(to_valid_utf8(member.key()), jinja_value(*member));
    return object;
}

jinja::value printed(const jinja::value& value) {
    const bool structured = jinja::is_val<jinja::value_array>(value) || jinja::is_val<jinja::value_object>(value);
    if (!structured && !value->is_none() && !value->is_numeric()) return value;
    return jinja::mk_val<jinja::value_string>(ValueWriter{.python = true}.write(value));
}

jinja::value for_tojson(const jinja::value& value) { return std::make_shared<JsonSubject>(value); }

}  // namespace surefoot
