// surefoot_sequence, which is a ManualSequence, and surefoot_snapshot, which is a frozen one.
#include <string>
#include <utility>

#include <fmt/core.h>

#include "base/json.h"
#include "base/log.h"
#include "base/utf8.h"
#include "capi/engine.h"
#include "capi/handle.h"
#include "capi/processor.h"
#include "capi/snapshot.h"
#include "chat/markup.h"
#include "engine/manual_sequence.h"
#include "protocol/openai_request.h"
#include "protocol/options.h"

using namespace surefoot;
using namespace surefoot::capi;

struct surefoot_sequence final : Handle {
    surefoot_sequence(std::shared_ptr<const Loaded> given, std::string text, Request parsed)
        : loaded(std::move(given)),
          options(std::move(text)),
          manual(loaded->model, loaded->service->engine().context_length(), loaded->threads, loaded->cache_type,
                 std::move(parsed)) {}

    std::shared_ptr<const Loaded> loaded;
    std::string options;  // as the caller wrote them, for a snapshot
    ManualSequence manual;
};

struct surefoot_snapshot final : Handle {
    explicit surefoot_snapshot(Snapshot given) : frozen(std::make_shared<const Snapshot>(std::move(given))) {}
    std::shared_ptr<const Snapshot> frozen;  // shared with a call, during which a log callback may free the handle
};

namespace {

std::string options_in(const char* options_json) {
    return std::string(options_json != nullptr ? required_text(options_json, "options_json") : "{}");
}

Request parse_options(const Loaded& loaded, const std::string& text) {
    const Json options = parse_json(text, "options_json");
    if (!options.is_object()) throw Error(ErrorCode::InvalidInput, "options_json must be a JSON object");
    Fields fields(options, "");
    for (const char* name : {"stream", "cache_prompt"}) {
        if (fields.find(name) != nullptr) throw fields.error(name, "applies only to requests", ErrorCode::Unsupported);
    }
    GenerationOptions typed = openai::defaults_for(openai::Endpoint::Chat).options;
    read_options(fields, typed);
    fields.refuse_others();
    return loaded.service->compiler().compile(typed);
}

// guarded(), as the one call on a sequence.
template <class Action, class... Output>
surefoot_status with_sequence(surefoot_sequence* sequence, Action action, Output*... outputs) noexcept {
    return guarded([&] { action(*Use(sequence, "sequence")); }, outputs...);
}

void generate(ManualSequence& manual, const LogitsProcessor& processor, surefoot_token* token) {
    if (manual.history().tokens.empty())
        throw Failure(SUREFOOT_WRONG_ORDER, "the sequence is empty; append text or tokens first");
    if (manual.finish()) {
        throw Failure(SUREFOOT_WRONG_ORDER,
                      "the sequence's output has finished; append, truncate or set options to go on");
    }
    const Token next = manual.generate(processor);
    if (token != nullptr) *token = next;
}

std::unique_ptr<surefoot_sequence> resume(const std::shared_ptr<const Loaded>& loaded, const Snapshot& snapshot) {
    if (const std::string& ours = loaded->fingerprint->digest(); snapshot.model != ours) {
        throw Failure(SUREFOOT_INVALID_SNAPSHOT,
                      fmt::format("the snapshot is of another model: its file had the SHA-256 {}, and {} has {}",
                                  snapshot.model.substr(0, ours.size()), loaded->service->name(), ours));
    }
    std::unique_ptr<surefoot_sequence> sequence;
    try {
        Request options = parse_options(*loaded, snapshot.options);
        options.sampling.sampler.seed = snapshot.seed;
        sequence = std::make_unique<surefoot_sequence>(loaded, snapshot.options, std::move(options));
        sequence->manual.restore(snapshot.history);
    } catch (const Error& error) {
        if (error.code() == ErrorCode::ContextOverflow || error.code() == ErrorCode::Internal) throw;
        throw Failure(SUREFOOT_INVALID_SNAPSHOT, fmt::format("cannot resume the snapshot: {}", error.what()));
    }
    ManualSequence& manual = sequence->manual;
    if (snapshot.cache_format != manual.cache_format() || !manual.load_cache(snapshot.cache)) {
        log(LogLevel::Warning,
            "the snapshot's cache is from another build, device or cache type, so its tokens are computed again");
    }
    return sequence;
}

}  // namespace

surefoot_status surefoot_sequence_new(surefoot_engine* engine, const char* options_json, surefoot_sequence** sequence) {
    return guarded(
        [&] {
            const auto loaded = loaded_by(engine);
            required(sequence, "sequence");
            const std::string options = options_in(options_json);
            *sequence = new surefoot_sequence(loaded, options, parse_options(*loaded, options));
        },
        sequence);
}

void surefoot_sequence_free(surefoot_sequence* sequence) { Handle::release(sequence); }

surefoot_status surefoot_sequence_set_options(surefoot_sequence* sequence, const char* options_json) {
    return with_sequence(sequence, [&](surefoot_sequence& self) {
        std::string options = options_in(options_json);
        self.manual.set_options(parse_options(*self.loaded, options));
        self.options = std::move(options);
    });
}

