#include "protocol/images.h"

#include <utility>

#include "base/base64.h"
#include "base/error.h"

namespace surefoot {

ImagePart image_at(std::string_view text, const std::string& path) {
    constexpr std::string_view marker = ";base64,";
    if (const std::size_t at = text.find(marker); text.starts_with("data:") && at != std::string_view::npos)
        text.remove_prefix(at + marker.size());
    std::optional<std::string> bytes = from_base64(text);
    if (!bytes || bytes->empty())
        throw Error::at(path,
                        "must be the image itself, in Base64 or a data URL; no URL is fetched and no file is read");
    return {std::make_shared<const std::string>(std::move(*bytes)), path};
}

std::vector<Part> as_result(std::string call_id, const std::vector<Part>& content) {
    const Message message{.parts = content};
    std::vector<Part> parts{ResultPart{std::move(call_id), message.text()}};
    for (const ImagePart* image : message.all<ImagePart>()) parts.emplace_back(*image);
    return parts;
}

std::string data_url_of(const ImagePart& image) { return "data:image/*;base64," + to_base64(*image.bytes); }

}  // namespace surefoot
