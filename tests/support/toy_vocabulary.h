// A small vocabulary with a longest-match encoder, for tests that need no model file.
#pragma once

#include <memory>
#include <string>
#include <vector>

#include "model/vocabulary.h"

namespace surefoot::testing {

inline constexpr Token toy_end = 256;

// Ids 0 to 255 are the bytes and 256 is <|im_end|>, which ends generation. Then come <|im_start|> and the further
// `controls`, some common JSON pieces, and the further `pieces`.
std::shared_ptr<const Vocabulary> toy_vocabulary(const std::vector<std::string>& pieces = {},
                                                 const std::vector<std::string>& controls = {});

// The same with further entries of any kind, which come last. The first of them that ends generation is EOS.
std::shared_ptr<const Vocabulary> toy_vocabulary_with(const std::vector<Vocabulary::Entry>& more);

}  // namespace surefoot::testing
