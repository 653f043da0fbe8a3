// The codec for arguments that are written one by one.
//
// A bare string has no escapes, so where its closing tag is plain text, the string may hold that tag too. It ends only
// where the tag is followed by what comes next: another member, or the end of the arguments. While a required member is
// missing, the first character that those two share is enough, so that the grammar can insist on the member. If a model
// adds one when none is left, that one is read and dropped, since the alternative is to take it into the string.

#include <algorithm>
#include <cstdint>
#include <set>
#include <utility>

#include <fmt/format.h>

#include "base/error.h"
#include "base/json.h"
#include "base/text.h"
#include "chat/format/codec.h"
#include "chat/format/notation.h"
#include "chat/format/value_grammar.h"
#include "constraint/lark.h"

namespace surefoot::format {
namespace {

constexpr const char* undeclared_key = R"(/[^\s<>="':,(){}\[\]][^\n<>="':,(){}\[\]]{0,127}/)";

std::size_t shared_bytes(std::string_view a, std::string_view b) {
    auto size = static_cast<std::size_t>(std::ranges::mismatch(a, b).in1 - a.begin());
    while (size > 0 && size < a.size() && continues_character(a[size])) --size;
    return size;
}

// A MemberSyntax for one vocabulary.
struct MemberPhrases {
    MemberPhrases(const MemberSyntax& syntax, const Vocabulary& vocabulary)
        : none(syntax.none, vocabulary),
          first(syntax.first, vocabulary),
          to_next(syntax.after_value + syntax.next, vocabulary),
          to_last(syntax.after_value + syntax.last, vocabulary),
          quote(syntax.notation.quote, vocabulary),
          before_bare(syntax.before_bare_string.value_or(""), vocabulary),
          has_bare(syntax.before_bare_string.has_value()),
          typed(has_bare && std::ranges::count(syntax.before_value, before_bare.text()) == 0) {
        for (const std::string& text : syntax.before_value) before_value.emplace_back(text, vocabulary);
        const std::string close(trim_left(syntax.after_value));
        padding = syntax.after_value.substr(0, syntax.after_value.size() - close.size());
        bare_to_next = FixedText(close + syntax.next, vocabulary);
        bare_to_last = FixedText(close + syntax.last, vocabulary);
        closed_by_marker = FixedText(close, vocabulary).has_marker();
        // A marker cannot be cut.
        const bool cuts_marker = FixedText(syntax.next, vocabulary).has_marker();
        const std::size_t shared = cuts_marker ? 0 : shared_bytes(syntax.next, syntax.last);
        bare_to_either = FixedText(close + syntax.next.substr(0, shared), vocabulary);
    }

    FixedText none;
    FixedText first;
    FixedText to_next;
    FixedText to_last;
    FixedText quote;
    std::vector<FixedText> before_value;

    FixedText before_bare;
    bool has_bare;
    bool typed;           // what stands before a value says whether it is a bare string
    std::string padding;  // white space between a bare string and its closing tag, which a model may leave out
    FixedText bare_to_next;
    FixedText bare_to_last;
    FixedText bare_to_either;
    bool closed_by_marker = false;
};

struct Parameter {
    std::string key;
    bool required = false;
    // Where the format does not say whether a value is a string.
    bool may_be_string = true;
    bool may_be_other = true;
    std::optional<Schema> judge;  // of a value that may be either
};

class MemberReader final : public ArgumentReader {
public:
    MemberReader(MemberPhrases phrases, std::vector<Parameter> parameters, std::optional<Parameter> undeclared)
        : phrases_(std::move(phrases)), parameters_(std::move(parameters)), undeclared_(std::move(undeclared)) {}

    std::optional<Arguments> read(const MarkedText& reply, std::size_t at) const override {
        Reading reading{reply, at, {.begin = at, .end = reply.text.size()}};
        reading.missing = static_cast<std::size_t>(std::ranges::count_if(parameters_, &Parameter::required));
        Arguments& arguments = reading.arguments;
        if (reading.may_become(phrases_.none) || reading.may_become(phrases_.first)) return arguments;
        Next next = reading.take(phrases_.none) ? Next::End : Next::Member;
        if (next == Next::Member && !reading.take(phrases_.first)) return std::nullopt;
        arguments.json = "{";
        while (next == Next::Member) next = read_member(reading);
        if (next == Next::End) {
            arguments.json += '}';
            arguments.end = reading.at;
            arguments.complete = true;
        }
        return arguments;
    }

