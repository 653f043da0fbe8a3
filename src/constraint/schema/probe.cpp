#include "constraint/schema/probe.h"

#include <array>
#include <memory>

#include <llguidance.h>

#include "constraint/glue.h"
#include "constraint/limits.h"
#include "constraint/token_tables.h"

namespace surefoot::schema {

Probe probe(const std::string& rules) {
    static const TokenTables tables(byte_vocabulary());
    LlgConstraintInit init = tables.settings();
    init.limits.initial_lexer_fuel = 200000;
    init.limits.step_lexer_fuel = 100000;
    bool can_rollback = false;
    const std::unique_ptr<SurefootMatcher, void (*)(SurefootMatcher*)> matcher(
        surefoot_matcher_new(&init, rules.data(), rules.size(), limits::dictated_bytes, &can_rollback),
        surefoot_matcher_free);
    std::array<std::uint32_t, 8> mask{};
    surefoot_matcher_mask(matcher.get(), mask.data(), mask.size());
    const auto error = take_text(surefoot_matcher_error(matcher.get()));
    if (!error) return Probe::Usable;
    return error->starts_with(dead_end) ? Probe::Empty : Probe::Unusable;
}

}  // namespace surefoot::schema
