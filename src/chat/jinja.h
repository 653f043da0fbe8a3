// A parsed Jinja template, run by llama.cpp's engine. Safe to share between threads.
#pragma once

#include <memory>
#include <string>

#include "base/json_fwd.h"

namespace surefoot {

// Both functions throw InvalidInput with the template's own complaint.
class Jinja {
public:
    explicit Jinja(const std::string& source);

    std::string render(const Json& variables) const;

private:
    struct Program;
    std::shared_ptr<const Program> program_;
};

}  // namespace surefoot
