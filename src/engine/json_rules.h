// What is asked of an answer that is one JSON value, beyond its schema.
#pragma once

#include <memory>
#include <set>
#include <string>

#include "constraint/source_text.h"

namespace surefoot {

struct JsonRules {
    std::shared_ptr<const SourceText> source;  // may be null
    bool quoted = false;                       // its free strings are passages of the source

    bool null_guesses = false;             // a value that the model only guessed gives way to null; needs a source
    std::string schema_text;               // in lower case, for the words that it offers
    std::set<std::string> quoted_choices;  // as Schema gives them
    bool close = false;                    // an answer that is cut short still parses
    bool details = false;                  // a complete answer comes with a FieldDetail for each value
};

}  // namespace surefoot
