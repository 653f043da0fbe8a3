#include "agent/profile.h"

#include <algorithm>
#include <array>
#include <filesystem>
#include <utility>

#include <fmt/core.h>

#include "base/folders.h"
#include "base/limits.h"
#include "base/text.h"
#include "base/text_file.h"
#include "base/yaml.h"
#include "constraint/schema.h"
#include "constraint/schema_file.h"
#include "protocol/options.h"

namespace surefoot::agent {
namespace {

namespace fs = std::filesystem;

constexpr int profile_version = 1;
constexpr std::size_t longest_profile_name = 64;
constexpr std::size_t most_agents = 64;
// By Profile::Kind: the key that lists the delegates.
constexpr std::array<const char*, 3> delegate_keys{"agents", "route", "pipeline"};

// A name is looked for beside the file that mentions it, and among the user's agents; never in the working folder.
fs::path locate(const std::string& name, const fs::path& beside) {
    if (contains(name, "/") || lower_case(name).ends_with(".md")) return beside / name;
    const fs::path own = below(config_folder(), "agents");
    for (const fs::path& folder : {beside, own}) {
        std::error_code ignored;
        if (!folder.empty() && fs::exists(folder / (name + ".md"), ignored)) return folder / (name + ".md");
    }
    throw Error(ErrorCode::NotFound, fmt::format("there is no agent \"{}\"; save it as {}, or give its file's path",
                                                 name, (own / (name + ".md")).string()));
}

// The front matter keeps its place in the file, so that errors give the right line.
std::pair<std::string, std::string> split_front_matter(const std::string& text) {
    bool inside = false;
    std::size_t begin = 0;
    for (std::size_t at = 0, end = 0; at < text.size(); at = end + 1) {
        end = std::min(text.find('\n', at), text.size());
        const std::string_view line = trim_right(std::string_view(text).substr(at, end - at));
        if (inside && (line == "---" || line == "...")) {
            const std::string before(static_cast<std::size_t>(std::ranges::count(text.substr(0, begin), '\n')), '\n');
            return {before + text.substr(begin, at - begin), text.substr(end)};
        }
        if (inside || line.empty()) continue;
        if (trim(line) != "---") break;
        inside = true;
        begin = end;
    }
    // Reading settings as a prompt would drop their limits in silence.
    throw Error(ErrorCode::InvalidInput, inside ? "the front matter has no closing line of ---"
                                                : "line 1 must be ---, which opens the front matter");
}

// A list, or one text with commas.
std::vector<std::string> read_names(Fields& fields, const char* key) {
    std::vector<std::string> names;
    for (const std::string& item : fields.texts(key, limits::tools)) {
        for (const std::string_view piece : split(item, ',')) {
            if (const std::string_view name = trim(piece); !name.empty()) names.emplace_back(name);
        }
    }
    return names;
}

std::string read_name(Fields& fields, const fs::path& file) {
    std::string name = fields.text("name").value_or(file.stem().string());
    const auto is_plain = [](char byte) {
        return is_digit(byte) || is_upper(byte) || (byte >= 'a' && byte <= 'z') || contains("_-.", {&byte, 1});
    };
    if (name.empty() || name.size() > longest_profile_name || !std::ranges::all_of(name, is_plain)) {
        throw fields.error("name", fmt::format("is \"{}\", but must be 1 to {} letters, digits, dots, dashes or "
                                               "underscores",
                                               name, longest_profile_name));
    }
    return name;
}

// A name stays as it is, and a path is taken from the file's folder.
std::string name_or_path(const std::string& text, const fs::path& file) {
    const fs::path path = (file.parent_path() / with_home(text)).lexically_normal();
    std::error_code ignored;
    const bool is_path = text.starts_with('.') || text.starts_with('~') || fs::exists(path, ignored);
    return is_path && !text.empty() ? path.string() : text;
}

void read_delegates(Fields& fields, Profile& profile) {
    const char* found = nullptr;
    for (std::size_t kind = 0; kind < delegate_keys.size(); ++kind) {
        const char* key = delegate_keys.at(kind);
        std::vector<std::string> names = read_names(fields, key);
        if (names.empty() && kind > 0 && fields.json().contains(key)) throw fields.error(key, "names no agent");
        if (names.empty()) continue;
        if (found != nullptr) throw fields.error(key, fmt::format("cannot go with {}; use two agents", found));
        found = key;
        profile.kind = static_cast<Profile::Kind>(kind);
        profile.delegates = std::move(names);
    }
}

Profile parse_profile(const std::string& text, const fs::path& file) {
    const auto [front, prompt] = split_front_matter(text);
    Json settings = trim(front).empty() ? Json() : parse_yaml(front, "the front matter");
    if (settings.is_null()) settings = Json::object();
    if (!settings.is_object()) throw Error(ErrorCode::InvalidInput, "the front matter must be lines of `key: value`");
    Fields fields(settings, "");
    if (const Json* version = fields.find("version"); version != nullptr && *version != profile_version)
        throw fields.error("version", fmt::format("must be {} in this release", profile_version),
                           ErrorCode::Unsupported);

    Profile profile{.name = read_name(fields, file),
                    .description = fields.text("description").value_or(""),
                    .prompt = std::string(trim(prompt)),
                    .sampling = read_sampling(fields),
                    .model = name_or_path(fields.text("model").value_or(""), file),
                    .rules = fields.texts("rules", most_rules),
                    .critic = name_or_path(fields.text("critic").value_or(""), file),
                    .sandbox = fields.flag("sandbox").value_or(false)};
    read_delegates(fields, profile);
    if (const auto adapter = fields.text("adapter")) profile.sampling["adapter"] = name_or_path(*adapter, file);
    if (const auto count = fields.integer("max_revisions", 0, most_revisions))
        profile.revisions = static_cast<std::size_t>(*count);
    for (const char* key : {"critic", "max_revisions"}) {
        if (settings.contains(key) && profile.rules.empty()) throw fields.error(key, "needs rules");
    }
    // `tools:` with nothing after it must not mean all of them.
    if (settings.contains("tools")) profile.tools = read_names(fields, "tools");
    if (const Json* schema = fields.find("schema")) {
        profile.schema =
            schema->is_string() ? read_schema_file(file.parent_path() / schema->get<std::string>()) : *schema;
        blaming("schema", [&] { return Schema(profile.schema); });
    }
    fields.refuse_others();
    require_coherent(profile);
    return profile;
}

// The keys in an error are the file's, so they are not left for a front end to word as its flags.
Profile read_profile(const fs::path& path, const std::string& text, const fs::path& file) {
    try {
        return parse_profile(text, file);
    } catch (const Error& error) {
        throw Error(error.code(), path.string() + ": " + error.what(), path);
    }
}

class TeamReader {
public:
    // Returns the agent's name.
    std::string read(const fs::path& path) {
        const std::string text = read_text_file(path);
        const fs::path file = fs::weakly_canonical(path);
        Profile profile = read_profile(path, text, file);
        const auto [known, is_new] = files_.try_emplace(profile.name, file);
        if (known->second != file) {
            throw Error(ErrorCode::InvalidInput, fmt::format("{} and {} are both named {}; rename one",
                                                             known->second.string(), file.string(), profile.name));
        }
        if (!is_new) return profile.name;
        if (files_.size() > most_agents)
            throw Error(ErrorCode::TooLarge, fmt::format("more than {} agents delegate to each other", most_agents));
        for (std::string& name : profile.delegates)
            name = read(blaming(path, [&] { return locate(name, file.parent_path()); }));
        return (profiles[profile.name] = profile).name;
    }

