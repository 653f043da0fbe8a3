// Finds how a template writes calls, from the texts that it puts around trial names, keys and values.

#include <algorithm>
#include <utility>

#include "base/json.h"
#include "base/text.h"
#include "chat/format/atoms.h"
#include "chat/format/trial.h"
#include "chat/probes.h"

namespace surefoot::format {
namespace {

// What is found of the arguments: their codec, and the texts between them and the tool's name and the reply's end.
struct ArgumentsFound {
    std::shared_ptr<const ArgumentCodec> codec;
    std::string before;
    std::string ending;  // of the arguments, from the end of the last trial value
};

bool holds_probe(std::string_view text) { return contains(text, probe::stem); }

class CallFinder {
public:
    explicit CallFinder(const Trial& trial) : trial_(trial), vocabulary_(trial.vocabulary()) {}

    std::optional<CallSyntax> find() const {
        const auto one = cut(probe::strings(), probe::first_value, probe::second_value);
        if (!one) return std::nullopt;
        std::optional<ArgumentsFound> arguments = find_json(*one);
        if (!arguments) arguments = find_members(*one);
        if (!arguments || !one->back().starts_with(arguments->ending)) return std::nullopt;

        const std::string& open = one->front();
        std::string close = one->back().substr(arguments->ending.size());
        CallSyntax syntax{.call = pattern(std::string(probe::first_tool) + arguments->before),
                          .codec = arguments->codec,
                          .blank_before = trim_left(open).size() < open.size()};
        syntax.call.children.push_back(tool_arguments());
        const auto two = cut_at(trial_.reply(probe::calling(probe::strings(), 2)),
                                {probe::second_value, probe::second_tool, probe::second_value});
        if (two && (*two)[1].starts_with(arguments->ending) && (*two)[3].starts_with(arguments->ending)) {
            syntax.separator = pattern((*two)[1].substr(arguments->ending.size()));
            close = (*two)[3].substr(arguments->ending.size());
        }
        if (contains(close, probe::first_key) || contains(close, probe::second_key)) return std::nullopt;
        syntax.close = pattern(trim_right(close));
        if (trim_right(close).size() < close.size()) syntax.close.children.push_back(blank());
        set_openings(open, syntax);
        return syntax;
    }

private:
    using Pieces = std::vector<std::string>;

    // The texts around: the name, the first key, its value, the second key, and its value.
    std::optional<Pieces> cut(const Json& arguments, std::string_view first, std::string_view second) const {
        return cut_at(trial_.reply(probe::calling(arguments, 1)),
                      {probe::first_tool, probe::first_key, first, probe::second_key, second});
    }

    static std::optional<ArgumentsFound> find_json(const Pieces& pieces) {
        const auto is = [](std::string text, std::string_view bare) {
            std::erase_if(text, [](char byte) { return blanks.find(byte) != std::string_view::npos; });
            return text == bare;
        };
        const std::size_t begin = pieces[1].rfind('{');
        const std::size_t end = pieces[5].find('}');
        if (begin == std::string::npos || end == std::string::npos) return std::nullopt;
        if (!is(pieces[1].substr(begin), R"({")") || !is(pieces[2], R"(":")") || !is(pieces[3], R"(",")") ||
            !is(pieces[5].substr(0, end), R"(")")) {
            return std::nullopt;
        }
        return ArgumentsFound{json_codec(), pieces[1].substr(0, begin), pieces[5].substr(0, end + 1)};
    }

