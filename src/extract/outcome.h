// What comes of one document: a record with its evidence, or an error.
#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <vector>

#include "base/error.h"
#include "chat/reply.h"

namespace surefoot::extract {

struct Record {
    std::string json;                 // on one line, and valid under the schema
    std::vector<FieldDetail> fields;  // spans count the code points of the whole document
    std::size_t parts = 1;            // in which the document was read
};

struct Outcome {
    std::string source;
    std::optional<Record> record;  // exactly one of these two
    std::optional<Error> error;
};

// {"source", "record", "fields"} or {"source", "error"}, without a line end.
std::string json_line(const Outcome& outcome);

}  // namespace surefoot::extract
