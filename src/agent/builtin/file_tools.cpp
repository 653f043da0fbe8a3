#include "agent/builtin/file_tools.h"

#include <fnmatch.h>

#include <algorithm>
#include <optional>
#include <string_view>
#include <utility>
#include <vector>

#include <fmt/core.h>

#include "agent/builtin/document.h"
#include "agent/builtin/line_pattern.h"
#include "base/diff.h"
#include "base/error.h"
#include "base/stopwatch.h"
#include "base/text.h"
#include "base/utf8.h"

namespace surefoot::agent {
namespace {

constexpr std::size_t file_mebibytes = 32;
constexpr std::size_t file_bytes = file_mebibytes << 20;
constexpr std::size_t probe_bytes = 4096;  // enough to tell most binary files
constexpr std::size_t excerpt_bytes = 240;
constexpr double walk_ms = 20000;
constexpr double poll_ms = 20;

struct TextFile {
    Document document;
    bool whole = true;
};

// Nothing for a binary file.
std::optional<TextFile> load(const Workspace& workspace, const std::string& path) {
    std::string bytes = workspace.read(path, probe_bytes);
    if (bytes.size() == probe_bytes) {
        const bool may_be_utf16 = bytes.starts_with('\xFF') || bytes.starts_with('\xFE');
        if (bytes.find('\0') != std::string::npos && !may_be_utf16) return std::nullopt;
        bytes = workspace.read(path, file_bytes + 1);
    }
    const bool whole = bytes.size() <= file_bytes;
    if (!whole) bytes.pop_back();
    std::optional<Document> document = Document::decode(std::move(bytes));
    if (!document) return std::nullopt;
    return TextFile{std::move(*document), whole};
}

TextFile load_text(const Workspace& workspace, const std::string& path) {
    std::optional<TextFile> file = load(workspace, path);
    if (!file) throw Error(ErrorCode::InvalidInput, fmt::format("\"{}\" is a binary file", path));
    return std::move(*file);
}

// `at`, or the start of the character that it is in.
std::size_t character_start(std::string_view text, std::size_t at) {
    if (at >= text.size()) return text.size();
    for (int back = 0; back < 3 && at > 0 && continues_character(text[at]); ++back) --at;
    return at;
}

// Removes the first line from `text`, and returns it without its end.
std::string_view take_line(std::string_view& text) {
    const std::string_view line = text.substr(0, text.find('\n'));
    text.remove_prefix(std::min(line.size() + 1, text.size()));
    return line;
}

std::size_t lines_in(std::string_view text) {
    return static_cast<std::size_t>(std::ranges::count(text, '\n')) + (text.empty() || text.ends_with('\n') ? 0 : 1);
}

std::string excerpt(std::string_view line, std::size_t around) {
    line = trim_right(line);
    if (line.size() <= excerpt_bytes) return std::string(line);
    const std::size_t begin = character_start(line, around - std::min(around, excerpt_bytes / 4));
    const std::size_t end = character_start(line, begin + excerpt_bytes);
    return fmt::format("{}{}{}", begin > 0 ? "..." : "", line.substr(begin, end - begin),
                       end < line.size() ? "..." : "");
}

// One page of the results of a walk, and the reasons to end that walk.
class Listing {
public:
    Listing(std::size_t skip, const Cancelled& cancelled) : skip_(skip), cancelled_(cancelled) {}

    void add(std::string_view bytes) {
        const std::string line = to_valid_utf8(bytes);
        full_ = full_ || (!text_.empty() && text_.size() + line.size() >= page_bytes);
        if (!full_ && ++count_ > skip_) text_ += line + "\n";
    }

    bool wants_more() {
        const double now = clock_.ms();
        if (now >= next_poll_) {
            if (cancelled_()) throw Error(ErrorCode::Busy, "the call was cancelled");
            next_poll_ = now + poll_ms;
        }
        return !full_ && now < walk_ms;
    }

    std::string finish(bool whole, std::string_view if_empty) const {
        const std::string text = text_.empty() ? fmt::format("[{}]\n", count_ > 0 ? "No more" : if_empty) : text_;
        if (full_) return text + fmt::format("[For more, call again with skip {}]\n", count_);
        return whole ? text : text + "[Not everything could be looked at: try a narrower path]\n";
    }

private:
    std::size_t skip_;
    const Cancelled& cancelled_;
    Stopwatch clock_;
    double next_poll_ = 0;
    std::string text_;
    std::size_t count_ = 0;
    bool full_ = false;
};

// fnmatch, and one list of alternatives as in *.{txt,md}.
bool name_matches(const std::string& pattern, const std::string& name) {
    const auto matches = [&](const std::string& plain) { return fnmatch(plain.c_str(), name.c_str(), 0) == 0; };
    const std::size_t open = pattern.find('{');
    const std::size_t close = pattern.find('}', open);
    for (std::size_t at = open, end = 0; close != std::string::npos && at < close; at = end) {
        end = std::min(pattern.find(',', at + 1), close);
        if (matches(pattern.substr(0, open) + pattern.substr(at + 1, end - at - 1) + pattern.substr(close + 1)))
            return true;
    }
    return matches(pattern);
}

// Matches the last names of a path. "**" stands for any number of names, even none.
class Glob {
public:
    explicit Glob(const std::filesystem::path& pattern) {
        for (const auto& part : pattern.relative_path()) {
            if (!part.empty() && part != ".") parts_.push_back(part);
        }
    }

