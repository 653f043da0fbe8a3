#include "agent/options.h"

#include <algorithm>
#include <cstdint>
#include <limits>

#include "agent/store.h"
#include "base/limits.h"
#include "constraint/schema.h"

namespace surefoot::agent {
namespace {

constexpr std::int64_t most_count = std::numeric_limits<std::int32_t>::max();
constexpr std::int64_t most_seconds = 10'000'000;
constexpr std::int64_t deepest = 8;

Limits read_limits(Fields& fields) {
    const auto read = [&](const char* name, auto& value, std::int64_t least, std::int64_t most) {
        if (const auto given = fields.integer(name, least, most)) value = static_cast<std::size_t>(*given);
    };
    Limits limits{.seconds = fields.number("max_seconds", 0.001, most_seconds)};
    read("max_steps", limits.steps, 1, most_count);
    read("max_total_tokens", limits.tokens, 1, most_count);
    read("max_repeats", limits.repeats, 0, most_count);
    read("max_depth", limits.depth, 0, deepest);
    read("max_result_bytes", limits.result_bytes, 64, surefoot::limits::body_bytes);
    return limits;
}

std::vector<mcp::ServerConfig> read_servers(Fields& fields) {
    std::vector<mcp::ServerConfig> servers;
    const auto add = [&](const std::vector<mcp::ServerConfig>& more) {
        for (const mcp::ServerConfig& server : more) {
            if (std::ranges::count(servers, server.name, &mcp::ServerConfig::name) > 0)
                throw fields.error("mcp_config", "names a second server " + server.name + "; rename one");
            servers.push_back(server);
        }
    };
    if (const Json* given = fields.find("mcp_servers")) add(mcp::read_servers(*given, "mcp_servers"));
    for (const std::string& file : fields.texts("mcp_config", limits::tools)) add(mcp::read_server_file(file));
    return servers;
}

std::vector<std::string> read_patterns(Fields& fields, const char* name) {
    std::vector<std::string> patterns = fields.texts(name, limits::messages);
    if (std::ranges::count(patterns, "") > 0) throw fields.error(name, "has an empty pattern");
    return patterns;
}

std::filesystem::path read_store(Fields& fields) {
    const Json* store = fields.find("store");
    if (store == nullptr || *store == true) return default_store();
    if (*store == false) return {};
    if (!store->is_string() || *store == "") throw fields.error("store", "must name a file");
    return store->get<std::string>();
}

}  // namespace

Options read_options(const Json& given) {
    if (!given.is_object()) throw Error(ErrorCode::InvalidInput, "an agent's options must be a JSON object");
    Fields fields(given, "");
    Options options{.system = fields.text("system"),
                    .workspace = fields.text("workspace"),
                    .servers = read_servers(fields),
                    .allow = read_patterns(fields, "allow"),
                    .deny = read_patterns(fields, "deny"),
                    .ask = fields.flag("ask").value_or(false),
                    .require_tool = fields.flag("require_tool").value_or(false),
                    .limits = read_limits(fields),
                    .store = read_store(fields),
                    .resume = fields.text("resume")};
    if (const auto name = fields.text("agent")) options.team = read_team(*name);
    if (const Json* schema = fields.find("schema")) {
        blaming("schema", [&] { return Schema(*schema); });
        options.schema = *schema;
    }
    if (std::optional<Fields> sampling = fields.object("sampling")) {
        options.sampling = read_sampling(*sampling);
        sampling->refuse_others();
    }
    if (fields.find("builtin_tools") != nullptr) options.builtin_tools = fields.texts("builtin_tools", limits::tools);
    if (const auto seconds = fields.integer("shell_timeout", 1, most_seconds))
        options.shell_timeout = std::chrono::seconds(*seconds);
    if (options.workspace == "") throw fields.error("workspace", "must name a folder");
    if (options.resume && options.store.empty()) throw fields.error("resume", "needs a store");
    if (const Json stray = read_sampling(fields); !stray.empty())
        throw fields.error(stray.begin().key(), "belongs inside the option sampling");
    fields.refuse_others();
    return options;
}

}  // namespace surefoot::agent
