#include "extract/table.h"

#include <algorithm>
#include <array>
#include <filesystem>
#include <utility>
#include <vector>

#include <fmt/format.h>

#include "base/json.h"
#include "base/log.h"
#include "base/text.h"
#include "base/text_file.h"
#include "extract/csv.h"

namespace surefoot::extract {
namespace {

// Titles and an export's details may stand above the header.
constexpr std::size_t header_lines = 100;
constexpr std::size_t names_listed = 20;
// The first suits a table of one column, in which nobody quotes a comma.
constexpr std::array<char, 5> separators{'\x1F', ',', ';', '\t', '|'};

struct Line {
    std::string text;
    std::optional<Error> fault;
};

// A table's lines. The first that is not blank can be looked at before they are taken.
class Lines {
public:
    Lines(const std::string& path, const std::string& encoding, const Waiting& waiting)
        : path_(path), name_(path == "-" ? "standard input" : path), reader_(ByteReader(path, waiting), encoding) {
        do {
            first_ = read();
        } while (first_ && trim(first_->text).empty());
        if (!first_) throw Error(ErrorCode::InvalidInput, name_ + " is empty");
    }

    std::string_view first() const { return trim(first_->text); }
    std::optional<Line> next() { return first_ ? std::exchange(first_, std::nullopt) : read(); }

    std::size_t number() const { return reader_.line_number(); }
    const std::string& name() const { return name_; }
    std::string source(std::string_view id) const { return fmt::format("{}#{}", path_, id); }

private:
    std::optional<Line> read() {
        std::optional<Error> fault;
        std::optional<std::string> text = reader_.next(fault);
        if (!text) return std::nullopt;
        return Line{std::move(*text), fault ? std::optional(with_encoding_hint(*fault)) : std::nullopt};
    }

    std::string path_;
    std::string name_;
    LineReader reader_;
    std::optional<Line> first_;
};

std::string listed(Cells names) {
    const bool more = names.size() > names_listed;
    names.resize(std::min(names.size(), names_listed));
    for (std::string& name : names) name = dump_compact(trim(name).substr(0, 60));
    return fmt::format("{}{}", fmt::join(names, ", "), more ? " and more" : "");
}

// The places of the names that are `wanted`, or else of those that differ from it only in case.
std::vector<std::size_t> places_of(const Cells& names, std::string_view wanted) {
    std::vector<std::size_t> exact;
    std::vector<std::size_t> alike;
    for (std::size_t at = 0; at < names.size(); ++at) {
        if (trim(names[at]) == trim(wanted)) exact.push_back(at);
        if (lower_case(trim(names[at])) == lower_case(trim(wanted))) alike.push_back(at);
    }
    return exact.empty() ? alike : exact;
}

// Up to the last cell that is not blank.
std::size_t width_of(const Cells& cells) {
    std::size_t width = cells.size();
    while (width > 0 && trim(cells[width - 1]).empty()) --width;
    return width;
}

Error no_text(std::string_view column, const std::string& place) {
    return {ErrorCode::InvalidInput, fmt::format("\"{}\" in {} is empty", trim(column), place)};
}

class CsvTable final : public Table {
public:
    CsvTable(Lines lines, const InputOptions& options) : lines_(std::move(lines)) {
        find_header(*options.column);
        text_column_ = place_in_header(*options.column);
        if (options.id_column) id_column_ = place_in_header(*options.id_column);
        padded_ = header_.size() > 1 && std::all_of(header_.begin() + 1, header_.end(),
                                                    [](const auto& name) { return name.starts_with(' '); });
    }

    std::optional<Document> next() override {
        Document document;
        std::optional<Cells> cells;
        std::size_t first_line = 0;
        std::size_t quotes = 0;
        while (!cells || width_of(*cells) == 0) {
            const std::optional<Line> line = lines_.next();
            if (!line && !rows_->inside_row()) return std::nullopt;
            if (!line) throw unclosed(first_line, "the end");
            if (!rows_->inside_row()) {
                first_line = lines_.number();
                quotes = 0;
            }
            if (!document.error) document.error = line->fault;
            quotes += static_cast<std::size_t>(std::ranges::count(line->text, '"'));
            cells = rows_->push(line->text);
        }
        // The reader takes any later quote for the missing one, and the rows between for text.
        if (lines_.number() > first_line && quotes % 2 == 1) {
            document.error = unclosed(first_line, fmt::format("line {}", lines_.number()));
        } else if (width_of(*cells) > header_.size() || cells->size() <= text_column_) {
            document.error = Error(ErrorCode::InvalidInput,
                                   fmt::format("the header of {} has {} cells, but line {} has {}; a text that holds "
                                               "the separator needs quotes",
                                               lines_.name(), header_.size(), first_line, cells->size()));
        }
        cells->resize(header_.size());
        const std::string number = std::to_string(++count_);
        const std::string_view id = trim(id_column_ ? (*cells)[*id_column_] : number);
        document.source = id.empty() ? lines_.source("row " + number) : lines_.source(id);
        document.text = std::move((*cells)[text_column_]);
        if (padded_ && document.text.starts_with(' ')) document.text.erase(0, 1);
        if (!document.error && trim(document.text).empty()) {
            document.error = no_text(header_[text_column_], fmt::format("line {} of {}", first_line, lines_.name()));
        }
        return document;
    }

private:
    // The header is the first row that names the column, and the separator is the one under which it does.
    void find_header(const std::string& column) {
        std::vector<RowReader> readers(separators.begin(), separators.end());
        Cells widest;
        std::optional<Error> fault;
        for (std::optional<Line> line; lines_.number() <= header_lines && (line = lines_.next());) {
            if (!fault) fault = line->fault;
            const std::size_t width_above = width_of(widest);
            for (RowReader& reader : readers) {
                const Cells cells = reader.push(line->text).value_or(Cells());
                if (width_of(cells) > width_of(widest)) widest = cells;
                if (cells.size() <= header_.size() || places_of(cells, column).empty()) continue;
                header_ = cells;
                rows_ = std::move(reader);
            }
            if (!rows_) continue;
            if (width_above >= width_of(header_)) {
                log(LogLevel::Warning, fmt::format("line {} of {} is taken as its header; the rows above are left out",
                                                   lines_.number(), lines_.name()));
            }
            return;
        }
        throw fault ? *fault : lacking(column, widest);
    }

