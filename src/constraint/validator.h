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
    // Takes a schema in standard spelling. Throws InvalidConstraint or TooLarge. `subschemas` is how many it has, and
    // `reference_depth` how many of them apply to one value, one inside the other: the crate recurses along both.
    explicit Validator(const Json& schema, std::size_t subschemas = 1, std::size_t reference_depth = 1);

    // Also refuses a text that is not JSON or that repeats a key. Throws TooLarge past its budget of work.
    std::optional<Violation> check(std::string_view text) const;

    // Takes its work from `budget`, and throws TooLarge if that runs out.
    bool accepts(const Json& value, std::size_t& budget) const;

private:
    std::shared_ptr<SurefootValidator> validator_;
    std::size_t reference_depth_;
};

}  // namespace surefoot
