#include "hub/conversion.h"

#include <ggml-cpp.h>

#include <algorithm>
#include <atomic>
#include <cmath>
#include <future>
#include <limits>
#include <map>

#include <fmt/core.h>

#include "base/error.h"
#include "model/cores.h"

namespace surefoot::hub {
namespace {

using Layout = TensorRule::Layout;

constexpr std::int64_t slab_values = 1 << 19;

struct Conversion {
    const TensorRule* rule;
    const SourceTensor* source;  // null for a computed tensor
    ggml_tensor* target = nullptr;
    std::uint64_t offset = 0;  // in the file
};

// Whole rows of a target tensor: the unit of work.
struct Slab {
    const Conversion* tensor;
    std::int64_t first_row;
    std::int64_t rows;
};

// As TensorRule::source spells it.
std::string plain_name(std::string name) {
    for (const std::string_view prefix :
         {"bert.", "distilbert.", "roberta.", "model.", "text_model.", "transformer."}) {
        if (name.starts_with(prefix)) name.erase(0, prefix.size());
    }
    // The first BERTs kept TensorFlow's names.
    if (name.ends_with("LayerNorm.gamma")) name.replace(name.rfind('.'), name.size(), ".weight");
    if (name.ends_with("LayerNorm.beta")) name.replace(name.rfind('.'), name.size(), ".bias");
    return name;
}

// Every weight of the checkpoint must find a place, or the GGUF would be another model.
std::vector<Conversion> match_tensors(const Architecture& model, const Safetensors& weights) {
    std::map<std::string, const SourceTensor*> unused;
    for (const auto& [name, tensor] : weights.tensors()) unused[plain_name(name)] = &tensor;
    // Tied tensors are saved once, under either name.
    if (model.tied_output && unused.contains("lm_head.weight")) {
        unused.emplace(std::ranges::find(model.tensors, "token_embd.weight", &TensorRule::target)->source,
                       unused["lm_head.weight"]);
    }
    const auto stored = unused;  // two rules may share a source
    std::vector<Conversion> conversions;
    for (const TensorRule& rule : model.tensors) {
        if (!rule.values.empty()) {
            conversions.push_back({&rule, nullptr});
        } else if (const auto found = stored.find(rule.source); found != stored.end()) {
            found->second->require(rule.shape);
            conversions.push_back({&rule, found->second});
            unused.erase(rule.source);
        } else if (!rule.optional) {
            throw Error(ErrorCode::InvalidModel,
                        fmt::format("the weights lack the tensor {}, which config.json calls for", rule.source));
        }
    }
    for (const auto& [name, tensor] : unused) {
        if (model.can_skip(name)) continue;
        throw Error(ErrorCode::Unsupported,
                    fmt::format("the tensor {} has no place in a {} language model", tensor->name, model.name));
    }
    return conversions;
}

std::vector<float> read_slab(const Slab& slab, std::int64_t head_size) {
    const auto& [rule, source, target, offset] = *slab.tensor;
    if (source == nullptr) return rule->values;
    const std::int64_t columns = target->ne[0];
    std::vector<float> values(static_cast<std::size_t>(slab.rows * columns));
    if (rule->layout == Layout::Same) {
        source->read(slab.first_row * columns, values);
    } else if (rule->layout == Layout::LastRows) {
        source->read((rule->shape[0] - target->ne[1] + slab.first_row) * columns, values);
    } else if (rule->layout == Layout::NegatedExponential) {
        source->read(slab.first_row * columns, values);
        for (float& value : values) value = -std::exp(value);
    } else if (rule->layout == Layout::FirstHalf || rule->layout == Layout::SecondHalf) {
        const std::int64_t half = target->ne[1];
        for (std::int64_t i = 0; i < slab.rows; ++i) {
            const std::int64_t row = slab.first_row + i;
            const std::int64_t skipped = (row / half + (rule->layout == Layout::SecondHalf ? 1 : 0)) * half;
            source->read((row + skipped) * columns, std::span(values).subspan(i * columns, columns));
        }
    } else if (rule->layout == Layout::Transposed) {
        std::vector<float> column(static_cast<std::size_t>(slab.rows));
        for (std::int64_t c = 0; c < columns; ++c) {
            source->read(c * target->ne[1] + slab.first_row, column);
            for (std::int64_t r = 0; r < slab.rows; ++r) values[r * columns + c] = column[r];
        }
    } else {
        // A bias has one value where its matrix has a row.
        const std::int64_t run = rule->shape.size() == 1 ? 1 : columns;
        for (std::int64_t i = 0; i * run < std::ssize(values); ++i) {
            source->read(rotary_source(slab.first_row + i, head_size) * run, std::span(values).subspan(i * run, run));
        }
    }
    return values;
}

// Returns the number of bytes written.
std::size_t convert(const Slab& slab, std::int64_t head_size, const File& out) {
    const ggml_tensor& target = *slab.tensor->target;
    const std::vector<float> values = read_slab(slab, head_size);
    // Every type but these two keeps its values or its scales in F16.
    const bool wide = target.type == GGML_TYPE_F32 || target.type == GGML_TYPE_BF16;
    const float largest = wide ? std::numeric_limits<float>::max() : 65504.0F;
    for (const float value : values) {
        if (std::abs(value) <= largest) continue;
        throw Error(ErrorCode::InvalidModel,
                    fmt::format("the tensor {} holds {}; {}", slab.tensor->rule->source, value,
                                std::isfinite(value) ? "import it as bf16" : "the weights are damaged"));
    }
    std::vector<char> bytes(target.nb[1] * static_cast<std::size_t>(slab.rows));
    ggml_quantize_chunk(target.type, values.data(), bytes.data(), 0, slab.rows, target.ne[0], nullptr);
    out.write(slab.tensor->offset + target.nb[1] * static_cast<std::size_t>(slab.first_row), bytes);
    return bytes.size();
}

// The calling thread works too, and it alone reports the bytes written so far.
void convert_all(const std::vector<Conversion>& conversions, std::int64_t head_size, const File& out,
                 const std::function<void(std::uint64_t)>& report) {
    std::vector<Slab> slabs;
    for (const Conversion& tensor : conversions) {
        const std::int64_t rows = ggml_nrows(tensor.target);
        const std::int64_t step = std::max<std::int64_t>(1, slab_values / tensor.target->ne[0]);
        for (std::int64_t row = 0; row < rows; row += step) slabs.push_back({&tensor, row, std::min(step, rows - row)});
    }
    std::atomic<std::size_t> next = 0;
    std::atomic<std::uint64_t> written = 0;
    const auto work = [&](bool reports) {
        try {
            for (std::size_t i = next++; i < slabs.size(); i = next++) {
                written += convert(slabs[i], head_size, out);
                if (reports) report(written);
            }
        } catch (...) {
            next = slabs.size();
            throw;
        }
    };
    std::vector<std::future<void>> others;
    for (int i = 1; i < std::min(usable_cores(), 32); ++i) {
        others.push_back(std::async(std::launch::async, work, false));
    }
    work(true);
    for (std::future<void>& other : others) other.get();
}

}  // namespace

std::int64_t rotary_source(std::int64_t row, std::int64_t head_size) {
    const std::int64_t within = row % head_size;
    return row - within + within / 2 + within % 2 * (head_size / 2);
}

void write_gguf(const std::filesystem::path& path, const Architecture& model, const Safetensors& weights,
                gguf_context* metadata, const TypeAssigner& assign_types, std::string_view subject,
                const PullObserver& observer) {
    std::vector<Conversion> conversions = match_tensors(model, weights);

    const ggml_context_ptr descriptions(ggml_init({ggml_tensor_overhead() * conversions.size(), nullptr, true}));
    std::vector<ggml_tensor*> targets;
    for (Conversion& conversion : conversions) {
        Shape shape = conversion.rule->reshaped.empty() ? conversion.rule->shape : conversion.rule->reshaped;
        if (conversion.rule->layout != Layout::Transposed) std::ranges::reverse(shape);
        conversion.target =
            ggml_new_tensor(descriptions.get(), GGML_TYPE_F32, static_cast<int>(shape.size()), shape.data());
        targets.push_back(ggml_set_name(conversion.target, conversion.rule->target.c_str()));
    }
    assign_types(targets);

    gguf_set_val_u32(metadata, "general.quantization_version", GGML_QNT_VERSION);
    for (const ggml_tensor* target : targets) gguf_add_tensor(metadata, target);
    std::vector<char> header(gguf_get_meta_size(metadata));
    gguf_get_meta_data(metadata, header.data());
    for (std::size_t i = 0; i < conversions.size(); ++i) {
        conversions[i].offset = header.size() + gguf_get_tensor_offset(metadata, static_cast<std::int64_t>(i));
    }
    const std::uint64_t size =
        conversions.back().offset + GGML_PAD(ggml_nbytes(targets.back()), GGUF_DEFAULT_ALIGNMENT);

    require_space(path.parent_path(), size);
    const File out(path, File::Access::Write);
    out.resize(size);
    convert_all(conversions, model.head_size, out,
                [&](std::uint64_t written) { observer({"importing", subject, written, size}); });
    out.write(0, header);
    out.sync();
    observer({"importing", subject, size, size});
}

}  // namespace surefoot::hub
