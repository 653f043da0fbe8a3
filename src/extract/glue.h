// The C entry points of deps/src for CSV and accents. Only this folder's sources include it.
#pragma once

#include <cstddef>

struct SurefootCsv;

extern "C" {

SurefootCsv* surefoot_csv_new(unsigned char separator);
// Takes one line with its end. Returns null, or the cells of the row that it ends, as a JSON array for
// surefoot_text_free.
char* surefoot_csv_push(SurefootCsv* rows, const char* line, std::size_t size);
void surefoot_csv_free(SurefootCsv* rows);

// The character that two characters in UTF-8 compose to, or zero.
char32_t surefoot_compose(const char* pair, std::size_t size);

void surefoot_text_free(char* text);
}
