// Tiny models behind the C++ layer, for the tests of both interfaces.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include <gtest/gtest.h>

#include "support/scratch_folder.h"
#include "support/tiny_model.h"
#include "surefoot/surefoot.hpp"

namespace surefoot::testing {

inline const std::string endless = R"({"seed": 7, "ignore_eos": true})";

inline std::string completion_of(int tokens, const std::string& more = "") {
    return R"({"prompt": "the cat", "seed": 7, "ignore_eos": true, "max_tokens": )" + std::to_string(tokens) + more +
           "}";
}

inline bool mentions(std::string_view text, std::string_view part) { return text.find(part) != std::string_view::npos; }

inline Token byte_token(char byte) { return tiny_first_byte + static_cast<unsigned char>(byte); }

inline Processor always(Token token) {
    return
        [token](Span<float> logits, Span<const Token> /*tokens*/) { logits[static_cast<std::size_t>(token)] = 1e9F; };
}

inline std::vector<Token> generate(Sequence& sequence, int count) {
    std::vector<Token> tokens;
    while (count-- > 0) tokens.push_back(sequence.generate_next_token());
    return tokens;
}

// The status and the message of what `action` throws, as in "not_found: there is no model".
template <class Action>
std::string failure_of(Action action) {
    try {
        action();
        return "ok";
    } catch (const Error& error) {
        return std::string(surefoot_status_name(error.status())) + ": " + error.what();
    }
}

#define EXPECT_FAILURE(statement, status, part)                                     \
    do {                                                                            \
        const std::string seen = failure_of([&] { static_cast<void>(statement); }); \
        EXPECT_TRUE(seen.starts_with(status ": ") && mentions(seen, part)) << seen; \
    } while (false)

#define EXPECT_NULL_REFUSED(call, name)                                                  \
    do {                                                                                 \
        EXPECT_EQ(call, SUREFOOT_INVALID_ARGUMENT);                                      \
        EXPECT_STREQ(surefoot_last_error(), "the argument `" name "` must not be null"); \
    } while (false)

class WithModels : public ::testing::Test {
protected:
    std::string write(const TinyModel& model = {}) {
        return write_tiny_model(folder.path() / ("tiny" + std::to_string(++models_) + ".gguf"), model);
    }

    // The thread sanitizer cannot follow OpenMP.
    static Engine load(const std::string& path, EngineOptions options = {}) {
        options.threads = 1;
        return Engine(path, options);
    }

    ScratchFolder folder;

private:
    int models_ = 0;
};

}  // namespace surefoot::testing
