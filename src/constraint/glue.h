// The C entry points of deps/src for matchers and validators. Only this folder's sources include it.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>

struct LlgConstraintInit;
struct SurefootCancellation;
struct SurefootMatcher;
struct SurefootValidator;

extern "C" {

void surefoot_text_free(char* text);

// A failure is kept in the matcher for good, and every later call does nothing.
SurefootMatcher* surefoot_matcher_new(const LlgConstraintInit* init, const char* lark, std::size_t size,
                                      std::size_t dictated_bytes, bool* can_rollback);
SurefootMatcher* surefoot_matcher_clone(const SurefootMatcher* matcher);
void surefoot_matcher_free(SurefootMatcher* matcher);
// A cancellation stops its matcher for good, from any thread.
SurefootCancellation* surefoot_cancellation_new(const SurefootMatcher* matcher);
void surefoot_cancellation_request(const SurefootCancellation* handle);
void surefoot_cancellation_free(SurefootCancellation* handle);
char* surefoot_matcher_error(const SurefootMatcher* matcher);
// Returns the fuel that the lexer has spent since the mask before.
std::uint64_t surefoot_matcher_mask(SurefootMatcher* matcher, std::uint32_t* out, std::size_t words);
bool surefoot_matcher_complete(SurefootMatcher* matcher);
bool surefoot_matcher_advance(SurefootMatcher* matcher, std::uint32_t token);
std::size_t surefoot_matcher_accepted(SurefootMatcher* matcher, const std::int32_t* tokens, std::size_t count);
std::size_t surefoot_matcher_forced_bytes(SurefootMatcher* matcher, char* out, std::size_t capacity);
std::size_t surefoot_matcher_forced_tokens(SurefootMatcher* matcher, std::int32_t* out, std::size_t capacity);
bool surefoot_matcher_rollback(SurefootMatcher* matcher, std::size_t count);

// These two return null, or {"message", "pointer"?, "keyword"?, "location"?, "key"?, "branches"?}. "branches" holds a
// list of such reports for each alternative of an anyOf or oneOf. Past a budget they return {"exhausted": true}.
char* surefoot_validator_new(const char* schema, std::size_t regex_bytes, std::size_t all_regex_bytes,
                             SurefootValidator** out);
// Takes its work from `work`. Without `explain` the report is empty.
char* surefoot_validator_check(const SurefootValidator* validator, const char* instance, bool explain,
                               std::size_t* work);
void surefoot_validator_free(SurefootValidator* validator);
}

namespace surefoot {

// The error of a matcher whose mask is empty.
inline constexpr const char* dead_end = "NoExtensionBias";

// Takes over a text that the glue returned.
inline std::optional<std::string> take_text(char* text) {
    const std::unique_ptr<char, void (*)(char*)> owner(text, surefoot_text_free);
    return text == nullptr ? std::nullopt : std::optional<std::string>(text);
}

}  // namespace surefoot
