#include "agent/grants.h"

#include <algorithm>
#include <chrono>
#include <iterator>
#include <thread>

#include <fmt/core.h>

#include "agent/builtin/workspace.h"
#include "agent/pattern.h"
#include "base/fields.h"
#include "base/folders.h"
#include "base/json.h"
#include "base/text.h"
#include "base/text_file.h"
#include "base/utf8.h"
#include "hub/file.h"

namespace surefoot::agent {
namespace {

namespace fs = std::filesystem;

constexpr int grants_version = 1;
constexpr std::size_t most_grants = 100'000;
constexpr int lock_tries = 500;

fs::path grants_file() { return below(config_folder(), "permissions.json"); }

std::vector<Grant> grants_in(const Json& document) {
    Fields fields(document, "");
    if (const Json* version = fields.find("version"); version == nullptr || *version != grants_version)
        throw fields.error("version", fmt::format("must be {} in this release", grants_version),
                           ErrorCode::Unsupported);
    std::vector<Grant> grants;
    for (Fields& grant : fields.objects("allow", most_grants)) {
        grants.push_back({grant.required_text("workspace"),
                          Pattern(grant.required_text("pattern"), grant.path()).text(),
                          grant.flag("only_in_sandbox").value_or(false)});
        grant.refuse_others();
    }
    fields.refuse_others();
    return grants;
}

void change_grants(const std::function<void(std::vector<Grant>&)>& change) {
    if (grants_file().empty()) throw Error(ErrorCode::InvalidInput, "HOME is not set, so no permission can be stored");
    fs::create_directories(config_folder());
    const hub::File lock(grants_file().concat(".lock"), hub::File::Access::Write);
    for (int tries = 0; !lock.try_lock(); std::this_thread::sleep_for(std::chrono::milliseconds(10))) {
        if (++tries == lock_tries)
            throw Error(ErrorCode::Busy, grants_file().string() + " is locked by another program");
    }
    std::vector<Grant> grants = stored_grants();
    change(grants);
    Json document{{"version", grants_version}, {"allow", Json::array()}};
    for (const Grant& grant : grants) document["allow"].push_back(json_of(grant));
    // The file may be a link into the user's dotfiles.
    const fs::path file = fs::weakly_canonical(grants_file());
    Workspace(file.parent_path()).write(file.filename(), document.dump(2) + "\n");
}

}  // namespace

Json json_of(const Grant& grant) {
    return {{"workspace", grant.workspace},
            {"pattern", to_valid_utf8(grant.pattern)},
            {"only_in_sandbox", grant.only_in_sandbox}};
}

// It need not exist, so that the grants of a folder that is gone can be revoked.
std::string workspace_key(const fs::path& workspace) {
    return to_valid_utf8((fs::weakly_canonical(fs::absolute(workspace)) / "").parent_path().string());
}

std::vector<Grant> stored_grants() {
    const fs::path file = grants_file();
    std::error_code ignored;
    const std::string text = fs::exists(file, ignored) ? read_text_file(file) : "";
    if (trim(text).empty()) return {};
    const Json document = parse_json(text, file.string());
    try {
        return grants_in(document);
    } catch (const Error& error) {
        throw Error(error.code(), file.string() + ": " + error.what());
    }
}

void store_grant(const Grant& grant) {
    change_grants([&](std::vector<Grant>& grants) {
        if (std::ranges::count(grants, grant) == 0) grants.push_back(grant);
    });
}

std::vector<Grant> revoke_grants(const std::function<bool(const Grant&)>& chosen) {
    std::vector<Grant> removed;
    if (std::ranges::none_of(stored_grants(), chosen)) return removed;
    change_grants([&](std::vector<Grant>& grants) {
        std::ranges::copy_if(grants, std::back_inserter(removed), chosen);
        std::erase_if(grants, chosen);
    });
    return removed;
}

}  // namespace surefoot::agent
