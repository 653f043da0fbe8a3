#include "extract/job.h"

#include <filesystem>
#include <utility>

#include "base/json.h"
#include "base/text.h"
#include "constraint/schema.h"
#include "extract/extractor.h"

namespace surefoot::extract {
namespace {

// Outcomes that may wait behind a slow document, for each worker. A kill loses no more than these.
constexpr std::size_t tasks_per_worker = 4;

// Unwinds a worker. It is no Error, so that it never becomes a document's outcome.
struct Stopping {};

// All that decides a record, by the names that an error gives them. The limits on tokens are not here, since raising
// them is the cure for a document that failed.
Json settings_of(const JobOptions& job, const InputOptions& inputs) {
    const GenerationOptions& options = job.request.options;
    const auto& [penalties, bias, sampler] = options.sampling;
    Json system = Json::array();
    for (const Message& message : job.request.messages) system.push_back(message.text());
    return {
        {"model", std::filesystem::path(job.model).filename().string() +
                      (options.adapter.empty() ? "" : " with " + options.adapter)},
        {"schema", schema_of(job.request)},
        {"system message", system},
        {"setting for quoting", options.quote},
        {"setting for the schema's description", options.describe_schema},
        {"setting for guesses", options.null_guesses},
        {"setting for extra keys", options.extra_keys},
        {"setting for sampling",
         {sampler.temperature, sampler.top_k, sampler.top_p, sampler.min_p, penalties.repeat, penalties.repeat_window,
          penalties.presence, penalties.frequency, bias.terms, options.seed ? Json(*options.seed) : Json()}},
        {"column", inputs.column.value_or("")},
        {"column of ids", inputs.id_column.value_or("")},
        {"encoding", inputs.encoding}};
}

}  // namespace

Job::Job(const JobOptions& options, Inputs inputs) : wording_(options.wording), inputs_(std::move(inputs)) {
    const Json& schema = schema_of(options.request);
    blaming(options.request.options.constraint->path, [&] { return Schema(schema); });
    const bool named_csv = lower_case(options.out.value_or("")).ends_with(".csv");
    format_ = OutputFormat::named(options.format.value_or(named_csv ? "csv" : "jsonl"), schema,
                                  options.request.options.extra_keys);
    total_ = inputs_.survey();
    if (options.out) file_.emplace(*options.out, *format_, settings_of(options, inputs_.options()));
}

Job::~Job() {
    {
        const std::scoped_lock lock(mutex_);
        stopping_ = true;
    }
    changed_.notify_all();
    for (std::thread& worker : workers_) worker.join();
}

void Job::start(ExtractFunction extract, std::size_t parallel) {
    extract_ = std::move(extract);
    // One more, so that the next request is ready when a slot falls free.
    const std::size_t workers = parallel + 1;
    window_ = tasks_per_worker * workers;
    while (workers_.size() < workers) workers_.emplace_back([this] { work(); });
}

void Job::work() {
    const Waiting waiting = [this] {
        if (stopping_) throw Stopping{};
    };
    try {
        while (work_on_one(waiting)) changed_.notify_all();
    } catch (...) {
        const std::scoped_lock lock(mutex_);
        if (!failure_) failure_ = std::current_exception();
    }
    changed_.notify_all();
}

bool Job::work_on_one(const Waiting& waiting) {
    std::unique_lock reading(reading_);
    std::unique_lock lock(mutex_);
    changed_.wait(lock, [this] { return stopping_ || tasks_.size() < window_; });
    if (stopping_ || exhausted_) return false;
    lock.unlock();
    std::optional<Document> document = inputs_.next(waiting);
    lock.lock();
    exhausted_ = !document;
    if (!document) return false;
    Task& place = tasks_.emplace_back();
    lock.unlock();
    reading.unlock();

    Task task{.outcome = {.source = document->source}, .done = true};
    const std::optional<Error>& fault = document->error;
    if (!fault) task.text = digest_of(document->text);
    // A file that cannot be read just now keeps its record.
    const bool may_keep = !fault || fault->code() == ErrorCode::NotFound || fault->code() == ErrorCode::Io;
    if (!file_ || !may_keep || !file_->has(document->source, task.text)) {
        try {
            if (fault) throw Error(*fault);
            task.outcome.record = extract_(document->text, waiting);
        } catch (const std::exception&) {
            task.outcome.error = current_error().worded(wording_);
            // Every later document would fail too.
            if (task.outcome.error->code() == ErrorCode::Network) throw Error(*task.outcome.error);
        }
    }
    lock.lock();
    place = std::move(task);
    return true;
}

std::optional<Job::Result> Job::next(std::chrono::steady_clock::time_point deadline) {
    if (ended_by_) std::rethrow_exception(ended_by_);
    try {
        return take(deadline);
    } catch (...) {
        ended_by_ = std::current_exception();
        throw;
    }
}

std::optional<Job::Result> Job::take(std::chrono::steady_clock::time_point deadline) {
    while (!finished_) {
        std::unique_lock lock(mutex_);
        const auto ready = [this] { return tasks_.empty() ? exhausted_ : tasks_.front().done; };
        if (!changed_.wait_until(lock, deadline, [&] { return failure_ || ready(); })) break;
        if (!ready()) std::rethrow_exception(failure_);
        if (tasks_.empty()) {
            if (file_) file_->finish();
            finished_ = true;
            break;
        }
        Task task = std::move(tasks_.front());
        tasks_.pop_front();
        lock.unlock();
        changed_.notify_all();
        if (task.outcome.record || task.outcome.error) return deliver(std::move(task));
        file_->keep(task.outcome.source, task.text);
        ++tally_.kept;
        if (std::chrono::steady_clock::now() >= deadline) break;
    }
    return std::nullopt;
}

Job::Result Job::deliver(Task task) {
    Outcome& outcome = task.outcome;
    std::string line;
    try {
        line = format_->line_of(outcome);
    } catch (const Error& error) {
        outcome.record.reset();
        outcome.error = error;
        line = format_->line_of(outcome);
    }
    if (file_) file_->write(outcome.source, task.text, line);
    ++(outcome.record ? tally_.extracted : tally_.failed);
    tally_.in_parts += outcome.record && outcome.record->parts > 1 ? 1 : 0;
    return {std::move(outcome), std::move(line)};
}

}  // namespace surefoot::extract
