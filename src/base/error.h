// The one error type. It is thrown inside and translated at each boundary: the C ABI, HTTP and the command line.
#pragma once

#include <cstddef>
#include <cstdint>
#include <exception>
#include <optional>
#include <stdexcept>
#include <string>
#include <string_view>

#include "base/phrase.h"

namespace surefoot {

enum class ErrorCode : std::uint8_t {
    InvalidInput,       // a malformed request, option or file
    Unsupported,        // well-formed, but asks for something that surefoot does not do
    NotFound,           // a missing file or model
    InvalidModel,       // a truncated, damaged or foreign model file
    InvalidConstraint,  // a schema or grammar that cannot be used
    ContextOverflow,    // the prompt does not fit
    TooLarge,           // past a stated limit
    Busy,               // the queue is full, or the engine is shutting down
    Io,                 // reading or writing failed
    Network,            // a download or a peer failed
    NoToken,            // every token was masked
    InvalidLogits,      // a logit was NaN
    InvalidAnswer,      // the answer broke its schema on every attempt
    Internal,           // a fault in surefoot or a dependency
};

// A stable snake_case name, such as "context_length_exceeded".
std::string_view name_of(ErrorCode code);

// Of a prompt that does not fit. Each protocol has a sentence for it, from which its clients read these numbers.
struct Overflow {
    std::size_t prompt_tokens = 0;
    std::size_t context_tokens = 0;  // the answer needs one of them
    bool at_least = false;           // the prompt was too long to be worth tokenizing
};

class Error : public std::runtime_error {
public:
    // The message names the cause and, where there is one, the cure. `param` is the request field at fault.
    Error(ErrorCode code, const std::string& message, std::string param = {});
    Error(ErrorCode code, Phrase message, std::string param = {}, std::optional<Overflow> overflow = {});

    // "PATH COMPLAINT", with that path as the param.
    static Error at(const std::string& path, std::string_view complaint, ErrorCode code = ErrorCode::InvalidInput);

    // The same error in a front end's words.
    Error worded(const Wording& wording) const { return {code_, message_.worded(wording), param_, overflow_}; }

    const Phrase& message() const noexcept { return message_; }
    ErrorCode code() const noexcept { return code_; }
    const std::string& param() const noexcept { return param_; }
    const std::optional<Overflow>& overflow() const noexcept { return overflow_; }

private:
    ErrorCode code_;
    Phrase message_;
    std::string param_;
    std::optional<Overflow> overflow_;
};

// The exception being handled, whatever its type, as an Error. Call it only inside a catch block.
Error current_error();

// Runs `action`, and puts the path on an error that it throws.
template <class Action>
auto blaming(const std::string& path, Action action) {
    try {
        return action();
    } catch (const Error& error) {
        throw Error(error.code(), mention(path) + ": " + error.message(), path);
    }
}

}  // namespace surefoot
