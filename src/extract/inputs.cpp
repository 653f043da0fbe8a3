#include "extract/inputs.h"

#include <algorithm>
#include <system_error>
#include <utility>

#include <fmt/core.h>

#include "base/encoding.h"
#include "base/log.h"
#include "base/text.h"
#include "base/utf8.h"

namespace surefoot::extract {
namespace {

namespace fs = std::filesystem;

// Counting the rows of more would keep the first record waiting.
constexpr std::uintmax_t surveyed_bytes = std::uintmax_t{64} << 20;

Document unreadable(const fs::path& path, std::error_code cause) {
    const ErrorCode code = cause == std::errc::no_such_file_or_directory ? ErrorCode::NotFound : ErrorCode::Io;
    return {.source = path.string(),
            .error = Error(code, fmt::format("cannot read {}: {}", path.string(), cause.message()))};
}

bool looks_like_table(const fs::path& path) {
    const std::string extension = lower_case(path.extension().string());
    return extension == ".csv" || extension == ".tsv" || extension == ".jsonl" || extension == ".ndjson";
}

}  // namespace

Inputs::Inputs(InputOptions options, std::vector<std::string> excluded)
    : options_(std::move(options)), excluded_(std::move(excluded)) {
    if (options_.id_column && !options_.column) {
        throw Error(ErrorCode::InvalidInput, mention("id_column") + " needs " + mention("column"));
    }
    for (const auto& name : {options_.column, options_.id_column}) {
        if (name && trim(*name).empty()) throw Error(ErrorCode::InvalidInput, "the name of a column is empty");
    }
    if (!options_.encoding.empty()) options_.encoding = TextDecoder(options_.encoding).encoding();
}

void Inputs::add_path(const std::string& path) {
    if (path == "-") {
        if (added_.insert(path).second) entries_.push_back({{.source = path}, true});
        return;
    }
    // "./in/" and "in" give the same sources. Past a link, though, ".." is not the folder that it seems to be.
    const fs::path normal = contains(path, "..") || path == "./-" ? fs::path(path) : fs::path(path).lexically_normal();
    std::error_code cause;
    const fs::file_status status = fs::status(normal, cause);
    if (cause) {
        entries_.push_back({unreadable(normal, cause)});
    } else if (fs::is_directory(status)) {
        add_folder(normal);
    } else {
        const std::size_t before = entries_.size();
        add_file(normal);
        if (!options_.column && looks_like_table(normal) && entries_.size() > before) {
            log(LogLevel::Warning, path + " is read as one document; with a column named, each row would be one");
        }
    }
}

void Inputs::add_text(std::string source, std::string text) {
    entries_.push_back({{std::move(source), std::move(text)}});
}

void Inputs::add_file(const fs::path& path) {
    std::error_code ignored;
    const auto is_it = [&](const std::string& other) { return fs::equivalent(path, other, ignored); };
    if (std::ranges::any_of(excluded_, is_it) || !added_.insert(path.string()).second) return;
    entries_.push_back({{.source = path.string()}, true});
}

void Inputs::add_folder(const fs::path& folder) {
    std::error_code cause;
    // A link may lead back to a folder above it.
    const fs::path real = fs::canonical(folder, cause);
    if (!cause && !added_.insert(real.string()).second) return;
    std::vector<std::string> names;
    for (fs::directory_iterator entry(folder, cause), end; !cause && entry != end; entry.increment(cause)) {
        names.push_back(entry->path().filename().string());
    }
    if (cause) entries_.push_back({unreadable(folder, cause)});
    std::ranges::sort(names);
    for (const std::string& name : names) {
        if (name.starts_with('.')) continue;
        const fs::path path = folder == "." && name != "-" ? fs::path(name) : folder / name;
        const fs::file_status status = fs::status(path, cause);
        if (cause) {
            entries_.push_back({unreadable(path, cause)});
        } else if (fs::is_directory(status)) {
            add_folder(path);
        } else if (fs::is_regular_file(status)) {
            add_file(path);
        } else {
            const Error error(ErrorCode::Unsupported, path.string() + " is not a regular file");
            entries_.push_back({{.source = path.string(), .error = error}});
        }
    }
}

std::optional<std::size_t> Inputs::survey() const {
    std::size_t documents = 0;
    std::uintmax_t bytes = 0;
    std::vector<Error> failures;
    for (const auto& [document, is_file] : entries_) {
        if (document.error) failures.push_back(*document.error);
        if (!is_file || !options_.column) {
            ++documents;
            continue;
        }
        std::error_code not_regular;
        bytes += fs::file_size(document.source, not_regular);
        if (document.source == "-" || not_regular) return std::nullopt;
        std::unique_ptr<Table> table;
        try {
            table = Table::open(document.source, options_, {});
            if (bytes > surveyed_bytes) return std::nullopt;
            while (table->next()) ++documents;
        } catch (const Error& error) {
            if (!table) failures.push_back(error);
            ++documents;
        }
    }
    if (!failures.empty() && failures.size() == entries_.size()) throw Error(failures.front());
    return documents;
}

std::optional<Document> Inputs::read(const Waiting& waiting) {
    for (; !entries_.empty(); entries_.pop_front()) {
        auto& [document, is_file] = entries_.front();
        try {
            if (is_file && options_.column) {
                if (!table_) table_ = Table::open(document.source, options_, waiting);
                if (std::optional<Document> row = table_->next()) return row;
                table_.reset();
                continue;
            }
            if (is_file) document.text = read_document(document.source, options_.encoding, waiting);
        } catch (const Error& error) {
            table_.reset();
            document.error = error;
        }
        std::optional<Document> whole = std::move(document);
        entries_.pop_front();
        return whole;
    }
    return std::nullopt;
}

std::optional<Document> Inputs::next(const Waiting& waiting) {
    std::optional<Document> document = read(waiting);
    if (!document) return document;
    const std::string source = document->source = to_valid_utf8(document->source);
    std::size_t& uses = uses_[digest_of(source)];
    if (++uses == 1) return document;
    for (--uses; uses_.contains(digest_of(document->source));)
        document->source = fmt::format("{} ({})", source, ++uses);
    uses_[digest_of(document->source)] = 1;
    return document;
}

}  // namespace surefoot::extract
