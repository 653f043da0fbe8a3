// Images in requests. They come as bytes: nothing here fetches a URL or reads a path.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "chat/message.h"

namespace surefoot {

// From Base64, or a data URL that holds it. Throws Error at `path` for anything else.
ImagePart image_at(std::string_view text, const std::string& path);

// The parts of a tool's message: one result with all the text, and then the images.
std::vector<Part> as_result(std::string call_id, const std::vector<Part>& content);

std::string data_url_of(const ImagePart& image);

}  // namespace surefoot
