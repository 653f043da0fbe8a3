// The cells of CSV: read by the csv-core crate, and written so that a spreadsheet never takes text for a formula.
#pragma once

#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

struct SurefootCsv;

namespace surefoot::extract {

using Cells = std::vector<std::string>;

class RowReader {
public:
    explicit RowReader(char separator);

    // Takes a line without its LF. Nothing while a quoted cell goes on; a blank line is a row without cells.
    std::optional<Cells> push(std::string_view line);

    bool inside_row() const { return inside_row_; }

private:
    std::unique_ptr<SurefootCsv, void (*)(SurefootCsv*)> reader_;
    bool inside_row_ = false;
};

// With an apostrophe before it, if it would start a formula.
std::string inert(std::string_view text);
// The inert text in quotes.
std::string text_cell(std::string_view text);

}  // namespace surefoot::extract
