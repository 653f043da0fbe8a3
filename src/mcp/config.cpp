#include "mcp/config.h"

#include <algorithm>
#include <charconv>
#include <initializer_list>
#include <set>
#include <utility>

#include <fmt/format.h>

#include "base/error.h"
#include "base/folders.h"
#include "base/log.h"
#include "base/text.h"
#include "base/text_file.h"
#include "base/url.h"
#include "mcp/headers.h"
#include "mcp/message.h"
#include "mcp/variables.h"

namespace surefoot::mcp {
namespace {

using Names = std::initializer_list<const char*>;

// Editors allow comments and a comma after the last item. They become spaces, so that errors keep their columns.
std::string as_strict_json(std::string text) {
    std::size_t comma = std::string::npos;  // the last one, if only blanks have followed it
    for (std::size_t at = 0; at < text.size(); ++at) {
        const bool is_line = text.compare(at, 2, "//") == 0;
        if (is_line || text.compare(at, 2, "/*") == 0) {
            const std::size_t found = text.find(is_line ? "\n" : "*/", at + 2);
            if (found == std::string::npos && !is_line) break;
            const std::size_t end = is_line ? std::min(found, text.size()) : found + 2;
            for (; at < end; ++at) text[at] = text[at] == '\n' ? '\n' : ' ';
            --at;
        } else if (blanks.find(text[at]) == std::string_view::npos) {
            if ((text[at] == '}' || text[at] == ']') && comma != std::string::npos) text[comma] = ' ';
            comma = text[at] == ',' ? at : std::string::npos;
            if (text[at] != '"') continue;
            for (++at; at < text.size() && text[at] != '"'; ++at) at += text[at] == '\\' ? 1 : 0;
        }
    }
    return text;
}

// Warns of the keys that nobody has read.
void warn_of_others(const Json& object, const std::set<std::string>& read, const std::string& where) {
    std::vector<std::string> others;
    bool grants = false;
    for (const auto& [key, value] : object.get_ref<const Json::object_t&>()) {
        if (read.contains(key)) continue;
        others.push_back(dump_compact(key));
        grants = grants || key == "autoApprove" || key == "alwaysAllow" || key == "trust";
    }
    if (others.empty()) return;
    log(LogLevel::Warning, fmt::format("{}: ignoring {}", where, fmt::join(others, ", ")) +
                               (grants ? "; a server's entry grants nothing, use " + mention("allow") : Phrase()));
}

// Reads one server. Its messages name keys and never quote values, which may be secret.
class EntryReader {
public:
    EntryReader(const std::string& name, const Json& entry, const std::string& source)
        : entry_(entry), where_(fmt::format("{}: server {}", source, dump_compact(name))), config_{.name = name} {
        if (trim(name).empty()) fail("it needs a name");
        if (!entry.is_object()) fail(R"(it must be an object with a "command" or a "url")");
    }

    bool is_enabled() {
        const bool disabled = flag("disabled", false);
        return flag("enabled", true) && !disabled;
    }

    ServerConfig read() {
        const Field command = take({"command"});
        const Field url = take({"url", "serverUrl", "httpUrl"});
        if (command && url) fail(fmt::format(R"(it has both "command" and "{}"; keep one)", url.key));
        for (const char* key : {"type", "transport", "transportType"}) check_type(key, url);
        if (!command && !url) fail(R"(it needs a "command" or a "url")");
        command ? read_program(command) : read_endpoint(url);

        read_duration(take({"timeout"}), config_.timeout);
        read_duration(take({"startupTimeout"}), config_.start_timeout);
        if (const Field tools = take({"includeTools", "tools"})) config_.included_tools = texts(tools);
        if (config_.included_tools == std::vector<std::string>{"*"}) config_.included_tools.reset();
        config_.excluded_tools = texts(take({"excludeTools", "disabledTools"}));
        if (const Field forms = take({"elicitation"})) {
            if (forms.value != "defaults") fail(R"("elicitation" can only be "defaults")");
            config_.accept_defaults = true;
        }
        // To ignore this one would run a program with more freedom than the user gave it.
        if (flag("sandboxEnabled", false)) fail(R"("sandboxEnabled" is not supported)", ErrorCode::Unsupported);
        warn_of_others(entry_, read_, where_);
        return std::move(config_);
    }

private:
    struct Field {
        std::string key;
        const Json& value;
        explicit operator bool() const { return !value.is_null(); }
    };

