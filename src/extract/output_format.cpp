#include "extract/output_format.h"

#include <algorithm>
#include <set>
#include <utility>

#include <fmt/format.h>

#include "base/json.h"
#include "base/text.h"
#include "base/utf8.h"
#include "extract/columns.h"
#include "extract/csv.h"

namespace surefoot::extract {
namespace {

using Kind = StoredLine::Kind;

constexpr std::string_view byte_order_mark = "\xEF\xBB\xBF";

// With its LF, if it has one.
std::optional<std::string> raw_line(std::istream& file) {
    std::string line;
    if (!std::getline(file, line)) return std::nullopt;
    return file.eof() ? line : line + "\n";
}

class JsonLines final : public OutputFormat {
public:
    std::string header(bool /*for_file*/) const override { return ""; }
    std::string line_of(const Outcome& outcome) const override { return json_line(outcome) + "\n"; }
    std::string key_of(const std::string& source) const override { return source; }

    std::optional<StoredLine> read(std::istream& file) const override {
        const std::optional<std::string> bytes = raw_line(file);
        if (!bytes) return std::nullopt;
        if (trim(*bytes).empty()) return StoredLine{Kind::Blank, *bytes};
        Json line;
        try {
            line = parse_json(*bytes, "the line");
        } catch (const Error&) {
            return StoredLine{bytes->ends_with('\n') ? Kind::Foreign : Kind::Torn, *bytes};
        }
        if (!line.is_object() || !line["source"].is_string()) return StoredLine{Kind::Foreign, *bytes};
        const Kind failure = line["error"].contains("code") ? Kind::Failure : Kind::Foreign;
        return StoredLine{line.contains("record") ? Kind::Record : failure, *bytes, line["source"]};
    }
};

class Csv final : public OutputFormat {
public:
    Csv(const Json& schema, bool extra_keys) : columns_(schema, extra_keys) {
        names_.emplace_back("source");
        std::set<std::string> taken{"source", "confidence", "error"};
        for (std::string name : columns_.names()) {
            while (!taken.insert(name).second) name.insert(0, "record.");
            names_.push_back(std::move(name));
        }
        names_.insert(names_.end(), {"confidence", "error"});
    }

    // Without the mark, Excel takes UTF-8 for the system's old encoding.
    std::string header(bool for_file) const override {
        Cells cells(names_.size());
        std::ranges::transform(names_, cells.begin(), text_cell);
        cells.front() = std::string(for_file ? byte_order_mark : "") + names_.front();
        return row_of(cells);
    }

    std::string line_of(const Outcome& outcome) const override {
        Cells cells(names_.size());
        cells.front() = text_cell(outcome.source);
        if (outcome.error) {
            cells.back() = text_cell(to_valid_utf8(outcome.error->what()));
            return row_of(cells);
        }
        std::ranges::transform(columns_.values_of(parse_json(outcome.record->json, "the record")), cells.begin() + 1,
                               cell_of);
        if (const std::vector<FieldDetail>& fields = outcome.record->fields; !fields.empty()) {
            cells[cells.size() - 2] =
                fmt::format("{:.4g}", std::ranges::min(fields, {}, &FieldDetail::confidence).confidence);
        }
        return row_of(cells);
    }

    std::string key_of(const std::string& source) const override { return inert(source); }

    std::optional<StoredLine> read(std::istream& file) const override {
        StoredLine line{Kind::Torn};
        RowReader reader(',');
        std::optional<Cells> cells;
        while (!cells) {
            const std::optional<std::string> bytes = raw_line(file);
            line.bytes += bytes.value_or("");
            if (line.bytes.empty()) return std::nullopt;
            if (!bytes || !bytes->ends_with('\n')) return line;
            cells = reader.push(std::string_view(*bytes).substr(0, bytes->size() - 1));
        }
        if (cells->empty()) {
            line.kind = Kind::Blank;
        } else if (std::ranges::equal(*cells, names_, {}, {}, inert)) {
            line.kind = Kind::Header;
        } else if (cells->size() != names_.size()) {
            line.kind = Kind::Foreign;
        } else {
            line.kind = cells->back().empty() ? Kind::Record : Kind::Failure;
            line.key = cells->front();
        }
        return line;
    }

private:
    static std::string row_of(const Cells& cells) { return fmt::format("{}\r\n", fmt::join(cells, ",")); }

    static std::string cell_of(const Json& value) {
        if (value.is_null()) return "";
        if (value.is_string()) return text_cell(value.get_ref<const std::string&>());
        return value.is_structured() ? text_cell(dump_spaced(value)) : dump_compact(value);
    }

    Columns columns_;
    Cells names_;
};

}  // namespace

std::unique_ptr<const OutputFormat> OutputFormat::named(const std::string& name, const Json& schema, bool extra_keys) {
    if (name == "jsonl") return std::make_unique<JsonLines>();
    if (name == "csv") return std::make_unique<Csv>(schema, extra_keys);
    throw Error(ErrorCode::InvalidInput, fmt::format("the format must be jsonl or csv, not \"{}\"", name));
}

}  // namespace surefoot::extract
