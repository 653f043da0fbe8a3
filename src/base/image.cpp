#include "base/image.h"

#include <algorithm>
#include <array>
#include <utility>

#include <fmt/core.h>

#include "base/error.h"
#include "base/glue.h"
#include "base/limits.h"
#include "base/text_file.h"

namespace surefoot {
namespace {

void require_small_image(std::size_t bytes, const std::string& name) {
    if (bytes <= limits::image_bytes) return;
    throw Error::at(name, fmt::format("is larger than {} MiB; save it smaller", limits::image_bytes >> 20),
                    ErrorCode::TooLarge);
}

}  // namespace

bool is_image(std::string_view bytes) { return surefoot_is_image(bytes.data(), bytes.size()); }

Image::Image(std::shared_ptr<const std::string> bytes, std::string name)
    : bytes_(std::move(bytes)), name_(std::move(name)) {
    require_small_image(bytes_->size(), name_);
    if (!is_image(*bytes_)) throw Error::at(name_, "is no PNG, JPEG, WebP or GIF; save it as one of those");
    std::array<std::uint32_t, 2> sides{};
    std::string fault;
    if (!surefoot_image_size(bytes_->data(), bytes_->size(), sides.data(), surefoot_sink_into(fault)))
        throw Error::at(name_, "is a damaged image: " + fault);
    width_ = sides[0];
    height_ = sides[1];
    const auto [shorter, longer] = std::minmax<std::uint64_t>({width_, height_});
    if (shorter == 0 || shorter * longer > limits::image_pixels || longer > limits::image_aspect * shorter) {
        throw Error::at(name_,
                        fmt::format("has {} by {} pixels; an image may have {} million, and one side {} times as long "
                                    "as the other",
                                    width_, height_, limits::image_pixels / 1'000'000, limits::image_aspect),
                        ErrorCode::TooLarge);
    }
}

std::vector<std::uint8_t> Image::pixels() const {
    std::vector<std::uint8_t> rgb(std::size_t{3} * width_ * height_);
    std::string fault;
    if (!surefoot_image_pixels(bytes_->data(), bytes_->size(), rgb.data(), rgb.size(), surefoot_sink_into(fault)))
        throw Error::at(name_, "is a damaged image: " + fault);
    return rgb;
}

std::shared_ptr<const std::string> read_image_file(const std::string& path) {
    ByteReader reader(path);
    std::string bytes;
    for (std::string more; !(more = reader.next()).empty();) require_small_image((bytes += more).size(), path);
    return std::make_shared<const std::string>(std::move(bytes));
}

}  // namespace surefoot
