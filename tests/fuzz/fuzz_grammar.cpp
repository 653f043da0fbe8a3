// GBNF, or a regex if the input starts with a slash. What is translated must be Lark that llguidance can read.

#include "constraint/following.h"
#include "constraint/gbnf/gbnf.h"
#include "constraint/lark.h"
#include "fuzz/fuzz.h"

void surefoot::testing::fuzz(std::string_view input) {
    const std::string lark = input.starts_with('/') ? lark_from_regex(input.substr(1)) : lark_from_gbnf(input);
    try {
        start_of(lark);
    } catch (const Error& error) {
        // Only llguidance knows which tokens and Unicode properties exist.
        const bool names = input.find('<') != std::string_view::npos || lark.find("\\p") != std::string::npos ||
                           lark.find("\\P") != std::string::npos;
        require(names || error.code() == ErrorCode::TooLarge, error.what());
    }
}
