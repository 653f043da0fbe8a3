// Turns the result of a tool into text and images that a model can read.
#pragma once

#include <string>
#include <vector>

#include "mcp/client.h"

namespace surefoot::mcp {

// One block of content after another, and then the structured content if it says more than they do.
std::string text_of_result(const Json& result);
std::vector<ImageContent> images_of_result(const Json& result);

}  // namespace surefoot::mcp
