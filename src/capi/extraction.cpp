// surefoot_extraction: collects inputs, and from the first wait on is a Job.
#include <chrono>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <utility>

#include "base/fields.h"
#include "capi/engine.h"
#include "capi/handle.h"
#include "extract/extractor.h"
#include "extract/job.h"
#include "protocol/extraction.h"

using namespace surefoot;
using namespace surefoot::capi;

namespace {

extract::JobOptions job_options_of(Fields& fields, const std::string& model) {
    extract::JobOptions job{
        .model = model, .out = fields.text("out"), .format = fields.text("format"), .wording = option_wording()};
    read_extraction_options(fields, job.request);
    return job;
}

}  // namespace

struct surefoot_extraction final : Handle {
    surefoot_extraction(std::shared_ptr<const Loaded> given, Fields& fields)
        : loaded(std::move(given)),
          options(job_options_of(fields, loaded->service->name())),
          inputs(std::in_place,
                 extract::InputOptions{fields.text("column"), fields.text("id_column"),
                                       fields.text("encoding").value_or("")},
                 std::vector{options.out.value_or("")}),
          extractor(*loaded->service, options.request) {
        fields.refuse_others();
    }

    extract::Inputs& open_inputs() {
        if (!inputs) throw Failure(SUREFOOT_WRONG_ORDER, "the extraction has started, so it takes no more inputs");
        return *inputs;
    }

    extract::Job& started() {
        if (failure) std::rethrow_exception(failure);
        if (job) return *job;
        try {
            job.emplace(options, *std::exchange(inputs, std::nullopt));
            job->start(std::bind_front(&extract::Extractor::extract, &extractor), loaded->parallel);
            return *job;
        } catch (...) {
            failure = std::current_exception();
            throw;
        }
    }

    std::shared_ptr<const Loaded> loaded;
    extract::JobOptions options;
    std::optional<extract::Inputs> inputs;  // until it starts
    extract::Extractor extractor;
    std::optional<extract::Job> job;
    std::exception_ptr failure;
};

surefoot_status surefoot_extraction_new(surefoot_engine* engine, const char* options_json,
                                        surefoot_extraction** extraction) {
    return guarded(
        [&] {
            surefoot_extraction*& made = required(extraction, "extraction");
            std::shared_ptr<const Loaded> loaded = loaded_by(engine);
            const Json options = required_json(options_json, "options_json");
            Fields fields(options, "");
            made = new surefoot_extraction(std::move(loaded), fields);
        },
        extraction);
}

surefoot_status surefoot_extraction_add_path(surefoot_extraction* extraction, const char* path) {
    return guarded([&] { Use(extraction, "extraction")->open_inputs().add_path(&required(path, "path")); });
}

surefoot_status surefoot_extraction_add_text(surefoot_extraction* extraction, const char* source, const char* text) {
    return guarded([&] {
        const Use use(extraction, "extraction");
        const std::string name(required_text(source, "source"));
        use->open_inputs().add_text(name, std::string(required_text(text, "text")));
    });
}

surefoot_status surefoot_extraction_next(surefoot_extraction* extraction, int32_t timeout_ms, char** line_json) {
    return guarded(
        [&] {
            require_may_wait("waiting for an extraction");
            const Use use(extraction, "extraction");
            char*& line = required(line_json, "line_json");
            const Deadline deadline = deadline_after(timeout_ms);
            for (extract::Job& job = use->started(); !job.finished();) {
                const auto result =
                    job.next(deadline.value_or(std::chrono::steady_clock::now() + std::chrono::hours(1)));
                if (result) {
                    line = hand_out(json_line(result->outcome));
                    return;
                }
                if (deadline && !job.finished())
                    throw Failure(SUREFOOT_TIMED_OUT, "the extraction is still running; wait for it again");
            }
        },
        line_json);
}

void surefoot_extraction_free(surefoot_extraction* extraction) { Handle::release(extraction); }
