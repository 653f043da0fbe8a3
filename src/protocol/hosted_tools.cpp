#include "protocol/hosted_tools.h"

#include <string>

#include "base/json.h"
#include "base/limits.h"
#include "base/spelling.h"

namespace surefoot::openai {

bool is_hosted(Fields& entry) {
    const std::string type = entry.text("type").value_or("function");
    return nearest_word(type, {"function", "custom", "namespace"}).empty() && !entry.json().contains("function");
}

Error hosted_error(Fields& entry) {
    return entry.error("type", "is \"" + entry.required_text("type") + "\", which cannot run here",
                       ErrorCode::Unsupported);
}

void leave_out(Fields& entry, UnknownFields* unknown) {
    if (unknown == nullptr || unknown->strict) throw hosted_error(entry);
    unknown->ignored.push_back(entry.path_of(entry.required_text("type")));
}

std::vector<Fields> own_tools(Fields& request, UnknownFields* unknown) {
    std::vector<Fields> entries = request.objects("tools", limits::tools);
    std::vector<Fields> own;
    for (Fields& entry : entries) {
        if (is_hosted(entry)) {
            leave_out(entry, unknown);
        } else {
            own.push_back(entry);
        }
    }
    const Json* choice = request.find("tool_choice");
    if (own.empty() && !entries.empty() && choice != nullptr && *choice == "required") throw hosted_error(entries[0]);
    return own;
}

}  // namespace surefoot::openai
