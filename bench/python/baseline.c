/* The work that overhead.py times, written against the C interface. Each function returns non-zero on a failure. */
#include <math.h>

#include <surefoot/surefoot.h>

static int ban_token_zero(void* user, float* logits, size_t size, const surefoot_token* tokens, size_t count) {
    (void)user, (void)size, (void)tokens, (void)count;
    logits[0] = -INFINITY;
    return 0;
}

int chat(surefoot_engine* engine, const char* body, int with_processor) {
    const surefoot_request_options options = {sizeof options, with_processor ? ban_token_zero : NULL, NULL};
    surefoot_request* request = NULL;
    char* json = NULL;
    surefoot_status status = surefoot_request_chat(engine, body, &options, &request);
    while (!status && !(status = surefoot_request_next(request, SUREFOOT_FOREVER, &json)) && json) surefoot_free(json);
    if (!status) status = surefoot_request_response(request, SUREFOOT_FOREVER, &json);
    surefoot_free(json);
    surefoot_request_free(request);
    return status;
}

int generate(surefoot_sequence* sequence, int count, int with_processor) {
    surefoot_status status = SUREFOOT_OK;
    for (; count > 0 && !status; --count) {
        status = with_processor ? surefoot_sequence_generate_next_token_with(sequence, ban_token_zero, NULL, NULL)
                                : surefoot_sequence_generate_next_token(sequence, NULL);
    }
    return status;
}
