#include "kernels/dispatcher.h"

#include <algorithm>
#include <atomic>
#include <cstring>
#include <deque>
#include <map>
#include <memory>
#include <variant>
#include <vector>

#include <llama.h>
#include <traits.h>

#include "kernels/invariance.h"
#include "kernels/operations.h"
#include "kernels/product.h"

namespace surefoot::kernels {
namespace {

// What the tasks of one graph share while it runs.
struct Workspace {
    TeamState team;
    const InstructionSet* set = nullptr;
    std::vector<const float*> inputs;  // the rows of every product's input
    // Not in ggml's scratch, which other nodes overwrite between products that have the same input.
    std::vector<ActivationStrip> activations;
    bool started = false;  // a task has run since the last node was marked
};

struct InputRows {
    std::size_t first = 0;
    std::size_t count = 0;

    Inputs in(const Workspace& workspace) const { return Inputs(workspace.inputs).subspan(first, count); }
};

struct PackedProduct {
    PackedMatrix weights;
    InputRows rows;
    bool quantized;  // an earlier product left these activations in the workspace
};

struct DenseProduct {
    DenseMatrix weights;
    InputRows rows;
};

struct Lookup {
    PackedMatrix table;
};

// A node that we compute. ggml finds it through the node's `extra`.
class Task final : public ggml::cpu::tensor_traits {
public:
    using Work = std::variant<PackedProduct, DenseProduct, Lookup, Attention>;

    Task(Workspace& workspace, const Work& work) : workspace_(workspace), work_(work) {}

    bool work_size(int threads, const ggml_tensor* /*node*/, std::size_t& size) override {
        const auto* attention = std::get_if<Attention>(&work_);
        size = attention != nullptr ? scratch_bytes(*attention, static_cast<std::size_t>(threads)) : 0;
        return true;
    }

    bool compute_forward(ggml_compute_params* params, ggml_tensor* node) override {
        const Team team{.index = static_cast<std::size_t>(params->ith),
                        .size = static_cast<std::size_t>(params->nth),
                        .state = &workspace_.team};
        // Tested first, so that the other threads keep their copies of this cache line.
        if (team.index == 0 && !workspace_.started) workspace_.started = true;
        const InstructionSet& set = *workspace_.set;
        auto* output = static_cast<float*>(node->data);
        if (const auto* product = std::get_if<PackedProduct>(&work_)) {
            ActivationStrip* activations = workspace_.activations.data();
            if (!product->quantized) {
                quantize(set, product->weights, product->rows.in(workspace_), activations, team);
                team.barrier();
            }
            multiply(set, product->weights, activations, product->rows.count, output, team);
        } else if (const auto* dense = std::get_if<DenseProduct>(&work_)) {
            multiply(set, dense->weights, dense->rows.in(workspace_), output, team);
        } else if (const auto* lookup = std::get_if<Lookup>(&work_)) {
            look_up(lookup->table, *node->src[1], output, team);
        } else {
            attend(set, std::get<Attention>(work_), params->wdata, team);
        }
        return true;
    }

private:
    // The table is a matrix, so ggml allows only one row of ids.
    void look_up(const PackedMatrix& table, const ggml_tensor& ids, float* output, const Team& team) const {
        for (std::size_t index = team.index; index < extent(ids, 0); index += team.size) {
            std::uint32_t id = 0;
            std::memcpy(&id, row_of(ids, 0) + index * ids.nb[0], sizeof id);
            GGML_ASSERT(id < table.rows);
            workspace_.set->read_row(table, id, output + index * table.columns);
        }
    }

    Workspace& workspace_;
    Work work_;
};

}  // namespace

class Dispatcher::Graph {
public:
    explicit Graph(const InstructionSet& set) { workspace_.set = &set; }

    void attach(llama_context& context, std::size_t outputs) {
        cells_ = CacheCells(context);
        invariant_ = is_batch_invariant(context, cells_, outputs);
    }

    void set_batch(std::span<const std::int32_t> positions) { cells_.set_batch(positions); }

    bool invariant() const { return invariant_; }

