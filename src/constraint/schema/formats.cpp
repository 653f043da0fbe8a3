#include "constraint/schema/formats.h"

#include <map>

#include <fmt/core.h>

#include "constraint/regex/terminal.h"

namespace surefoot::schema {
namespace {

using Formats = std::map<std::string_view, Format>;

Format format_of(const std::string& regex, bool exact) {
    return {json_string_terminal(parse_regex("^(?:" + regex + ")$").root).lark, exact};
}

// RFC 3339.
void add_times(Formats& formats) {
    const std::string by_four = "(0[48]|[2468][048]|[13579][26])";
    const std::string date =
        fmt::format(R"((\d{{4}}-((0[1-9]|1[0-2])-(0[1-9]|1\d|2[0-8])|(0[13-9]|1[0-2])-(29|30)|(0[13578]|1[02])-31))"
                    R"(|(\d\d{0}|({0}|00)00)-02-29))",
                    by_four);
    const std::string clock = R"(([01]\d|2[0-3]):[0-5]\d)";
    // Whether a leap second can fall in that minute is left to the validator.
    const std::string time = fmt::format(R"({0}:([0-5]\d|60)(\.\d{{1,24}})?([zZ]|[+-]{0}))", clock);
    formats["date"] = format_of(date, true);
    formats["time"] = format_of(time, false);
    formats["date-time"] = format_of(date + "[tT]" + time, false);
    formats["duration"] = format_of(R"(P(\d+W|(\d+Y)?(\d+M)?(\d+D)?(T(\d+H(\d+M)?(\d+S)?|\d+M(\d+S)?|\d+S))?))", false);
}

// RFC 3986, 1123 and 5321.
void add_addresses(Formats& formats) {
    const std::string ipv4 = fmt::format(R"({0}(\.{0}){{3}})", R"((25[0-5]|2[0-4]\d|1\d\d|[1-9]?\d))");
    formats["ipv4"] = format_of(ipv4, true);
    formats["ipv6"] = format_of(fmt::format("({0}:){{6}}({0}:{0}|{1})|({0}(:{0}){{0,6}})?::(({0}:){{0,6}}({0}|{1}))?",
                                            R"([\da-fA-F]{1,4})", ipv4),
                                false);

    const std::string label = R"([a-zA-Z\d]([a-zA-Z\d-]*[a-zA-Z\d])?)";
    const std::string host = fmt::format(R"({0}(\.{0})*)", label);
    formats["hostname"] = format_of(host, false);
    formats["email"] = format_of(
        fmt::format(R"(({0}(\.{0})*|"[ -~]*")@({1}|\[[\w:.]+\]))", R"([\w!#$%&'*+/=?^`{|}~\x80-\U0010FFFF-]+)", host),
        false);

    const auto characters = [](std::string_view more) {
        return fmt::format(R"(([\w.~!$&'()*+,;={}-]|%[\da-fA-F]{{2}}))", more);
    };
    const std::string path = characters(":@/") + "*";
    const std::string authority =
        fmt::format(R"(//({}*@)?(\[[\w.~!$&'()*+,;=:-]+\]|{}*)(:\d*)?(/{})?)", characters(":"), characters(""), path);
    const std::string rest = fmt::format(R"((\?{0}*)?(#{0}*)?)", characters(":@/?"));
    const std::string absolute =
        fmt::format(R"([a-zA-Z][a-zA-Z\d+.-]*:({}|/?({}{})?))", authority, characters(":@"), path);
    formats["uri"] = format_of(absolute + rest, false);
    formats["uri-reference"] =
        format_of(fmt::format("({}|{}|{}*(/{})?){}", absolute, authority, characters("@"), path, rest), false);
}

Formats all_formats() {
    Formats formats;
    add_times(formats);
    add_addresses(formats);
    formats["uuid"] = format_of(R"([\da-fA-F]{8}(-[\da-fA-F]{4}){3}-[\da-fA-F]{12})", true);
    formats["json-pointer"] = format_of("(/([^~]|~[01])*)?", true);
    for (const char* name :
         {"idn-email", "idn-hostname", "iri", "iri-reference", "regex", "relative-json-pointer", "uri-template"}) {
        formats[name] = {};
    }
    return formats;
}

}  // namespace

const Format* find_format(std::string_view name) {
    static const Formats formats = all_formats();
    const auto it = formats.find(name);
    return it == formats.end() ? nullptr : &it->second;
}

}  // namespace surefoot::schema
