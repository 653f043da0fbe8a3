#include "base/yaml.h"

#include <algorithm>
#include <charconv>
#include <unordered_set>

#include <fmt/core.h>
#include <yaml-cpp/yaml.h>

#include "base/decimal.h"
#include "base/error.h"
#include "base/json.h"
#include "base/text.h"
#include "base/utf8.h"

namespace surefoot {
namespace {

// With aliases written out. They are those of a schema, the largest thing that people write in YAML.
constexpr std::size_t deepest_yaml = 120;
constexpr std::size_t most_yaml_bytes = std::size_t{4} << 20;

template <class Number, class... Base>
std::optional<Json> number_in(std::string_view text, Base... base) {
    Number value{};
    const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), value, base...);
    if (error != std::errc{} || end != text.data() + text.size()) return std::nullopt;
    return Json(value);
}

Json plain_scalar(const std::string& text) {
    if (text == "true" || text == "True" || text == "TRUE") return true;
    if (text == "false" || text == "False" || text == "FALSE") return false;
    if (text.starts_with("0x")) return number_in<std::uint64_t>(text.substr(2), 16).value_or(text);
    if (text.starts_with("0o")) return number_in<std::uint64_t>(text.substr(2), 8).value_or(text);
    if (text.find_first_not_of("0123456789+-.eE") != std::string::npos) return text;
    const std::string_view digits = std::string_view(text).substr(text.starts_with('+') ? 1 : 0);
    if (auto whole = number_in<std::uint64_t>(digits)) return *whole;
    if (auto whole = number_in<std::int64_t>(digits)) return *whole;
    const std::optional<Json> real = number_in<double>(digits);
    if (!real) return text;
    if (Json::accept(digits)) return exact_number(digits, real->get<double>());
    const Decimal exact = Decimal::parse(digits);  // YAML also has .5 and 007
    return exact == Decimal::of(*real) ? *real : exact_number(exact.plain(), real->get<double>());
}

// What is hard to see in a text that was pasted or typed in another editor.
const char* likely_cause(std::string_view text) {
    if (trim_left(text).starts_with("```")) return "; remove the ``` lines around it";
    if (contains(text, "\n\t")) return "; indent with spaces, not tabs";
    return contains(text, "\u00A0") ? "; it has a no-break space, where YAML needs a plain one" : "";
}

class Converter {
public:
    explicit Converter(std::string_view what) : what_(what) {}

    [[noreturn]] void fail(const YAML::Mark& mark, std::string_view reason,
                           ErrorCode code = ErrorCode::InvalidInput) const {
        throw Error(code, fmt::format("cannot read {} as YAML, at line {}, column {}: {}", what_, mark.line + 1,
                                      mark.column + 1, to_valid_utf8(reason)));
    }

    Json convert(const YAML::Node& node, std::size_t depth) {
        // Aliases can repeat a part without end.
        bytes_ += 2 + (node.IsScalar() ? node.Scalar().size() : 0);
        if (depth > deepest_yaml || bytes_ > most_yaml_bytes) {
            fail(node.Mark(), "with its aliases written out it is too large or too deep", ErrorCode::TooLarge);
        }
        if (node.IsMap()) return object(node, depth);
        if (node.IsSequence()) {
            Json array = Json::array();
            for (const YAML::Node& item : node) array.push_back(convert(item, depth + 1));
            return array;
        }
        if (!node.IsScalar()) return nullptr;
        const std::string& tag = node.Tag();
        if (tag == "!" || tag == "tag:yaml.org,2002:str") return node.Scalar();
        if (tag != "?" && !tag.starts_with("tag:yaml.org")) fail(node.Mark(), fmt::format("unknown tag {}", tag));
        return plain_scalar(node.Scalar());
    }

private:
    Json object(const YAML::Node& node, std::size_t depth) {
        Json::object_t members;
        std::unordered_set<std::string> own;
        for (const auto& entry : node) {
            if (!entry.first.IsScalar()) fail(entry.first.Mark(), "a key must be text: put it in quotes");
            if (!own.insert(entry.first.Scalar()).second) {
                fail(entry.first.Mark(), fmt::format("the key \"{}\" appears twice", entry.first.Scalar()));
            }
        }
        for (const auto& entry : node) {
            const std::string& key = entry.first.Scalar();
            bytes_ += key.size();
            Json value = convert(entry.second, depth + 1);
            if (key == "$ref" && value.is_null()) fail(entry.first.Mark(), "a # starts a comment: put it in quotes");
            if (key != "<<") {
                members.emplace_back(key, std::move(value));
                continue;
            }
            for (const Json& merged : value.is_array() ? value : Json::array({value})) {
                if (!merged.is_object()) fail(entry.first.Mark(), "<< merges only mappings");
                for (const auto& [name, inner] : merged.get_ref<const Json::object_t&>()) {
                    if (own.insert(name).second) members.emplace_back(name, inner);
                }
            }
        }
        return members;
    }

    std::string_view what_;
    std::size_t bytes_ = 0;
};

}  // namespace

Json parse_yaml(const std::string& text, std::string_view what) {
    Converter converter(what);
    try {
        std::vector<YAML::Node> documents = YAML::LoadAll(text);
        std::erase_if(documents, [](const YAML::Node& document) { return document.IsNull(); });
        if (documents.size() > 1) converter.fail(documents[1].Mark(), "a second document starts: keep only one");
        return documents.empty() ? Json() : converter.convert(documents[0], 0);
    } catch (const YAML::Exception& error) {
        converter.fail(error.mark, error.msg + likely_cause(text));
    }
}

std::size_t yaml_line(const std::string& text, const std::vector<std::string>& keys) {
    std::size_t line = 1;
    for (YAML::Node node : YAML::LoadAll(text)) {
        for (const std::string& key : keys) {
            if (!node.IsMap()) break;
            const auto entry =
                std::find_if(node.begin(), node.end(), [&](const auto& other) { return other.first.Scalar() == key; });
            if (entry == node.end()) break;
            line = static_cast<std::size_t>(entry->first.Mark().line) + 1;
            // Assigning to a node would change the document.
            node.reset(entry->second);
        }
    }
    return line;
}

}  // namespace surefoot
