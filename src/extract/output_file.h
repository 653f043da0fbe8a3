// A file of outcomes that a job can take up again after it was killed at any moment.
//
// The file itself says what is done. Beside it, a hidden journal holds the lock, the job's settings, and a digest of
// each record's text. A line is written before its digest, so a kill between them costs at most that document again.
#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>
#include <unordered_map>
#include <vector>

#include "base/descriptor.h"
#include "base/json_fwd.h"
#include "extract/digest.h"
#include "extract/output_format.h"

namespace surefoot::extract {

class OutputFile {
public:
    // Keeps the records that the file has, and removes failures and a torn last line. `settings` is an object of all
    // that decides a record. Throws Busy if another job has the file, and InvalidInput, without changing it, if it
    // holds something else or records under other settings. The format must outlive the file.
    OutputFile(const std::string& path, const OutputFormat& format, const Json& settings);

    // Whether an earlier run left a record of this source, and of this text if one is given. Safe from any thread.
    bool has(const std::string& source, std::optional<Digest> text) const;

    // Each document gets one of these two, in order. They throw Io.
    void keep(const std::string& source, std::optional<Digest> text);
    void write(const std::string& source, std::optional<Digest> text, const std::string& line);

    // Puts the lines in the order of those calls, after the records of sources that did not come up. Unlocks.
    void finish();

private:
    struct Extent {
        std::uint64_t offset = 0;
        std::uint64_t size = 0;
    };
    struct Earlier {
        Extent line;
        std::optional<Digest> text;
        bool came_up = false;
    };

    void lock();
    void read_records();
    void read_journal(const Json& settings);
    void note(Digest source, Digest text);
    std::vector<Extent*> earlier_lines();
    void arrange(const std::vector<Extent*>& lines);
    Digest key_of(const std::string& source) const { return digest_of(format_.key_of(source)); }

    std::string name_;
    std::filesystem::path path_;  // with links followed
    std::filesystem::path journal_path_;
    const OutputFormat& format_;
    Descriptor journal_;
    Descriptor file_;
    std::uint64_t size_ = 0;
    std::optional<std::uint64_t> header_size_;  // if the file has a whole one
    bool lacks_line_end_ = false;
    std::unordered_map<Digest, Earlier> earlier_;  // no entry is added or removed after the constructor
    std::vector<Extent> order_;
};

}  // namespace surefoot::extract
