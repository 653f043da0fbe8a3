// How outcomes are written, as JSONL or CSV, and how a file of them is read again.
#pragma once

#include <cstdint>
#include <istream>
#include <memory>
#include <optional>
#include <string>

#include "base/json_fwd.h"
#include "extract/outcome.h"

namespace surefoot::extract {

// A line of an output file. In CSV it may hold line ends.
struct StoredLine {
    enum class Kind : std::uint8_t {
        Record,
        Failure,
        Header,
        Blank,
        Torn,  // the file ends inside it
        Foreign,
    };

    Kind kind = Kind::Foreign;
    std::string bytes;
    std::string key;  // of its source
};

class OutputFormat {
public:
    // `name` is "jsonl" or "csv". Throws InvalidInput for another.
    static std::unique_ptr<const OutputFormat> named(const std::string& name, const Json& schema, bool extra_keys);

    virtual ~OutputFormat() = default;

    // What comes before the first line, which may be nothing. A file for a spreadsheet starts with a byte-order mark.
    virtual std::string header(bool for_file) const = 0;
    // With its line end. Throws Error for a record that the format cannot hold.
    virtual std::string line_of(const Outcome& outcome) const = 0;

    // Nothing at the end of the file.
    virtual std::optional<StoredLine> read(std::istream& file) const = 0;
    // The source as read() gives it back.
    virtual std::string key_of(const std::string& source) const = 0;
};

}  // namespace surefoot::extract
