/* Pins what a program that was built against an earlier release relies on. It is strict C99, and a change that breaks
 * such programs does not compile. The sizes are those of a 64-bit system. */
#include "surefoot/surefoot.h"

#define JOINED(a, b) a##b
#define NAMED(line) JOINED(pin_, line)
#define PIN(condition) typedef char NAMED(__LINE__)[(condition) ? 1 : -1]
#define FIELD(type, name, offset, bytes) PIN(offsetof(type, name) == (offset) && sizeof(((type*)0)->name) == (bytes))

PIN(SUREFOOT_OK == 0);
PIN(SUREFOOT_INVALID_ARGUMENT == 1);
PIN(SUREFOOT_UNSUPPORTED == 2);
PIN(SUREFOOT_NOT_FOUND == 3);
PIN(SUREFOOT_INVALID_MODEL == 4);
PIN(SUREFOOT_INVALID_CONSTRAINT == 5);
PIN(SUREFOOT_CONTEXT_OVERFLOW == 6);
PIN(SUREFOOT_TOO_LARGE == 7);
PIN(SUREFOOT_BUSY == 8);
PIN(SUREFOOT_IO == 9);
PIN(SUREFOOT_NETWORK == 10);
PIN(SUREFOOT_NO_TOKEN == 11);
PIN(SUREFOOT_INVALID_LOGITS == 12);
PIN(SUREFOOT_INVALID_ANSWER == 13);
PIN(SUREFOOT_INTERNAL == 14);
PIN(SUREFOOT_CANCELLED == 15);
PIN(SUREFOOT_TIMED_OUT == 16);
PIN(SUREFOOT_WRONG_ORDER == 17);
PIN(SUREFOOT_CALLBACK_FAILED == 18);
PIN(SUREFOOT_INVALID_SNAPSHOT == 19);
PIN(SUREFOOT_LOG_DEBUG == 0);
PIN(SUREFOOT_LOG_INFO == 1);
PIN(SUREFOOT_LOG_WARNING == 2);
PIN(SUREFOOT_ENGINE_NO_SPECULATION == 1);
PIN(SUREFOOT_ENGINE_STOCK_KERNELS == 2);
PIN(SUREFOOT_ENGINE_DRAFT_ANYWAY == 4);
PIN(SUREFOOT_ENGINE_NO_GPU == 8);
PIN(SUREFOOT_ENGINE_CACHE_Q8_0 == 16);
PIN(SUREFOOT_EMBED_TRUNCATE == 1);
PIN(SUREFOOT_EMBED_NORMALIZE == 2);
PIN(SUREFOOT_FINISH_NONE == 0);
PIN(SUREFOOT_FINISH_STOP == 1);
PIN(SUREFOOT_FINISH_LENGTH == 2);
PIN(SUREFOOT_FOREVER == -1);
PIN(sizeof(surefoot_status) == 4 && sizeof(surefoot_log_level) == 4 && sizeof(surefoot_finish) == 4);
PIN(sizeof(surefoot_token) == 4);

FIELD(surefoot_progress, size, 0, 8);
FIELD(surefoot_progress, action, 8, 8);
FIELD(surefoot_progress, subject, 16, 8);
FIELD(surefoot_progress, done, 24, 8);
FIELD(surefoot_progress, total, 32, 8);
PIN(sizeof(surefoot_progress) == 40);

FIELD(surefoot_engine_options, size, 0, 8);
FIELD(surefoot_engine_options, draft, 8, 8);
FIELD(surefoot_engine_options, chat_template, 16, 8);
FIELD(surefoot_engine_options, progress, 24, 8);
FIELD(surefoot_engine_options, progress_user, 32, 8);
FIELD(surefoot_engine_options, flags, 40, 4);
FIELD(surefoot_engine_options, threads, 44, 4);
FIELD(surefoot_engine_options, context, 48, 4);
FIELD(surefoot_engine_options, parallel, 52, 4);
FIELD(surefoot_engine_options, spare_slots, 56, 4);
FIELD(surefoot_engine_options, gpu_layers, 60, 4);
FIELD(surefoot_engine_options, mmproj, 64, 8);
FIELD(surefoot_engine_options, adapters, 72, 8);
PIN(sizeof(surefoot_engine_options) == 80);

FIELD(surefoot_request_options, size, 0, 8);
FIELD(surefoot_request_options, processor, 8, 8);
FIELD(surefoot_request_options, processor_user, 16, 8);
PIN(sizeof(surefoot_request_options) == 24);

FIELD(surefoot_embed_options, size, 0, 8);
FIELD(surefoot_embed_options, progress, 8, 8);
FIELD(surefoot_embed_options, progress_user, 16, 8);
FIELD(surefoot_embed_options, flags, 24, 4);
FIELD(surefoot_embed_options, dimensions, 28, 4);
PIN(sizeof(surefoot_embed_options) == 32);

FIELD(surefoot_compat_result, size, 0, 8);
FIELD(surefoot_compat_result, compatible, 8, 4);
FIELD(surefoot_compat_result, rule, 12, 36);
FIELD(surefoot_compat_result, diagnostic, 48, 512);
PIN(sizeof(surefoot_compat_result) == 560);

/* A function or a callback that is declared again with another type is an error. */
extern surefoot_log_callback log_callback;
extern void (*log_callback)(void*, surefoot_log_level, const char*);
extern surefoot_progress_callback progress_callback;
extern int (*progress_callback)(void*, const surefoot_progress*);
extern surefoot_logits_processor logits_processor;
extern int (*logits_processor)(void*, float*, size_t, const surefoot_token*, size_t);
extern surefoot_agent_callback agent_callback;
extern int (*agent_callback)(void*, const char*, surefoot_answer*);

