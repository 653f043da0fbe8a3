// Runs the products, the attention and the operations on rows of one llama.cpp context on our kernels.
//
// llama.cpp shows each node to a callback just before it computes a graph. The callback marks the nodes that we take
// and does their single-threaded preparation; ggml's thread pool then calls us for those nodes, with no graph split.
// One thread at a time may use a Dispatcher, as it may a context.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>

#include "kernels/branches.h"
#include "kernels/instruction_set.h"

struct llama_context;
struct llama_context_params;

namespace surefoot::kernels {

class Dispatcher {
public:
    // Sets the callback in `params`. The Dispatcher must outlive the context that is made from them.
    Dispatcher(const InstructionSet& set, llama_context_params& params);
    ~Dispatcher();
    Dispatcher(const Dispatcher&) = delete;
    Dispatcher& operator=(const Dispatcher&) = delete;

    // From now on it leaves alone the nodes that this context gives to a GPU or a worker. attach() does that too.
    void follow(const llama_context& context);
    // Call this once the context exists, before it decodes. `outputs` is the most outputs that a batch may have.
    void attach(llama_context& context, std::size_t outputs);
    // For a context without a cache, in place of attach(): call it before each batch, with its tokens' positions.
    void set_batch(std::span<const std::int32_t> positions);

    // Its branches are honoured only on a model that is batch invariant and has no recurrent state.
    Branches& branches();

    // Whether every token so far, and by the graph's shape every token to come, has logits that do not depend on the
    // batch, the threads or the place of its cells.
    bool batch_invariant() const;

private:
    class Graph;
    std::unique_ptr<Graph> graph_;
};

}  // namespace surefoot::kernels
