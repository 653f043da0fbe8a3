#include "bench/bench.h"

#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <deque>
#include <filesystem>
#include <fstream>
#include <system_error>

#include <fmt/core.h>

#include "base/error.h"
#include "base/json.h"
#include "bench/child_server.h"
#include "bench/report.h"
#include "model/backend.h"
#include "model/cores.h"

namespace surefoot::bench {
namespace {

namespace fs = std::filesystem;
using Words = std::vector<std::string>;

Words joined(Words first, const Words& second) {
    first.insert(first.end(), second.begin(), second.end());
    return first;
}

Report::Server variant_named(const std::string& name, const Options& options) {
    const auto variant = [&](const std::string& title, const Words& own) {
        return Report::Server{title, true, joined(options.common_options, own)};
    };
    if (name == "default") return variant("surefoot", options.default_options);
    if (name == "plain") return variant("surefoot plain", {"--speculate", "off"});
    if (name == "stock") return variant("surefoot stock", {"--speculate", "off", "--kernels", "stock"});
    if (name != "draft") {
        throw Error(ErrorCode::InvalidInput,
                    fmt::format("there is no variant \"{}\"; choose from default, draft, plain and stock", name));
    }
    if (options.draft_options.empty())
        throw Error(ErrorCode::InvalidInput, "the variant \"draft\" needs --draft MODEL");
    return variant("surefoot draft", joined(options.default_options, options.draft_options));
}

std::vector<Report::Server> variants_of(const Options& options) {
    Words names = options.variants;
    if (names.empty())
        names = options.draft_options.empty() ? Words{"default", "plain", "stock"}
                                              : Words{"default", "draft", "plain", "stock"};
    if (!options.draft_options.empty() && std::ranges::count(names, "draft") == 0) {
        throw Error(ErrorCode::InvalidInput, "--draft is for the variant \"draft\"; add that to --variants");
    }
    std::vector<Report::Server> variants;
    for (const std::string& name : names) variants.push_back(variant_named(name, options));
    return variants;
}

std::vector<Workload> workloads_of(const Options& options) {
    std::vector<Workload> workloads =
        options.workloads.empty() ? built_in_workloads(options.extra_body) : std::vector<Workload>();
    for (const std::string& path : options.workloads) workloads.push_back(read_workload(path, options.extra_body));
    for (Workload& workload : workloads) {
        if (options.limit > 0) thin_out(workload, options.limit);
    }
    require_distinct(workloads);
    return workloads;
}

// Adds the peers to the report, and returns their clients.
std::vector<Endpoint> reach_peers(const Words& peers, Report& report) {
    std::vector<Endpoint> endpoints;
    for (const std::string& peer : peers) {
        const std::size_t equals = peer.find("=http");
        if (equals == 0 || equals == std::string::npos) {
            throw Error(ErrorCode::InvalidInput,
                        fmt::format("--peer {} is not NAME=URL, as in ollama=http://127.0.0.1:11434", peer));
        }
        report.servers.push_back({peer.substr(0, equals)});
        endpoints.emplace_back(peer.substr(equals + 1));
    }
    for (const Report::Server& server : report.servers) {
        if (std::ranges::count(report.servers, server.name, &Report::Server::name) == 1) continue;
        throw Error(ErrorCode::InvalidInput, fmt::format("two servers are called \"{}\"; name each once", server.name));
    }
    return endpoints;
}

void state_instruction_sets(const Words& statements, Report& report) {
    for (const std::string& statement : statements) {
        const auto peer = std::ranges::find_if(report.servers, [&](const Report::Server& server) {
            return !server.own && statement.starts_with(server.name + "=");
        });
        if (peer == report.servers.end()) {
            throw Error(
                ErrorCode::InvalidInput,
                fmt::format("--peer-isa {} is not NAME=TEXT with the name of a --peer, as in ollama=AVX2", statement));
        }
        peer->instruction_set = statement.substr(peer->name.size() + 1);
    }
}

[[noreturn]] void fail_to_write(const std::string& path) {
    throw Error(ErrorCode::Io, fmt::format("cannot write {}: {}; choose another place with --out", path,
                                           std::generic_category().message(errno)));
}

void replace_file(const std::string& path, const std::string& text) {
    const std::string partial = path + ".part";
    std::ofstream file(partial, std::ios::binary);
    file << text;
    file.close();
    if (file && std::rename(partial.c_str(), path.c_str()) == 0) return;
    const int cause = errno;
    std::remove(partial.c_str());
    errno = cause;
    fail_to_write(path);
}

bool has_no_error(const std::vector<Sample>& samples) {
    return std::ranges::all_of(samples, [](const Sample& sample) { return sample.reply.error.empty(); });
}

}  // namespace

bool run(const Options& options, const Output& output) {
    // Whatever can be refused is refused before the first model loads.
    const std::vector<Workload> workloads = workloads_of(options);
    const std::vector<Report::Server> variants = variants_of(options);
    if (access(fs::absolute(options.out + ".json").parent_path().c_str(), W_OK) != 0)
        fail_to_write(options.out + ".json");
    Report report{fs::path(options.model).filename(), fmt::format("{} cores; {}", usable_cores(), describe_backend()),
                  variants};
    const std::vector<Endpoint> peers = reach_peers(options.peers, report);
    state_instruction_sets(options.peer_instruction_sets, report);
    report.extra_body = dump_compact(parse_json(options.extra_body, "--extra-body"));

    std::deque<ChildServer> children;
    std::vector<Endpoint> servers;
    for (const Report::Server& variant : variants) {
        output.progress("starting " + variant.name);
        children.emplace_back(joined({options.program, "serve", options.model, "--port", "0"}, variant.options));
        if (!children.back().remarks().empty()) output.progress(children.back().remarks());
        servers.emplace_back(children.back().url());
    }
    servers.insert(servers.end(), peers.begin(), peers.end());
    for (const Endpoint& server : servers) warm_up(server);

    output.table(fmt::format("{} on {}\nGain: how many times as fast \"{}\" is as that row.\n", report.model,
                             report.machine, report.servers[0].name));
    for (const std::string& line : report.conditions()) output.table(line + "\n");
    bool complete = true;
    for (const Workload& workload : workloads) {
        const Results& results = report.workloads.emplace_back(measure(workload, servers, output.progress));
        output.table("\n" + render_table(report, results));
        replace_file(options.out + ".json", render_json(report));
        replace_file(options.out + ".svg", render_chart(report));
        for (std::size_t i = 0; i < variants.size(); ++i) complete = complete && has_no_error(results.samples[i]);
    }
    output.progress(fmt::format("wrote {0}.json and {0}.svg", options.out));
    if (!complete) output.progress("surefoot failed some requests; the notes below the tables say why");
    return complete;
}

}  // namespace surefoot::bench
