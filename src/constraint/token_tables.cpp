#include "constraint/token_tables.h"

#include <algorithm>
#include <array>
#include <utility>

#include <fmt/core.h>
#include <llguidance.h>

#include "base/error.h"

namespace surefoot {
namespace {

constexpr char marker = '\xFF';  // starts a token that no text matches

bool is_text(const Vocabulary& vocabulary, Token token) {
    return !vocabulary.is_control(token) && !vocabulary.is_end(token);
}

Tokens longest_pieces(const Vocabulary& vocabulary, std::string_view bytes) {
    constexpr std::size_t longest = 32;
    Tokens tokens;
    for (std::size_t length = std::min(longest, bytes.size()); length > 0; --length) {
        const auto token = vocabulary.find(bytes.substr(0, length));
        if (!token || !is_text(vocabulary, *token)) continue;
        tokens.push_back(*token);
        bytes.remove_prefix(length);
        length = std::min(longest, bytes.size()) + 1;
    }
    return tokens;
}

// Forced tokens must spell the forced bytes, which a tokenizer that normalizes text does not promise.
Tokens spell(const Vocabulary& vocabulary, std::string_view bytes) {
    try {
        Tokens tokens = vocabulary.encode(bytes);
        const bool plain = std::ranges::all_of(tokens, [&](Token token) { return is_text(vocabulary, token); });
        return plain && vocabulary.decode(tokens) == bytes ? tokens : longest_pieces(vocabulary, bytes);
    } catch (const std::exception&) {
        return longest_pieces(vocabulary, bytes);
    }
}

// llguidance takes whole classes of tokens at once where the grammar allows all their texts. These are its own classes,
// without the two line separators that a regex's dot excludes.
constexpr std::array<const char*, 5> slices{R"([\x20\x0A\x0D\x09]+)", R"([^"\\\x00-\x1F\x7F\u2028\u2029]{1,10})",
                                            R"([^"\\\x00-\x1F\x7F\u2028\u2029]{1,30})",
                                            R"([^"\\\x00-\x1F\x7F\u2028\u2029]+)", nullptr};

}  // namespace

std::size_t TokenTables::tokenize(const void* tables, const std::uint8_t* bytes, std::size_t size, std::uint32_t* out,
                                  std::size_t capacity) noexcept {
    const TokenTables& self = *static_cast<const TokenTables*>(tables);
    const std::string text(bytes, bytes + size);
    const auto tokens =
        self.encoded_.get(text, [&] { return std::make_shared<const Tokens>(spell(self.vocabulary(), text)); });
    std::copy_n(tokens->begin(), std::min(tokens->size(), capacity), out);
    return tokens->size();
}

TokenTables::TokenTables(std::shared_ptr<const Vocabulary> vocabulary)
    : vocabulary_(std::move(vocabulary)), tokenizer_(nullptr, llg_free_tokenizer) {
    std::string bytes;
    std::vector<std::uint32_t> lengths;
    const auto add = [&](std::string_view piece, bool text) {
        const bool marked = !text && !piece.empty();
        if (marked) bytes += marker;
        bytes += piece;
        lengths.push_back(static_cast<std::uint32_t>(piece.size()) + (marked ? 1 : 0));
    };
    for (Token token = 0; vocabulary_->contains(token); ++token) {
        add(vocabulary_->piece(token), is_text(*vocabulary_, token));
    }
    add("<the end>", false);

    LlgTokenizerInitV2 init{};
    init.struct_size = sizeof init;
    init.vocab_size = static_cast<std::uint32_t>(lengths.size());
    init.tok_eos = init.vocab_size - 1;
    init.token_lens = lengths.data();
    init.token_bytes = reinterpret_cast<const std::uint8_t*>(bytes.data());
    init.tokenize_fn = tokenize;
    init.tokenize_user_data = this;
    init.slices = slices.data();
    std::array<char, 256> error{};
    tokenizer_.reset(llg_new_tokenizer_v2(&init, error.data(), error.size()));
    if (!tokenizer_) {
        throw Error(ErrorCode::InvalidModel, fmt::format("the vocabulary cannot be constrained: {}", error.data()));
    }
}

LlgConstraintInit TokenTables::settings() const {
    LlgConstraintInit init;
    llg_constraint_init_set_defaults(&init, tokenizer_.get());
    init.log_stderr_level = 0;
    init.limits.verbose_errors = false;
    // llguidance's defaults refuse the largest real schemas. These allow ten times their size.
    init.limits.max_items_in_row *= 25;
    init.limits.step_max_items *= 20;
    init.limits.initial_lexer_fuel *= 20;
    init.limits.max_grammar_size *= 8;
    init.limits.max_lexer_states *= 8;
    return init;
}

std::shared_ptr<const Vocabulary> byte_vocabulary() {
    std::vector<Vocabulary::Entry> entries(256);
    for (std::size_t byte = 0; byte < entries.size(); ++byte) entries[byte].piece = static_cast<char>(byte);
    const auto encoder = [](std::string_view text, bool /*at_start*/) {
        Tokens tokens;
        for (const char byte : text) tokens.push_back(static_cast<unsigned char>(byte));
        return tokens;
    };
    return std::make_shared<const Vocabulary>(std::move(entries), encoder, Vocabulary::Framing{});
}

}  // namespace surefoot
