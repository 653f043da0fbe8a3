#include "surefoot/surefoot.h"

#include <span>
#include <string>
#include <string_view>

#include "base/error.h"
#include "base/utf8.h"
#include "model/model.h"
#include "speculative/compat.h"

struct surefoot_model_info {
    surefoot::ModelDescription description;
};

namespace surefoot {
namespace {

std::string& last_error() {
    thread_local std::string message;
    return message;
}

template <class Action>
surefoot_status guarded(Action action) noexcept {
    try {
        action();
        return SUREFOOT_OK;
    } catch (...) {
        const Error error = current_error();
        last_error() = error.what();
        switch (error.code()) {
            case ErrorCode::InvalidInput: return SUREFOOT_INVALID_ARGUMENT;
            case ErrorCode::NotFound: return SUREFOOT_NOT_FOUND;
            case ErrorCode::InvalidModel: return SUREFOOT_INVALID_MODEL;
            default: return SUREFOOT_INTERNAL;
        }
    }
}

// Cuts between characters.
void fill(std::span<char> buffer, std::string_view text) {
    buffer[text.copy(buffer.data(), valid_utf8_prefix(text.substr(0, buffer.size() - 1)))] = '\0';
}

void report(const CompatResult& verdict, surefoot_compat_result& result) {
    result.compatible = verdict.compatible ? 1 : 0;
    fill(result.rule, verdict.rule);
    fill(result.diagnostic, verdict.diagnostic);
}

}  // namespace
}  // namespace surefoot

using surefoot::Error;
using surefoot::ErrorCode;

const char* surefoot_last_error(void) { return surefoot::last_error().c_str(); }

surefoot_status surefoot_model_info_open(const char* path, surefoot_model_info** info) {
    return surefoot::guarded([&] {
        if (info != nullptr) *info = nullptr;
        if (path == nullptr || info == nullptr) throw Error(ErrorCode::InvalidInput, "path and info must not be null");
        *info = new surefoot_model_info{surefoot::describe_model(path)};
    });
}

void surefoot_model_info_free(surefoot_model_info* info) { delete info; }

surefoot_status surefoot_speculative_compat(const surefoot_model_info* target, const surefoot_model_info* draft,
                                            surefoot_compat_result* result) {
    return surefoot::guarded([&] {
        if (result == nullptr || result->size < sizeof(surefoot_compat_result)) {
            throw Error(ErrorCode::InvalidInput, "result must not be null, and its size must be set");
        }
        if (target == nullptr || draft == nullptr) {
            const std::string diagnostic =
                target == nullptr ? "the target is a null handle" : "the draft is a null handle";
            surefoot::report({false, "", diagnostic}, *result);
            throw Error(ErrorCode::InvalidInput, diagnostic);
        }
        surefoot::report(surefoot::check_compat(target->description, draft->description), *result);
    });
}
