#include "extract/output_file.h"

#include <fcntl.h>
#include <sys/file.h>

#include <algorithm>
#include <cerrno>
#include <fstream>
#include <sstream>
#include <system_error>

#include <fmt/core.h>

#include "base/json.h"
#include "base/log.h"

namespace surefoot::extract {
namespace {

constexpr int journal_version = 1;
constexpr const char* other_file_cure = "write to another file, or remove this one to start afresh";

void check_write(bool succeeded, const std::string& name) {
    if (succeeded) return;
    throw Error(ErrorCode::Io, fmt::format("cannot write {}: {}", name, std::generic_category().message(errno)));
}

Descriptor open_to_append(const std::filesystem::path& path, const std::string& name, int flags = 0) {
    Descriptor file(open(path.c_str(), O_RDWR | O_CREAT | O_APPEND | O_CLOEXEC | flags, 0666));
    check_write(file.is_open(), name);
    return file;
}

void append(const Descriptor& file, std::string_view bytes, const std::string& name) {
    while (!bytes.empty()) {
        const ssize_t written = ::write(file.get(), bytes.data(), bytes.size());
        check_write(written >= 0 || errno == EINTR, name);
        bytes.remove_prefix(static_cast<std::size_t>(std::max<ssize_t>(written, 0)));
    }
}

std::filesystem::path hidden_beside(const std::filesystem::path& file, const char* ending) {
    return file.parent_path() / ("." + file.filename().string() + ending);
}

// The journal need not repeat a schema or a system message.
Json digests_of(const Json& settings) {
    Json digests = Json::object();
    for (const auto& setting : settings.items()) {
        digests[setting.key()] = fmt::format("{:016x}", digest_of(dump_compact(setting.value())));
    }
    return digests;
}

}  // namespace

OutputFile::OutputFile(const std::string& path, const OutputFormat& format, const Json& settings)
    : name_(path), format_(format) {
    std::error_code ignored;
    const std::filesystem::file_status status = std::filesystem::status(path, ignored);
    path_ = std::filesystem::weakly_canonical(std::filesystem::absolute(path, ignored), ignored);
    if ((exists(status) && !is_regular_file(status)) || !path_.has_filename()) {
        throw Error(ErrorCode::InvalidInput, fmt::format("the output must be a regular file, and \"{}\" is not", path));
    }
    journal_path_ = hidden_beside(path_, ".resume");
    lock();
    try {
        file_ = open_to_append(path_, name_);
        read_records();
        read_journal(digests_of(settings));
    } catch (const Error&) {
        if (std::filesystem::is_empty(journal_path_, ignored)) std::filesystem::remove(journal_path_, ignored);
        throw;
    }
    if (lacks_line_end_) append(file_, "\n", name_);
    arrange(earlier_lines());
}

// The output is replaced now and then, so the lock is on the journal.
void OutputFile::lock() {
    journal_ = open_to_append(journal_path_, name_, O_NOFOLLOW);
    if (flock(journal_.get(), LOCK_EX | LOCK_NB) == 0) return;
    if (errno == EWOULDBLOCK) throw Error(ErrorCode::Busy, fmt::format("another extraction is writing {}", name_));
    log(LogLevel::Warning, fmt::format("{} cannot be locked, so run only one extraction on it at a time", name_));
}

void OutputFile::read_records() {
    const std::string header = format_.header(true);
    if (header.empty()) header_size_ = 0;
    const std::string opening = header.empty() ? R"({"source": ")" : header;
    bool follows_ours = false;
    std::ifstream file(path_, std::ios::binary);
    for (std::size_t number = 1; std::optional<StoredLine> line = format_.read(file); ++number) {
        const auto& [kind, bytes, key] = *line;
        Extent extent{size_, bytes.size()};
        if (kind == StoredLine::Kind::Header && number == 1) {
            header_size_ = bytes.size();
        } else if (kind == StoredLine::Kind::Record && header_size_) {
            // An editor may have dropped the last line end.
            lacks_line_end_ = !bytes.ends_with('\n');
            extent.size += lacks_line_end_ ? 1 : 0;
            earlier_[digest_of(key)] = {extent};
        } else if (kind == StoredLine::Kind::Failure && header_size_) {
            earlier_.erase(digest_of(key));
        } else if (kind != StoredLine::Kind::Blank) {
            const bool ours = follows_ours || opening.starts_with(bytes) || bytes.starts_with(opening);
            if (kind != StoredLine::Kind::Torn || !ours) {
                throw Error(ErrorCode::InvalidInput,
                            fmt::format("{} exists, and its row {} is not from this extraction; {}", name_, number,
                                        other_file_cure));
            }
        }
        follows_ours = follows_ours || kind != StoredLine::Kind::Blank;
        size_ += extent.size;
    }
    if (!file.eof()) throw Error(ErrorCode::Io, "cannot read " + name_);
}