    [[noreturn]] void fail(std::string_view cause, ErrorCode code = ErrorCode::InvalidInput) const {
        throw Error(code, fmt::format("{}: {}", where_, cause));
    }

    // Clients differ in their names for one thing. Null counts as absent.
    Field take(Names names) {
        const char* found = *names.begin();
        for (const char* name : names) {
            read_.insert(name);
            if (member(entry_, name).is_null() || name == found) continue;
            if (!member(entry_, found).is_null() && member(entry_, found) != member(entry_, name)) {
                fail(fmt::format(R"(it has both "{}" and "{}"; keep one)", found, name));
            }
            found = name;
        }
        return {found, member(entry_, found)};
    }

    bool flag(const char* name, bool otherwise) {
        const Field field = take({name});
        if (field && !field.value.is_boolean()) fail(fmt::format("\"{}\" must be true or false", name));
        return field ? field.value.get<bool>() : otherwise;
    }

    // People write a port or a switch without quotes.
    std::string text(const Field& field) {
        if (!field || field.value.is_structured()) fail(fmt::format("\"{}\" must be a string", field.key));
        if (!field.value.is_string()) return dump_compact(field.value);
        const auto& written = field.value.get_ref<const std::string&>();
        if (written.find('\0') != std::string::npos) fail(fmt::format("\"{}\" holds a NUL", field.key));
        try {
            return expand_variables(written, variables_, config_.secrets);
        } catch (const Error& error) {
            fail(fmt::format("in \"{}\", {}", field.key, error.what()));
        }
    }

    std::vector<std::string> texts(const Field& field) {
        if (field && !field.value.is_array()) fail(fmt::format("\"{}\" must be an array of strings", field.key));
        std::vector<std::string> list;
        for (const Json& item : field.value)
            list.push_back(text({fmt::format("{}[{}]", field.key, list.size()), item}));
        return list;
    }

    std::map<std::string, std::string> named_texts(const Field& field) {
        if (field && !field.value.is_object()) fail(fmt::format("\"{}\" must be an object of strings", field.key));
        std::map<std::string, std::string> named;
        for (auto item = field.value.begin(); item != field.value.end(); ++item) {
            if (!item->is_null()) named[item.key()] = text({fmt::format("{}.{}", field.key, item.key()), *item});
        }
        return named;
    }

    static std::string with_home(const std::string& path) {
        return path == "~" || path.starts_with("~/") ? first_of({"HOME"}, "~") + path.substr(1) : path;
    }

    void check_type(const char* key, const Field& url) {
        const Field field = take({key});
        if (!field) return;
        std::string type = lower_case(text(field));
        std::erase_if(type, [](char byte) { return byte == '-' || byte == '_'; });
        if (type == "stdio" || type == "local") {
            if (url) fail(fmt::format(R"(its "{}" needs a "command", not a "{}")", field.key, url.key));
        } else if (type == "http" || type == "streamablehttp" || type == "remote") {
            if (!url) fail(fmt::format(R"(its "{}" needs a "url")", field.key));
        } else {
            fail(
                fmt::format(
                    R"(the "{}" {} is not supported; use "stdio", or "http" with the server's Streamable HTTP endpoint, often /mcp, or set "disabled": true)",
                    field.key, dump_compact(field.value)),
                ErrorCode::Unsupported);
        }
    }

