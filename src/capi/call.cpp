#include "capi/call.h"

#include <pthread.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <cstdlib>
#include <cstring>
#include <new>
#include <utility>

#include <fmt/core.h>

#include "base/error.h"
#include "base/json.h"
#include "base/limits.h"
#include "base/utf8.h"

namespace surefoot::capi {
namespace {

constexpr std::size_t largest_struct = 4096;

// It needs no allocation and no destructor, so it works when memory is out and while the process exits.
struct LastError {
    std::array<char, 4096> message;
    std::array<char, 512> param;
};

thread_local LastError last_error{};
thread_local InCallback::Kind current_callback = InCallback::Kind::None;
std::atomic<bool> forked = false;

surefoot_status status_of(ErrorCode code) {
    switch (code) {
        case ErrorCode::InvalidInput: return SUREFOOT_INVALID_ARGUMENT;
        case ErrorCode::Unsupported: return SUREFOOT_UNSUPPORTED;
        case ErrorCode::NotFound: return SUREFOOT_NOT_FOUND;
        case ErrorCode::InvalidModel: return SUREFOOT_INVALID_MODEL;
        case ErrorCode::InvalidConstraint: return SUREFOOT_INVALID_CONSTRAINT;
        case ErrorCode::ContextOverflow: return SUREFOOT_CONTEXT_OVERFLOW;
        case ErrorCode::TooLarge: return SUREFOOT_TOO_LARGE;
        case ErrorCode::Busy: return SUREFOOT_BUSY;
        case ErrorCode::Io: return SUREFOOT_IO;
        case ErrorCode::Network: return SUREFOOT_NETWORK;
        case ErrorCode::NoToken: return SUREFOOT_NO_TOKEN;
        case ErrorCode::InvalidLogits: return SUREFOOT_INVALID_LOGITS;
        case ErrorCode::InvalidAnswer: return SUREFOOT_INVALID_ANSWER;
        case ErrorCode::Internal: break;
    }
    return SUREFOOT_INTERNAL;
}

surefoot_status record(surefoot_status status, std::string_view message, std::string_view param = {}) {
    fill(last_error.message, message);
    fill(last_error.param, param);
    return status;
}

}  // namespace

void guard_against_fork() {
    static const int refused = pthread_atfork(nullptr, nullptr, [] { forked = true; });
    if (refused != 0) throw std::bad_alloc();
}

bool in_forked_child() noexcept { return forked; }

void require_usable() {
    if (forked) {
        throw Failure(SUREFOOT_WRONG_ORDER,
                      "surefoot cannot be used in a child of fork() once the parent has loaded a model; load after "
                      "forking, or spawn a new process");
    }
    if (current_callback == InCallback::Kind::Log)
        throw Failure(SUREFOOT_WRONG_ORDER, "surefoot cannot be called inside a log callback");
}

surefoot_status report_failure() noexcept {
    try {
        try {
            throw;
        } catch (const Failure& failure) {
            return record(failure.status(), to_valid_utf8(failure.what()));
        } catch (...) {
            const Error error = current_error();
            return record(status_of(error.code()), to_valid_utf8(error.worded(option_wording()).what()), error.param());
        }
    } catch (...) {
        return record(SUREFOOT_INTERNAL, "out of memory");
    }
}

const Wording& option_wording() {
    static const Wording wording{
        {"context", "the engine's context"},         {"chat_template", "the engine's chat_template"},
        {"draft_anyway", "the option draft_anyway"}, {"cache_type", "the cache type"},
        {"mmproj", "the engine's mmproj"},           {"speculate", "speculation"}};
    return wording;
}

void refuse_null(std::string_view name) {
    throw Error(ErrorCode::InvalidInput, fmt::format("the argument `{}` must not be null", name));
}

std::string_view required_text(const char* text, std::string_view name) {
    const std::string_view view = &required(text, name);
    if (view.size() > limits::body_bytes) {
        throw Error(ErrorCode::TooLarge, fmt::format("`{}` is larger than {} MiB", name, limits::body_bytes >> 20));
    }
    if (const std::size_t valid = valid_utf8_prefix(view); valid < view.size()) {
        throw Error(ErrorCode::InvalidInput,
                    fmt::format("`{}` is not UTF-8 at {}", name, line_and_column(view, valid)));
    }
    return view;
}

Json required_json(const char* text, std::string_view name) { return parse_json(required_text(text, name), name); }

Json optional_json(const char* text, std::string_view name) {
    return text == nullptr ? Json::object() : required_json(text, name);
}

Deadline deadline_after(std::int32_t timeout_ms) {
    if (timeout_ms == SUREFOOT_FOREVER) return std::nullopt;
    if (timeout_ms < 0) throw Error(ErrorCode::InvalidInput, "timeout_ms must be zero or more, or SUREFOOT_FOREVER");
    return std::chrono::steady_clock::now() + std::chrono::milliseconds(timeout_ms);
}

void read_struct(const void* given, void* known, std::size_t known_size, std::string_view name) {
    if (given == nullptr) return;
    std::size_t size = 0;
    std::memcpy(&size, given, sizeof size);
    if (size == 0 || size % sizeof size != 0 || size > largest_struct) {
        throw Error(ErrorCode::InvalidInput, fmt::format("{}->size is {}; set it to the struct's sizeof", name, size));
    }
    const std::string_view bytes(static_cast<const char*>(given), size);
    if (const std::size_t at = bytes.find_first_not_of('\0', known_size); at != std::string_view::npos) {
        throw Error(ErrorCode::Unsupported,
                    fmt::format("{} has a field at byte {} that surefoot {} does not know; leave it zero", name, at,
                                surefoot_version()));
    }
    bytes.copy(static_cast<char*>(known), known_size);
}

char* hand_out(std::string_view bytes) {
    auto* copy = static_cast<char*>(std::malloc(bytes.size() + 1));
    if (copy == nullptr) throw std::bad_alloc();
    copy[bytes.copy(copy, bytes.size())] = '\0';
    return copy;
}

surefoot_token* hand_out(TokenSpan tokens) {
    return reinterpret_cast<surefoot_token*>(
        hand_out(std::string_view(reinterpret_cast<const char*>(tokens.data()), tokens.size_bytes())));
}

void fill(std::span<char> buffer, std::string_view text) {
    buffer[text.copy(buffer.data(), valid_utf8_prefix(text.substr(0, buffer.size() - 1)))] = '\0';
}

InCallback::InCallback(Kind kind) noexcept : outer_(std::exchange(current_callback, kind)) {}

InCallback::~InCallback() { current_callback = outer_; }

InCallback::Kind InCallback::current() noexcept { return current_callback; }

void require_may_wait(std::string_view action) {
    if (current_callback == InCallback::Kind::None) return;
    const char* place =
        current_callback == InCallback::Kind::Progress ? "a progress callback" : "a request's processor";
    throw Failure(SUREFOOT_WRONG_ORDER, fmt::format("{} is not allowed inside {}: it could deadlock", action, place));
}

}  // namespace surefoot::capi

const char* surefoot_last_error(void) { return surefoot::capi::last_error.message.data(); }

const char* surefoot_last_error_param(void) { return surefoot::capi::last_error.param.data(); }

void surefoot_free(void* memory) { std::free(memory); }
