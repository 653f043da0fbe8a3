#include "service/open.h"

#include <utility>

#include "chat/jinja.h"

namespace surefoot {

OpenedService open_service(ServiceOptions options) {
    TemplateSources templates{options.chat_template};
    if (!templates.chat.empty()) const Jinja must_parse(templates.chat);
    const std::filesystem::path file = options.locate(options.name);
    if (options.draft) options.engine.draft = options.locate(*options.draft);
    auto model = std::make_shared<const Model>(file, options.model, [&](float part) {
        if (options.loading) options.loading(file, part);
    });
    if (templates.chat.empty()) {
        templates = {model->metadata("tokenizer.chat_template"), model->metadata("tokenizer.chat_template.tool_use")};
    }
    // Clients see the name, and need not see this machine's folders.
    const std::string name = file == options.name ? file.filename().string() : options.name;
    auto service = std::make_unique<Service>(load_engine(model, options.engine), name, templates);
    return {std::move(service), std::move(model), file};
}

}  // namespace surefoot
