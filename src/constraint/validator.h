// The last word on whether a JSON text satisfies a schema: the jsonschema crate, with known formats asserted and
// remote references refused.
#pragma once

#include <cstddef>
#include <memory>
#include <optional>
#include <string_view>

#include "base/json_fwd.h"
#include "constraint/schema.h"

struct SurefootValidator;

namespace surefoot {

// Immutable, and safe to share between threads.
class Validator {
public:
    // Takes a schema in standard spelling. Throws InvalidConstraint.
    explicit Validator(const Json& schema);

    // Also refuses a text that is not JSON or that repeats a key.
    std::optional<Violation> check(std::string_view text) const;

    bool accepts(const Json& value) const;

private:
    std::shared_ptr<SurefootValidator> validator_;
};

}  // namespace surefoot