void OutputFile::read_journal(const Json& settings) {
    std::ifstream journal(journal_path_);
    std::string line;
    std::getline(journal, line);
    const Json head = Json::parse(line, nullptr, false);
    if (earlier_.empty() || !head.contains("settings")) {
        if (!earlier_.empty()) {
            log(LogLevel::Warning, fmt::format("{} has lost its journal, so its {} records are kept without a check "
                                               "that the schema, the options and their documents are the same",
                                               name_, earlier_.size()));
        }
        check_write(ftruncate(journal_.get(), 0) == 0, name_);
        append(journal_, dump_spaced({{"version", journal_version}, {"settings", settings}}) + "\n", name_);
        return;
    }
    if (head.value("version", Json()) != journal_version) {
        throw Error(ErrorCode::Unsupported, fmt::format("a later surefoot wrote {}; {}", name_, other_file_cure));
    }
    // A setting that the journal does not know is from a later release than the journal.
    for (const auto& setting : head["settings"].items()) {
        if (settings.value(setting.key(), setting.value()) == setting.value()) continue;
        throw Error(ErrorCode::InvalidInput, fmt::format("{} holds records that were extracted with another {}; {}",
                                                         name_, setting.key(), other_file_cure));
    }
    while (!journal.eof() && std::getline(journal, line) && !journal.eof()) {
        Digest source = 0;
        Digest text = 0;
        std::istringstream(line) >> std::hex >> source >> text;
        if (const auto found = earlier_.find(source); found != earlier_.end()) found->second.text = text;
    }
    if (!line.empty()) append(journal_, "\n", name_);
}

bool OutputFile::has(const std::string& source, std::optional<Digest> text) const {
    const auto found = earlier_.find(key_of(source));
    return found != earlier_.end() && (!text || !found->second.text || found->second.text == text);
}

void OutputFile::note(Digest source, Digest text) {
    append(journal_, fmt::format("{:016x} {:016x}\n", source, text), name_);
}

void OutputFile::keep(const std::string& source, std::optional<Digest> text) {
    Earlier& earlier = earlier_.at(key_of(source));
    earlier.came_up = true;
    order_.push_back(earlier.line);
    if (text && !earlier.text) note(key_of(source), *text);
}

void OutputFile::write(const std::string& source, std::optional<Digest> text, const std::string& line) {
    append(file_, line, name_);
    order_.push_back({size_, line.size()});
    size_ += line.size();
    if (const auto found = earlier_.find(key_of(source)); found != earlier_.end()) found->second.came_up = true;
    if (text) note(key_of(source), *text);
}

void OutputFile::finish() {
    std::vector<Extent*> lines = earlier_lines();
    for (Extent& line : order_) lines.push_back(&line);
    arrange(lines);
    check_write(fsync(file_.get()) == 0, name_);
    journal_.reset();
}

std::vector<OutputFile::Extent*> OutputFile::earlier_lines() {
    std::vector<Extent*> lines;
    for (auto& [source, earlier] : earlier_) {
        if (!earlier.came_up) lines.push_back(&earlier.line);
    }
    std::ranges::sort(lines, {}, &Extent::offset);
    return lines;
}

// Makes the file its header and these lines. Unless they are in their places, a new file takes its place in one step.
void OutputFile::arrange(const std::vector<Extent*>& lines) {
    std::uint64_t end = header_size_.value_or(0);
    const auto follows = [&](const Extent* line) { return std::exchange(end, end + line->size) == line->offset; };
    const std::string header = format_.header(true);
    if (std::ranges::all_of(lines, follows)) {
        if (end < size_) check_write(ftruncate(file_.get(), static_cast<off_t>(end)) == 0, name_);
        if (!header_size_) {
            append(file_, header, name_);
            header_size_ = end = header.size();
        }
        size_ = end;
        return;
    }

    const std::filesystem::path draft_path = hidden_beside(path_, ".new");
    Descriptor draft = open_to_append(draft_path, name_, O_TRUNC | O_NOFOLLOW);
    std::error_code ignored;
    std::filesystem::permissions(draft_path, std::filesystem::status(path_, ignored).permissions(), ignored);
    append(draft, header, name_);
    header_size_ = size_ = header.size();
    for (Extent* line : lines) {
        std::string bytes(line->size, '\0');
        if (pread(file_.get(), bytes.data(), bytes.size(), static_cast<off_t>(line->offset)) != std::ssize(bytes)) {
            throw Error(ErrorCode::Io, fmt::format("{} was changed during the extraction; run it again", name_));
        }
        append(draft, bytes, name_);
        line->offset = std::exchange(size_, size_ + line->size);
    }
    check_write(fsync(draft.get()) == 0 && rename(draft_path.c_str(), path_.c_str()) == 0, name_);
    file_ = std::move(draft);
}

}  // namespace surefoot::extract
