#include "protocol/tokenize.h"

#include <algorithm>
#include <vector>

#include <fmt/core.h>

#include "base/json.h"
#include "base/utf8.h"
#include "chat/markup.h"
#include "engine/sequence.h"
#include "protocol/openai_request.h"

namespace surefoot {
namespace {

// A response with pieces is some hundred times the size of its text while it is put together.
constexpr std::size_t most_tokenized_bytes = std::size_t{1} << 20;
constexpr std::size_t most_detokenized_tokens = std::size_t{1} << 20;

struct TextToTokenize {
    std::string text;
    bool framed = false;   // with BOS, or with [CLS] and [SEP]
    bool specials = true;  // their spellings become special tokens
};

TextToTokenize read_text_to_tokenize(Fields& body) {
    const bool vllm = body.json().contains("prompt");
    const char* name = vllm ? "prompt" : "content";
    TextToTokenize request{.text = body.required_text(name),
                           .framed = body.flag("add_special").value_or(body.flag("add_special_tokens").value_or(vllm)),
                           .specials = body.flag("parse_special").value_or(true)};
    if (request.text.size() > most_tokenized_bytes)
        throw body.error(name, "may have at most 1 MiB; send it in parts", ErrorCode::TooLarge);
    return request;
}

Json piece_as_json(const std::string& piece) {
    if (valid_utf8_prefix(piece) == piece.size()) return piece;
    return std::vector<unsigned char>(piece.begin(), piece.end());
}

Json tokens_json(const Tokens& tokens, const Vocabulary& vocabulary, std::size_t context, Fields& body) {
    const bool with_pieces = body.flag("with_pieces").value_or(false);
    const bool with_texts = body.flag("return_token_strs").value_or(false);
    Json listed = Json::array();
    Json texts = with_texts ? Json::array() : Json();
    for (const Token token : tokens) {
        const std::string& piece = vocabulary.piece(token);
        listed.push_back(with_pieces ? Json{{"id", token}, {"piece", piece_as_json(piece)}} : Json(token));
        if (with_texts) texts.push_back(piece);
    }
    Json response = {{"count", tokens.size()}, {"max_model_len", context}};
    response["tokens"] = std::move(listed);
    response["token_strs"] = std::move(texts);
    return response;
}

Tokens conversation_tokens(const Service& service, Fields& body) {
    if (body.flag("add_generation_prompt") == false)
        throw body.error("add_generation_prompt", "must be true here", ErrorCode::Unsupported);
    if (body.flag("add_special_tokens") == true)
        throw body.error("add_special_tokens", "does not go with messages, whose template adds them");
    Json chat = body.json();
    for (const char* name : {"add_generation_prompt", "add_special_tokens", "with_pieces", "return_token_strs"})
        chat.erase(name);
    openai::ResponseOptions unused;
    const ChatRequest request = openai::read_chat(chat, openai::defaults_for(openai::Endpoint::Chat), unused);
    return service.compiler().compile(request).requests.at(0).prompt.tokens;
}

}  // namespace

Tokens read_tokens(const Json& array, const std::string& path) {
    const auto is_id = [](const Json& id) { return id.is_number_unsigned() && id.get<std::uint64_t>() <= INT32_MAX; };
    if (!array.is_array() || !std::all_of(array.begin(), array.end(), is_id))
        throw Error::at(path, "must be an array of token ids");
    return array.get<Tokens>();
}

Json tokenize_response(const Service& service, const Json& body, UnknownFields* unknown) {
    Fields fields(body, "", unknown);
    const Vocabulary& vocabulary = *service.engine().vocabulary();
    const std::size_t context = service.engine().context_length();
    if (fields.find("messages") != nullptr)
        return tokens_json(conversation_tokens(service, fields), vocabulary, context, fields);
    const auto [text, framed, specials] = read_text_to_tokenize(fields);
    const std::string markup = specials ? text : shield(text, vocabulary);
    const Tokens tokens = framed ? encode_markup(markup, vocabulary) : encode_more_markup(markup, vocabulary, true);
    Json response = tokens_json(tokens, vocabulary, context, fields);
    fields.ignore({"model"});
    fields.refuse_others();
    return response;
}

Json tokenize_response(const Embedder& embedder, const Json& body, UnknownFields* unknown) {
    Fields fields(body, "", unknown);
    if (fields.find("messages") != nullptr)
        throw fields.error("messages", "needs a language model; send prompt", ErrorCode::Unsupported);
    const EmbeddingTokenizer& tokenizer = embedder.tokenizer();
    const auto [text, framed, specials] = read_text_to_tokenize(fields);
    Tokens tokens = tokenizer.encode(text, specials);
    if (framed) tokens = tokenizer.framed(tokens).tokens;
    Json response = tokens_json(tokens, tokenizer.vocabulary(), embedder.shape().length, fields);
    fields.ignore({"model"});
    fields.refuse_others();
    return response;
}

Json detokenize_response(const Vocabulary& vocabulary, Fields& body) {
    const Json* given = body.find("tokens");
    if (given == nullptr) throw body.error("tokens", "is required");
    if (given->size() > most_detokenized_tokens)
        throw body.error("tokens", fmt::format("may have at most {} items", most_detokenized_tokens),
                         ErrorCode::TooLarge);
    const Tokens tokens = read_tokens(*given, "tokens");
    require_known(tokens, vocabulary, "tokens");
    body.ignore({"model"});
    body.refuse_others();
    std::string text = to_valid_utf8(vocabulary.decode(tokens));
    // Some tokenizers put a space before the first word, which was not in the text.
    if (text.starts_with(' ') && vocabulary.decode(vocabulary.encode_start("a")).starts_with(' ')) text.erase(0, 1);
    return {{"content", text}, {"prompt", text}};
}

}  // namespace surefoot
