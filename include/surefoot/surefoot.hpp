// surefoot's C++ interface: owners for the handles of surefoot.h, whose comments hold here too. C++17, header only.
//
// A failure throws Error. An exception in a callback is carried past the C interface, and thrown again by the call that
// waits for the result. JSON is passed as text. Every class can be moved and none can be copied.
#ifndef SUREFOOT_HPP
#define SUREFOOT_HPP

#include <algorithm>
#include <chrono>
#include <cstddef>
#include <cstdint>
#include <exception>
#include <functional>
#include <list>
#include <memory>
#include <mutex>
#include <optional>
#include <stdexcept>
#include <string>
#include <utility>
#include <vector>

#include "surefoot.h"

namespace surefoot {
inline namespace v1 {

class Error : public std::runtime_error {
public:
    Error(surefoot_status status, const std::string& message, std::string param = {})
        : std::runtime_error(message), status_(status), param_(std::move(param)) {}

    surefoot_status status() const noexcept { return status_; }
    // The field of the request at fault, or empty.
    const std::string& param() const noexcept { return param_; }

private:
    surefoot_status status_;
    std::string param_;
};

// A view that is valid during one call. It converts to std::span.
template <class Item>
class Span {
public:
    Span(Item* data, std::size_t size) noexcept : data_(data), size_(size) {}

    Item* data() const noexcept { return data_; }
    std::size_t size() const noexcept { return size_; }
    Item* begin() const noexcept { return data_; }
    Item* end() const noexcept { return data_ + size_; }
    Item& operator[](std::size_t index) const noexcept { return data_[index]; }

private:
    Item* data_;
    std::size_t size_;
};

using Token = surefoot_token;
// Edits the logits of the token that follows `tokens`. Negative infinity masks a token.
using Processor = std::function<void(const Span<float>& logits, const Span<const Token>& tokens)>;
// It stops the pull or the load by throwing.
using ProgressCallback = std::function<void(const surefoot_progress&)>;
using LogCallback = std::function<void(surefoot_log_level, const std::string& line)>;
// Nothing stands for no limit. Past it comes an Error with SUREFOOT_TIMED_OUT, and nothing is lost.
using Timeout = std::optional<std::chrono::milliseconds>;

namespace detail {

inline void check(surefoot_status status) {
    if (status != SUREFOOT_OK) throw Error(status, surefoot_last_error(), surefoot_last_error_param());
}

// C would see only the part before a zero byte.
inline const char* c_text(const std::string& text) {
    if (text.find('\0') != std::string::npos) throw Error(SUREFOOT_INVALID_ARGUMENT, "the text holds a zero byte");
    return text.c_str();
}

inline const char* c_text_or_null(const std::string& text) { return text.empty() ? nullptr : c_text(text); }

inline std::int32_t c_timeout(Timeout timeout) {
    if (!timeout) return SUREFOOT_FOREVER;
    return static_cast<std::int32_t>(std::clamp<std::int64_t>(timeout->count(), 0, INT32_MAX));
}

// Receives memory that the library hands out.
template <class Item>
struct Received {
    Received() = default;
    Received(const Received&) = delete;
    Received& operator=(const Received&) = delete;
    ~Received() { surefoot_free(data); }

    Item* data = nullptr;
    std::size_t size = 0;
};

// Calls a function whose last parameter receives a text.
template <class Function, class... Argument>
std::optional<std::string> text_from(Function function, Argument... arguments) {
    Received<char> text;
    check(function(arguments..., &text.data));
    return text.data != nullptr ? std::optional<std::string>(text.data) : std::nullopt;
}

template <class Handle, void (*Free)(Handle*)>
class Owner {
public:
    // For the C interface. It stays owned.
    Handle* handle() const noexcept { return handle_.get(); }

protected:
    // Calls a function whose last parameter receives the handle.
    template <class Function, class... Argument>
    surefoot_status open(Function function, Argument... arguments) {
        Handle* opened = nullptr;
        const surefoot_status status = function(arguments..., &opened);
        handle_.reset(opened);
        return status;
    }

    void close() noexcept { handle_.reset(); }

private:
    struct Deleter {
        void operator()(Handle* owned) const noexcept { Free(owned); }
    };
    std::unique_ptr<Handle, Deleter> handle_;
};

// Carries the first exception of a callback to the caller.
class Relay {
public:
    template <class Action>
    int run(Action action) noexcept {
        try {
            action();
            return 0;
        } catch (...) {
            if (!thrown_) thrown_ = std::current_exception();
            return 1;
        }
    }

    void check(surefoot_status status) const {
        if (thrown_) std::rethrow_exception(thrown_);
        detail::check(status);
    }

private:
    std::exception_ptr thrown_;
};

template <class Callable>
struct Callback : Relay {
    explicit Callback(Callable given) : callable(std::forward<Callable>(given)) {}

    static int report(void* user, const surefoot_progress* progress) {
        auto& self = *static_cast<Callback*>(user);
        return self.callable ? self.run([&] { self.callable(*progress); }) : 0;
    }

    static int process(void* user, float* logits, std::size_t size, const Token* tokens, std::size_t count) {
        auto& self = *static_cast<Callback*>(user);
        const Span<float> row(logits, size);
        const Span<const Token> before(tokens, count);
        return self.run([&] { self.callable(row, before); });
    }

    Callable callable;
};

// A request's processor may destroy the request, so each call keeps it alive.
struct SharedProcessor : std::enable_shared_from_this<SharedProcessor> {
    explicit SharedProcessor(Processor processor) : callback(std::move(processor)) {}

    static int process(void* user, float* logits, std::size_t size, const Token* tokens, std::size_t count) {
        const auto self = static_cast<SharedProcessor*>(user)->shared_from_this();
        return Callback<Processor>::process(&self->callback, logits, size, tokens, count);
    }

    Callback<Processor> callback;
};

}  // namespace detail

inline std::string version() { return surefoot_version(); }

// An empty callback removes the last. No caller waits for it, so what it throws is dropped.
inline void set_log_callback(LogCallback callback) {
    struct Installed {
        std::mutex mutex;
        std::unique_ptr<LogCallback> callback;
    };
    static auto* const installed = new Installed;  // an engine may log while the process exits
    const surefoot_log_callback forward = [](void* user, surefoot_log_level level, const char* line) {
        detail::Relay().run([&] { (*static_cast<LogCallback*>(user))(level, line); });
    };
    auto next = callback ? std::make_unique<LogCallback>(std::move(callback)) : nullptr;
    // Inside the log callback this is refused, before the lock could deadlock.
    detail::check(surefoot_set_log_callback(nullptr, nullptr));
    const std::lock_guard<std::mutex> lock(installed->mutex);
    detail::check(surefoot_set_log_callback(next ? forward : nullptr, next.get()));
    installed->callback.swap(next);
}

// Gives the path of the model's GGUF file.
inline std::string pull(const std::string& model, const ProgressCallback& progress = {}) {
    detail::Callback<const ProgressCallback&> callback(progress);
    detail::Received<char> path;
    callback.check(surefoot_pull(detail::c_text(model), callback.report, &callback, &path.data));
    return path.data;
}

// Do not destroy one inside a log callback, a progress callback or another engine's processor if it has a processor:
// a call of that one may be starting, and is not waited for there.
class Request : public detail::Owner<surefoot_request, surefoot_request_free> {
public:
    Request(Request&&) noexcept = default;
    Request& operator=(Request&&) noexcept = default;
    ~Request() { close(); }  // before its processor goes

    // The next chunk, or nothing at the end.
    std::optional<std::string> next(Timeout timeout = {}) { return wait(surefoot_request_next, timeout); }
    std::string response(Timeout timeout = {}) { return wait(surefoot_request_response, timeout).value_or(""); }
    void cancel() noexcept { surefoot_request_cancel(handle()); }

private:
    friend class Engine;

    template <class Start>
    Request(Start start, surefoot_engine* engine, const std::string& body_json, Processor processor) {
        surefoot_request_options options{};
        options.size = sizeof options;
        if (processor) {
            processor_ = std::make_shared<detail::SharedProcessor>(std::move(processor));
            options.processor = detail::SharedProcessor::process;
            options.processor_user = processor_.get();
        }
        detail::check(open(start, engine, detail::c_text(body_json), &options));
    }

    template <class Function>
    std::optional<std::string> wait(Function function, Timeout timeout) {
        try {
            return detail::text_from(function, handle(), detail::c_timeout(timeout));
        } catch (const Error& error) {
            if (error.status() == SUREFOOT_CALLBACK_FAILED) processor_->callback.check(error.status());
            throw;
        }
    }

    std::shared_ptr<detail::SharedProcessor> processor_;
};

// The fields of surefoot_engine_options. Zero or empty means the default.
struct EngineOptions {
    std::string draft{};
    std::string chat_template{};
    ProgressCallback progress{};
    std::uint32_t flags = 0;
    std::uint32_t threads = 0;
    std::uint32_t context = 0;
    std::uint32_t parallel = 0;
    std::uint32_t spare_slots = 0;
    std::uint32_t gpu_layers = 0;
    std::string mmproj{};
    std::vector<std::string> adapters{};
};

namespace detail {

// The result points into all three arguments.
inline surefoot_engine_options c_options(const EngineOptions& options, Callback<const ProgressCallback&>& callback,
                                         std::vector<const char*>& adapters) {
    for (const std::string& adapter : options.adapters) adapters.push_back(c_text(adapter));
    adapters.push_back(nullptr);
    surefoot_engine_options given{};
    given.size = sizeof given;
    given.draft = detail::c_text_or_null(options.draft);
    given.chat_template = detail::c_text_or_null(options.chat_template);
    given.progress = callback.report;
    given.progress_user = &callback;
    given.flags = options.flags;
    given.threads = options.threads;
    given.context = options.context;
    given.parallel = options.parallel;
    given.spare_slots = options.spare_slots;
    given.gpu_layers = options.gpu_layers;
    given.mmproj = detail::c_text_or_null(options.mmproj);
    given.adapters = options.adapters.empty() ? nullptr : adapters.data();
    return given;
}

}  // namespace detail

class Engine : public detail::Owner<surefoot_engine, surefoot_engine_free> {
public:
    explicit Engine(const std::string& model, const EngineOptions& options = {}) {
        detail::Callback<const ProgressCallback&> callback(options.progress);
        std::vector<const char*> adapters;
        const surefoot_engine_options given = detail::c_options(options, callback, adapters);
        callback.check(open(surefoot_engine_load, detail::c_text(model), &given));
    }

    std::string describe() const { return *detail::text_from(surefoot_engine_describe, handle()); }

    std::vector<Token> tokenize(const std::string& text, bool controls = false) const {
        detail::Received<Token> tokens;
        detail::check(
            surefoot_engine_tokenize(handle(), detail::c_text(text), controls ? 1 : 0, &tokens.data, &tokens.size));
        return {tokens.data, tokens.data + tokens.size};
    }

    std::string detokenize(const std::vector<Token>& tokens) const {
        detail::Received<char> bytes;
        detail::check(surefoot_engine_detokenize(handle(), tokens.data(), tokens.size(), &bytes.data, &bytes.size));
        return {bytes.data, bytes.size};
    }

    std::string score(const std::string& body_json, const ProgressCallback& progress = {}) const {
        detail::Callback<const ProgressCallback&> callback(progress);
        detail::Received<char> response;
        callback.check(
            surefoot_engine_score(handle(), detail::c_text(body_json), callback.report, &callback, &response.data));
        return response.data;
    }

    // These start a request and do not wait. The processor is called on the engine's thread.
    [[nodiscard]] Request chat(const std::string& body_json, Processor processor = {}) const {
        return {surefoot_request_chat, handle(), body_json, std::move(processor)};
    }
    [[nodiscard]] Request completion(const std::string& body_json, Processor processor = {}) const {
        return {surefoot_request_completion, handle(), body_json, std::move(processor)};
    }
};

// The fields of surefoot_embed_options.
struct EmbedOptions {
    ProgressCallback progress{};
    std::uint32_t flags = 0;
    std::uint32_t dimensions = 0;
};

class Embedder : public detail::Owner<surefoot_embedder, surefoot_embedder_free> {
public:
    explicit Embedder(const std::string& model, const EngineOptions& options = {}) {
        detail::Callback<const ProgressCallback&> callback(options.progress);
        std::vector<const char*> adapters;
        const surefoot_engine_options given = detail::c_options(options, callback, adapters);
        callback.check(open(surefoot_embedder_load, detail::c_text(model), &given));
    }

    std::string describe() const { return *detail::text_from(surefoot_embedder_describe, handle()); }

    std::vector<std::vector<float>> embed(const std::vector<std::string>& texts,
                                          const EmbedOptions& options = {}) const {
        Call call(texts, options);
        detail::Received<float> all;
        call.callback.check(
            surefoot_embedder_embed(handle(), call.texts.data(), texts.size(), &call.options, &all.data, &all.size));
        std::vector<std::vector<float>> vectors;
        for (const float* row = all.data; vectors.size() < texts.size(); row += all.size)
            vectors.emplace_back(row, row + all.size);
        return vectors;
    }

    // A logit for each document, in their order.
    std::vector<float> rerank(const std::string& query, const std::vector<std::string>& documents,
                              const EmbedOptions& options = {}) const {
        Call call(documents, options);
        detail::Received<float> logits;
        call.callback.check(surefoot_embedder_rerank(handle(), detail::c_text(query), call.texts.data(),
                                                     documents.size(), &call.options, &logits.data));
        return {logits.data, logits.data + documents.size()};
    }

private:
    struct Call {
        Call(const std::vector<std::string>& strings, const EmbedOptions& given)
            : callback(given.progress),
              options{sizeof options, callback.report, &callback, given.flags, given.dimensions} {
            for (const std::string& text : strings) texts.push_back(detail::c_text(text));
        }

        detail::Callback<const ProgressCallback&> callback;
        surefoot_embed_options options;
        std::vector<const char*> texts;
    };
};

class Snapshot : public detail::Owner<surefoot_snapshot, surefoot_snapshot_free> {
public:
    static Snapshot load(const std::string& path) { return {surefoot_snapshot_load, detail::c_text(path)}; }
    void save(const std::string& path) const { detail::check(surefoot_snapshot_save(handle(), detail::c_text(path))); }

private:
    friend class Sequence;

    template <class Function, class Source>
    Snapshot(Function function, Source source) {
        detail::check(open(function, source));
    }
};

class Sequence : public detail::Owner<surefoot_sequence, surefoot_sequence_free> {
public:
    explicit Sequence(const Engine& engine, const std::string& options_json = "{}") {
        detail::check(open(surefoot_sequence_new, engine.handle(), detail::c_text(options_json)));
    }
    // Resumes the snapshot.
    Sequence(const Engine& engine, const Snapshot& snapshot) {
        detail::check(open(surefoot_sequence_resume, engine.handle(), snapshot.handle()));
    }

    void set_options(const std::string& options_json) {
        detail::check(surefoot_sequence_set_options(handle(), detail::c_text(options_json)));
    }
    void append_text(const std::string& text) {
        detail::check(surefoot_sequence_append_text(handle(), detail::c_text(text)));
    }
    void append_tokens(const std::vector<Token>& more) {
        detail::check(surefoot_sequence_append_tokens(handle(), more.data(), more.size()));
    }
    void truncate(std::size_t length) { detail::check(surefoot_sequence_truncate(handle(), length)); }
    void prefill(Timeout timeout = {}) {
        detail::check(surefoot_sequence_prefill(handle(), detail::c_timeout(timeout)));
    }

    Token generate_next_token() {
        Token token = 0;
        detail::check(surefoot_sequence_generate_next_token(handle(), &token));
        return token;
    }

    // Takes whatever can be called as a Processor, and does not copy it.
    template <class Callable>
    Token generate_next_token_with(Callable&& processor) {
        detail::Callback<Callable&> callback(processor);
        Token token = 0;
        callback.check(surefoot_sequence_generate_next_token_with(handle(), callback.process, &callback, &token));
        return token;
    }

    std::size_t size() const {
        std::size_t count = 0;
        detail::check(surefoot_sequence_tokens(handle(), nullptr, &count));
        return count;
    }

    std::vector<Token> tokens() const {
        detail::Received<Token> all;
        detail::check(surefoot_sequence_tokens(handle(), &all.data, &all.size));
        return {all.data, all.data + all.size};
    }

    std::string output() const {
        detail::Received<char> text;
        detail::check(surefoot_sequence_output(handle(), &text.data, &text.size));
        return {text.data, text.size};
    }

    surefoot_finish finish() const {
        surefoot_finish reason = SUREFOOT_FINISH_NONE;
        detail::check(surefoot_sequence_finish(handle(), &reason));
        return reason;
    }

    Snapshot freeze() { return {surefoot_sequence_freeze, handle()}; }
};

class ModelInfo : public detail::Owner<surefoot_model_info, surefoot_model_info_free> {
public:
    explicit ModelInfo(const std::string& path) { detail::check(open(surefoot_model_info_open, detail::c_text(path))); }
    explicit ModelInfo(const Engine& engine) { detail::check(open(surefoot_engine_model_info, engine.handle())); }
};

struct Compat {
    bool compatible = false;
    std::string rule;
    std::string diagnostic;
};

inline Compat speculative_compat(const ModelInfo& target, const ModelInfo& draft) {
    surefoot_compat_result result{};
    result.size = sizeof result;
    detail::check(surefoot_speculative_compat(target.handle(), draft.handle(), &result));
    return {result.compatible != 0, result.rule, result.diagnostic};
}

class Schema : public detail::Owner<surefoot_schema, surefoot_schema_free> {
public:
    explicit Schema(const std::string& schema_json) {
        detail::check(open(surefoot_schema_new, detail::c_text(schema_json)));
    }

    std::string describe() const { return *detail::text_from(surefoot_schema_describe, handle()); }
    // The violation, or nothing if the instance is valid.
    std::optional<std::string> check(const std::string& instance_json) const {
        return detail::text_from(surefoot_schema_check, handle(), detail::c_text(instance_json));
    }
};

// A tool throws this to give the model an error result. Any other exception ends the run and reaches its caller.
class ToolError : public std::runtime_error {
public:
    using std::runtime_error::runtime_error;
};

class Agent : public detail::Owner<surefoot_agent, surefoot_agent_free> {
public:
    using Tool = std::function<std::string(const std::string& arguments_json)>;
    // Returns JSON that vetoes or amends, or an empty text.
    using Hook = std::function<std::string(const std::string& event_json)>;

    explicit Agent(const Engine& engine, const std::string& options_json = "{}") {
        detail::check(open(surefoot_agent_new, engine.handle(), detail::c_text(options_json)));
        callbacks_->agent = handle();
    }

    void add_tool(const std::string& definition_json, Tool tool) {
        if (!tool) throw Error(SUREFOOT_INVALID_ARGUMENT, "the tool is an empty function");
        std::list<Entry> added{{callbacks_.get(), std::move(tool)}};
        detail::check(surefoot_agent_add_tool(handle(), detail::c_text(definition_json), call_tool, &added.front()));
        callbacks_->tools.splice(callbacks_->tools.end(), added);
    }

    // An empty hook removes the last.
    void set_hook(Hook hook) {
        detail::check(surefoot_agent_set_hook(handle(), hook ? call_hook : nullptr, callbacks_.get()));
        callbacks_->hook = std::move(hook);
    }

    // Runs one turn, and gives its outcome.
    std::string run(const std::string& task) { return run_turn(detail::c_text(task)); }
    // Goes on from where the last run ended.
    std::string run() { return run_turn(nullptr); }
    void cancel() noexcept { surefoot_agent_cancel(handle()); }

    // Gives the changes that have a conflict.
    std::string accept_changes() { return *detail::text_from(surefoot_agent_accept_changes, handle()); }
    void discard_changes() { detail::check(surefoot_agent_discard_changes(handle())); }

private:
    struct Callbacks;
    struct Entry {
        Callbacks* owner;
        Tool tool;
    };
    struct Callbacks {
        surefoot_agent* agent = nullptr;
        std::list<Entry> tools;
        Hook hook;
        detail::Relay relay;  // for the run that is under way
    };

    static int call_tool(void* user, const char* json, surefoot_answer* answer) {
        const Entry& entry = *static_cast<Entry*>(user);
        bool refused = false;
        const int thrown = entry.owner->relay.run([&] {
            std::string result;
            try {
                result = entry.tool(json);
            } catch (const ToolError& error) {
                result = error.what();
                refused = true;
            }
            detail::check(surefoot_answer_set(answer, detail::c_text(result)));
        });
        if (thrown != 0) surefoot_agent_cancel(entry.owner->agent);
        return thrown != 0 || refused ? 1 : 0;
    }

    static int call_hook(void* user, const char* json, surefoot_answer* answer) {
        Callbacks& callbacks = *static_cast<Callbacks*>(user);
        return callbacks.relay.run([&] {
            const std::string verdict = callbacks.hook(json);
            if (!verdict.empty()) detail::check(surefoot_answer_set(answer, detail::c_text(verdict)));
        });
    }

    std::string run_turn(const char* task) {
        const std::shared_ptr<Callbacks> callbacks = callbacks_;  // a callback may destroy this object
        detail::Received<char> outcome;
        const surefoot_status status = surefoot_agent_run(handle(), task, &outcome.data);
        // A run that was refused called nothing, and the relay may belong to another.
        if (callbacks && status != SUREFOOT_WRONG_ORDER) std::exchange(callbacks->relay, {}).check(status);
        detail::check(status);
        return outcome.data;
    }

    std::shared_ptr<Callbacks> callbacks_ = std::make_shared<Callbacks>();
};

class Extraction : public detail::Owner<surefoot_extraction, surefoot_extraction_free> {
public:
    Extraction(const Engine& engine, const std::string& options_json) {
        detail::check(open(surefoot_extraction_new, engine.handle(), detail::c_text(options_json)));
    }

    void add_path(const std::string& path) {
        detail::check(surefoot_extraction_add_path(handle(), detail::c_text(path)));
    }
    void add_text(const std::string& source, const std::string& text) {
        detail::check(surefoot_extraction_add_text(handle(), detail::c_text(source), detail::c_text(text)));
    }

    // The next document's line, or nothing at the end.
    std::optional<std::string> next(Timeout timeout = {}) {
        return detail::text_from(surefoot_extraction_next, handle(), detail::c_timeout(timeout));
    }
};

}  // namespace v1
}  // namespace surefoot

#endif
