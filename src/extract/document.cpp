#include "extract/document.h"

#include <algorithm>
#include <chrono>
#include <string_view>
#include <utility>
#include <vector>

#include <fmt/format.h>

#include "base/image.h"
#include "base/log.h"
#include "base/process.h"
#include "base/stopwatch.h"
#include "base/text.h"
#include "base/text_file.h"
#include "base/utf8.h"

namespace surefoot::extract {
namespace {

constexpr int pdf_seconds = 120;
constexpr std::size_t signature_bytes = 1024;
constexpr std::size_t pages_named = 10;

void require_small(std::size_t bytes, const std::string& name) {
    if (bytes <= file_mebibytes << 20) return;
    throw Error(ErrorCode::TooLarge, fmt::format("{} is larger than {} MiB; split it", name, file_mebibytes));
}

// A child process, so that a PDF that crashes or hangs poppler costs only itself.
std::string run_pdftotext(std::string_view bytes, const std::string& name, const Waiting& waiting) {
    std::optional<Process> child;
    try {
        // Without -layout, a table comes out column by column, and a label is parted from its value.
        child.emplace(Process::Options{.command = {"pdftotext", "-layout", "-enc", "UTF-8", "-eol", "unix", "-", "-"}});
    } catch (const Error& error) {
        if (error.code() != ErrorCode::NotFound) throw;
        throw Error(ErrorCode::NotFound,
                    fmt::format("{} is a PDF, which needs the program pdftotext; install poppler-utils", name));
    }
    child->write(bytes);
    child->close_input();
    std::string text;
    std::string complaints;
    const Stopwatch clock;
    for (bool ended = false; !ended;) {
        if (waiting) waiting();
        if (clock.ms() > 1000 * pdf_seconds) {
            throw Error(ErrorCode::TooLarge, fmt::format("pdftotext took over {} s on {}", pdf_seconds, name));
        }
        const Process::Output output = child->read(std::chrono::milliseconds(100));
        text += output.out;
        if (complaints.size() < signature_bytes) complaints += output.errors;
        require_small(text.size(), "the text of " + name);
        ended = output.ended;
    }
    if (child->succeeded()) return to_valid_utf8(text);
    const std::string reason = to_valid_utf8(trim(split(complaints, '\n').front()));
    throw Error(ErrorCode::InvalidInput,
                fmt::format("cannot read {} as a PDF: {}", name, reason.empty() ? child->ending() : reason));
}

std::string text_of_pdf(std::string_view bytes, const std::string& name, const Waiting& waiting) {
    std::string text = run_pdftotext(bytes, name, waiting);
    // A form feed ends each page.
    const std::vector<std::string_view> pages = split(text, '\f');
    std::vector<std::size_t> blank;
    for (std::size_t page = 0; page + 1 < pages.size(); ++page) {
        if (trim(pages[page]).empty()) blank.push_back(page + 1);
    }
    if (blank.size() + 1 == pages.size() && trim(pages.back()).empty()) {
        throw Error(ErrorCode::Unsupported,
                    fmt::format("{} has no text layer; if it is a scan, add one with OCR, as ocrmypdf does", name));
    }
    if (!blank.empty()) {
        const char* more = blank.size() > pages_named ? " and others" : "";
        blank.resize(std::min(blank.size(), pages_named));
        log(LogLevel::Warning, fmt::format("{} has no text on page {}{}; what is scanned there needs OCR", name,
                                           fmt::join(blank, ", "), more));
    }
    return text;
}

}  // namespace

Error with_encoding_hint(const Error& fault) {
    const std::string message = fault.what();
    if (!message.ends_with("UTF-8")) return fault;
    return {fault.code(), message + ", or give " + mention("encoding") + ", such as windows-1252"};
}

std::string read_document(const std::string& path, const std::string& encoding, const Waiting& waiting) {
    ByteReader reader(path, waiting);
    std::string bytes;
    for (std::string more; !(more = reader.next()).empty();) {
        bytes += more;
        require_small(bytes.size(), reader.name());
    }
    return decode_document(std::move(bytes), reader.name(), encoding, waiting);
}

std::string decode_document(std::string bytes, const std::string& name, const std::string& encoding,
                            const Waiting& waiting) {
    if (is_image(bytes)) return bytes;
    const std::string_view start = std::string_view(bytes).substr(0, signature_bytes);
    // Readers allow some bytes before the signature, but a text may merely speak of it.
    const std::size_t signature = start.find("%PDF-");
    if (signature == 0 || (signature != std::string_view::npos && lower_case(name).ends_with(".pdf"))) {
        return text_of_pdf(bytes, name, waiting);
    }
    try {
        return decode_text(bytes, name, encoding);
    } catch (const Error& fault) {
        const bool is_binary = contains(start, std::string_view("\0\0", 2));
        if (!is_binary) throw with_encoding_hint(fault);
        throw Error(
            ErrorCode::Unsupported,
            fmt::format("{} is a binary file; save it as text, as a PDF with a text layer, or as a PNG or JPEG", name));
    }
}

}  // namespace surefoot::extract
