// Tokenizes a rendered prompt so that only the template's own markers become control tokens.
//
// What users wrote is shielded before the template sees it: a noncharacter is put inside each spelling of a control
// token, and taken out again while encoding. That survives whatever the template does to the text.
#pragma once

#include <string>
#include <string_view>

#include "base/json_fwd.h"
#include "model/vocabulary.h"

namespace surefoot {

std::string shield(std::string_view text, const Vocabulary& vocabulary);
// Every string and key inside.
Json shield_json(const Json& value, const Vocabulary& vocabulary);

// JSON in which everything but ASCII has been escaped, with its shields as they were.
std::string with_shields_unescaped(std::string json);

// Spellings of control tokens that are not shielded become those tokens. BOS is added once, if the model wants it.
Tokens encode_markup(std::string_view text, const Vocabulary& vocabulary);
// The same without BOS, for text that continues a prompt. `at_start` is as for Vocabulary::Encoder.
Tokens encode_more_markup(std::string_view text, const Vocabulary& vocabulary, bool at_start);

}  // namespace surefoot
