// What every function of the C interface does at its boundary: checks its arguments, turns an exception into a status,
// and hands out memory.
#pragma once

#include <chrono>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <stdexcept>
#include <string>
#include <string_view>

#include "base/json_fwd.h"
#include "base/phrase.h"
#include "base/token.h"
#include "surefoot/surefoot.h"

namespace surefoot::capi {

// A failure that only this interface knows, such as SUREFOOT_WRONG_ORDER. It is no Error, so the code that it passes
// through on its way from a callback does not handle it.
class Failure : public std::runtime_error {
public:
    Failure(surefoot_status status, const std::string& message) : std::runtime_error(message), status_(status) {}
    surefoot_status status() const noexcept { return status_; }

private:
    surefoot_status status_;
};

// From now on, a child of fork() is refused: it has none of this process's threads.
void guard_against_fork();
bool in_forked_child() noexcept;

// Throws in a child of fork() and inside a log callback.
void require_usable();
// Records the exception being handled as this thread's last error.
surefoot_status report_failure() noexcept;
// What callers know the engine's settings as.
const Wording& option_wording();

// The body of a function that returns a status. The `outputs` that are not null are zeroed first, so `action` should
// set them last.
template <class Action, class... Output>
surefoot_status guarded(Action action, Output*... outputs) noexcept {
    ((outputs != nullptr ? void(*outputs = Output{}) : void()), ...);
    try {
        require_usable();
        action();
        return SUREFOOT_OK;
    } catch (...) {
        return report_failure();
    }
}

[[noreturn]] void refuse_null(std::string_view name);

// `name` is the parameter's name in surefoot.h.
template <class Value>
Value& required(Value* pointer, std::string_view name) {
    if (pointer == nullptr) refuse_null(name);
    return *pointer;
}

// Also refuses text that is not UTF-8, or is past limits::body_bytes.
std::string_view required_text(const char* text, std::string_view name);
Json required_json(const char* text, std::string_view name);
// Null gives an empty object.
Json optional_json(const char* text, std::string_view name);

// Null is allowed when there are none.
inline TokenSpan required_tokens(const surefoot_token* tokens, std::size_t count) {
    return count == 0 ? TokenSpan() : TokenSpan(&required(tokens, "tokens"), count);
}

// Nothing stands for SUREFOOT_FOREVER.
using Deadline = std::optional<std::chrono::steady_clock::time_point>;
Deadline deadline_after(std::int32_t timeout_ms);

// Copies a caller's struct, which starts with its size and may be from an earlier or a later release, over `known`.
void read_struct(const void* given, void* known, std::size_t known_size, std::string_view name);

template <class Struct>
Struct read_struct(const Struct* given, std::string_view name) {
    Struct known{};
    read_struct(given, &known, sizeof known, name);
    return known;
}

// A copy for surefoot_free, with a zero byte after it.
char* hand_out(std::string_view bytes);
surefoot_token* hand_out(TokenSpan tokens);
// Copies as many whole characters as fit before a zero byte.
void fill(std::span<char> buffer, std::string_view text);

// Marks this thread as inside one of the caller's callbacks. Those that may do anything, such as an agent's, need none.
class InCallback {
public:
    enum class Kind : std::uint8_t { None, Progress, Processor, Log };

    explicit InCallback(Kind kind) noexcept;
    InCallback(const InCallback&) = delete;
    InCallback& operator=(const InCallback&) = delete;
    ~InCallback();

    static Kind current() noexcept;

private:
    Kind outer_;
};

// Throws SUREFOOT_WRONG_ORDER inside such a callback. `action` is as in "running an agent".
void require_may_wait(std::string_view action);

}  // namespace surefoot::capi
