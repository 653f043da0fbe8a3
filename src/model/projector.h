// A model's image encoder, from the file that llama.cpp calls mmproj, run by its library mtmd.
#pragma once

#include <filesystem>
#include <memory>

#include "model/image_tile.h"
#include "model/model.h"

namespace surefoot {

// Throws NotFound, or InvalidModel for a file that is no image encoder of this model. With `lazily`, the file is read,
// and that is thrown, only when the first image comes. Zero threads are usable_cores().
LayOutImage load_projector(std::shared_ptr<const Model> model, const std::filesystem::path& file, int threads,
                           bool lazily);

}  // namespace surefoot
