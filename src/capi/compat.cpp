// surefoot_model_info, and the check that compares two.
#include "speculative/compat.h"

#include <string>
#include <utility>

#include "base/error.h"
#include "capi/engine.h"
#include "capi/handle.h"

using namespace surefoot;
using namespace surefoot::capi;

struct surefoot_model_info final : Handle {
    explicit surefoot_model_info(ModelDescription given) : description(std::move(given)) {}
    ModelDescription description;
};

namespace {

void report(const CompatResult& verdict, surefoot_compat_result& result) {
    result.compatible = verdict.compatible ? 1 : 0;
    fill(result.rule, verdict.rule);
    fill(result.diagnostic, verdict.diagnostic);
}

}  // namespace

surefoot_status surefoot_model_info_open(const char* path, surefoot_model_info** info) {
    return guarded(
        [&] {
            required(info, "info");
            *info = new surefoot_model_info(describe_model(&required(path, "path")));
        },
        info);
}

surefoot_status surefoot_engine_model_info(const surefoot_engine* engine, surefoot_model_info** info) {
    return guarded(
        [&] {
            required(info, "info");
            *info = new surefoot_model_info(loaded_by(engine)->model->description());
        },
        info);
}

void surefoot_model_info_free(surefoot_model_info* info) { Handle::release(info); }

surefoot_status surefoot_speculative_compat(const surefoot_model_info* target, const surefoot_model_info* draft,
                                            surefoot_compat_result* result) {
    const bool fits = result != nullptr && result->size >= sizeof *result;
    if (fits) *result = {.size = result->size};
    return guarded([&] {
        required(result, "result");
        if (!fits) throw Error(ErrorCode::InvalidInput, "set result->size to sizeof(surefoot_compat_result)");
        if (target == nullptr || draft == nullptr) {
            const std::string diagnostic =
                target == nullptr ? "the target is a null handle" : "the draft is a null handle";
            report({false, "", diagnostic}, *result);
            throw Error(ErrorCode::InvalidInput, diagnostic);
        }
        report(check_compat(target->description, draft->description), *result);
    });
}
