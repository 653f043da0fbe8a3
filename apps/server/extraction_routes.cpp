// One document to one record, and the check of a schema or an instance.
#include <chrono>
#include <memory>
#include <semaphore>

#include <fmt/core.h>

#include "base/base64.h"
#include "base/image.h"
#include "engine/field_details.h"
#include "extract/extractor.h"
#include "protocol/extraction.h"
#include "server/call.h"
#include "server/routes.h"

namespace surefoot::server {
namespace {

std::string bytes_in(Fields& body, std::string_view file) {
    if (file.starts_with("data:")) file.remove_prefix(std::min(file.find(','), file.size() - 1) + 1);
    std::optional<std::string> bytes = from_base64(file);
    if (!bytes) throw body.error("file", "must be the file itself, in Base64 or a data URL");
    return std::move(*bytes);
}

// A PDF may take minutes, so it waits for other files and not among the preparations, where it would hold up all
// requests.
std::string decoded_in_turn(std::string bytes, const std::string& encoding, const extract::Waiting& waiting) {
    using Turns = std::counting_semaphore<4>;
    static Turns turns(4);
    while (!turns.try_acquire_for(std::chrono::milliseconds(50))) waiting();
    const std::unique_ptr<Turns, void (*)(Turns*)> turn(&turns, [](Turns* taken) { taken->release(); });
    return extract::decode_document(std::move(bytes), "the file", encoding, waiting);
}

void extract_document(Call& call) {
    Service& service = call.service(call.model_name());
    const extract::Waiting waiting = [&call] { call.require_client(); };
    std::optional<extract::Extractor> extractor;
    std::string document;
    std::optional<std::string> encoding;  // only for a file
    call.prepare([&] {
        Fields body(call.body(), "", call.unknown());
        ChatRequest request = call.with_defaults({});
        read_extraction_options(body, request);
        const std::optional<std::string> text = body.text("text");
        const std::optional<std::string> file = body.text("file");
        if (file) encoding = body.text("encoding").value_or("");
        body.ignore({"model"});
        body.refuse_others();
        if (text.has_value() == file.has_value()) throw Error(ErrorCode::InvalidInput, "give either text or file");
        extractor.emplace(service, std::move(request));
        document = file ? bytes_in(body, *file) : text.value();
    });
    if (encoding) document = decoded_in_turn(std::move(document), *encoding, waiting);
    const extract::Record record = extractor.value().extract(document, waiting);
    Json rest{{"fields", json_of(record.fields)}, {"model", service.name()}, {"parts", record.parts}};
    if (encoding && !is_image(document)) rest["text"] = document;
    // The record stays as it was validated, digit for digit.
    HttpResponse response = json_response(rest);
    response.body.insert(1, fmt::format("\"record\":{},", record.json));
    call.respond(std::move(response));
}

void check_schema(Call& call) {
    Json response;
    call.prepare([&] {
        Fields body(call.body(), "", call.unknown());
        response = check_response(body);
    });
    call.send(response);
}

}  // namespace

std::vector<Route> extraction_routes() {
    return {{"POST", "/v1/extract", openai_error, extract_document}, {"POST", "/v1/check", openai_error, check_schema}};
}

}  // namespace surefoot::server
