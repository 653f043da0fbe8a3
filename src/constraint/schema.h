// A JSON Schema, split into what the mask enforces and what is checked afterwards. It needs no model.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "base/json_fwd.h"
#include "constraint/source_text.h"

namespace surefoot {

struct Violation {
    std::string pointer;  // JSON pointer to the offending value
    std::string keyword;
    std::string message;    // one sentence that names both
    std::size_t begin = 0;  // the bytes of the checked text to write again
    std::size_t end = 0;
};

// {"pointer", "keyword", "message"}
Json json_of(const Violation& violation);

// A keyword that constrains something.
struct Enforcement {
    std::string pointer;  // JSON pointer to its subschema
    std::string keyword;
    bool by_mask = true;  // if not, the mask enforces it in part at most, and it is checked afterwards
};

// How much a description of a schema says, from most to least.
enum class Detail : std::uint8_t { Full, Types, Names };

// How an answer is written. Only the mask follows these; check() judges by the schema alone.
struct SchemaOptions {
    // Undeclared keys wherever the schema allows them. Otherwise an object that declares keys gets only those, unless
    // its schema asks for others or cannot be satisfied without.
    bool extra_keys = false;
    bool any_order = false;  // required keys too, as for a call's arguments
    bool quote = false;      // free strings are passages of `source`, unless their `x-quote` is false
    std::shared_ptr<const SourceText> source;
};

// Immutable, cheap to copy, and safe to share between threads.
class Schema {
public:
    // Throws InvalidConstraint for a broken schema or one that nothing satisfies, and TooLarge past a limit.
    // The most recently used schemas are kept, so making one again is cheap.
    explicit Schema(const Json& schema, const SchemaOptions& options = {});

    // For judging instances: the mask is never tighter than the schema. It also takes a schema that nothing satisfies,
    // whose lark() is empty.
    static Schema even_if_unsatisfiable(const Json& schema);

    // Why nothing satisfies the schema, or an empty text. Only contradictions in what the mask enforces are found.
    const std::string& contradiction() const;

    // A self-contained Lark expression that compiles and matches one instance, written with ", " and ": " and with no
    // whitespace around it. It may span several lines, and stands in a rule, not in a terminal.
    const std::string& lark() const;

    // For the model to read after "Answer with ". Empty if there is nothing to say, or too much at this detail.
    const std::string& description(Detail detail) const;

    // The listed strings, as JSON, that stand where free ones would be passages.
    const std::set<std::string>& quoted_choices() const;

    // Whether the mask alone enforces every keyword. Even then a text can fail check(), by repeating a key.
    bool exact() const;

    // Checks a JSON text against the original schema. Throws TooLarge if that is past the budget of work.
    std::optional<Violation> check(std::string_view text) const;

    std::vector<Enforcement> enforcement() const;

    // One sentence for each keyword that has no effect or looks misspelt.
    const std::vector<std::string>& warnings() const;

private:
    struct Compiled;
    Schema() = default;
    static Schema compile(const Json& schema, const SchemaOptions& options, bool for_judging);

    std::shared_ptr<const Compiled> compiled_;
    std::shared_ptr<const std::string> lark_;  // with what depends on the source
};

}  // namespace surefoot