    void locate(const Arguments& arguments, Violation& violation) const override {
        violation.begin = arguments.begin;
        violation.end = arguments.end;
        for (const Arguments::Place& place : arguments.places) {
            if (!(violation.pointer + "/").starts_with((Json::json_pointer() / place.key).to_string() + "/")) continue;
            violation.begin = place.begin;
            violation.end = place.end;
        }
    }

private:
    enum class Next : std::uint8_t { Member, End, Unknown };

    struct Reading {
        const MarkedText& reply;
        std::size_t at;
        Arguments arguments;
        std::size_t missing = 0;  // required members
        std::set<const Parameter*> seen;

        std::string_view rest() const { return std::string_view(reply.marked).substr(at); }
        bool may_become(const FixedText& phrase) const {
            return rest().size() < phrase.marked().size() && phrase.marked().starts_with(rest());
        }
        bool take(const FixedText& phrase) {
            if (!rest().starts_with(phrase.marked())) return false;
            at += phrase.marked().size();
            return true;
        }
    };

    // Reads a key and what stands before its value, and gives that phrase. Null if they are not whole yet.
    const FixedText* read_key(Reading& reading, std::string& key) const {
        const FixedText* nearest = nullptr;
        std::size_t size = std::string_view::npos;
        // A declared key may itself hold what ends a key.
        std::size_t from = 0;
        for (const Parameter& parameter : parameters_) {
            const std::string_view text = reading.reply.text.substr(reading.at);
            if (text.starts_with(parameter.key)) from = std::max(from, parameter.key.size());
            if (std::string_view(parameter.key).starts_with(text)) return nullptr;
        }
        const auto consider = [&](const FixedText& before) {
            if (const std::size_t found = reading.rest().find(before.marked(), from); found < size) {
                nearest = &before;
                size = found;
            }
        };
        if (phrases_.has_bare) consider(phrases_.before_bare);
        std::ranges::for_each(phrases_.before_value, consider);
        if (nearest == nullptr) return nullptr;
        key = reading.reply.text.substr(reading.at, size);
        reading.at += size + nearest->text().size();
        return nearest;
    }

    Next read_member(Reading& reading) const {
        Arguments& arguments = reading.arguments;
        const bool stray = !undeclared_ && reading.seen.size() == parameters_.size();
        std::string key;
        const FixedText* before = read_key(reading, key);
        if (before == nullptr) return Next::Unknown;
        std::string json;
        if (stray) return read_bare(reading, true, json);

        const auto declared = std::ranges::find(parameters_, key, &Parameter::key);
        if (declared == parameters_.end() && !undeclared_) return Next::Unknown;
        const Parameter& parameter = declared != parameters_.end() ? *declared : *undeclared_;
        if (reading.seen.insert(&parameter).second && parameter.required) --reading.missing;
        arguments.json += fmt::format("{}{}\": ", arguments.places.empty() ? "" : ", ", open_json_string(key));
        const std::size_t begin = reading.at;

        Next next = Next::Unknown;
        if (before != &phrases_.before_bare || (!phrases_.typed && !parameter.may_be_string)) {
            const ValueRead value = read_value(reading.reply, reading.at, phrases_.quote);
            arguments.json += value.json;
            arguments.places.push_back({key, begin, reading.at = value.end});
            if (!value.complete) return Next::Unknown;
            return reading.take(phrases_.to_next) ? Next::Member : reading.take(phrases_.to_last) ? Next::End : next;
        }
        std::string text;
        next = read_bare(reading, reading.missing > 0, text);
        arguments.places.push_back({key, begin, begin + text.size()});
        if (phrases_.typed || !parameter.may_be_other) {
            arguments.json += open_json_string(text) + (next == Next::Unknown ? "" : "\"");
        } else if (next != Next::Unknown) {
            arguments.json += either_as_json(parameter, text);
        }
        return next;
    }

    // Reads a bare string and what follows it. `text` gets as much of the string as is certain.
    Next read_bare(Reading& reading, bool ends_early, std::string& text) const {
        const FixedText& to_next = ends_early ? phrases_.bare_to_either : phrases_.bare_to_next;
        const FixedText& to_last = ends_early ? phrases_.bare_to_either : phrases_.bare_to_last;
        const std::string_view rest = reading.rest();
        std::size_t size = std::min(rest.find(to_next.marked()), rest.find(to_last.marked()));
        const bool closed = size != std::string_view::npos;
        if (!closed) size = std::min(to_next.settled(rest, false), to_last.settled(rest, false));
        std::string_view value = reading.reply.text.substr(reading.at, size);
        if (value.ends_with(phrases_.padding)) {
            value.remove_suffix(phrases_.padding.size());
        } else if (!closed) {
            value = before_partial(value, phrases_.padding);
        }
        text = value;
        reading.at += size;
        if (reading.take(phrases_.bare_to_next)) return Next::Member;
        return reading.take(phrases_.bare_to_last) ? Next::End : Next::Unknown;
    }

