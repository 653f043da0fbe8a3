// `surefoot extract MODEL INPUT...`: a line for each document, a progress bar and a summary.
#include <unistd.h>

#include <algorithm>
#include <chrono>
#include <filesystem>
#include <functional>
#include <utility>

#include <fmt/format.h>

#include "base/stopwatch.h"
#include "base/text.h"
#include "cli/commands.h"
#include "cli/console.h"
#include "cli/display.h"
#include "cli/interrupts.h"
#include "cli/progress_bar.h"
#include "cli/session.h"
#include "extract/extractor.h"
#include "extract/job.h"
#include "extract/replicas.h"

namespace surefoot::cli {
namespace {

// With --out, this many failures are also shown as they happen.
constexpr std::size_t failures_shown = 10;

extract::Inputs inputs_of(const ExtractFlags& flags, const RequestFlags& request) {
    if (flags.inputs.empty() && isatty(STDIN_FILENO) != 0) {
        throw Error(ErrorCode::InvalidInput, "give an INPUT: a file, a folder, or - for standard input");
    }
    // The shell may have sent our own output into a folder that is read.
    extract::Inputs inputs({flags.column, flags.id_column, flags.encoding.value_or("")},
                           {flags.out.value_or(""), request.schema.value_or(""), "/dev/stdout", "/dev/stderr"});
    for (const std::string& path : flags.inputs.empty() ? std::vector<std::string>{"-"} : flags.inputs) {
        if (path == "-" && request.schema == "-") {
            throw Error(ErrorCode::InvalidInput, "a document and the schema cannot both come from standard input");
        }
        inputs.add_path(path);
    }
    if (inputs.empty()) {
        throw Error(ErrorCode::NotFound, fmt::format("there is no document in {}", fmt::join(flags.inputs, ", ")));
    }
    return inputs;
}

extract::ReplicaOptions replica_options_of(const ModelFlags& model, const ExtractFlags& flags, Json body) {
    std::vector<std::string> names{model.model};
    // A server calls a file by its name alone.
    if (model.model.ends_with(".gguf")) names.push_back(std::filesystem::path(model.model).filename());
    names.insert(names.end(), flags.aliases.begin(), flags.aliases.end());
    return {flags.servers, flags.api_key, std::move(names), std::move(body), model.parallel};
}

void print_row(const std::string& row) {
    if (!row.empty()) print_result(isatty(STDOUT_FILENO) != 0 ? printable(trim_right(row)) + "\n" : row);
}

std::string summary_of(const extract::Tally& tally, double seconds) {
    std::string text = fmt::format("{} document{} in {:.1f} s: {} extracted", tally.documents(),
                                   tally.documents() == 1 ? "" : "s", seconds, tally.extracted);
    if (tally.in_parts > 0) text += fmt::format(" ({} in parts)", tally.in_parts);
    if (tally.kept > 0) text += fmt::format(", {} kept from before", tally.kept);
    return text + fmt::format(", {} failed\n", tally.failed);
}

void follow_job(extract::Job& job, bool to_file) {
    ProgressBar bar(ProgressBar::Unit::Documents);
    if (!to_file) print_row(job.format().header(false));
    while (!job.finished() && !interrupted()) {
        // Records from an earlier run would make the pace look quicker than it is.
        const extract::Tally& tally = job.tally();
        const std::size_t total = job.total() ? std::max(*job.total(), tally.documents()) - tally.kept : 0;
        bar.show({.action = "extracting", .done = tally.extracted + tally.failed, .total = total});
        const auto result = job.next(std::chrono::steady_clock::now() + std::chrono::milliseconds(100));
        if (!result) continue;
        if (!to_file) {
            bar.clear();
            print_row(result->line);
        } else if (const auto& error = result->outcome.error; error && job.tally().failed <= failures_shown) {
            bar.clear();
            const std::string& source = result->outcome.source;
            const bool is_named = contains(error->what(), source + " ");
            print_note(printable(fmt::format("{}: {}", is_named ? "error" : source, error->what())) + "\n");
        }
    }
}

}  // namespace

int run_extract(const ModelFlags& model, const RequestFlags& request, ExtractFlags flags) {
    if (flags.out == "-") flags.out.reset();
    extract::JobOptions options{model.model, chat_request_of(request), flags.out, flags.format, flag_wording()};
    options.wording.insert({{"max_tokens", "--max-tokens"},
                            {"column", "--column"},
                            {"id_column", "--id-column"},
                            {"encoding", "--encoding"},
                            {"server", "--server"},
                            {"api_key", "--api-key"}});

    // The job's threads use these, so it is declared after them and ends first.
    std::unique_ptr<Service> service;
    std::optional<extract::Extractor> extractor;
    std::optional<extract::Replicas> replicas;
    std::optional<extract::Job> job;
    try {
        job.emplace(options, inputs_of(flags, request));
        if (!flags.servers.empty())
            replicas.emplace(replica_options_of(model, flags, extraction_body_of(request, options.request)));
    } catch (const Error& error) {
        throw error.worded(options.wording);
    }
    if (!replicas) {
        service = open_service(model, 0);
        extractor.emplace(*service, options.request);
    }

    const Stopwatch clock;
    catch_interrupts(true);
    if (replicas) {
        job->start(std::bind_front(&extract::Replicas::extract, &*replicas), replicas->capacity());
    } else {
        job->start(std::bind_front(&extract::Extractor::extract, &*extractor), model.parallel);
    }
    try {
        follow_job(*job, flags.out.has_value());
    } catch (const Error& error) {
        if (error.code() != ErrorCode::Network || !flags.out) throw;
        print_note(summary_of(job->tally(), clock.ms() / 1000));
        throw Error(error.code(), error.message() + "; the same command goes on from here");
    }

    if (replicas && flags.servers.size() > 1) print_note(replicas->summary());
    if (request.stats) print_note(describe(service->engine().stats().totals, service->engine()));
    print_note(summary_of(job->tally(), clock.ms() / 1000));
    if (!job->finished()) print_note(flags.out ? "interrupted; the same command goes on from here\n" : "interrupted\n");
    return job->finished() && job->tally().failed == 0 ? exit_success : exit_negative;
}

}  // namespace surefoot::cli