    void read_program(const Field& command) {
        config_.environment = named_texts(take({"env", "environment"}));
        for (const auto& [name, value] : config_.environment) {
            if (name.empty() || contains(name, "=")) fail(R"(a name in "env" is empty or holds "=")");
            variables_[name] = value;
        }
        config_.command = command.value.is_array() ? texts(command) : std::vector{std::string(trim(text(command)))};
        if (config_.command.empty() || config_.command[0].empty()) fail("\"command\" is empty");
        config_.command[0] = with_home(config_.command[0]);
        for (std::string& argument : texts(take({"args"}))) config_.command.push_back(std::move(argument));
        if (const Field folder = take({"cwd"})) config_.folder = with_home(text(folder));
    }

    void read_endpoint(const Field& url) {
        config_.url = trim(text(url));
        if (!parse_url(config_.url))
            fail(fmt::format("\"{}\" must be a URL that starts with http:// or https://", url.key));
        for (const auto& [name, padded] : named_texts(take({"headers"}))) {
            const std::string value(trim(padded));
            const std::string lower = lower_case(name);
            if (!is_header_name(name)) fail(R"(a name in "headers" holds a space, a colon or the like)");
            if (value.find_first_of("\r\n") != std::string::npos)
                fail(fmt::format("the header {} holds a line break", name));
            if (lower == "accept" || lower == "content-type" || lower == "content-length" ||
                lower == "transfer-encoding" || lower == "mcp-session-id" || lower == "mcp-protocol-version") {
                log(LogLevel::Warning,
                    fmt::format("{}: ignoring the header {}, which the protocol sets", where_, name));
            } else {
                config_.headers[name] = value;
            }
        }
    }

    // Some clients count seconds, up to 3600, and others milliseconds.
    void read_duration(const Field& field, std::chrono::milliseconds& duration) {
        if (!field) return;
        const std::string written = text(field);
        double count = 0;
        const auto [end, error] = std::from_chars(written.data(), written.data() + written.size(), count);
        const std::string_view unit = trim({end, written.data() + written.size()});
        if (error != std::errc{} || !(count > 0) || !(unit.empty() || unit == "s" || unit == "ms")) {
            fail(fmt::format(R"("{}" must be a time above zero, such as "90s" or "500ms")", field.key));
        }
        if (unit.empty() && count >= 1000 && count <= 3600) {
            log(LogLevel::Warning, fmt::format(R"({0}: reading "{1}" as {2} milliseconds; write "{2}s" or "{2}ms")",
                                               where_, field.key, count));
        }
        const bool is_seconds = unit == "s" || (unit.empty() && count < 1000);
        constexpr double month_ms = 30 * 24 * 3600e3;
        duration = std::chrono::milliseconds(
            static_cast<std::int64_t>(std::clamp(is_seconds ? count * 1000 : count, 1.0, month_ms)));
    }

    const Json& entry_;
    std::string where_;
    ServerConfig config_;
    Environment variables_ = current_environment();
    std::set<std::string> read_;
};

}  // namespace

std::vector<ServerConfig> read_servers(const Json& mcp_servers, const std::string& where) {
    if (!mcp_servers.is_object()) {
        throw Error(ErrorCode::InvalidInput, where + ": the MCP servers must be an object, with a key for each server");
    }
    std::vector<ServerConfig> servers;
    for (const auto& [name, entry] : mcp_servers.get_ref<const Json::object_t&>()) {
        EntryReader reader(name, entry, where);
        if (reader.is_enabled()) servers.push_back(reader.read());
    }
    return servers;
}

std::vector<ServerConfig> read_server_file(const std::string& path) {
    const Json file = parse_json(as_strict_json(read_text_file(path)), path);
    if (file.contains("mcpServers") && file.contains("servers")) {
        throw Error(ErrorCode::InvalidInput, path + R"( has both "mcpServers" and "servers"; keep one)");
    }
    const std::string key = file.contains("servers") ? "servers" : "mcpServers";
    if (!file.contains(key)) {
        throw Error(
            ErrorCode::InvalidInput,
            path + R"( has no "mcpServers"; write {"mcpServers": {"NAME": {"command": "PROGRAM", "args": []}}})");
    }
    warn_of_others(file, {key}, path);
    return read_servers(member(file, key), path);
}

}  // namespace surefoot::mcp
