#include "chat/jinja.h"

#include <algorithm>
#include <array>
#include <cstdint>
#include <stdexcept>
#include <string_view>

#include <jinja/lexer.h>
#include <jinja/parser.h>
#include <jinja/runtime.h>

#include "base/deep_stack.h"
#include "base/error.h"
#include "base/json.h"
#include "base/text.h"
#include "chat/jinja_values.h"

namespace surefoot {
namespace {

// The engine recurses without a limit, and a template comes from a stranger's file. Real ones are far below these.
constexpr std::size_t most_tokens = 100'000;
constexpr std::size_t most_depth = 400;
constexpr std::uintptr_t most_stack_bytes = 1 << 20;

thread_local std::uintptr_t render_frame = 0;

std::uintptr_t this_frame() { return reinterpret_cast<std::uintptr_t>(__builtin_frame_address(0)); }

// The first statement of every macro.
struct RecursionCheck final : jinja::statement {
    explicit RecursionCheck(std::size_t position) { pos = position; }

    jinja::value execute_impl(jinja::context& /*context*/) const override {
        if (this_frame() + most_stack_bytes < render_frame) throw std::runtime_error("a macro calls itself too deeply");
        return jinja::mk_val<jinja::value_undefined>();
    }
};

// Evaluates an expression, and passes its value through a function.
struct Converted final : jinja::expression {
    using Conversion = jinja::value (*)(const jinja::value&);

    Converted(jinja::statement_ptr of, Conversion by) : inner(std::move(of)), conversion(by) { pos = inner->pos; }
    jinja::value execute_impl(jinja::context& context) const override { return conversion(inner->execute(context)); }

    jinja::statement_ptr inner;
    Conversion conversion;
};

void convert(const jinja::statement_ptr& expression, Converted::Conversion conversion) {
    auto& owner = const_cast<jinja::statement_ptr&>(expression);
    owner = std::make_unique<Converted>(std::move(owner), conversion);
}

void print_as_python(const jinja::statements& body) {
    for (const jinja::statement_ptr& each : body) {
        if (jinja::is_stmt<jinja::identifier>(each) || jinja::is_stmt<jinja::member_expression>(each))
            convert(each, printed);
    }
}

// Makes one node behave as it does in Python's Jinja, on which the model was trained.
void follow_python(const jinja::statement* node) {
    if (const auto* filter = dynamic_cast<const jinja::filter_expression*>(node)) {
        const auto* call = dynamic_cast<const jinja::call_expression*>(filter->filter.get());
        const auto* name =
            dynamic_cast<const jinja::identifier*>(call != nullptr ? call->callee.get() : filter->filter.get());
        if (name != nullptr && name->val == "tojson") convert(filter->operand, for_tojson);
        if (name != nullptr && (name->val == "string" || name->val == "safe")) convert(filter->operand, printed);
    } else if (const auto* branch = dynamic_cast<const jinja::if_statement*>(node)) {
        print_as_python(branch->body);
        print_as_python(branch->alternate);
    } else if (const auto* loop = dynamic_cast<const jinja::for_statement*>(node)) {
        print_as_python(loop->body);
    } else if (const auto* macro = dynamic_cast<const jinja::macro_statement*>(node)) {
        print_as_python(macro->body);
    } else if (const auto* block = dynamic_cast<const jinja::set_statement*>(node)) {
        print_as_python(block->body);
    }
}

// Limits the depth of the tree and of its macros' calls, and mends what differs from Python.
void prepare(const jinja::program& tree) {
    jinja::context walk;
    std::size_t depth = 0;
    const auto enter = [&](const jinja::statement* node) {
        if (++depth > most_depth) throw std::runtime_error("it is nested too deeply");
        if (node != nullptr) node->visit(walk);
        --depth;
    };
    const auto enter_all = [&](const jinja::statements& nodes) {
        for (const auto& node : nodes) enter(node.get());
    };
    walk.visitor = [&](bool /*leaf*/, const jinja::statement* node, const std::vector<jinja::visitor_pair>& groups) {
        for (const auto& group : groups) std::ranges::for_each(group.second, enter);
        // Literals pass for leaves.
        if (const auto* array = dynamic_cast<const jinja::array_literal*>(node)) enter_all(array->val);
        if (const auto* tuple = dynamic_cast<const jinja::tuple_literal*>(node)) enter_all(tuple->val);
        if (const auto* object = dynamic_cast<const jinja::object_literal*>(node)) {
            for (const auto& [key, value] : object->val)
                std::ranges::for_each(std::array{key.get(), value.get()}, enter);
        }
        if (const auto* macro = dynamic_cast<const jinja::macro_statement*>(node)) {
            auto& body = const_cast<jinja::statements&>(macro->body);
            body.insert(body.begin(), std::make_unique<RecursionCheck>(macro->pos));
        }
        follow_python(node);
    };
    enter_all(tree.body);
    print_as_python(tree.body);
}

// The engine's messages quote the template at length, and end with the reason.
Error complaint(const char* what, const std::exception& error) {
    std::string_view reason = trim_right(error.what());
    const std::size_t last = reason.rfind("Error: ");
    if (last != std::string_view::npos) reason.remove_prefix(last + 7);
    return {ErrorCode::InvalidInput, what + std::string(trim_left(reason).substr(0, 400))};
}

}  // namespace

struct Jinja::Program {
    std::string source;
    jinja::program tree;
};

Jinja::Jinja(const std::string& source) {
    try {
        const jinja::lexer_result tokens = jinja::lexer().tokenize(source);
        if (tokens.tokens.size() > most_tokens) throw std::runtime_error("it is too long");
        with_deep_stack(tokens.tokens.size(), [&] {
            Program program{tokens.source, jinja::parse_from_tokens(tokens)};
            prepare(program.tree);
            program_ = std::make_shared<const Program>(std::move(program));
        });
    } catch (const std::exception& error) {
        throw complaint("cannot read the chat template: ", error);
    }
}

std::string Jinja::render(const Json& variables) const {
    try {
        render_frame = this_frame();
        jinja::context context(program_->source);
        for (auto each = variables.begin(); each != variables.end(); ++each)
            context.set_val(each.key(), jinja_value(*each));
        return jinja::runtime::gather_string_parts(jinja::runtime(context).execute(program_->tree))->as_string().str();
    } catch (const std::exception& error) {
        throw complaint("the chat template refuses these messages: ", error);
    }
}

}  // namespace surefoot
