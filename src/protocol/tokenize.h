// /tokenize and /detokenize, for a model of any kind. llama.cpp's server and vLLM name their fields differently, so a
// request may use either's, and a response has both's.
#pragma once

#include <string>

#include "base/fields.h"
#include "base/token.h"
#include "service/embedder.h"
#include "service/service.h"

namespace surefoot {

// An array of ids, which may yet be no model's. Throws InvalidInput at `path`.
Tokens read_tokens(const Json& array, const std::string& path);

// A language model also takes a conversation, and gives the tokens of its prompt.
Json tokenize_response(const Service& service, const Json& body, UnknownFields* unknown);
Json tokenize_response(const Embedder& embedder, const Json& body, UnknownFields* unknown);

Json detokenize_response(const Vocabulary& vocabulary, Fields& body);

}  // namespace surefoot