surefoot_status surefoot_sequence_append_text(surefoot_sequence* sequence, const char* text) {
    return with_sequence(sequence, [&](surefoot_sequence& self) {
        const std::string_view view = required_text(text, "text");
        self.loaded->service->compiler().require_room(view.size());
        const Vocabulary& vocabulary = *self.loaded->model->vocabulary();
        const Tokens& before = self.manual.history().tokens;
        self.manual.append(before.empty() ? encode_markup(view, vocabulary)
                                          : encode_more_markup(view, vocabulary, vocabulary.is_control(before.back())));
    });
}

surefoot_status surefoot_sequence_append_tokens(surefoot_sequence* sequence, const surefoot_token* tokens,
                                                size_t count) {
    return with_sequence(sequence,
                         [&](surefoot_sequence& self) { self.manual.append(required_tokens(tokens, count)); });
}

surefoot_status surefoot_sequence_truncate(surefoot_sequence* sequence, size_t length) {
    return with_sequence(sequence, [&](surefoot_sequence& self) { self.manual.truncate(length); });
}

surefoot_status surefoot_sequence_prefill(surefoot_sequence* sequence, int32_t timeout_ms) {
    return with_sequence(sequence, [&](surefoot_sequence& self) {
        if (!self.manual.prefill(deadline_after(timeout_ms)))
            throw Failure(SUREFOOT_TIMED_OUT, "some tokens are still to be computed; call again");
    });
}

surefoot_status surefoot_sequence_generate_next_token(surefoot_sequence* sequence, surefoot_token* token) {
    return with_sequence(
        sequence, [&](surefoot_sequence& self) { generate(self.manual, NoLogitsProcessor{}, token); }, token);
}

surefoot_status surefoot_sequence_generate_next_token_with(surefoot_sequence* sequence,
                                                           surefoot_logits_processor processor, void* user,
                                                           surefoot_token* token) {
    return with_sequence(
        sequence,
        [&](surefoot_sequence& self) {
            if (processor == nullptr) refuse_null("processor");
            generate(self.manual, Processor{processor, user}, token);
        },
        token);
}

surefoot_status surefoot_sequence_tokens(surefoot_sequence* sequence, surefoot_token** tokens, size_t* count) {
    return with_sequence(
        sequence,
        [&](surefoot_sequence& self) {
            required(count, "count");
            if (tokens != nullptr) *tokens = hand_out(self.manual.history().tokens);
            *count = self.manual.history().tokens.size();
        },
        tokens, count);
}

surefoot_status surefoot_sequence_output(surefoot_sequence* sequence, char** text, size_t* size) {
    return with_sequence(
        sequence,
        [&](surefoot_sequence& self) {
            required(text, "text");
            const std::string output = Utf8Stream().push(self.manual.answer());
            *text = hand_out(output);
            if (size != nullptr) *size = output.size();
        },
        text, size);
}

surefoot_status surefoot_sequence_finish(surefoot_sequence* sequence, surefoot_finish* finish) {
    return with_sequence(
        sequence,
        [&](surefoot_sequence& self) {
            required(finish, "finish");
            if (const std::optional<Finish> reason = self.manual.finish())
                *finish = reason == Finish::Stop ? SUREFOOT_FINISH_STOP : SUREFOOT_FINISH_LENGTH;
        },
        finish);
}

surefoot_status surefoot_sequence_freeze(surefoot_sequence* sequence, surefoot_snapshot** snapshot) {
    return with_sequence(
        sequence,
        [&](surefoot_sequence& self) {
            required(snapshot, "snapshot");
            *snapshot = new surefoot_snapshot({.model = self.loaded->fingerprint->digest(),
                                               .options = self.options,
                                               .seed = self.manual.options().sampling.sampler.seed,
                                               .history = self.manual.history(),
                                               .cache_format = self.manual.cache_format(),
                                               .cache = self.manual.save_cache()});
        },
        snapshot);
}

surefoot_status surefoot_sequence_resume(surefoot_engine* engine, const surefoot_snapshot* snapshot,
                                         surefoot_sequence** sequence) {
    return guarded(
        [&] {
            const auto loaded = loaded_by(engine);
            const auto frozen = required(snapshot, "snapshot").frozen;
            required(sequence, "sequence");
            *sequence = resume(loaded, *frozen).release();
        },
        sequence);
}

surefoot_status surefoot_snapshot_save(const surefoot_snapshot* snapshot, const char* path) {
    return guarded([&] { write_snapshot(*required(snapshot, "snapshot").frozen, &required(path, "path")); });
}

surefoot_status surefoot_snapshot_load(const char* path, surefoot_snapshot** snapshot) {
    return guarded(
        [&] {
            required(snapshot, "snapshot");
            *snapshot = new surefoot_snapshot(read_snapshot(&required(path, "path")));
        },
        snapshot);
}

void surefoot_snapshot_free(surefoot_snapshot* snapshot) { Handle::release(snapshot); }
