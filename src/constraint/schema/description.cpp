#include "constraint/schema/description.h"

#include <algorithm>
#include <cmath>
#include <map>
#include <vector>

#include <fmt/format.h>

#include "base/text.h"
#include "constraint/limits.h"
#include "constraint/schema/rewriter.h"

namespace surefoot::schema {
namespace {

// One line, so that a description cannot pass for further fields.
std::string one_line(std::string_view text) {
    std::string line;
    for (const char byte : trim(text)) {
        const bool blank = contains(blanks, {&byte, 1});
        if (!blank || !line.ends_with(' ')) line += blank ? ' ' : byte;
    }
    return line;
}

std::string number_phrase(const Shape& shape) {
    std::string phrase = (shape.types & type::fraction) != 0 ? "number" : "integer";
    const auto& [low, high, multiples] = shape.number;
    // Generators write the bounds of a machine's integers, which tell the model nothing.
    const auto tells = [](const std::optional<Bound>& bound) {
        return bound && std::abs(bound->value.nearest_double()) < 2e9;
    };
    if (tells(low)) phrase += fmt::format(" {} {}", low->open ? "above" : "from", low->value.nearest_double());
    if (tells(high)) phrase += fmt::format(" {} {}", high->open ? "below" : "up to", high->value.nearest_double());
    return phrase;
}

std::string count_phrase(Repetition count, const char* unit) {
    if (count.min == count.max) return fmt::format(", exactly {} {}", count.min, unit);
    const std::string least = count.min > 1 ? fmt::format(", at least {} {}", count.min, unit) : "";
    return least + (count.max != unbounded ? fmt::format(", at most {} {}", count.max, unit) : "");
}

std::string string_phrase(const StringShape& string) {
    constexpr std::size_t longest_pattern = 80;
    static const std::map<std::string_view, const char*> spelled{{"date", "date as YYYY-MM-DD"},
                                                                 {"time", "time as HH:MM:SSZ"},
                                                                 {"date-time", "date and time as YYYY-MM-DDTHH:MM:SSZ"},
                                                                 {"duration", "ISO 8601 duration"}};
    if (!string.formats.empty()) {
        const auto found = spelled.find(string.formats[0]);
        return found != spelled.end() ? found->second : std::string(string.formats[0]);
    }
    std::string phrase = "string";
    for (const auto& [regex, negated] : string.patterns) {
        if (!negated && regex.size() <= longest_pattern) phrase += " matching " + one_line(regex);
    }
    return phrase + count_phrase(string.length, "characters");
}

class Describer {
public:
    Describer(const Document& document, Detail detail) : rewriter_(document), detail_(detail) {}

    std::string describe() {
        const Terms root{Term{&rewriter_.document().root()}};
        const Value value = value_of(root, "the answer", 0);
        if (value.type == any_value && value.note.empty()) return {};
        std::string text = value.type == "object" ? "a JSON object" : "JSON of this type: " + value.type;
        if (!value.note.empty()) text += " (" + value.note + ")";
        if (value.fields.empty()) return text + ".";
        return text + " with these fields:" + value.fields;
    }

    bool too_long() const { return bytes_ > limits::description_bytes; }

private:
    static constexpr std::string_view any_value = "any value";
    static constexpr std::size_t deepest = 8;
    static constexpr std::size_t few_choices = 8;

    struct Value {
        std::string type;
        std::string note;
        std::string fields;  // lines, each with the line end before it
    };

    std::string note_of(const Terms& terms) const {
        const Json* note = rewriter_.document().annotation(schemas_of(terms), "description");
        return detail_ == Detail::Full && note != nullptr && note->is_string() ? one_line(note->get<std::string>())
                                                                               : "";
    }

    Value value_of(const Terms& terms, const std::string& name, std::size_t depth) {
        Value value{.note = note_of(terms)};
        const Terms simple = rewriter_.simplified(terms);
        if (simple.empty() || depth > deepest || too_long()) return {std::string(any_value), value.note};

        const Shapes shapes = rewriter_.expand(simple);
        std::vector<std::string> types;
        std::vector<const Shape*> objects;
        for (const Shape& shape : shapes) {
            if (value.note.empty() && shape.types != type::null) value.note = note_of(shape.sources);
            // A schema without a type is about the one that its keywords speak of.
            const bool untyped = shape.types == type::any && !shape.values;
            if (!shape.values && (shape.types & type::object) != 0 && !shape.object.properties.empty()) {
                objects.push_back(&shape);
                if (untyped) continue;
            }
            for (std::string& type : types_of(shape, name, depth, value)) {
                if (std::ranges::count(types, type) == 0) types.push_back(std::move(type));
            }
        }
        if (!objects.empty()) types.insert(types.begin(), object_phrase(objects, name, depth, value));
        // A model that is unsure takes the first of a list of choices, so that is where null belongs.
        const bool choices = std::ranges::any_of(types, [](const std::string& type) { return type.starts_with('"'); });
        std::ranges::stable_partition(types, [&](const std::string& type) { return (type == "null") == choices; });
        value.type = fmt::format("{}", fmt::join(types, " or "));
        return value;
    }