    std::optional<ArgumentsFound> find_members(const Pieces& strings) const {
        const auto numbers = cut({{probe::first_key, 70001}, {probe::second_key, 70002}}, "70001", "70002");
        if (!numbers || holds_probe(strings[2] + strings[3]) || !strings[3].ends_with((*numbers)[3]))
            return std::nullopt;
        const std::string& to_next = (*numbers)[3];
        const std::string& to_end = (*numbers)[5];
        const std::size_t shared = common_start(to_next, to_end, vocabulary_);
        MemberSyntax syntax{
            .before_value = {(*numbers)[2]}, .after_value = to_next.substr(0, shared), .next = to_next.substr(shared)};
        const std::string_view after = std::string_view(to_end).substr(shared);
        syntax.last =
            after.substr(0, after.size() - trim_left(after).size() + atom_size(trim_left(after), vocabulary_));
        const std::string quote = strings[3].substr(0, strings[3].size() - to_next.size());
        if (syntax.last.empty() || syntax.before_value[0].empty() || !find_notation(strings[2], quote, syntax))
            return std::nullopt;

        // What a call without arguments has too belongs to the call.
        const auto empty = cut_at(trial_.reply(probe::calling(Json::object(), 1)), {probe::first_tool});
        const std::string bare = empty ? empty->back() : "";
        const std::size_t lead = common_start(strings[1], bare, vocabulary_);
        const std::string_view rest = after.substr(syntax.last.size());
        const bool ends_alike = bare.ends_with(rest) && bare.size() > lead + rest.size();
        syntax.first = strings[1].substr(lead);
        syntax.none = ends_alike ? bare.substr(lead, bare.size() - lead - rest.size()) : syntax.last;
        std::string ending = quote + syntax.after_value + syntax.last;
        return ArgumentsFound{member_codec(std::move(syntax)), strings[1].substr(0, lead), std::move(ending)};
    }

    bool find_notation(const std::string& before_string, const std::string& quote, MemberSyntax& syntax) const {
        const std::string before_number = syntax.before_value[0];
        if (!quote.empty()) {
            const bool python = quote == "\"" || quote == "'";
            syntax.notation = python ? Notation{Notation::Kind::Python} : Notation{Notation::Kind::Delimited, quote};
            return before_string == before_number + quote;
        }
        const auto after_key = [this](const Json& value) {
            const auto pieces =
                cut_at(trial_.reply(probe::calling({{probe::first_key, value}}, 1)), {probe::first_key});
            return pieces ? pieces->back() : "";
        };
        syntax.before_bare_string = before_string;
        if (contains(after_key(Json::array({true})), "[True]")) syntax.notation.kind = Notation::Kind::Python;
        if (before_string != before_number) {
            // It may name each type.
            const std::string end =
                before_number.substr(before_number.size() - common_end(before_number, before_string, vocabulary_));
            for (const Json& value : {Json(0.5), Json(true), Json(), Json::array({1}), Json{{"k", 1}}}) {
                const std::string text = after_key(value);
                const std::size_t at = text.find(end, common_start(before_number, before_string, vocabulary_));
                if (end.empty() || at == std::string::npos) continue;
                const std::string before = text.substr(0, at + end.size());
                if (before != before_string && std::ranges::count(syntax.before_value, before) == 0)
                    syntax.before_value.push_back(before);
            }
        }
        return !trim(syntax.after_value).empty();
    }

