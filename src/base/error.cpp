#include "base/error.h"

#include <new>
#include <system_error>
#include <utility>

namespace surefoot {

std::string_view name_of(ErrorCode code) {
    switch (code) {
        case ErrorCode::InvalidInput: return "invalid_input";
        case ErrorCode::Unsupported: return "unsupported";
        case ErrorCode::NotFound: return "not_found";
        case ErrorCode::InvalidModel: return "invalid_model";
        case ErrorCode::InvalidConstraint: return "invalid_constraint";
        case ErrorCode::ContextOverflow: return "context_length_exceeded";
        case ErrorCode::TooLarge: return "too_large";
        case ErrorCode::Busy: return "busy";
        case ErrorCode::Io: return "io";
        case ErrorCode::Network: return "network";
        case ErrorCode::NoToken: return "no_token";
        case ErrorCode::InvalidLogits: return "invalid_logits";
        case ErrorCode::InvalidAnswer: return "invalid_answer";
        case ErrorCode::Internal: break;
    }
    return "internal";
}

Error::Error(ErrorCode code, const std::string& message, std::string param)
    : Error(code, Phrase(message), std::move(param)) {}

Error::Error(ErrorCode code, Phrase message, std::string param, std::optional<Overflow> overflow)
    : std::runtime_error(message.text()),
      code_(code),
      message_(std::move(message)),
      param_(std::move(param)),
      overflow_(overflow) {}

Error Error::at(const std::string& path, std::string_view complaint, ErrorCode code) {
    return {code, mention(path) + " " + complaint, path};
}

Error current_error() {
    try {
        throw;
    } catch (const Error& error) {
        return error;
    } catch (const std::bad_alloc&) {
        return {ErrorCode::Internal, "out of memory"};
    } catch (const std::system_error& error) {
        // This is how std::thread and std::async fail.
        if (error.code() != std::errc::resource_unavailable_try_again) return {ErrorCode::Internal, error.what()};
        return {ErrorCode::Internal,
                "cannot start a thread: the process is at its limit on threads or on memory; raise that limit "
                "(ulimit -u or -v, or the container's), or lower " +
                    mention("threads")};
    } catch (const std::exception& error) {
        return {ErrorCode::Internal, error.what()};
    } catch (...) {
        return {ErrorCode::Internal, "an exception of unknown type"};
    }
}

}  // namespace surefoot
