// Many documents in, their outcomes out in the same order, and into a file that resumes. Documents are read and
// extracted on threads of its own, only a few ahead of the caller. Use it from one thread at a time.
#pragma once

#include <atomic>
#include <chrono>
#include <condition_variable>
#include <cstddef>
#include <deque>
#include <exception>
#include <functional>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <string_view>
#include <thread>
#include <vector>

#include "chat/chat_request.h"
#include "extract/inputs.h"
#include "extract/output_file.h"
#include "extract/output_format.h"

namespace surefoot::extract {

struct JobOptions {
    std::string model;    // its name, which a resumed file must share
    ChatRequest request;  // as for Extractor
    std::optional<std::string> out;
    std::optional<std::string> format;  // "jsonl" or "csv"; by default, as `out` ends
    Wording wording;                    // for the errors of documents
};

// As Extractor::extract. It is called on several threads at once.
using ExtractFunction = std::function<Record(std::string_view text, const Waiting& waiting)>;

struct Tally {
    std::size_t extracted = 0;
    std::size_t in_parts = 0;  // among those
    std::size_t failed = 0;
    std::size_t kept = 0;  // from an earlier run

    std::size_t documents() const { return extracted + failed + kept; }
};

class Job {
public:
    struct Result {
        Outcome outcome;
        std::string line;  // in the job's format
    };

    // Needs no model, so that a mistake is found before one is loaded. Throws Error.
    Job(const JobOptions& options, Inputs inputs);
    Job(const Job&) = delete;
    Job& operator=(const Job&) = delete;
    // Cancels what still runs.
    ~Job();

    // Call it once. `parallel` is how many texts `extract` can work on at once.
    void start(ExtractFunction extract, std::size_t parallel);

    // The next document that had no record yet, once it is in the file. Nothing if the deadline comes first, or the job
    // has finished. Throws, from then on, Io if the file cannot be written, and Network if the model is out of reach.
    std::optional<Result> next(std::chrono::steady_clock::time_point deadline);
    bool finished() const { return finished_; }

    const OutputFormat& format() const { return *format_; }
    std::optional<std::size_t> total() const { return total_; }
    const Tally& tally() const { return tally_; }

private:
    struct Task {
        Outcome outcome;  // with neither a record nor an error if the file has one already
        std::optional<Digest> text;
        bool done = false;
    };

    void work();
    bool work_on_one(const Waiting& waiting);
    std::optional<Result> take(std::chrono::steady_clock::time_point deadline);
    Result deliver(Task task);

    Wording wording_;
    Inputs inputs_;
    std::unique_ptr<const OutputFormat> format_;
    std::optional<std::size_t> total_;
    std::optional<OutputFile> file_;
    ExtractFunction extract_;
    std::size_t window_ = 0;
    Tally tally_;
    bool finished_ = false;
    std::exception_ptr ended_by_;  // once a line is lost, no other may follow

    std::mutex reading_;  // guards inputs_, and is taken before mutex_
    std::mutex mutex_;
    std::condition_variable changed_;
    std::deque<Task> tasks_;  // in the order of the inputs
    bool exhausted_ = false;
    std::exception_ptr failure_;
    std::atomic<bool> stopping_ = false;
    std::vector<std::thread> workers_;
};

}  // namespace surefoot::extract