    void set_openings(const std::string& open, CallSyntax& syntax) const {
        const std::string_view bare = trim_left(open);
        const std::size_t tag = tag_size(bare, vocabulary_);
        syntax.open = pattern(trial_.wrapper() && tag == 0 ? open : bare);
        syntax.whole_reply =
            !trial_.wrapper() && tag == 0 &&
            (bare.size() < 3 || bare.starts_with('{') || bare.starts_with('[') || bare.starts_with('`'));
        if (syntax.whole_reply) {
            if (contains(bare, R"(":)") && spell(syntax.open) == bare) allow_other_spacing(bare, syntax);
            return;
        }

        Json message = probe::calling(probe::strings(), 1);
        message["content"] = probe::text;
        const std::string both = trial_.reply(message);
        syntax.text_after = cut_at(both, {probe::first_tool, probe::text}).has_value();
        if (const auto around = cut_at(both, {probe::text, probe::first_tool})) {
            if (trim_left((*around)[1]) != bare) syntax.open_after_text = pattern((*around)[1]);
        } else if (trial_.wrapper()) {
            syntax.open_after_text = pattern(trial_.wrapper()->close + open);
        }
        // Models sometimes leave out an outer tag, and begin with the one that is inside it.
        const std::string_view inner = trim_left(bare.substr(tag));
        if (tag > 0 && inner.starts_with('<') && inner.size() >= 8 && !trial_.wrapper())
            syntax.short_open = pattern(inner);
    }

    // Where nothing marks a call, prose may go on in any way that the grammar does not know as one.
    void allow_other_spacing(std::string_view open, CallSyntax& syntax) const {
        Node opening = node_of(Node::Kind::Opening, blank());
        const std::size_t brace = open.rfind('{') + 1;
        add_spaced(open.substr(0, brace), opening);
        if (!contains(open, R"("type")")) {
            Node type = sequence();
            add_spaced(R"("type": "function", )", type);
            opening.children.push_back(maybe(std::move(type)));
        }
        add_spaced(open.substr(brace), opening);
        const bool tagged = vocabulary_.marker_at("<|python_tag|>").has_value();
        syntax.open = sequence(tagged ? maybe("<|python_tag|>") : sequence(), std::move(opening));

        const std::string between = spell(syntax.call);
        const Node parameters = choice(R"("parameters")", R"("arguments")");
        const Node arguments = choice(R"("arguments")", R"("parameters")");
        if (between != R"(", "parameters": )" && between != R"(", "arguments": )") return;
        syntax.call = sequence(tool_name(), "\",", blank(" "), contains(between, "parameters") ? parameters : arguments,
                               ":", blank(" "), tool_arguments());
    }

    // The start of a JSON text, with any white space around its punctuation.
    static void add_spaced(std::string_view text, Node& node) {
        while (!text.empty()) {
            const std::size_t size = text[0] == '"' ? std::min(text.find('"', 1), text.size() - 1) + 1 : 1;
            const std::string_view part = text.substr(0, size);
            const std::string_view rest = trim_left(text.substr(size));
            node.children.push_back(to_node(part));
            if (part != "\"")
                node.children.push_back(blank(std::string(text.substr(size, text.size() - size - rest.size()))));
            text = rest;
        }
    }

    // Rendered text, in which what differs from call to call becomes a leaf.
    Node pattern(std::string_view text) const {
        Node node = sequence();
        std::string fixed;
        const auto add = [&](Node leaf) {
            node.children.push_back(to_node(std::exchange(fixed, {})));
            node.children.push_back(std::move(leaf));
        };
        for (std::string_view previous; !text.empty();) {
            const std::string_view atom = text.substr(0, atom_size(text, vocabulary_));
            text.remove_prefix(atom.size());
            if (atom == probe::first_tool || atom == probe::second_tool) {
                add(tool_name());
            } else if (atom == "0" || atom == "1" || atom == "2") {
                add({Node::Kind::Index});
            } else if (atom != probe::first_id && atom != probe::second_id) {
                fixed += atom;
            } else if (constexpr std::string_view key = R"(, "id": ")"; fixed.ends_with(key) && text.starts_with('"')) {
                // The template shows the client's id, which the model need not write.
                fixed.resize(fixed.size() - key.size());
                text.remove_prefix(1);
                add(usually(key, Node{Node::Kind::Id}, "\""));
            } else if (fixed == previous && tag_size(previous, vocabulary_) > 0 && !node.children.empty()) {
                fixed.clear();
                add(usually(previous, Node{Node::Kind::Id}));
            } else {
                add({Node::Kind::Id});
            }
            previous = atom;
        }
        node.children.push_back(to_node(fixed));
        return node;
    }

    const Trial& trial_;
    const Vocabulary& vocabulary_;
};

}  // namespace

std::optional<CallSyntax> find_calls(const Trial& trial) { return CallFinder(trial).find(); }

}  // namespace surefoot::format
