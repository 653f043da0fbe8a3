#include "model/projector.h"

#include <llama.h>
#include <mtmd.h>
#include <openssl/sha.h>

#include <array>
#include <cstring>
#include <mutex>
#include <span>
#include <utility>

#include "base/error.h"
#include "kernels/dispatcher.h"
#include "model/backend.h"
#include "model/cores.h"
#include "model/weights.h"

namespace surefoot {
namespace {

using ImageHash = std::array<std::uint32_t, SHA256_DIGEST_LENGTH / sizeof(std::uint32_t)>;
using ImageChunks = std::shared_ptr<mtmd_input_chunks>;

// A client must not be able to make an image that passes for another's.
ImageHash hash_of_image(const Image& image) {
    ImageHash hash{};
    SHA256(reinterpret_cast<const unsigned char*>(image.bytes().data()), image.bytes().size(),
           reinterpret_cast<unsigned char*>(hash.data()));
    return hash;
}

class Projector : public std::enable_shared_from_this<Projector> {
public:
    Projector(std::shared_ptr<const Model> model, std::filesystem::path file, int threads)
        : model_(std::move(model)), file_(std::move(file)), threads_(threads > 0 ? threads : usable_cores()) {}

    void load() {
        const std::scoped_lock lock(loading_);
        if (handle_) return;
        std::error_code ignored;
        if (!std::filesystem::is_regular_file(file_, ignored))
            throw load_error(ErrorCode::NotFound, file_, "there is no such file");
        mtmd_context_params params = mtmd_context_params_default();
        params.use_gpu = model_->options().gpu_layers != 0;
        params.print_timings = params.warmup = false;
        params.n_threads = threads_;
        if (const kernels::InstructionSet* set = model_->instruction_set()) {
            llama_context_params hooks{};
            dispatcher_ = std::make_unique<kernels::Dispatcher>(*set, hooks);
            params.cb_eval = hooks.cb_eval;
            params.cb_eval_user_data = hooks.cb_eval_user_data;
        }
        take_backend_errors();
        mtmd::context_ptr loaded(mtmd_init_from_file(file_.c_str(), model_->handle(), params));
        if (!loaded || !mtmd_support_vision(loaded.get())) {
            throw load_error(ErrorCode::InvalidModel, file_,
                             "it is no image encoder for this model (" + take_backend_errors() + ")");
        }
        handle_ = std::move(loaded);
    }

    ImageLayout lay_out(const Image& image) {
        load();
        const ImageChunks outline = cut(image, nullptr);
        const ImageHash hash = hash_of_image(image);
        const auto source = std::make_shared<Source>(image);
        ImageLayout layout;
        for (std::size_t index = 0; index < mtmd_input_chunks_size(outline.get()); ++index) {
            const mtmd_input_chunk* chunk = mtmd_input_chunks_get(outline.get(), index);
            if (mtmd_input_chunk_get_type(chunk) == MTMD_INPUT_CHUNK_TYPE_TEXT) {
                std::size_t count = 0;
                const Token* tokens = mtmd_input_chunk_get_tokens_text(chunk, &count);
                std::ranges::copy_if(TokenSpan(tokens, count), std::back_inserter(layout.tokens),
                                     [](Token token) { return token != LLAMA_TOKEN_NULL; });
                continue;
            }
            const auto tile = std::make_shared<ImageTile>(outline_of(outline, *chunk, hash));
            tile->embed = [self = shared_from_this(), source, index] { return self->embed(*source, index); };
            source->last_tile = index;
            layout.tiles.push_back({layout.tokens.size(), tile});
            std::ranges::copy(tile->stand_ins, std::back_inserter(layout.tokens));
        }
        return layout;
    }

private:
    // An image that is found in the cache is never decoded.
    struct Source {
        explicit Source(Image given) : image(std::move(given)) {}

        Image image;
        std::size_t last_tile = 0;
        ImageChunks chunks;  // from the first tile that is computed until the last
    };

    // Without pixels, it gives only the sizes.
    ImageChunks cut(const Image& image, const std::uint8_t* pixels) const {
        const mtmd::bitmap_ptr bitmap(mtmd_bitmap_init(image.width(), image.height(), pixels));
        const mtmd_input_part part{nullptr, bitmap.get()};
        const std::array parts{&part};
        ImageChunks chunks(mtmd_input_chunks_init(), mtmd_input_chunks_free);
        take_backend_errors();
        if (mtmd_tokenize_from_parts(handle_.get(), chunks.get(), parts.data(), parts.size(), false) != 0)
            throw Error::at(image.name(), "does not suit the image encoder: " + take_backend_errors());
        return chunks;
    }

    ImageTile outline_of(const ImageChunks& owner, const mtmd_input_chunk& chunk, const ImageHash& hash) const {
        ImageTile tile{.positions = static_cast<std::size_t>(mtmd_input_chunk_get_n_pos(&chunk)),
                       .causal = !mtmd_decode_use_non_causal(handle_.get(), &chunk)};
        for (std::size_t cell = 0; cell < mtmd_input_chunk_get_n_tokens(&chunk); ++cell)
            tile.stand_ins.push_back(-1 - static_cast<Token>(hash.at(cell % hash.size()) >> 1U));
        tile.place = [owner, grid = mtmd_input_chunk_get_tokens_image(&chunk),
                      has_rows = mtmd_decode_use_mrope(handle_.get())](std::int32_t first, std::size_t cell) {
            if (!has_rows) return std::array{first + static_cast<std::int32_t>(cell), 0, 0, 0};
            const mtmd_decoder_pos place = mtmd_image_tokens_get_decoder_pos(grid, first, cell);
            return std::array{static_cast<std::int32_t>(place.t), static_cast<std::int32_t>(place.y),
                              static_cast<std::int32_t>(place.x), static_cast<std::int32_t>(place.z)};
        };
        return tile;
    }

    std::vector<float> embed(Source& source, std::size_t index) const {
        if (!source.chunks) source.chunks = cut(source.image, source.image.pixels().data());
        const ImageChunks chunks = index == source.last_tile ? std::exchange(source.chunks, {}) : source.chunks;
        const mtmd_input_chunk* chunk = mtmd_input_chunks_get(chunks.get(), index);
        take_backend_errors();
        if (chunk == nullptr || mtmd_encode_chunk(handle_.get(), chunk) != 0)
            throw Error(ErrorCode::Internal, "the image encoder failed: " + take_backend_errors());
        const float* values = mtmd_get_output_embd(handle_.get());
        const auto width = static_cast<std::size_t>(llama_model_n_embd_inp(model_->handle()));
        return {values, values + width * mtmd_input_chunk_get_n_tokens(chunk)};
    }

    std::shared_ptr<const Model> model_;
    std::filesystem::path file_;
    int threads_;
    std::mutex loading_;
    std::unique_ptr<kernels::Dispatcher> dispatcher_;  // null with stock kernels; it outlives the handle
    mtmd::context_ptr handle_;
};

}  // namespace

LayOutImage load_projector(std::shared_ptr<const Model> model, const std::filesystem::path& file, int threads,
                           bool lazily) {
    const auto projector = std::make_shared<Projector>(std::move(model), file, threads);
    if (!lazily) projector->load();
    return [projector](const Image& image) { return projector->lay_out(image); };
}

}  // namespace surefoot
