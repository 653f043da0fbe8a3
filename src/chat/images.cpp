#include "chat/images.h"

#include <charconv>
#include <set>
#include <utility>

#include <fmt/core.h>

#include "base/json.h"
#include "base/limits.h"
#include "base/random.h"
#include "chat/markup.h"

namespace surefoot {
namespace {

constexpr std::size_t mark_digits = 3;

// The text that a mark continues, if the last part is one.
std::string* open_text(std::vector<Part>& parts) {
    if (parts.empty()) return nullptr;
    if (auto* result = std::get_if<ResultPart>(&parts.back())) return &result->text;
    auto* text = std::get_if<TextPart>(&parts.back());
    return text != nullptr ? &text->text : nullptr;
}

}  // namespace

const std::string& image_mark() {
    static const std::string mark = fmt::format("SurefootImage{:016x}", random_bits());
    return mark;
}

Json parts_around_images(std::string_view text) {
    Json parts = Json::array();
    while (!text.empty()) {
        if (text.starts_with(image_mark())) parts.push_back({{"type", "image"}});
        const std::string_view piece = text.substr(0, text.find(image_mark(), 1));
        parts.push_back({{"type", "text"}, {"text", piece}});
        text.remove_prefix(piece.size());
    }
    return parts;
}

MarkedImages::MarkedImages(Messages messages, const LayOutImage& lay_out) : messages_(std::move(messages)) {
    for (Message& message : messages_) {
        std::vector<Part> parts;
        bool after_image = false;
        for (Part& part : message.parts) {
            const auto* image = std::get_if<ImagePart>(&part);
            const auto* text = std::get_if<TextPart>(&part);
            if (image != nullptr && open_text(parts) == nullptr) parts.emplace_back(TextPart{});
            if (image != nullptr || (text != nullptr && after_image)) {
                *open_text(parts) += image != nullptr ? add(*image, lay_out) : text->text;
            } else {
                parts.push_back(std::move(part));
            }
            after_image = image != nullptr;
        }
        message.parts = std::move(parts);
    }
}

std::string MarkedImages::add(const ImagePart& image, const LayOutImage& lay_out) {
    if (!lay_out) {
        throw Error(ErrorCode::Unsupported,
                    mention(image.path) + " is an image, and this model reads only text; use one such as " +
                        "HuggingFaceTB/SmolVLM-256M-Instruct, or give this one's image encoder with " +
                        mention("mmproj"),
                    image.path);
    }
    if (layouts_.size() == limits::images)
        throw Error::at(image.path, fmt::format("is past the limit of {} images", limits::images), ErrorCode::TooLarge);
    layouts_.push_back(lay_out(Image(image.bytes, image.path)));
    paths_.push_back(image.path);
    return fmt::format("{}{:0{}}", image_mark(), layouts_.size() - 1, mark_digits);
}

void MarkedImages::encode(std::string_view markup, const Vocabulary& vocabulary, Prompt& prompt) const {
    std::size_t at = empty() ? std::string_view::npos : markup.find(image_mark());
    prompt.tokens = encode_markup(markup.substr(0, at), vocabulary);
    prompt.tiles.clear();
    std::set<std::size_t> shown;
    while (at != std::string_view::npos) {
        markup.remove_prefix(at + image_mark().size());
        const std::string_view digits = markup.substr(0, mark_digits);
        std::size_t index = layouts_.size();
        std::from_chars(digits.data(), digits.data() + digits.size(), index);
        const ImageLayout& layout = layouts_.at(index);
        shown.insert(index);
        for (const auto& [begin, tile] : layout.tiles) prompt.tiles.push_back({prompt.size() + begin, tile});
        std::ranges::copy(layout.tokens, std::back_inserter(prompt.tokens));

        markup.remove_prefix(digits.size());
        at = markup.find(image_mark());
        std::ranges::copy(encode_more_markup(markup.substr(0, at), vocabulary, true),
                          std::back_inserter(prompt.tokens));
    }
    for (std::size_t index = 0; index < layouts_.size(); ++index) {
        if (!shown.contains(index))
            throw Error::at(paths_[index], "is in a message that the chat template leaves out", ErrorCode::Unsupported);
    }
    if (!empty() && prompt.tokens.back() < 0)
        throw Error::at(paths_.back(), "ends the prompt, and needs text after it");
}

}  // namespace surefoot
