#include "fuzz/targets.h"

#include "base/error.h"

namespace surefoot::fuzz {

void require(bool holds, std::string_view claim, std::string_view detail) {
    if (!holds) throw Finding{std::string(claim), std::string(detail)};
}

std::optional<Finding> try_input(const Target& target, std::string_view input) {
    try {
        target.run(input);
    } catch (const Finding& finding) {
        return finding;
    } catch (...) {
        const Error error = current_error();
        if (error.code() == ErrorCode::Internal) return Finding{"no input is an internal error", error.what()};
    }
    return std::nullopt;
}

}  // namespace surefoot::fuzz
