// What a model's metadata says about its architecture and vocabulary. A plain value, so tests can make one up.
#pragma once

#include <string>
#include <vector>

#include "base/token.h"

namespace surefoot {

struct ModelDescription {
    std::string architecture;
    bool recurrent = false;
    bool hybrid = false;
    std::string vocab_type;
    bool add_bos = false;
    Token bos = -1;
    bool add_eos = false;
    Token eos = -1;
    std::vector<std::string> token_texts;  // as the file spells them
};

}  // namespace surefoot
