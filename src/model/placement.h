// Which devices get a model's layers, and how many they can hold.
#pragma once

#include <cstdint>
#include <filesystem>
#include <functional>

#include "model/context.h"
#include "model/devices.h"
#include "model/model.h"

namespace surefoot {

// The workers and then the GPUs; none if the options keep every layer on the CPU. Throws Unsupported if they ask for
// layers that have nowhere to go.
Devices devices_for(const ModelOptions& options);

// As llama.cpp counts them for a GPU, with the output as one more. Zero for a file that does not say.
int layers_in(const std::filesystem::path& path);

// The options with as many `gpu_layers` as the devices have room for, unless they name a number or all fit. That
// includes the layers' part of a context, and `reserve` more bytes on this machine's first GPU.
ModelOptions fit_layers(const std::filesystem::path& path, ModelOptions options,
                        const std::function<ContextOptions(const Model&)>& context_for, std::uint64_t reserve);

}  // namespace surefoot