    // The text is another kind of value if it can be read as one and the schema agrees. Otherwise it is a string.
    static std::string either_as_json(const Parameter& parameter, const std::string& text) {
        std::string as_string = open_json_string(text) + '"';
        const std::string ended = text + "\n";
        const ValueRead value = read_value(MarkedText(ended), 0, {});
        if (!value.complete || value.end != text.size() || value.json.starts_with('"')) return as_string;
        try {
            parse_json(value.json, "a value");
        } catch (const Error&) {
            return as_string;
        }
        const bool only_as_string =
            parameter.judge && parameter.judge->check(value.json) && !parameter.judge->check(as_string);
        return only_as_string ? as_string : value.json;
    }

    MemberPhrases phrases_;
    std::vector<Parameter> parameters_;
    std::optional<Parameter> undeclared_;
};

class MemberGrammar {
public:
    MemberGrammar(const MemberSyntax& syntax, const Json& parameters, const SchemaOptions& options, LarkWriter& lark)
        : syntax_(syntax),
          phrases_(syntax, lark.vocabulary()),
          lark_(lark),
          values_(parameters, syntax.notation, options, lark),
          keys_(values_.keys(values_.root())),
          order_(keys_, lark),
          after_bare_(lark.declare()) {}

    CompiledArguments compile() && {
        std::vector<Parameter> parameters;
        std::vector<std::string> declared;
        for (const ObjectKeys::Property& property : keys_.properties) {
            parameters.push_back(add(declared.size(), lark_literal(property.key), *property.schema));
            parameters.back().required = declared.size() < keys_.required;
            parameters.back().key = declared.emplace_back(property.key);
        }
        std::optional<Parameter> undeclared;
        if (keys_.others != nullptr)
            undeclared = add(declared.size(), values_.other_key(undeclared_key, declared), *keys_.others);

        std::vector<std::string> ways;
        if (keys_.required == 0) ways.push_back(lark_.phrase(syntax_.none));
        if (!parameters.empty() || undeclared) {
            order_.finish(lark_.phrase(phrases_.to_next.text()), lark_.phrase(phrases_.to_last.text()));
            if (phrases_.has_bare) define_after_bare();
            ways.push_back(fmt::format("{} {}::0x0", lark_.phrase(syntax_.first), order_.member()));
        }
        return {lark_.one_of(ways), exact_ && values_.exact(),
                std::make_unique<MemberReader>(std::move(phrases_), std::move(parameters), std::move(undeclared))};
    }

private:
    Parameter add(std::size_t index, const std::string& key, const Json& schema) {
        const Admitted admitted = values_.admitted(schema);
        Parameter parameter{.may_be_string = admitted.string, .may_be_other = admitted.other};
        const bool bare = phrases_.has_bare && admitted.string;
        if (!bare || (phrases_.typed && admitted.other)) {
            std::vector<std::string> before;
            for (const std::string& text : syntax_.before_value) before.push_back(lark_.phrase(text));
            order_.add(index, fmt::format("{} {} {}", key, lark_.one_of(before), value(schema)), order_.rest());
        }
        if (!bare) return parameter;

        if (admitted.other || admitted.listed) parameter.judge = values_.standalone(schema);
        const std::string head = key + " " + lark_.phrase(phrases_.before_bare.text());
        std::vector<std::string> listed;
        for (const Json& each : admitted.listed.value_or(std::vector<Json>())) {
            if (!parameter.judge || parameter.judge->check(dump_compact(each))) continue;
            if (each.is_string()) listed.push_back(LarkWriter::text(each.get<std::string>()));
            if (each.is_string() || phrases_.typed) continue;
            listed.push_back(LarkWriter::text(dump_spaced(each)));
            listed.push_back(LarkWriter::text(write_value(each, {Notation::Kind::Python})));
        }
        if (listed.empty()) {
            values_.leave_strings_free(schema);
            order_.add(index, head, after_bare_);
        } else {
            order_.add(index, head + " " + lark_.one_of(listed), order_.rest());
        }
        return parameter;
    }

    std::string value(const Json& schema) {
        const std::optional<Schema> json =
            syntax_.notation.kind == Notation::Kind::Json ? values_.standalone(schema) : std::nullopt;
        if (!json) return values_.value(schema);
        exact_ &= json->exact();
        std::vector<std::string> ways{lark_.rule(json->lark())};
        // Templates print a value that is no list or object as Python does, and their models were trained on that.
        for (const Json& word : {Json(true), Json(false), Json()}) {
            if (!json->check(dump_compact(word)))
                ways.push_back(lark_literal(write_value(word, {Notation::Kind::Python})));
        }
        return lark_.one_of(ways);
    }

