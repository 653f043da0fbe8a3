#include "kernels/dispatcher.h"

#include <algorithm>
#include <atomic>
#include <cstring>
#include <deque>
#include <map>
#include <memory>
#include <tuple>
#include <variant>
#include <vector>

#include <ggml-impl.h>
#include <llama-context.h>
#include <llama.h>
#include <traits.h>

#include "kernels/invariance.h"
#include "kernels/operations.h"
#include "kernels/product.h"

namespace surefoot::kernels {
namespace {

struct alignas(cache_line) OwnRouting : Routing {};

// What the tasks of one graph share while it runs.
struct Workspace {
    TeamState team;
    const InstructionSet* set = nullptr;
    std::vector<const float*> inputs;  // the rows of every product's input
    // Not in ggml's scratch, which other nodes overwrite between products that have the same input.
    std::vector<ActivationStrip> activations;
    std::vector<OwnRouting> routings;  // each thread makes its own, which is quicker than waiting for one
    bool started = false;              // a task has run since the last node was marked
};

// A product's input: a row for each row of its output.
struct InputRows {
    std::size_t first = 0;
    std::size_t count = 0;
    std::size_t matrices = 1;
    std::optional<ExpertChoices> choices;

    void reserve(Workspace& workspace, std::size_t threads) const {
        workspace.routings.resize(std::max(workspace.routings.size(), threads));
        for (Routing& routing : workspace.routings) routing.reserve(count, matrices);
    }

    const Routing& route(Workspace& workspace, const Team& team) const {
        const auto inputs = std::span(workspace.inputs).subspan(first, count);
        Routing& routing = workspace.routings[team.index];
        choices ? routing.to_experts(inputs, matrices, *choices) : routing.in_order(inputs, matrices);
        return routing;
    }
};

struct QuantizedProduct {
    QuantizedMatrix weights;
    InputRows rows;
    bool quantized;  // an earlier product left these activations in the workspace
};

struct DenseProduct {
    DenseMatrix weights;
    InputRows rows;
};

struct Lookup {
    QuantizedMatrix table;
};

// A node that we compute. ggml finds it through the node's `extra`.
class Task final : public ggml::cpu::tensor_traits {
public:
    using Work = std::variant<QuantizedProduct, DenseProduct, Lookup, RowChain, Attention>;

    Task(Workspace& workspace, Work work) : workspace_(workspace), work_(std::move(work)) {}

    RowChain* chain() { return std::get_if<RowChain>(&work_); }