    // All but an object with declared keys.
    std::vector<std::string> types_of(const Shape& shape, const std::string& name, std::size_t depth, Value& value) {
        std::vector<std::string> types;
        if (shape.values) {
            const bool many =
                shape.values->size() > (detail_ == Detail::Full ? limits::described_choices : few_choices);
            if (many)
                return {fmt::format("one of {} choices, such as {}", shape.values->size(),
                                    dump_spaced(*shape.values->front()))};
            for (const Json* choice : *shape.values) types.push_back(dump_spaced(*choice));
            return types;
        }
        if (shape.types == type::any) return {std::string(any_value)};
        if ((shape.types & type::string) != 0) types.push_back(string_phrase(shape.string));
        if ((shape.types & type::number) != 0) types.push_back(number_phrase(shape));
        if ((shape.types & type::boolean) != 0) types.emplace_back("true or false");
        if ((shape.types & type::array) != 0) types.push_back(array_phrase(shape.array, name, depth, value));
        if ((shape.types & type::object) != 0 && shape.object.properties.empty()) {
            const bool map = shape.object.others.size() == 1 && shape.object.others[0].patterns.empty();
            const std::string inner = map ? inner_type({shape.object.others[0].unmatched}, name, depth, value) : "";
            types.push_back(inner.empty() || inner == any_value ? "object" : "map from names to " + inner);
        }
        if ((shape.types & type::null) != 0) types.emplace_back("null");
        return types;
    }

    // The fields of an item stand under the field that holds the list.
    std::string inner_type(const Terms& terms, const std::string& name, std::size_t depth, Value& outer) {
        const Terms simple = rewriter_.simplified(terms);
        if (holders_.size() == deepest) return std::string(any_value);
        // An object with declared keys names itself when it comes again.
        if (std::ranges::count(holders_, std::pair(simple, depth)) > 0) return "the same";
        holders_.emplace_back(simple, depth);
        Value inner = value_of(terms, name, depth);
        holders_.pop_back();
        outer.fields += inner.fields;
        if (outer.note.empty()) outer.note = std::move(inner.note);
        bytes_ += inner.type.size() / 8 + 1;  // the rest is counted with its line
        return inner.type;
    }

    std::string array_phrase(const ArrayShape& array, const std::string& name, std::size_t depth, Value& value) {
        if (array.prefix.empty()) {
            const std::string item = inner_type(array.rest, name, depth, value);
            return (item == any_value ? "list" : "list of " + item) + count_phrase(array.count, "items");
        }
        std::vector<std::string> items;
        for (const Terms& item : array.prefix) items.push_back(inner_type(item, name, depth, value));
        return fmt::format("[{}]", fmt::join(items, ", "));
    }

    // A definition is spelled out once, which also ends a recursion.
    std::string object_phrase(const std::vector<const Shape*>& objects, const std::string& name, std::size_t depth,
                              Value& value) {
        std::vector<const Json*> lists;
        std::vector<const Shape*> distinct;
        for (const Shape* object : objects) {
            // Conditions split an object into cases with the same keys, and one of them is enough.
            const std::size_t before = lists.size();
            for (const auto& [key, property] : object->object.properties) {
                if (property.list != nullptr && std::ranges::count(lists, property.list) == 0)
                    lists.push_back(property.list);
            }
            if (distinct.empty() || lists.size() > before) distinct.push_back(object);
        }
        if (const auto [earlier, fresh] = described_.try_emplace(lists, name); !fresh && !lists.empty())
            return "object like " + earlier->second;
        for (std::size_t i = 0; i < distinct.size() && !too_long(); ++i) {
            if (distinct.size() > 1) {
                const std::string note = note_of(Terms(distinct[i]->sources.rbegin(), distinct[i]->sources.rend()));
                value.fields += line(depth, i == 0 ? "either" : "or", note == value.note ? "" : note);
            }
            value.fields += fields_of(distinct[i]->object, depth + (distinct.size() > 1 ? 1 : 0));
        }
        return "object";
    }

    std::string fields_of(const ObjectShape& object, std::size_t depth) {
        std::vector<std::pair<std::string_view, const ObjectShape::Property*>> properties;
        for (const auto& [name, property] : object.properties) {
            if (rewriter_.simplified(property.terms) != Terms{Term::never()}) properties.emplace_back(name, &property);
        }
        std::ranges::sort(properties, {}, [](const auto& entry) {
            return std::tuple(entry.second->list == nullptr, entry.second->position, entry.second->mention);
        });
        std::string lines;
        for (const auto& [key, property] : properties) {
            if (too_long()) break;
            const std::string name = one_line(key);
            if (detail_ == Detail::Names) {
                lines += line(depth, name, "");
                continue;
            }
            const Value value = value_of(property->terms, name, depth + 1);
            const bool optional =
                !property->required && !value.type.ends_with("null") && !value.type.starts_with("null");
            lines += line(depth, fmt::format("{} ({}{})", name, value.type, optional ? ", optional" : ""), value.note);
            lines += value.fields;
        }
        return lines;
    }

    std::string line(std::size_t depth, std::string_view head, std::string_view note) {
        std::string text = fmt::format("\n{:{}}- {}{}{}", "", 2 * depth, head, note.empty() ? "" : ": ", note);
        bytes_ += text.size();
        return text;
    }

    Rewriter rewriter_;
    Detail detail_;
    std::map<std::vector<const Json*>, std::string> described_;  // lists of keys, and the field that showed them
    std::vector<std::pair<Terms, std::size_t>> holders_;  // the lists and maps being described, with their depths
    std::size_t bytes_ = 0;
};

}  // namespace

std::string description_of(const Document& document, Detail detail) {
    Describer describer(document, detail);
    const std::string text = describer.describe();
    return describer.too_long() || text.size() > limits::description_bytes ? "" : text;
}

}  // namespace surefoot::schema