    std::size_t place_in_header(const std::string& column) const {
        const std::vector<std::size_t> places = places_of(header_, column);
        if (places.empty()) throw lacking(column, header_);
        if (places.size() == 1) return places.front();
        throw Error(ErrorCode::InvalidInput, fmt::format("{} has {} columns named \"{}\"; rename all but one",
                                                         lines_.name(), places.size(), column));
    }

    Error lacking(const std::string& column, const Cells& names) const {
        return {ErrorCode::InvalidInput,
                fmt::format("{} has no column \"{}\"; it has {}", lines_.name(), column, listed(names))};
    }

    Error unclosed(std::size_t line, const std::string& end) const {
        return {ErrorCode::InvalidInput, fmt::format("a quote on line {} of {} is not closed, so the rows from there "
                                                     "to {} cannot be told apart",
                                                     line, lines_.name(), end)};
    }

    Lines lines_;
    std::optional<RowReader> rows_;
    Cells header_;
    std::size_t text_column_ = 0;
    std::optional<std::size_t> id_column_;
    bool padded_ = false;  // a space follows each separator
    std::size_t count_ = 0;
};

// An object on each line, or one array of them.
class JsonTable final : public Table {
public:
    JsonTable(Lines lines, InputOptions options) : lines_(std::move(lines)), options_(std::move(options)) {
        if (!lines_.first().starts_with('[')) return;
        std::string text(lines_.number() - 1, '\n');
        while (const std::optional<Line> line = lines_.next()) {
            if (line->fault) throw Error(*line->fault);
            text += line->text + "\n";
            if (text.size() > file_mebibytes << 20) {
                throw Error(ErrorCode::TooLarge, fmt::format("{} is one array of over {} MiB; save it as JSON Lines",
                                                             lines_.name(), file_mebibytes));
            }
        }
        array_ = parse_json(text, lines_.name());
    }

    std::optional<Document> next() override {
        std::optional<Line> line;
        do {
            line = lines_.next();
        } while (line && trim(line->text).empty());
        if (!line && count_ >= array_.size()) return std::nullopt;

        const std::string number = std::to_string(++count_);
        const std::string place =
            fmt::format("{} {} of {}", line ? "line" : "item", line ? lines_.number() : count_, lines_.name());
        Document document{.source = lines_.source(options_.id_column ? "row " + number : number)};
        try {
            if (line && line->fault) throw Error(*line->fault);
            const Json row = line ? parse_json(line->text, place) : std::move(array_[count_ - 1]);
            if (options_.id_column) {
                const Json& id = member(row, *options_.id_column, place);
                document.source = lines_.source(id.is_string() ? id.get<std::string>() : dump_compact(id));
            }
            const Json& text = member(row, *options_.column, place);
            if (!text.is_string()) {
                throw Error(ErrorCode::InvalidInput, fmt::format("\"{}\" in {} must be a string, but is {}",
                                                                 *options_.column, place, text.type_name()));
            }
            document.text = text.get<std::string>();
            if (trim(document.text).empty()) throw no_text(*options_.column, place);
        } catch (const Error& error) {
            document.error = error;
        }
        return document;
    }

private:
    // `name` is a key or a JSON pointer.
    static const Json& member(const Json& row, const std::string& name, const std::string& place) {
        if (!row.is_object()) throw Error(ErrorCode::InvalidInput, place + " is not a JSON object");
        Cells keys;
        for (const auto& field : row.items()) keys.push_back(field.key());
        if (const auto places = places_of(keys, name); places.size() == 1) return row[keys[places.front()]];
        try {
            return row.at(Json::json_pointer(name));
        } catch (const Json::exception&) {
            throw Error(ErrorCode::InvalidInput, fmt::format("{} has no \"{}\"; it has {}", place, name,
                                                             keys.empty() ? "no keys" : listed(keys)));
        }
    }

    Lines lines_;
    InputOptions options_;
    Json array_;
    std::size_t count_ = 0;
};

}  // namespace

std::unique_ptr<Table> Table::open(const std::string& path, const InputOptions& options, const Waiting& waiting) {
    Lines lines(path, options.encoding, waiting);
    const std::string extension = lower_case(std::filesystem::path(path).extension().string());
    const bool named_csv = extension == ".csv" || extension == ".tsv";
    const bool named_json = extension == ".jsonl" || extension == ".ndjson" || extension == ".json";
    if (named_json || (!named_csv && (lines.first().starts_with('{') || lines.first().starts_with('[')))) {
        return std::make_unique<JsonTable>(std::move(lines), options);
    }
    return std::make_unique<CsvTable>(std::move(lines), options);
}

}  // namespace surefoot::extract