    bool matches(const std::filesystem::path& path) const {
        const std::vector<std::string> names(path.begin(), path.end());
        // Whether the parts so far match the first n names. Any names may come before the first part.
        std::vector<bool> reached(names.size() + 1, true);
        for (const std::string& part : parts_) {
            std::vector<bool> next{part == "**" && reached[0]};
            for (std::size_t n = 0; n < names.size(); ++n) {
                next.push_back(part == "**" ? next[n] || reached[n + 1] : reached[n] && name_matches(part, names[n]));
            }
            reached = std::move(next);
        }
        return reached.back();
    }

private:
    std::vector<std::string> parts_;
};

// Adds the file's matching lines. Returns false if some of its text was not searched.
bool search_file(const TextFile& file, const std::string& path, const LinePattern& pattern, Listing& listing) {
    bool whole = file.whole;
    std::string_view rest = file.document.text();
    for (std::size_t number = 1; !rest.empty() && listing.wants_more(); ++number) {
        const std::string_view line = take_line(rest);
        if (const auto at = pattern.find(line)) {
            listing.add(fmt::format("{}:{}: {}", path, number, excerpt(line, *at)));
        } else if (pattern.is_regex() && line.size() > LinePattern::regex_line_bytes) {
            whole = false;
        }
    }
    return whole;
}

}  // namespace

std::string read_file(const Workspace& workspace, const std::string& path, std::size_t line, std::size_t column) {
    const TextFile file = load_text(workspace, path);
    std::string_view rest = file.document.text();
    if (rest.empty()) return "[The file is empty]";
    const std::size_t lines = lines_in(rest);
    const std::string limit = file.whole ? "" : fmt::format(" in the first {} MiB, which is the limit", file_mebibytes);
    if (line > lines) throw Error(ErrorCode::InvalidInput, fmt::format("there are only {} lines{}", lines, limit));
    for (std::size_t i = 1; i < line; ++i) take_line(rest);
    for (std::size_t i = 1; i < column; ++i) {
        if (rest.empty() || rest.starts_with('\n')) {
            throw Error(ErrorCode::InvalidInput, fmt::format("line {} has only {} characters", line, i - 1));
        }
        rest.remove_prefix(1);
        while (!rest.empty() && continues_character(rest.front())) rest.remove_prefix(1);
    }

    std::string_view page = rest.substr(0, character_start(rest, page_bytes));
    // A byte that is not UTF-8 will become three.
    if (to_valid_utf8(page).size() > page_bytes) page = page.substr(0, character_start(page, page_bytes / 3));
    if (page.size() == rest.size()) {
        return file.whole ? std::string(page) : fmt::format("{}\n[That is all{}]", page, limit);
    }
    if (const std::size_t end = page.rfind('\n'); end != std::string_view::npos) {
        page = page.substr(0, end + 1);
        return fmt::format("{}[There are {} lines{}. For more, call again with line {}]", page, lines, limit,
                           line + lines_in(page));
    }
    return fmt::format("{}\n[For more, call again with line {} and column {}]", page, line,
                       column + characters_in(page));
}

std::string write_file(const Workspace& workspace, const std::string& path, const std::string& content) {
    workspace.write(path, content);
    return fmt::format("Wrote {} bytes to {}", content.size(), path);
}

std::string edit_file(const Workspace& workspace, const std::string& path, const std::string& old_text,
                      const std::string& new_text) {
    if (old_text == new_text) throw Error(ErrorCode::InvalidInput, "new_text is the same as old_text; nothing changed");
    const TextFile file = load_text(workspace, path);
    if (!file.whole) throw Error(ErrorCode::TooLarge, fmt::format("\"{}\" is over {} MiB", path, file_mebibytes));
    workspace.write(path, file.document.replaced(old_text, new_text));
    return "Edited " + path;
}

std::string preview_write(const Workspace& workspace, const std::string& path, const std::string& content) {
    try {
        return diff_hunks(to_valid_utf8(load_text(workspace, path).document.text()), content);
    } catch (const Error& error) {
        if (error.code() != ErrorCode::NotFound) throw;
        return diff_hunks("", content);
    }
}

std::string preview_edit(const Workspace& workspace, const std::string& path, const std::string& old_text,
                         const std::string& new_text) {
    const Document before = load_text(workspace, path).document;
    const std::optional<Document> after = Document::decode(before.replaced(old_text, new_text));
    return after ? diff_hunks(to_valid_utf8(before.text()), to_valid_utf8(after->text())) : "";
}

std::string list_files(const Workspace& workspace, const FileQuery& query, const Cancelled& cancelled) {
    const Glob glob(query.pattern);
    const bool deep = !query.pattern.empty();
    Listing listing(query.skip, cancelled);
    const bool whole = workspace.walk(query.path, deep, [&](const Workspace::Entry& entry) {
        if (glob.matches(entry.path)) listing.add(entry.path + (entry.is_folder ? "/" : ""));
        return listing.wants_more();
    });
    return listing.finish(whole, deep ? "No name matches" : "The folder is empty");
}

std::string search_files(const Workspace& workspace, const FileQuery& query, const Cancelled& cancelled) {
    const LinePattern pattern(query.pattern);
    Listing listing(query.skip, cancelled);
    std::size_t missed = 0;
    std::string example;
    const bool whole = workspace.walk(query.path, true, [&](const Workspace::Entry& entry) {
        std::optional<TextFile> file;
        bool readable = true;
        try {
            if (entry.is_file) file = load(workspace, entry.path);
        } catch (const Error&) {
            readable = false;
        }
        if (!readable || (file && !search_file(*file, entry.path, pattern, listing))) {
            ++missed;
            example = excerpt(entry.path, 0);
        }
        return listing.wants_more();
    });
    std::string text = listing.finish(whole, "No line matches");
    if (missed > 0)
        text += fmt::format("[Files too large or unreadable to search whole: {}, as {}]\n", missed, example);
    if (!pattern.fault().empty()) text += fmt::format("[Taken as plain text, not as a regex: {}]\n", pattern.fault());
    return text;
}

}  // namespace surefoot::agent
