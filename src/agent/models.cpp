#include "agent/models.h"

#include <algorithm>
#include <map>
#include <set>
#include <utility>

#include "hub/hub.h"
#include "service/source.h"

namespace surefoot::agent {
namespace {

// By model, the files of the adapters that agents name by their paths.
using Needs = std::map<std::string, std::set<std::string>>;

Needs needs_of(const std::vector<Team>& teams, const std::string& first) {
    Needs needs{{first, {}}};
    for (const Team& team : teams) {
        for (const Profile* profile : team.all()) {
            std::set<std::string>& adapters = needs[profile->model.empty() ? first : profile->model];
            const std::string adapter = profile->sampling.value("adapter", "");
            if (std::filesystem::path(adapter).is_absolute()) adapters.insert(adapter);
            if (!profile->critic.empty()) needs[profile->critic];
        }
    }
    return needs;
}

ServiceOptions with_adapters(ServiceOptions options, const std::set<std::string>& paths) {
    for (const std::string& path : paths) options.adapters.push_back({path, path});
    return options;
}

struct Loan {
    std::shared_ptr<Pool> pool;
    Pool::Lease lease;
};

}  // namespace

Models open_models(const std::vector<Team>& teams, const ModelChoices& choices) {
    std::shared_ptr<Service> first = choices.first;
    const ServiceOptions own = first ? ServiceOptions{.name = first->name()} : choices.options_of("");
    const Needs needs = needs_of(teams, own.name);
    if (!first && needs.size() == 1 && !choices.memory)
        first = open_service(with_adapters(own, needs.at(own.name))).service;

    std::vector<ModelSource> sources;
    for (const auto& [name, adapters] : needs) {
        const bool is_first = name == own.name;
        if (is_first && first) continue;
        ServiceOptions options = with_adapters(is_first ? own : choices.options_of(name), adapters);
        if (is_first) options.locate(name);
        if (!is_first) options.locate = [](const std::string& wanted) { return find_model(wanted).string(); };
        sources.push_back(model_source(options));
        sources.back().name = name;
    }
    std::shared_ptr<Pool> pool;
    if (!sources.empty()) {
        pool = std::make_shared<Pool>(std::move(sources), PoolOptions{choices.memory});
        for (const ModelStatus& status : pool->list()) {
            if (status.problem) throw Error(*status.problem);
        }
    }
    return [first, pool, first_name = own.name](const std::string& name) -> std::shared_ptr<Service> {
        const std::string& wanted = name.empty() ? first_name : name;
        if (first && wanted == first_name) return first;
        const auto loan = std::make_shared<Loan>(Loan{pool, pool->acquire(wanted)});
        return {loan, &loan->lease.service()};
    };
}

}  // namespace surefoot::agent
