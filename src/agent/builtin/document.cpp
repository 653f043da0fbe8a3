#include "agent/builtin/document.h"

#include <algorithm>
#include <cstring>
#include <utility>

#include <fmt/core.h>

#include "base/encoding.h"
#include "base/error.h"
#include "base/text.h"
#include "base/utf8.h"

namespace surefoot::agent {
namespace {

constexpr std::size_t none = std::string_view::npos;

bool is_crlf(std::string_view text, std::size_t at) {
    return text[at] == '\r' && text.substr(at + 1).starts_with('\n');
}

std::string with_line_ends(std::string_view text, std::string_view end) {
    std::string out;
    out.reserve(text.size());
    for (std::size_t at = 0; at < text.size(); ++at) {
        if (text[at] == '\n') {
            out += end;
        } else if (!is_crlf(text, at)) {
            out += text[at];
        }
    }
    return out;
}

// The offset in `text` of what is at `offset` once each CRLF has become LF.
std::size_t offset_with_cr(std::string_view text, std::size_t offset) {
    std::size_t at = 0;
    for (; offset > 0; --offset) at += is_crlf(text, at) ? 2 : 1;
    return at;
}

// How the line at `offset` ends, or else the one before it.
std::string_view line_end_at(std::string_view text, std::size_t offset) {
    const std::size_t at = std::min(text.find('\n', offset), text.rfind('\n'));
    if (at == none) return contains(text, "\r") ? "\r" : "\n";
    return at > 0 && text[at - 1] == '\r' ? "\r\n" : "\n";
}

// Unlike std::string's find, this is linear in the worst case.
std::size_t offset_of(std::string_view text, std::string_view part, std::size_t from) {
    const void* found = memmem(text.data() + from, text.size() - from, part.data(), part.size());
    return found == nullptr ? none : static_cast<std::size_t>(static_cast<const char*>(found) - text.data());
}

}  // namespace

std::optional<Document> Document::decode(std::string bytes) {
    Document document;
    const GuessedEncoding guess = guess_encoding(bytes);
    document.encoding_ = guess.name;
    document.mark_ = bytes.substr(0, guess.mark_bytes);
    // UTF-8 needs no conversion, and so a damaged character in it survives an edit.
    if (document.encoding_ == utf8) {
        bytes.erase(0, guess.mark_bytes);
    } else {
        std::string decoded = TextDecoder(document.encoding_).push(bytes, true);
        document.reversible_ = encode_text(decoded, document.encoding_) == bytes.substr(guess.mark_bytes);
        bytes = std::move(decoded);
    }
    if (bytes.find('\0') != none) return std::nullopt;
    document.text_ = with_line_ends(bytes, "\n");
    if (bytes.find('\n') == none) std::ranges::replace(document.text_, '\r', '\n');
    document.decoded_ = std::move(bytes);
    return document;
}

std::string Document::replaced(std::string_view before, std::string_view after) const {
    if (!reversible_) {
        throw Error(ErrorCode::InvalidInput,
                    fmt::format("the file is not clean {}, so an edit would change other bytes too", encoding_));
    }
    const std::string wanted = with_line_ends(before, "\n");
    if (wanted.empty()) throw Error(ErrorCode::InvalidInput, "old_text is empty; copy some text from the file");
    const std::size_t first = offset_of(text_, wanted, 0);
    if (first == none) {
        const std::string_view opening = trim(trim_left(wanted).substr(0, trim_left(wanted).find('\n')));
        const std::size_t near = opening.empty() ? none : offset_of(text_, opening, 0);
        throw Error(ErrorCode::InvalidInput,
                    fmt::format("old_text is not in the file{}; copy it exactly, with its spaces",
                                near == none ? "" : ", though its start is at " + line_and_column(text_, near)));
    }
    if (const std::size_t second = offset_of(text_, wanted, first + 1); second != none) {
        throw Error(ErrorCode::InvalidInput,
                    fmt::format("old_text is at {} and again at {}; add some of the text around it",
                                line_and_column(text_, first), line_and_column(text_, second)));
    }

    const std::size_t begin = offset_with_cr(decoded_, first);
    const std::size_t end = offset_with_cr(decoded_, first + wanted.size());
    const std::string edited =
        decoded_.substr(0, begin) + with_line_ends(after, line_end_at(decoded_, begin)) + decoded_.substr(end);
    const std::optional<std::string> bytes = encoding_ == utf8 ? edited : encode_text(edited, encoding_);
    if (!bytes) {
        throw Error(ErrorCode::InvalidInput, fmt::format("the file is in {}, which cannot hold new_text", encoding_));
    }
    return mark_ + *bytes;
}

}  // namespace surefoot::agent