    bool work_size(int threads, const ggml_tensor* /*node*/, std::size_t& size) override {
        const auto team_size = static_cast<std::size_t>(threads);
        size = 0;
        if (const auto* product = std::get_if<QuantizedProduct>(&work_)) {
            product->rows.reserve(workspace_, team_size);
            size = scratch_bytes(product->weights, team_size);
        } else if (const auto* dense = std::get_if<DenseProduct>(&work_)) {
            dense->rows.reserve(workspace_, team_size);
        } else if (const auto* attention = std::get_if<Attention>(&work_)) {
            size = scratch_bytes(*attention, team_size);
        }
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
        if (const auto* product = std::get_if<QuantizedProduct>(&work_)) {
            ActivationStrip* activations = workspace_.activations.data();
            const Routing& routing = product->rows.route(workspace_, team);
            if (!product->quantized) {
                quantize(set, product->weights, routing, activations, team);
                team.barrier();
            }
            multiply(set, product->weights, routing, activations, output, params->wdata, team);
        } else if (const auto* dense = std::get_if<DenseProduct>(&work_)) {
            multiply(set, dense->weights, dense->rows.route(workspace_, team), output, team);
        } else if (const auto* lookup = std::get_if<Lookup>(&work_)) {
            look_up(lookup->table, *node->src[1], output, team);
        } else if (const RowChain* rows = chain()) {
            rows->run(set, team);
        } else {
            attend(set, std::get<Attention>(work_), params->wdata, team);
        }
        return true;
    }

private:
    // The table is a matrix, so ggml allows only one row of ids.
    void look_up(const QuantizedMatrix& table, const ggml_tensor& ids, float* output, const Team& team) const {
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

    void follow(const llama_context& context) {
        if (ggml_backend_sched_get_n_backends(context.get_sched()) > 1) offloading_ = &context;
    }

    void attach(llama_context& context, std::size_t outputs) {
        follow(context);
        cells_ = CacheCells(context);
        invariant_ = offloading_ == nullptr && is_batch_invariant(context, cells_, outputs);
    }

    void set_batch(std::span<const std::int32_t> positions) { cells_.set_batch(positions); }

    Branches& branches() { return branches_; }
    bool invariant() const { return invariant_; }

    void mark(ggml_tensor& node) {
        if (ggml_op_is_empty(node.op)) return;
        // llama.cpp does not say where a graph begins. Meeting the first node again means that the last never ran.
        if (workspace_.started || &node == first_node_) forget_graph();
        if (first_node_ == nullptr) first_node_ = &node;
        if ((node.flags & chained_flag) != 0) node.flags ^= chained_flag | GGML_TENSOR_FLAG_COMPUTE;
        if (has_kernel(node.op)) node.extra = nullptr;
        if (ggml_is_empty(&node) || (node.flags & GGML_TENSOR_FLAG_COMPUTE) == 0) return;
        if (is_offloaded(node)) {
            chain_ = nullptr;
            return;
        }

        if (const std::optional<RowOperation> operation = as_row_operation(node)) {
            if (chain_ == nullptr) {
                chain_ = add_task(node, RowChain()).chain();
            } else {
                node.flags ^= chained_flag | GGML_TENSOR_FLAG_COMPUTE;
            }
            chain_->append(*operation);
            return;
        }
        chain_ = nullptr;
        if (node.op == GGML_OP_SET_ROWS) branches_.note_write(node, cells_);
        if (std::optional<Task::Work> work = prepare(node)) add_task(node, std::move(*work));
    }

private:
    // What decides a product's sorted rows: its input, its choices if any, and the number of its matrices.
    using Sources = std::tuple<const ggml_tensor*, const ggml_tensor*, std::size_t>;

    // ggml skips a node without its flag for computing, and the barrier after it. This one stands in its place on a
    // node that an earlier node's task computes, for when the graph is used again.
    static constexpr std::int32_t chained_flag = 1 << 30;

    bool is_offloaded(ggml_tensor& node) const {
        if (offloading_ == nullptr) return false;
        ggml_backend_t backend = ggml_backend_sched_get_tensor_backend(offloading_->get_sched(), &node);
        return ggml_backend_dev_type(ggml_backend_get_device(backend)) != GGML_BACKEND_DEVICE_TYPE_CPU;
    }

    Task& add_task(ggml_tensor& node, Task::Work work) {
        Task& task = tasks_.emplace_back(workspace_, std::move(work));
        node.extra = static_cast<ggml::cpu::tensor_traits*>(&task);
        return task;
    }

    void forget_graph() {
        chain_ = nullptr;
        tasks_.clear();
        plans_.clear();
        workspace_.inputs.clear();
        workspace_.started = false;
        first_node_ = nullptr;
        quantized_sources_ = {};
    }

    std::optional<Task::Work> prepare(const ggml_tensor& node) {
        if (const auto weights = as_quantized_product(node)) return prepare_product(*weights, node);
        if (const auto weights = as_dense_product(node)) return DenseProduct{*weights, list_rows(node)};
        if (const auto table = as_packed_lookup(node)) return Lookup{*table};
        if (auto attention = as_attention(node, cells_)) {
            attention->plan = plan_for(*node.src[3], *node.src[1], extent(*node.src[0], 1));
            if (attention->plan != nullptr) return *attention;
            invariant_ = false;
        }
        return std::nullopt;
    }

    QuantizedProduct prepare_product(const QuantizedMatrix& weights, const ggml_tensor& node) {
        const InputRows rows = list_rows(node);
        const Sources sources{node.src[1], node.src[2], rows.matrices};
        const bool quantized = sources == quantized_sources_ && share_activations(weights.format, quantized_format_);
        quantized_sources_ = sources;
        quantized_format_ = weights.format;
        workspace_.activations.resize(std::max(workspace_.activations.size(), strips_for(weights.columns, rows.count)));
        return {weights, rows, quantized};
    }

    InputRows list_rows(const ggml_tensor& node) {
        const InputRows rows{workspace_.inputs.size(), static_cast<std::size_t>(ggml_nrows(&node)),
                             extent(*node.src[0], 2), choices_of(node)};
        // A token's experts may all have the same row.
        const ggml_tensor& input = *node.src[1];
        for (std::size_t outer = 0; outer < extent(node, 2) * extent(node, 3); ++outer) {
            const std::byte* first = row_of(input, outer * extent(input, 1));
            for (std::size_t row = 0; row < extent(node, 1); ++row) {
                workspace_.inputs.push_back(
                    reinterpret_cast<const float*>(first + row % extent(input, 1) * input.nb[1]));
            }
        }
        return rows;
    }

    const AttentionPlan* plan_for(const ggml_tensor& mask, const ggml_tensor& keys, std::size_t tokens) {
        const auto [entry, is_new] = plans_.try_emplace(&mask);
        std::optional<AttentionPlan>& plan = entry->second;
        if (is_new) {
            branches_.mend(mask, keys, cells_);
            plan = plan_attention({.data = static_cast<const std::uint16_t*>(mask.data),
                                   .tokens = tokens,
                                   .stride = mask.nb[1] / sizeof(std::uint16_t)},
                                  cells_.positions(keys));
        }
        return plan ? &*plan : nullptr;
    }

    Workspace workspace_;
    CacheCells cells_;
    Branches branches_;
    std::atomic<bool> invariant_ = false;
    const llama_context* offloading_ = nullptr;  // the context, if it has other devices than the CPU

    // These describe the graph that is being marked or run.
    std::deque<Task> tasks_;
    std::map<const ggml_tensor*, std::optional<AttentionPlan>> plans_;  // by mask
    RowChain* chain_ = nullptr;                                         // that of the last node, if it has one
    const ggml_tensor* first_node_ = nullptr;
    Sources quantized_sources_;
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

void Dispatcher::follow(const llama_context& context) { graph_->follow(context); }

void Dispatcher::attach(llama_context& context, std::size_t outputs) { graph_->attach(context, outputs); }

void Dispatcher::set_batch(std::span<const std::int32_t> positions) { graph_->set_batch(positions); }

Branches& Dispatcher::branches() { return graph_->branches(); }

bool Dispatcher::batch_invariant() const { return graph_->invariant(); }

}  // namespace surefoot::kernels