    void mark(ggml_tensor& node) {
        if (!has_kernel(node.op)) return;
        // llama.cpp does not say where a graph begins. Meeting the first node again means that the last never ran.
        if (workspace_.started || &node == first_node_) forget_graph();
        if (first_node_ == nullptr) first_node_ = &node;
        node.extra = nullptr;
        if (ggml_is_empty(&node) || (node.flags & GGML_TENSOR_FLAG_COMPUTE) == 0) return;
        if (const std::optional<Task::Work> work = prepare(node)) {
            node.extra = static_cast<ggml::cpu::tensor_traits*>(&tasks_.emplace_back(workspace_, *work));
        }
    }

private:
    void forget_graph() {
        tasks_.clear();
        plans_.clear();
        workspace_.inputs.clear();
        workspace_.started = false;
        first_node_ = quantized_input_ = nullptr;
    }

    std::optional<Task::Work> prepare(const ggml_tensor& node) {
        if (const auto weights = as_packed_product(node)) return prepare_product(*weights, *node.src[1]);
        if (const auto weights = as_dense_product(node)) return DenseProduct{*weights, list_rows(*node.src[1])};
        if (const auto table = as_packed_lookup(node)) return Lookup{*table};
        if (auto attention = as_attention(node, cells_)) {
            attention->plan = plan_for(*node.src[3], *node.src[1], extent(*node.src[0], 1));
            if (attention->plan != nullptr) return *attention;
            invariant_ = false;
        }
        return std::nullopt;
    }

    PackedProduct prepare_product(const PackedMatrix& weights, const ggml_tensor& input) {
        const InputRows rows = list_rows(input);
        const bool quantized = &input == quantized_input_ && share_activations(weights.format, quantized_format_);
        quantized_input_ = &input;
        quantized_format_ = weights.format;
        workspace_.activations.resize(std::max(workspace_.activations.size(), strips_for(weights.columns, rows.count)));
        return {weights, rows, quantized};
    }

    InputRows list_rows(const ggml_tensor& input) {
        const InputRows rows{workspace_.inputs.size(), static_cast<std::size_t>(ggml_nrows(&input))};
        for (std::size_t row = 0; row < rows.count; ++row) {
            workspace_.inputs.push_back(reinterpret_cast<const float*>(row_of(input, row)));
        }
        return rows;
    }

    const AttentionPlan* plan_for(const ggml_tensor& mask, const ggml_tensor& keys, std::size_t tokens) {
        const auto [entry, is_new] = plans_.try_emplace(&mask);
        std::optional<AttentionPlan>& plan = entry->second;
        if (is_new) {
            plan = plan_attention({.data = static_cast<const std::uint16_t*>(mask.data),
                                   .tokens = tokens,
                                   .stride = mask.nb[1] / sizeof(std::uint16_t)},
                                  cells_.positions(keys));
        }
        return plan ? &*plan : nullptr;
    }

    Workspace workspace_;
    CacheCells cells_;
    std::atomic<bool> invariant_ = false;

    // These describe the graph that is being marked or run.
    std::deque<Task> tasks_;
    std::map<const ggml_tensor*, std::optional<AttentionPlan>> plans_;  // by mask
    const ggml_tensor* first_node_ = nullptr;
    const ggml_tensor* quantized_input_ = nullptr;
    WeightFormat quantized_format_{};
};

Dispatcher::Dispatcher(const InstructionSet& set, llama_context_params& params) : graph_(std::make_unique<Graph>(set)) {
    params.cb_eval_user_data = graph_.get();
    params.cb_eval = [](ggml_tensor* node, bool /*ask*/, void* graph) {
        static_cast<Graph*>(graph)->mark(*node);
        return false;  // true would split the graph here, to show us the node's result
    };
    params.op_offload = false;
}

Dispatcher::~Dispatcher() = default;

void Dispatcher::attach(llama_context& context, std::size_t outputs) { graph_->attach(context, outputs); }

void Dispatcher::set_batch(std::span<const std::int32_t> positions) { graph_->set_batch(positions); }

bool Dispatcher::batch_invariant() const { return graph_->invariant(); }

}  // namespace surefoot::kernels
