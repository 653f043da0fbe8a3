// libFuzzer's mutators. An input that is JSON mostly stays JSON, so that it gets past the reader to what lies behind.
#include <algorithm>
#include <cstdint>
#include <random>
#include <vector>

#include "base/json.h"

extern "C" std::size_t LLVMFuzzerMutate(std::uint8_t* data, std::size_t size, std::size_t room);

namespace {

using surefoot::Json;
using Nodes = std::vector<Json*>;

Json json_in(const std::uint8_t* data, std::size_t size) { return Json::parse(data, data + size, nullptr, false); }

Nodes nodes_of(Json& root) {
    Nodes nodes{&root};
    for (std::size_t next = 0; next < nodes.size(); ++next) {
        if (!nodes[next]->is_structured()) continue;
        for (Json& child : *nodes[next]) nodes.push_back(&child);
    }
    return nodes;
}

// Zero if it does not fit.
std::size_t write_to(std::uint8_t* data, std::size_t room, const Json& value) {
    const std::string text = surefoot::dump_compact(value);
    if (text.size() > room) return 0;
    std::ranges::copy(text, data);
    return text.size();
}

class JsonMutator {
public:
    explicit JsonMutator(unsigned seed) : random_(seed) {}

    void mutate(Json& root) {
        const Nodes nodes = nodes_of(root);
        Json& node = *any_of(nodes);
        if (&node != &root && one_in(5)) {
            node = one_in(3) ? Json(*any_of(nodes)) : any_of(edge_values());
        } else if (node.is_string()) {
            node = one_in(3) ? any_text(nodes) : mutated(node);
        } else if (node.is_number()) {
            node = one_in(3) ? any_of(edge_numbers()) : Json(random_() % (one_in(2) ? 6 : 300));
        } else if (node.is_boolean()) {
            node = !node.get<bool>();
        } else if (node.is_structured() && !node.empty() && one_in(2)) {
            const auto child = std::next(node.begin(), static_cast<std::ptrdiff_t>(random_() % node.size()));
            const std::string key = node.is_object() ? child.key() : "";
            Json value = std::move(*child);
            node.erase(child);
            if (one_in(2)) add(node, one_in(2) ? mutated(key) : any_text(nodes), std::move(value));
        } else {
            graft(root, root);
        }
    }

    // Copies a child of a container in `donor` into one of `root`, preferably one that has a key in common with it.
    void graft(Json& root, Json& donor) {
        Nodes givers = nodes_of(donor);
        std::erase_if(givers, [](const Json* node) { return !node->is_structured() || node->empty(); });
        if (givers.empty()) return;
        const Json& giver = *any_of(givers);
        Nodes takers = nodes_of(root);
        std::erase_if(takers, [&](const Json* node) { return node->type() != giver.type(); });
        Nodes kin = takers;
        std::erase_if(kin,
                      [&](const Json* node) { return !giver.is_object() || !node->contains(giver.begin().key()); });
        if (takers.empty()) return;
        const auto child = std::next(giver.begin(), static_cast<std::ptrdiff_t>(random_() % giver.size()));
        add(*any_of(kin.empty() || one_in(3) ? takers : kin), giver.is_object() ? child.key() : "", *child);
    }

    bool one_in(unsigned count) { return random_() % count == 0; }

private:
    static const Json& edge_numbers() {
        static const Json numbers =
            Json::parse(R"([-1, -2, 0, -0.0, 1.0, 0.1, 0.5, -2.5, 1e-7, 1e-320, 512, 4097, 65536,
            2147483647, 2147483648, -2147483649, 4294967295, 4294967296, 9007199254740993, 9223372036854775807,
            -9223372036854775808, 9223372036854775808, 18446744073709551615, 1e19, 1e39, -1e308])");
        return numbers;
    }

    static const Json& edge_values() {
        static const Json values = Json::parse(R"([null, true, false, 0, 1, -1, 1e19, [], {}, [[]], [{}], [null], [""],
            {"": {}}, "", " ", "\u0000", "\n", "\"", "'", "\\", "é", "😀", "\ufdd0", "<|im_end|>", "{}", "a/b~%"])");
        return values;
    }

    static void add(Json& container, std::string key, Json value) {
        if (container.is_object()) {
            container[std::move(key)] = std::move(value);
        } else {
            container.push_back(std::move(value));
        }
    }

    template <class List>
    const typename List::value_type& any_of(const List& list) {
        return list[random_() % list.size()];
    }

    // A string or a key of the document.
    std::string any_text(const Nodes& nodes) {
        std::vector<std::string> texts{""};
        for (const Json* node : nodes) {
            if (node->is_string()) texts.push_back(*node);
            for (auto child = node->begin(); node->is_object() && child != node->end(); ++child)
                texts.push_back(child.key());
        }
        return any_of(texts);
    }

    static std::string mutated(std::string text) {
        const std::size_t size = text.size();
        text.resize(size + 24);
        text.resize(LLVMFuzzerMutate(reinterpret_cast<std::uint8_t*>(text.data()), size, text.size()));
        return text;
    }

    std::mt19937 random_;
};

}  // namespace

extern "C" std::size_t LLVMFuzzerCustomMutator(std::uint8_t* data, std::size_t size, std::size_t room, unsigned seed) {
    JsonMutator mutator(seed);
    Json value = json_in(data, size);
    if (!value.is_object() || mutator.one_in(20)) return LLVMFuzzerMutate(data, size, room);
    mutator.mutate(value);
    return write_to(data, room, value);
}

extern "C" std::size_t LLVMFuzzerCustomCrossOver(const std::uint8_t* first, std::size_t first_size,
                                                 const std::uint8_t* second, std::size_t second_size, std::uint8_t* out,
                                                 std::size_t room, unsigned seed) {
    Json value = json_in(first, first_size);
    Json donor = json_in(second, second_size);
    if (!value.is_object() || !donor.is_object()) return 0;
    JsonMutator(seed).graft(value, donor);
    return write_to(out, room, value);
}
