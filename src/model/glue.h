// The C entry points of deps/src for BERT's text. Only this folder's sources include it.
#pragma once

#include <cstddef>

extern "C" {

// The normalized words, with one or more spaces between them.
char* surefoot_bert_words(const char* text, std::size_t size, bool lower_case, bool strip_accents);
void surefoot_text_free(char* text);
}
