#include "model/head_file.h"

#include <ggml-cpp.h>

#include <algorithm>
#include <string>

#include "base/error.h"
#include "model/backend.h"
#include "model/split.h"

namespace surefoot {
namespace {

bool declares_usable_head(const gguf_context* file) {
    const std::int64_t name_key = gguf_find_key(file, "general.architecture");
    if (name_key < 0) return false;
    const std::string architecture = gguf_get_val_str(file, name_key);
    const std::int64_t layers_key = gguf_find_key(file, (architecture + ".nextn_predict_layers").c_str());
    return std::ranges::count(head_architectures, architecture) > 0 && layers_key >= 0 &&
           gguf_get_val_u32(file, layers_key) == 1;
}

}  // namespace

HeadInFile head_in(const std::filesystem::path& path) try {
    start_backend();
    bool declared = false;
    bool has_head = false;  // some files declare one that was stripped from them
    bool has_layers = false;
    for (const std::filesystem::path& part : parts_of(path)) {
        std::error_code ignored;
        if (!std::filesystem::is_regular_file(part, ignored)) return {};
        const gguf_context_ptr file(gguf_init_from_file(part.c_str(), {.no_alloc = true, .ctx = nullptr}));
        if (!file) return {};
        declared |= declares_usable_head(file.get());
        for (std::int64_t index = 0; index < gguf_get_n_tensors(file.get()); ++index) {
            const std::string_view name = gguf_get_tensor_name(file.get(), index);
            has_layers |= name.starts_with("blk.0.");
            has_head |= name.ends_with(".nextn.eh_proj.weight");
        }
    }
    return {.alone = has_head && !has_layers, .usable = has_head && declared};
} catch (const Error&) {
    return {};  // a key has the wrong type
}

}  // namespace surefoot
