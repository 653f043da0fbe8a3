// The file beside a model that holds a successor table, so that a process's first answer has something to draft from.
// Its contents can change only the speed.
//
//   "surefoot drafts 1\n", then 64 bits each: a hash of the vocabulary, and 1 if the table had all its time, or else 0;
//   then SuccessorTable::save()'s bytes. Numbers have the machine's byte order.
#pragma once

#include <filesystem>
#include <optional>

#include "model/vocabulary.h"
#include "speculative/successor_table.h"

namespace surefoot {

struct WarmStart {
    SuccessorTable table;
    bool complete = false;
};

std::filesystem::path warm_start_path(const std::filesystem::path& model);

// Nothing if the file is missing, damaged, of another version or for another vocabulary.
std::optional<WarmStart> read_warm_start(const std::filesystem::path& file, const Vocabulary& vocabulary);
// The file appears whole or not at all. Throws Io.
void write_warm_start(const std::filesystem::path& file, const Vocabulary& vocabulary, const WarmStart& start);

}  // namespace surefoot
