#include "agent/options.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <cstdint>

#include <fmt/core.h>

#include "agent/permissions.h"
#include "agent/store.h"
#include "base/decimal.h"
#include "base/limits.h"
#include "constraint/schema.h"

namespace surefoot::agent {
namespace {

constexpr std::int64_t most_seconds = 10'000'000;
constexpr std::int64_t deepest = 8;

struct CountLimit {
    std::string_view name;
    std::int64_t least;
    std::int64_t most;
    void (*set)(Options& options, std::size_t count);
};

constexpr std::array<CountLimit, 7> count_limits{{
    {"max_steps", 1, most_count, [](Options& to, std::size_t count) { to.limits.steps = count; }},
    {"max_total_tokens", 1, most_count, [](Options& to, std::size_t count) { to.limits.tokens = count; }},
    {"max_repeats", 0, most_count, [](Options& to, std::size_t count) { to.limits.repeats = count; }},
    {"max_depth", 0, deepest, [](Options& to, std::size_t count) { to.limits.depth = count; }},
    {"max_revisions", 0, most_revisions, [](Options& to, std::size_t count) { to.revisions = count; }},
    {"max_result_bytes", 64, limits::body_bytes,
     [](Options& to, std::size_t count) { to.limits.result_bytes = count; }},
    {"shell_timeout", 1, most_seconds,
     [](Options& to, std::size_t count) { to.shell_timeout = std::chrono::seconds(count); }},
}};

void read_limit(Fields& fields, std::string_view name, Options& options) {
    if (const Json* value = fields.find(name)) set_limit(options, std::string(name), nearest_double(*value));
}

std::filesystem::path read_store(Fields& fields) {
    const Json* store = fields.find("store");
    if (store == nullptr || *store == true) return default_store();
    if (*store == false) return {};
    if (!store->is_string() || *store == "") throw fields.error("store", "must name a file");
    return store->get<std::string>();
}

}  // namespace

void set_limit(Options& options, const std::string& name, double value) {
    if (name == "max_seconds") {
        if (!(value >= 0.001 && value <= most_seconds))
            throw Error::at(name, fmt::format("must be a number from 0.001 to {}", most_seconds));
        options.limits.seconds = value;
        return;
    }
    const auto* limit = std::ranges::find(count_limits, name, &CountLimit::name);
    if (limit == count_limits.end()) throw Error::at(name, "is no limit of an agent", ErrorCode::Unsupported);
    require_count(value, limit->least, limit->most, name);
    limit->set(options, static_cast<std::size_t>(value));
}

void add_servers(Options& options, const std::vector<mcp::ServerConfig>& servers) {
    for (const mcp::ServerConfig& server : servers) {
        if (std::ranges::count(options.servers, server.name, &mcp::ServerConfig::name) > 0)
            throw Error::at("mcp_config", "names a second server " + server.name + "; rename one");
        options.servers.push_back(server);
    }
}

void require_usable(const Options& options) {
    const Permissions must_parse(options.allow, options.deny);
    if (!options.schema.is_null()) blaming("schema", [&] { return Schema(options.schema); });
    if (options.workspace == "") throw Error::at("workspace", "must name a folder");
    if (options.resume && options.store.empty()) throw Error::at("resume", "needs a store");
}

Options read_options(const Json& given) {
    if (!given.is_object()) throw Error(ErrorCode::InvalidInput, "an agent's options must be a JSON object");
    Fields fields(given, "");
    Options options{.system = fields.text("system"),
                    .workspace = fields.text("workspace"),
                    .rules = fields.texts("rules", most_rules),
                    .sandbox = fields.flag("sandbox").value_or(false),
                    .allow = fields.texts("allow", limits::messages),
                    .deny = fields.texts("deny", limits::messages),
                    .ask = fields.flag("ask").value_or(false),
                    .require_tool = fields.flag("require_tool").value_or(false),
                    .stored_permissions = fields.flag("stored_permissions").value_or(false),
                    .store = read_store(fields),
                    .resume = fields.text("resume")};
    read_limit(fields, "max_seconds", options);
    for (const CountLimit& limit : count_limits) read_limit(fields, limit.name, options);
    if (const Json* servers = fields.find("mcp_servers"))
        add_servers(options, mcp::read_servers(*servers, "mcp_servers"));
    for (const std::string& file : fields.texts("mcp_config", limits::tools))
        add_servers(options, mcp::read_server_file(file));
    if (const auto name = fields.text("agent")) options.team = read_team(*name);
    if (const Json* schema = fields.find("schema")) options.schema = *schema;
    if (std::optional<Fields> sampling = fields.object("sampling")) {
        options.sampling = read_sampling(*sampling);
        sampling->refuse_others();
    }
    if (fields.find("builtin_tools") != nullptr) options.builtin_tools = fields.texts("builtin_tools", limits::tools);
    if (const Json stray = read_sampling(fields); !stray.empty())
        throw fields.error(stray.begin().key(), "belongs inside the option sampling");
    fields.refuse_others();
    require_usable(options);
    return options;
}

}  // namespace surefoot::agent
