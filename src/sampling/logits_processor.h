// A hook that edits the logits before a token is selected.
//
// A processor gets the logits and the whole sequence so far, prompt included, and masks a token by writing negative
// infinity. It is called once for each generated token, in order, and never for a rejected draft.
#pragma once

#include <concepts>
#include <functional>
#include <limits>
#include <memory>
#include <span>
#include <type_traits>

#include "base/token.h"

namespace surefoot {

inline constexpr float masked = -std::numeric_limits<float>::infinity();

struct NoLogitsProcessor {
    void operator()(std::span<float> /*logits*/, TokenSpan /*sequence*/) const {}
};

template <class Callable>
concept ProcessesLogits = std::invocable<Callable&, std::span<float>, TokenSpan>;

// Refers to any callable for the length of a call, as string_view refers to a string.
class LogitsProcessor {
public:
    LogitsProcessor(NoLogitsProcessor /*none*/ = {}) {}  // NOLINT(google-explicit-constructor)

    template <ProcessesLogits Callable>
        requires(!std::same_as<std::remove_cvref_t<Callable>, LogitsProcessor> &&
                 !std::same_as<std::remove_cvref_t<Callable>, NoLogitsProcessor>)
    LogitsProcessor(Callable&& callable)  // NOLINT(google-explicit-constructor, *-forward*)
        : call_(std::ref(callable)) {}

    void operator()(std::span<float> logits, TokenSpan sequence) const {
        if (call_) call_(logits, sequence);
    }

    // False for NoLogitsProcessor, which lets the engine skip the logits of forced tokens.
    explicit operator bool() const { return static_cast<bool>(call_); }

private:
    std::function<void(std::span<float>, TokenSpan)> call_;
};

}  // namespace surefoot
