// Makes one record of those that the overlapping parts of a document gave. docs/extract.md states the rules.
#pragma once

#include <vector>

#include "constraint/schema.h"
#include "extract/outcome.h"

namespace surefoot::extract {

struct PartRecord {
    Record record;
    Span range;  // of the part in the document
};

// The parts are in their order. Throws InvalidAnswer if the result cannot be made to satisfy the schema.
Record merge(const std::vector<PartRecord>& parts, const Schema& schema);

}  // namespace surefoot::extract