    std::map<std::string, Profile> profiles;

private:
    std::map<std::string, fs::path> files_;
};

Json json_of(const Profile& profile) {
    Json stored{{"name", profile.name},        {"description", profile.description},
                {"prompt", profile.prompt},    {"tools", profile.tools ? Json(*profile.tools) : Json()},
                {"agents", profile.delegates}, {"sampling", profile.sampling},
                {"schema", profile.schema}};
    if (profile.has_members()) stored["kind"] = delegate_keys.at(static_cast<std::size_t>(profile.kind));
    if (!profile.model.empty()) stored["model"] = profile.model;
    if (!profile.rules.empty())
        stored.update({{"rules", profile.rules}, {"max_revisions", profile.revisions}, {"critic", profile.critic}});
    if (profile.sandbox) stored["sandbox"] = true;
    return stored;
}

Profile profile_from(const Json& stored) {
    Profile profile{.name = stored.at("name"),
                    .description = stored.at("description"),
                    .prompt = stored.at("prompt"),
                    .delegates = stored.at("agents").get<std::vector<std::string>>(),
                    .sampling = stored.at("sampling"),
                    .schema = stored.at("schema"),
                    .model = stored.value("model", ""),
                    .rules = stored.value("rules", std::vector<std::string>{}),
                    .critic = stored.value("critic", ""),
                    .sandbox = stored.value("sandbox", false)};
    profile.revisions = stored.value("max_revisions", profile.revisions);
    for (std::size_t kind = 0; kind < delegate_keys.size(); ++kind) {
        if (stored.value("kind", "") == delegate_keys.at(kind)) profile.kind = static_cast<Profile::Kind>(kind);
    }
    if (!stored.at("tools").is_null()) profile.tools = stored.at("tools").get<std::vector<std::string>>();
    return profile;
}

}  // namespace

std::vector<const Profile*> Team::all() const {
    std::vector<const Profile*> profiles{&lead};
    for (const auto& entry : delegates) profiles.push_back(&entry.second);
    return profiles;
}

bool Team::has_critic() const {
    return std::ranges::any_of(all(), [](const Profile* each) { return !each->rules.empty(); });
}

void require_coherent(const Profile& profile) {
    if (std::ranges::any_of(profile.rules, [](const std::string& rule) { return trim(rule).empty(); }))
        throw Error::at("rules", "has an empty rule");
    if (!profile.has_members()) return;
    const char* complaint = "cannot apply to a router or a pipeline, whose answer is a member's; give it to that one";
    if (!profile.schema.is_null()) throw Error::at("schema", complaint);
    if (!profile.rules.empty()) throw Error::at("rules", complaint);
    if (profile.kind == Profile::Kind::Pipeline && (!profile.prompt.empty() || !profile.model.empty()))
        throw Error::at("pipeline", "asks no model itself, so a prompt or a model belongs to its members");
}

Team read_team(const std::string& name) {
    TeamReader reader;
    const std::string lead = reader.read(locate(name, {}));
    Team team{.lead = reader.profiles.at(lead)};
    for (const auto& entry : reader.profiles) {
        for (const std::string& delegate : entry.second.delegates)
            team.delegates[delegate] = reader.profiles.at(delegate);
    }
    return team;
}

Json read_sampling(Fields& fields) {
    Json sampling = Json::object();
    for (const char* name :
         {"max_tokens", "temperature", "seed", "top_k", "top_p", "min_p", "repeat_penalty", "repeat_last_n",
          "presence_penalty", "frequency_penalty", "logit_bias", "reasoning_budget", "reasoning_effort", "extra_keys",
          "describe_schema", "null_guesses", "stop_loops", "adapter"}) {
        if (const Json* value = fields.find(name)) sampling[name] = *value;
    }
    return sampling;
}

void apply_sampling(const Json& sampling, ChatRequest& request) {
    Fields fields(sampling, "");
    surefoot::read_options(fields, request.options);
    read_thinking(fields, request.thinking);
    fields.refuse_others();
}

Json json_of(const Team& team) {
    Json stored{{"agent", json_of(team.lead)}, {"delegates", Json::array()}};
    for (const auto& entry : team.delegates) stored["delegates"].push_back(json_of(entry.second));
    return stored;
}

Team team_from(const Json& stored) {
    Team team{.lead = profile_from(stored.at("agent"))};
    for (const Json& delegate : stored.at("delegates")) team.delegates[delegate.at("name")] = profile_from(delegate);
    return team;
}

}  // namespace surefoot::agent