    void define_after_bare() {
        const auto early_to = [&](const FixedText& whole) {
            const std::string& either = phrases_.bare_to_either.text();
            return lark_.until(either) + " " + lark_.phrase(whole.text().substr(either.size()));
        };
        const std::string to_next = lark_.until(phrases_.bare_to_next.text());
        const std::string& done = order_.done();
        std::vector<std::string> ways{
            fmt::format("{} {}::_ %if not({})", early_to(phrases_.bare_to_next), order_.member(), done),
            fmt::format("{} {}::_ %if and({}, {})", to_next, order_.member(), done, order_.more()),
            fmt::format("{} %if {}", lark_.until(phrases_.bare_to_last.text()), done)};
        if (!phrases_.closed_by_marker) {
            ways.push_back(fmt::format("{} {} {} {} %if not({})", to_next, lark_.terminal(undeclared_key),
                                       lark_.phrase(phrases_.before_bare.text()), early_to(phrases_.bare_to_last),
                                       order_.more()));
        }
        lark_.define(after_bare_ + "::_", ways);
    }

    const MemberSyntax& syntax_;
    MemberPhrases phrases_;
    LarkWriter& lark_;
    ValueGrammar values_;
    ObjectKeys keys_;
    AnyOrder order_;
    std::string after_bare_;  // a rule with a parameter: a bare string, and all that follows
    bool exact_ = true;
};

class MemberCodec final : public ArgumentCodec {
public:
    explicit MemberCodec(MemberSyntax syntax) : syntax_(std::move(syntax)) {}

    std::string name() const override {
        if (syntax_.before_bare_string) return "tagged";
        return syntax_.notation.kind == Notation::Kind::Delimited ? "delimited" : "python";
    }

    std::string literals() const override {
        return fmt::format("{} {} {} {} {} {} {} {}", syntax_.none, syntax_.first, fmt::join(syntax_.before_value, " "),
                           syntax_.after_value, syntax_.next, syntax_.last, syntax_.notation.quote,
                           syntax_.before_bare_string.value_or(""));
    }

    std::string write(const Json& arguments) const override {
        if (arguments.empty()) return syntax_.none;
        std::string text;
        for (auto member = arguments.begin(); member != arguments.end(); ++member) {
            text += (member == arguments.begin() ? syntax_.first : syntax_.next) + member.key();
            text += member->is_string() && syntax_.before_bare_string
                        ? *syntax_.before_bare_string + member->get<std::string>()
                        : syntax_.before_value.at(0) + write_value(*member, syntax_.notation);
            text += syntax_.after_value;
        }
        return text + syntax_.last;
    }

    CompiledArguments compile(const Json& parameters, const SchemaOptions& options, LarkWriter& lark) const override {
        if (options.quote || contains(dump_compact(parameters), R"("x-quote":true)")) {
            throw Error(ErrorCode::Unsupported,
                        "quote and x-quote need arguments in JSON, and this model's tool format has another notation");
        }
        return MemberGrammar(syntax_, parameters, options, lark).compile();
    }

    std::string text_argument(const std::string& key, const TextGrammar& grammar, LarkWriter& lark) const override {
        using Spelling = TextGrammar::Spelling;
        const bool bare = syntax_.before_bare_string.has_value();
        const bool delimited = syntax_.notation.kind == Notation::Kind::Delimited;
        const std::string quote = bare ? "" : delimited ? syntax_.notation.quote : "\"";
        const std::string before =
            syntax_.first + key + (bare ? *syntax_.before_bare_string : syntax_.before_value.at(0)) + quote;
        const std::string after = quote + syntax_.after_value + syntax_.last;
        // What follows the text is part of its grammar, up to a marker, so that no lexeme swallows it.
        const std::size_t plain =
            std::min(FixedText(after, lark.vocabulary()).marked().find(marker_byte), after.size());
        const Spelling unescaped = plain == after.size() ? Spelling::BareToFirstEnd : Spelling::Bare;
        const std::string text =
            lark.rule(grammar.lark("", bare || delimited ? unescaped : Spelling::Escaped, after.substr(0, plain)));
        return lark.rule(fmt::format("{} {} {}", lark.phrase(before), text, lark.phrase(after.substr(plain))));
    }

private:
    MemberSyntax syntax_;
};

}  // namespace

std::shared_ptr<const ArgumentCodec> member_codec(MemberSyntax syntax) {
    return std::make_shared<MemberCodec>(std::move(syntax));
}

}  // namespace surefoot::format