const char* surefoot_version(void);
const char* surefoot_status_name(int);
const char* surefoot_last_error(void);
const char* surefoot_last_error_param(void);
void surefoot_free(void*);
surefoot_status surefoot_set_log_callback(surefoot_log_callback, void*);
surefoot_status surefoot_pull(const char*, surefoot_progress_callback, void*, char**);
surefoot_status surefoot_engine_load(const char*, const surefoot_engine_options*, surefoot_engine**);
void surefoot_engine_free(surefoot_engine*);
surefoot_status surefoot_engine_describe(const surefoot_engine*, char**);
surefoot_status surefoot_engine_score(const surefoot_engine*, const char*, surefoot_progress_callback, void*, char**);
surefoot_status surefoot_engine_tokenize(const surefoot_engine*, const char*, int, surefoot_token**, size_t*);
surefoot_status surefoot_engine_detokenize(const surefoot_engine*, const surefoot_token*, size_t, char**, size_t*);
surefoot_status surefoot_request_chat(surefoot_engine*, const char*, const surefoot_request_options*,
                                      surefoot_request**);
surefoot_status surefoot_request_completion(surefoot_engine*, const char*, const surefoot_request_options*,
                                            surefoot_request**);
surefoot_status surefoot_request_next(surefoot_request*, int32_t, char**);
surefoot_status surefoot_request_response(surefoot_request*, int32_t, char**);
void surefoot_request_cancel(surefoot_request*);
void surefoot_request_free(surefoot_request*);
surefoot_status surefoot_sequence_new(surefoot_engine*, const char*, surefoot_sequence**);
void surefoot_sequence_free(surefoot_sequence*);
surefoot_status surefoot_sequence_set_options(surefoot_sequence*, const char*);
surefoot_status surefoot_sequence_append_text(surefoot_sequence*, const char*);
surefoot_status surefoot_sequence_append_tokens(surefoot_sequence*, const surefoot_token*, size_t);
surefoot_status surefoot_sequence_truncate(surefoot_sequence*, size_t);
surefoot_status surefoot_sequence_prefill(surefoot_sequence*, int32_t);
surefoot_status surefoot_sequence_generate_next_token(surefoot_sequence*, surefoot_token*);
surefoot_status surefoot_sequence_generate_next_token_with(surefoot_sequence*, surefoot_logits_processor, void*,
                                                           surefoot_token*);
surefoot_status surefoot_sequence_tokens(surefoot_sequence*, surefoot_token**, size_t*);
surefoot_status surefoot_sequence_output(surefoot_sequence*, char**, size_t*);
surefoot_status surefoot_sequence_finish(surefoot_sequence*, surefoot_finish*);
surefoot_status surefoot_sequence_freeze(surefoot_sequence*, surefoot_snapshot**);
surefoot_status surefoot_sequence_resume(surefoot_engine*, const surefoot_snapshot*, surefoot_sequence**);
surefoot_status surefoot_snapshot_save(const surefoot_snapshot*, const char*);
surefoot_status surefoot_snapshot_load(const char*, surefoot_snapshot**);
void surefoot_snapshot_free(surefoot_snapshot*);
surefoot_status surefoot_model_info_open(const char*, surefoot_model_info**);
surefoot_status surefoot_engine_model_info(const surefoot_engine*, surefoot_model_info**);
void surefoot_model_info_free(surefoot_model_info*);
surefoot_status surefoot_speculative_compat(const surefoot_model_info*, const surefoot_model_info*,
                                            surefoot_compat_result*);
surefoot_status surefoot_schema_new(const char*, surefoot_schema**);
void surefoot_schema_free(surefoot_schema*);
surefoot_status surefoot_schema_describe(const surefoot_schema*, char**);
surefoot_status surefoot_schema_check(const surefoot_schema*, const char*, char**);
surefoot_status surefoot_extraction_new(surefoot_engine*, const char*, surefoot_extraction**);
surefoot_status surefoot_extraction_add_path(surefoot_extraction*, const char*);
surefoot_status surefoot_extraction_add_text(surefoot_extraction*, const char*, const char*);
surefoot_status surefoot_extraction_next(surefoot_extraction*, int32_t, char**);
void surefoot_extraction_free(surefoot_extraction*);
surefoot_status surefoot_embedder_load(const char*, const surefoot_engine_options*, surefoot_embedder**);
void surefoot_embedder_free(surefoot_embedder*);
surefoot_status surefoot_embedder_describe(const surefoot_embedder*, char**);
surefoot_status surefoot_embedder_embed(const surefoot_embedder*, const char* const*, size_t,
                                        const surefoot_embed_options*, float**, size_t*);
surefoot_status surefoot_embedder_rerank(const surefoot_embedder*, const char*, const char* const*, size_t,
                                         const surefoot_embed_options*, float**);
surefoot_status surefoot_answer_set(surefoot_answer*, const char*);
surefoot_status surefoot_agent_new(surefoot_engine*, const char*, surefoot_agent**);
surefoot_status surefoot_agent_add_tool(surefoot_agent*, const char*, surefoot_agent_callback, void*);
surefoot_status surefoot_agent_set_hook(surefoot_agent*, surefoot_agent_callback, void*);
surefoot_status surefoot_agent_run(surefoot_agent*, const char*, char**);
surefoot_status surefoot_agent_accept_changes(surefoot_agent*, char**);
surefoot_status surefoot_agent_discard_changes(surefoot_agent*);
void surefoot_agent_cancel(surefoot_agent*);
void surefoot_agent_free(surefoot_agent*);
