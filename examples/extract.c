/* Extracts a booking from a text, as JSON that is sure to satisfy a schema.
 *
 *   cc extract.c $(pkg-config --cflags --libs surefoot) -o extract
 *   ./extract ibm-granite/granite-4.0-350m [THREADS]
 *
 * It prints the response, which is OpenAI's: the booking is choices[0].message.content.
 */
#include <stdio.h>
#include <stdlib.h>

#include <surefoot/surefoot.h>

static const char body[] =
    "{\"messages\": [{\"role\": \"user\", \"content\": \"Extract the booking from this text as JSON.\\n\\n"
    "The guest name is Maria Santos. The city is Lisbon. She stays 3 nights.\"}],"
    " \"temperature\": 0,"
    " \"json_schema\": {"
    "   \"type\": \"object\","
    "   \"properties\": {"
    "     \"guest_name\": {\"type\": \"string\", \"maxLength\": 60},"
    "     \"city\": {\"type\": \"string\", \"maxLength\": 60},"
    "     \"nights\": {\"type\": \"integer\", \"minimum\": 1, \"maximum\": 30}},"
    "   \"required\": [\"guest_name\", \"city\", \"nights\"],"
    "   \"additionalProperties\": false}}";

int main(int argc, char** argv) {
    surefoot_engine_options options = {.size = sizeof options};
    surefoot_engine* engine = NULL;
    surefoot_request* request = NULL;
    char* response = NULL;
    surefoot_status status = SUREFOOT_OK;

    if (argc < 2) {
        fprintf(stderr, "usage: %s MODEL [THREADS]\n", argv[0]);
        return 2;
    }
    if (argc > 2) options.threads = (uint32_t)atoi(argv[2]);

    status = surefoot_engine_load(argv[1], &options, &engine);
    if (status == SUREFOOT_OK) status = surefoot_request_chat(engine, body, NULL, &request);
    if (status == SUREFOOT_OK) status = surefoot_request_response(request, SUREFOOT_FOREVER, &response);
    if (status == SUREFOOT_OK) {
        puts(response);
    } else {
        fprintf(stderr, "%s: %s\n", surefoot_status_name((int)status), surefoot_last_error());
    }

    surefoot_free(response);
    surefoot_request_free(request);
    surefoot_engine_free(engine);
    return status == SUREFOOT_OK ? 0 : 1;
}
