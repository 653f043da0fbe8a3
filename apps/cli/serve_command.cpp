#include "cli/serve_command.h"

#include <unistd.h>

#include <algorithm>
#include <array>
#include <csignal>
#include <map>
#include <thread>

#include <fmt/core.h>

#include "base/log.h"
#include "cli/commands.h"
#include "cli/console.h"
#include "cli/hub_commands.h"
#include "cli/manual.h"
#include "cli/publisher_sampling.h"
#include "cli/session.h"
#include "hub/file.h"
#include "hub/hub.h"
#include "server/gate.h"
#include "server/page.h"
#include "server/server.h"
#include "service/source.h"

namespace surefoot::cli {
namespace {

// Conversations that keep their cached prefix beside those that are running.
constexpr std::size_t cache_slots = 4;

// A signal handler may do little more than write to a pipe.
class StopSignal {
public:
    StopSignal() {
        if (pipe(ends().data()) != 0) throw Error(ErrorCode::Io, "cannot create a pipe: too many open files");
        struct sigaction action{};
        action.sa_handler = [](int /*signal*/) {
            // A second signal ends the process at once.
            std::signal(SIGTERM, SIG_DFL);
            std::signal(SIGINT, SIG_DFL);
            raise_flag();
        };
        action.sa_flags = SA_RESTART;
        sigaction(SIGTERM, &action, nullptr);
        sigaction(SIGINT, &action, nullptr);
    }

    static void raise_flag() { [[maybe_unused]] const auto written = write(ends()[1], "", 1); }

    static void wait() {
        char byte = 0;
        [[maybe_unused]] const auto received = read(ends()[0], &byte, 1);
    }

private:
    static std::array<int, 2>& ends() {
        static std::array<int, 2> descriptors{-1, -1};
        return descriptors;
    }
};

// The models of a server, before any is loaded.
struct Catalogue {
    std::vector<ModelSource> sources;
    std::map<std::string, server::NumberDefaults> defaults;

    // Only a model that was typed is pulled.
    void add(const std::string& name, ServedModel model, bool typed) {
        ServiceOptions options = service_options_of(model.flags);
        options.engine.spare_slots = cache_slots;
        options.alias = name;
        std::map<std::string, std::string> pulled;
        if (typed) {
            pulled[options.name] = locate_model(options.name);
            if (options.draft) pulled[*options.draft] = locate_model(*options.draft);
            if (name == options.name) options.alias = public_name(name, pulled[name]);
        }
        options.locate = [pulled](const std::string& wanted) {
            try {
                return find_model(wanted).string();
            } catch (const Error&) {
                // For some spellings of a name, only the hub knows which of the stored files is meant.
                if (!pulled.contains(wanted)) throw;
                return pulled.at(wanted);
            }
        };
        if (model.publisher_sampling) fill_from_publisher(options.name, options.locate(options.name), model.numbers);
        server::NumberDefaults numbers;
        for (const auto& [flag, field, values] : model.numbers) {
            if (!values.empty()) numbers.push_back({field, number_of(flag, values.back()), flag});
        }
        GenerationOptions trial;
        server::apply_defaults(numbers, trial);  // a bad one is refused now, and not in every request
        defaults[options.alias] = std::move(numbers);
        sources.push_back(model_source(options));
    }
};

// An alias that asks for a key must not be served without it.
void refuse_server_keys(const Configuration& configuration, const std::string& alias) {
    for (const char* key : {"api-key", "host", "port", "memory", "strict-fields"}) {
        const std::string origin = configuration.origin_in(alias, key);
        if (origin.empty()) continue;
        throw Error(ErrorCode::InvalidInput,
                    fmt::format(R"({}: "{}" holds for the whole server; move it under "serve", or run `serve {}`)",
                                origin, key, alias));
    }
}

Catalogue catalogue_of(const std::vector<std::string>& typed, const Configuration& configuration,
                       const ServedModels& served) {
    Catalogue catalogue;
    for (const std::string& name : typed) {
        if (typed.size() > 1) refuse_server_keys(configuration, name);
        catalogue.add(name, served(name), true);
    }
    for (const std::string& alias : configuration.aliases()) {
        if (catalogue.defaults.contains(alias)) continue;
        try {
            refuse_server_keys(configuration, alias);
            catalogue.add(alias, served(alias), false);
        } catch (const Error& error) {
            log(LogLevel::Warning, "going on without the alias " + alias + ": " + error.message());
        }
    }
    if (catalogue.sources.empty())
        throw Error(ErrorCode::InvalidInput,
                    "serve needs a MODEL, or aliases in the configuration; " + suggest_model("serve"));
    return catalogue;
}

// The first `required` models must be fit to load.
void report_problems(const Pool& pool, std::size_t required) {
    const std::vector<ModelStatus> models = pool.list();
    for (std::size_t i = 0; i < models.size(); ++i) {
        const std::optional<Error>& problem = models[i].problem;
        if (problem && i < required) throw Error(*problem);
        if (problem) log(LogLevel::Warning, models[i].name + " cannot be used for now: " + problem->message());
    }
    if (models.size() > 1)
        print_note(fmt::format("{} models share {} of memory\n", models.size(), hub::spell_bytes(pool.budget())));
}

}  // namespace

int serve(ServeFlags flags, const Configuration& configuration, const ServedModels& served) {
    PoolOptions pool_options;
    if (flags.memory) pool_options.memory = size_of("--memory", *flags.memory);
    flags.server.page = !flags.no_page && !server::page_files().empty();
    flags.server.wording = flag_wording();
    const server::ServerOptions& options = flags.server;
    std::optional<Pool> pool;
    server::Server server(options);

    Catalogue catalogue = catalogue_of(flags.models, configuration, served);
    const bool single = flags.models.size() == 1 || catalogue.sources.size() == 1;
    if (single) pool_options.fallback = catalogue.sources.front().name;
    pool.emplace(std::move(catalogue.sources), pool_options);
    report_problems(*pool, single ? 1 : flags.models.size());
    if (single) pool->acquire(*pool_options.fallback);
    if (!server::is_loopback(options.host) && options.api_key.empty()) {
        log(LogLevel::Warning, "anyone who can reach this address can use the model; consider --api-key");
    }

    const StopSignal signal;
    const std::jthread stopper([&] {
        StopSignal::wait();
        print_note("finishing the running requests\n");
        server.drain();
    });
    print_note(fmt::format("listening on {}\n", server.url()));
    if (options.page) print_note("open that address in a browser to extract, chat and see the status\n");
    try {
        server.run(*pool, std::move(catalogue.defaults));
    } catch (...) {
        StopSignal::raise_flag();  // or the stopper could not be joined
        throw;
    }
    StopSignal::raise_flag();
    return exit_success;
}

}  // namespace surefoot::cli
