// Where in a JSON text the output stands, with the keys and the value that lead there. It waits through prose for an
// opening bracket.
#pragma once

#include <string>
#include <vector>

#include "base/json_scanner.h"

namespace surefoot {

class JsonPlace {
public:
    using State = JsonScanner::State;

    // Returns true when the byte ends a string or scalar value, which is then still in word().
    bool step(char byte);

    State state() const { return scanner_.state(); }
    // The key or value being written, without its quote.
    const std::string& word() const { return word_; }
    // The key under which the present value lies, and the key written last at any depth.
    const std::string& key() const { return keys_.empty() ? last_key_ : keys_.back(); }
    const std::string& last_key() const { return last_key_; }
    std::string closers() const { return scanner_.closers(); }

private:
    JsonScanner scanner_{State::Outside};
    std::string word_;
    std::string last_key_;
    std::vector<std::string> keys_;  // one for each open object or array
};

}  // namespace surefoot
