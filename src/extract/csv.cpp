#include "extract/csv.h"

#include <algorithm>
#include <array>

#include "base/json.h"
#include "base/text.h"
#include "extract/glue.h"

namespace surefoot::extract {

RowReader::RowReader(char separator)
    : reader_(surefoot_csv_new(static_cast<unsigned char>(separator)), surefoot_csv_free) {}

std::optional<Cells> RowReader::push(std::string_view line) {
    if (!inside_row_ && trim(line).empty()) return Cells();
    const std::string whole = std::string(line) + "\n";
    const std::unique_ptr<char, void (*)(char*)> cells(surefoot_csv_push(reader_.get(), whole.data(), whole.size()),
                                                       surefoot_text_free);
    inside_row_ = !cells;
    if (!cells) return std::nullopt;
    return Json::parse(cells.get()).get<Cells>();
}

std::string inert(std::string_view text) {
    // Some spreadsheets skip blanks first, and some take the full-width signs too.
    constexpr auto signs = std::to_array<std::string_view>({"=", "+", "-", "@", "＝", "＋", "－", "＠"});
    const bool is_formula = text.starts_with('\t') || text.starts_with('\r') ||
                            std::ranges::any_of(signs, [&](auto sign) { return trim_left(text).starts_with(sign); });
    return std::string(is_formula ? "'" : "").append(text);
}

std::string text_cell(std::string_view text) {
    std::string cell = "\"";
    for (const char byte : inert(text)) cell.append(byte == '"' ? 2 : 1, byte);
    return cell + '"';
}

}  // namespace surefoot::extract
