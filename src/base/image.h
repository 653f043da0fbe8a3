// A PNG, JPEG, WebP or GIF file in memory, read by the crate `image`. Immutable, and cheap to copy.
#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

namespace surefoot {

// Whether the bytes begin as such a file does.
bool is_image(std::string_view bytes);

class Image {
public:
    // Reads only the header. Throws InvalidInput, or TooLarge past the limits, with `name` as the param.
    Image(std::shared_ptr<const std::string> bytes, std::string name);

    const std::string& bytes() const { return *bytes_; }
    const std::string& name() const { return name_; }
    // As it is meant to be seen, so turned as a camera noted.
    std::uint32_t width() const { return width_; }
    std::uint32_t height() const { return height_; }

    // Red, green and blue, row by row, on white. Throws InvalidInput for a damaged file.
    std::vector<std::uint8_t> pixels() const;

private:
    std::shared_ptr<const std::string> bytes_;
    std::string name_;
    std::uint32_t width_ = 0;
    std::uint32_t height_ = 0;
};

// The bytes of a file that should be an image. Throws NotFound, Io or TooLarge.
std::shared_ptr<const std::string> read_image_file(const std::string& path);

}  // namespace surefoot
