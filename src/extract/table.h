// The documents in one column of a CSV or JSONL file, read row by row.
#pragma once

#include <cstddef>
#include <memory>
#include <optional>
#include <string>

#include "extract/document.h"

namespace surefoot::extract {

struct InputOptions {
    std::optional<std::string> column;     // with it, every input is a table, and each row a document
    std::optional<std::string> id_column;  // names a row, in place of its number
    std::string encoding;                  // of files without a byte-order mark; empty for UTF-8
};

class Table {
public:
    // Reads as far as the header. Throws Error, as when it lacks the column.
    static std::unique_ptr<Table> open(const std::string& path, const InputOptions& options, const Waiting& waiting);

    virtual ~Table() = default;

    // The source is PATH#ID, or PATH#N for the Nth row that is not blank. A bad row is a document with an error;
    // what is thrown ends the table.
    virtual std::optional<Document> next() = 0;
};

}  // namespace surefoot::extract
