/* surefoot's C interface. C99. docs/c.md is its manual. Later releases only add to it.
 *
 * Errors     A function that can fail returns a status, and surefoot_last_error says why. No exception crosses this
 *            interface. After a failure, what the function would have handed out is null or zero. Later releases may
 *            add statuses: take any but SUREFOOT_OK as a failure.
 * Ownership  Arguments are copied, and may not be null unless that is stated. A `char**` or `surefoot_token**` receives
 *            memory for surefoot_free, and a handle has a free function of its own. All of these take null. Handles may
 *            be freed in any order, since each keeps alive what it needs, and the process may exit with some open.
 * Text       Strings are UTF-8 and end in a zero byte.
 * Structs    Zero the struct, set `size` to its sizeof, then set what you need. Zero always means the default, and a
 *            null pointer means all defaults. A field that this release does not know is refused unless it is zero.
 * Threads    Any thread may call any function. An engine, a schema, a snapshot and a model info serve many threads at
 *            once. A request, a sequence and an agent serve one call at a time, besides their cancel function; a second
 *            gets SUREFOOT_WRONG_ORDER, as on an extraction. Do not free a handle that another thread is using.
 * Callbacks  A callback must return: no exception, longjmp or thread exit. It may always cancel and free. A call that
 *            could deadlock there gets SUREFOOT_WRONG_ORDER; each callback says which those are.
 * Fork       Once an engine has been loaded, a child of fork() gets SUREFOOT_WRONG_ORDER from every call until it
 *            calls exec, and freeing a handle does nothing there.
 */
#ifndef SUREFOOT_H
#define SUREFOOT_H

#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

#if defined(__GNUC__)
#define SUREFOOT_API __attribute__((visibility("default")))
#else
#define SUREFOOT_API
#endif

/* ---- The library ---- */

typedef enum surefoot_status {
    SUREFOOT_OK = 0,
    SUREFOOT_INVALID_ARGUMENT = 1,   /* a null pointer, or a malformed request or option */
    SUREFOOT_UNSUPPORTED = 2,        /* well-formed, but asks for something that this release does not do */
    SUREFOOT_NOT_FOUND = 3,          /* a missing file or model */
    SUREFOOT_INVALID_MODEL = 4,      /* a truncated, damaged or foreign model file */
    SUREFOOT_INVALID_CONSTRAINT = 5, /* a schema or grammar that cannot be used */
    SUREFOOT_CONTEXT_OVERFLOW = 6,   /* the prompt does not fit */
    SUREFOOT_TOO_LARGE = 7,          /* past a stated limit */
    SUREFOOT_BUSY = 8,               /* the engine's queue is full */
    SUREFOOT_IO = 9,                 /* reading or writing failed */
    SUREFOOT_NETWORK = 10,           /* a download or a peer failed */
    SUREFOOT_NO_TOKEN = 11,          /* every token was masked */
    SUREFOOT_INVALID_LOGITS = 12,    /* a logit was NaN */
    SUREFOOT_INVALID_ANSWER = 13,    /* the answer broke its schema on every attempt */
    SUREFOOT_INTERNAL = 14,          /* no memory, or a fault in surefoot or a dependency */
    SUREFOOT_CANCELLED = 15,
    SUREFOOT_TIMED_OUT = 16,       /* nothing is lost: call again */
    SUREFOOT_WRONG_ORDER = 17,     /* the call is not allowed now, or not from here */
    SUREFOOT_CALLBACK_FAILED = 18, /* a processor or a hook returned non-zero */
    SUREFOOT_INVALID_SNAPSHOT = 19 /* a damaged snapshot, or one of another model */
} surefoot_status;

/* As in "0.1.0". Static. */
SUREFOOT_API const char* surefoot_version(void);
/* The status in lower case without its prefix, as in "not_found". Static. */
SUREFOOT_API const char* surefoot_status_name(int status);

/* Why the last call that failed on this thread did so, and the field of the request at fault, which may be empty. Never
 * null. Both are valid until the next failure on this thread. */
SUREFOOT_API const char* surefoot_last_error(void);
SUREFOOT_API const char* surefoot_last_error_param(void);

SUREFOOT_API void surefoot_free(void* memory);

typedef enum surefoot_log_level {
    SUREFOOT_LOG_DEBUG = 0,
    SUREFOOT_LOG_INFO = 1,
    SUREFOOT_LOG_WARNING = 2
} surefoot_log_level;

/* Gets one line without its newline, on any thread but never on two at once. Every function that returns a status is
 * refused inside it. */
typedef void (*surefoot_log_callback)(void* user, surefoot_log_level level, const char* line);

/* For the whole process. The library is silent without a callback; null removes it. It waits for a call of the old
 * callback that is under way, and then that one is never called again. */
SUREFOOT_API surefoot_status surefoot_set_log_callback(surefoot_log_callback callback, void* user);

/* ---- Engines ---- */

typedef struct surefoot_progress {
    size_t size;         /* set by the library; a later release may append fields */
    const char* action;  /* such as "downloading", "importing" or "loading" */
    const char* subject; /* a file or a model */
    uint64_t done;       /* bytes */
    uint64_t total;      /* bytes; zero if unknown */
} surefoot_progress;

/* Called on the thread that pulls or loads. Non-zero ends that with SUREFOOT_CANCELLED; what was downloaded is kept for
 * next time. Pulling, loading, waiting for a request and running an agent are refused inside it. */
typedef int (*surefoot_progress_callback)(void* user, const surefoot_progress* progress);

/* Gives the GGUF file for `model`: a GGUF path, a folder of safetensors, or OWNER/REPO[:QUANT] on Hugging Face. It
 * downloads or imports the model if the store lacks it. `progress` may be null. */
SUREFOOT_API surefoot_status surefoot_pull(const char* model, surefoot_progress_callback progress, void* user,
                                           char** path);

enum {
    SUREFOOT_ENGINE_NO_SPECULATION = 1, /* one token a step */
    SUREFOOT_ENGINE_STOCK_KERNELS = 2,  /* llama.cpp's own */
    SUREFOOT_ENGINE_DRAFT_ANYWAY = 4,   /* use a draft model that the compatibility check refuses, if there is a way */
    SUREFOOT_ENGINE_NO_GPU = 8,
    SUREFOOT_ENGINE_CACHE_Q8_0 = 16 /* keys and values in q8_0, which takes 53% of the memory of f16 */
};

typedef struct surefoot_engine_options {
    size_t size;
    const char* draft;         /* a draft model, named as for surefoot_pull */
    const char* chat_template; /* Jinja text, in place of the model's own */
    surefoot_progress_callback progress;
    void* progress_user;
    uint32_t flags;       /* SUREFOOT_ENGINE_ values, or-ed */
    uint32_t threads;     /* by default, every physical core within the container's quota */
    uint32_t context;     /* tokens for all requests together; by default at most 8192, or 16384 with `parallel` */
    uint32_t parallel;    /* requests that run at once, by default one; others wait */
    uint32_t spare_slots; /* further conversations whose prefixes stay cached */
    uint32_t gpu_layers;  /* by default, as many as fit on the GPU */
    const char* mmproj;   /* the image encoder's GGUF, if it is not beside the model */
    const char* const* adapters; /* LoRA adapters as NAME=PATH or PATH, and then a null; requests choose by "adapter" */
} surefoot_engine_options;

/* A loaded model, with its cache and a thread that runs its requests. */
typedef struct surefoot_engine surefoot_engine;

/* `model` is named as for surefoot_pull. */
SUREFOOT_API surefoot_status surefoot_engine_load(const char* model, const surefoot_engine_options* options,
                                                  surefoot_engine** engine);
/* The model is unloaded once its requests, sequences and agents are freed too. */
SUREFOOT_API void surefoot_engine_free(surefoot_engine* engine);

/* {"model", "context", "vocabulary_size", "end_tokens"}. `context` is the most tokens in one request or sequence. */
SUREFOOT_API surefoot_status surefoot_engine_describe(const surefoot_engine* engine, char** json);

typedef int32_t surefoot_token;

/* Encodes text that continues other text, so it adds no BOS and no space. The spelling of a control token, such as
 * <|im_end|>, becomes that token only if `controls` is non-zero. */
SUREFOOT_API surefoot_status surefoot_engine_tokenize(const surefoot_engine* engine, const char* text, int controls,
                                                      surefoot_token** tokens, size_t* count);
/* The tokens' bytes, control tokens spelled out, and then a zero byte that `size` does not count. They may hold part
 * of a character. `size` may be null, and so may `tokens` if `count` is zero. */
SUREFOOT_API surefoot_status surefoot_engine_detokenize(const surefoot_engine* engine, const surefoot_token* tokens,
                                                        size_t count, char** bytes, size_t* size);

/* Waits for the log-probabilities of a text, or the probabilities of choices. The JSON is that of the server's
 * /v1/score. `progress` may be null; it gets counts of tokens or choices ten times a second, and non-zero cancels. */
SUREFOOT_API surefoot_status surefoot_engine_score(const surefoot_engine* engine, const char* body_json,
                                                   surefoot_progress_callback progress, void* user,
                                                   char** response_json);

/* ---- Requests ---- */

/* Edits the logits of the token that follows `tokens`, which include the prompt. -INFINITY masks a token. It is called
 * once for each generated token, in order, after the penalties and before the constraint. Both arrays are valid only
 * during the call. Non-zero fails the generation with SUREFOOT_CALLBACK_FAILED. */
typedef int (*surefoot_logits_processor)(void* user, float* logits, size_t vocabulary_size,
                                         const surefoot_token* tokens, size_t token_count);

typedef struct surefoot_request_options {
    size_t size;
    /* Called on the engine's thread, for each of the request's choices. Pulling, loading, waiting for a request and
     * running an agent are refused inside it. */
    surefoot_logits_processor processor;
    void* processor_user;
} surefoot_request_options;

/* A generation under way. It runs whether or not anybody waits for it. */
typedef struct surefoot_request surefoot_request;

/* These start a request and do not wait. `body_json` is what the server takes at /v1/chat/completions and at
 * /v1/completions. */
SUREFOOT_API surefoot_status surefoot_request_chat(surefoot_engine* engine, const char* body_json,
                                                   const surefoot_request_options* options, surefoot_request** request);
SUREFOOT_API surefoot_status surefoot_request_completion(surefoot_engine* engine, const char* body_json,
                                                         const surefoot_request_options* options,
                                                         surefoot_request** request);

/* As a time-out. Zero does not wait at all. */
#define SUREFOOT_FOREVER (-1)

/* Waits for the next chunk of a request that has "stream": true. At the end it returns SUREFOOT_OK and a null chunk;
 * a request that does not stream has only that. A request that failed or was cancelled gives its earlier chunks, and
 * then that status on every call. */
SUREFOOT_API surefoot_status surefoot_request_next(surefoot_request* request, int32_t timeout_ms, char** chunk_json);
/* Waits for the end and gives the whole response, whether or not the request streams. It takes away no chunk. */
SUREFOOT_API surefoot_status surefoot_request_response(surefoot_request* request, int32_t timeout_ms,
                                                       char** response_json);
/* Ends the request with SUREFOOT_CANCELLED before its next step, unless it has ended. It does not wait. Takes null. */
SUREFOOT_API void surefoot_request_cancel(surefoot_request* request);
/* Cancels it. The processor is never called again. A call that is under way is waited for, so hold no lock that the
 * processor takes; but inside a log callback, a progress callback or a request's processor, nothing is waited for. */
SUREFOOT_API void surefoot_request_free(surefoot_request* request);

/* ---- Extraction (docs/extract.md has the JSON) ---- */

/* Documents that become records, as in `surefoot extract`. The engine's `parallel` of them run at once. */
typedef struct surefoot_extraction surefoot_extraction;

/* `options_json` is {"schema", "system", "column", "id_column", "encoding", "out", "format"} and a request's fields for
 * sampling and evidence, such as "quote". Only "schema" is required. */
SUREFOOT_API surefoot_status surefoot_extraction_new(surefoot_engine* engine, const char* options_json,
                                                     surefoot_extraction** extraction);
/* These add inputs, until surefoot_extraction_next is called. `path` is a file, a folder, or "-" for standard input.
 * `source` is the name of a text. */
SUREFOOT_API surefoot_status surefoot_extraction_add_path(surefoot_extraction* extraction, const char* path);
SUREFOOT_API surefoot_status surefoot_extraction_add_text(surefoot_extraction* extraction, const char* source,
                                                          const char* text);
/* Starts the work, which keeps a few documents ahead of these calls, and waits for the next document's line:
 * {"source", "record", "fields"} or {"source", "error"}. So a bad document returns SUREFOOT_OK. With "out", the line is
 * written there first, and documents that have a record there are passed over. At the end the line is null. */
SUREFOOT_API surefoot_status surefoot_extraction_next(surefoot_extraction* extraction, int32_t timeout_ms,
                                                      char** line_json);
/* Cancels what still runs. */
SUREFOOT_API void surefoot_extraction_free(surefoot_extraction* extraction);

/* ---- Embeddings and reranking (docs/embeddings.md) ---- */

/* A loaded embedding or reranking model. It serves many threads at once, whose texts share its batches. */
typedef struct surefoot_embedder surefoot_embedder;

/* `model` is named as for surefoot_pull. `context` is the most tokens in one input, if the model allows more. The
 * options for drafts, templates, slots, images and adapters are refused. */
SUREFOOT_API surefoot_status surefoot_embedder_load(const char* model, const surefoot_engine_options* options,
                                                    surefoot_embedder** embedder);
SUREFOOT_API void surefoot_embedder_free(surefoot_embedder* embedder);
/* {"model", "kind", "dimensions", "context"}. The kind is "embedding" or "reranking". */
SUREFOOT_API surefoot_status surefoot_embedder_describe(const surefoot_embedder* embedder, char** json);

enum {
    SUREFOOT_EMBED_TRUNCATE = 1, /* cut an input that is too long, which is otherwise SUREFOOT_CONTEXT_OVERFLOW */
    SUREFOOT_EMBED_NORMALIZE = 2 /* scale each vector to length one, even if the model does not */
};

typedef struct surefoot_embed_options {
    size_t size;
    /* Called twenty times a second while the call waits, with counts of inputs. Non-zero cancels the call. */
    surefoot_progress_callback progress;
    void* progress_user;
    uint32_t flags;      /* SUREFOOT_EMBED_ values, or-ed */
    uint32_t dimensions; /* keeps the first so many of each vector */
} surefoot_embed_options;

/* Both wait for the result, which is for surefoot_free. They are refused inside a progress callback and a request's
 * processor. The array of texts may be null if `count` is zero. */
/* `count` vectors, one after another, of `*dimensions` numbers each. `dimensions` may be null. */
SUREFOOT_API surefoot_status surefoot_embedder_embed(const surefoot_embedder* embedder, const char* const* texts,
                                                     size_t count, const surefoot_embed_options* options,
                                                     float** vectors, size_t* dimensions);
/* A logit for each document, in their order. A higher one is more relevant. */
SUREFOOT_API surefoot_status surefoot_embedder_rerank(const surefoot_embedder* embedder, const char* query,
                                                      const char* const* documents, size_t count,
                                                      const surefoot_embed_options* options, float** logits);

/* ---- Sequences ---- */

/* Tokens that the caller extends one at a time. A sequence has a cache of its own and computes on the calling thread.
 * Its output is what has been generated since the last append or change of options: the constraint, the stop strings
 * and max_tokens apply to each output afresh. A call that fails leaves the sequence as it was. */
typedef struct surefoot_sequence surefoot_sequence;

typedef enum surefoot_finish {
    SUREFOOT_FINISH_NONE = 0,  /* the output can go on */
    SUREFOOT_FINISH_STOP = 1,  /* it is complete, and satisfies its constraint */
    SUREFOOT_FINISH_LENGTH = 2 /* it was cut short */
} surefoot_finish;

/* An empty sequence. `options_json` may be null. It holds a request's fields for sampling, stopping and constraints,
 * as in {"temperature": 0, "json_schema": {...}}. */
SUREFOOT_API surefoot_status surefoot_sequence_new(surefoot_engine* engine, const char* options_json,
                                                   surefoot_sequence** sequence);
SUREFOOT_API void surefoot_sequence_free(surefoot_sequence* sequence);
/* Replaces all of the options. */
SUREFOOT_API surefoot_status surefoot_sequence_set_options(surefoot_sequence* sequence, const char* options_json);

/* As in a completion's prompt, spellings of control tokens become those tokens, and an empty sequence gets BOS if the
 * model wants it. For text from strangers, append the tokens of surefoot_engine_tokenize without `controls`. */
SUREFOOT_API surefoot_status surefoot_sequence_append_text(surefoot_sequence* sequence, const char* text);
/* `tokens` may be null if `count` is zero. */
SUREFOOT_API surefoot_status surefoot_sequence_append_tokens(surefoot_sequence* sequence, const surefoot_token* tokens,
                                                             size_t count);
/* Keeps the first `length` tokens. If they end in an output that was made under the present options, it goes on from
 * there as it did. Otherwise a new output starts. */
SUREFOOT_API surefoot_status surefoot_sequence_truncate(surefoot_sequence* sequence, size_t length);

/* Computes appended tokens now, which generating and freezing would otherwise do. It looks at the clock after each
 * chunk of tokens, so every call gets further. */
SUREFOOT_API surefoot_status surefoot_sequence_prefill(surefoot_sequence* sequence, int32_t timeout_ms);
/* Appends one token, and gives it unless `token` is null. SUREFOOT_WRONG_ORDER if the sequence is empty or its output
 * has finished. No token is taken back, so the last of an answer that breaks its schema is SUREFOOT_INVALID_ANSWER. */
SUREFOOT_API surefoot_status surefoot_sequence_generate_next_token(surefoot_sequence* sequence, surefoot_token* token);
/* The processor is called once, on this thread. It may use any handle but this sequence. */
SUREFOOT_API surefoot_status surefoot_sequence_generate_next_token_with(surefoot_sequence* sequence,
                                                                        surefoot_logits_processor processor, void* user,
                                                                        surefoot_token* token);

/* All of the tokens, appended and generated. `tokens` may be null, to get only their count. */
SUREFOOT_API surefoot_status surefoot_sequence_tokens(surefoot_sequence* sequence, surefoot_token** tokens,
                                                      size_t* count);
/* The output's text, without its end token, its stop string, what may yet become one, or an unfinished character. So it
 * only ever grows. `size`, in bytes, may be null. */
SUREFOOT_API surefoot_status surefoot_sequence_output(surefoot_sequence* sequence, char** text, size_t* size);
SUREFOOT_API surefoot_status surefoot_sequence_finish(surefoot_sequence* sequence, surefoot_finish* finish);

/* A sequence's tokens, options and cache at one moment. Immutable. It holds on to no engine. */
typedef struct surefoot_snapshot surefoot_snapshot;

/* The sequence stays usable. */
SUREFOOT_API surefoot_status surefoot_sequence_freeze(surefoot_sequence* sequence, surefoot_snapshot** snapshot);
/* A new sequence that goes on as the frozen one would, without computing its tokens again. The engine must have been
 * loaded from a model file with the same bytes. Only a cache that this build cannot read is computed again. */
SUREFOOT_API surefoot_status surefoot_sequence_resume(surefoot_engine* engine, const surefoot_snapshot* snapshot,
                                                      surefoot_sequence** sequence);
/* Replaces the file in one step, or leaves it as it was. */
SUREFOOT_API surefoot_status surefoot_snapshot_save(const surefoot_snapshot* snapshot, const char* path);
SUREFOOT_API surefoot_status surefoot_snapshot_load(const char* path, surefoot_snapshot** snapshot);
SUREFOOT_API void surefoot_snapshot_free(surefoot_snapshot* snapshot);

/* ---- Draft compatibility ---- */

/* A model's architecture and vocabulary. */
typedef struct surefoot_model_info surefoot_model_info;

/* Reads a GGUF file's metadata and no weights. */
SUREFOOT_API surefoot_status surefoot_model_info_open(const char* path, surefoot_model_info** info);
SUREFOOT_API surefoot_status surefoot_engine_model_info(const surefoot_engine* engine, surefoot_model_info** info);
SUREFOOT_API void surefoot_model_info_free(surefoot_model_info* info);

typedef struct surefoot_compat_result {
    size_t size; /* the caller sets this to sizeof(surefoot_compat_result) */
    int compatible;
    char rule[36];        /* the first rule that failed, or empty */
    char diagnostic[512]; /* both sides' values, or empty */
} surefoot_compat_result;

/* Whether `draft` can draft for `target`. A refusal is a verdict, and returns SUREFOOT_OK. A null handle returns
 * SUREFOOT_INVALID_ARGUMENT, and also fills in a diagnostic. */
SUREFOOT_API surefoot_status surefoot_speculative_compat(const surefoot_model_info* target,
                                                         const surefoot_model_info* draft,
                                                         surefoot_compat_result* result);

/* ---- Schemas ---- */

/* A compiled JSON Schema. It needs no model. */
typedef struct surefoot_schema surefoot_schema;

SUREFOOT_API surefoot_status surefoot_schema_new(const char* schema_json, surefoot_schema** schema);
SUREFOOT_API void surefoot_schema_free(surefoot_schema* schema);
/* {"keywords": [{"pointer", "keyword", "by_mask"}], "warnings": [text], "contradiction": text or null}. A keyword that
 * the mask does not enforce is checked after generation. A contradiction says why nothing satisfies the schema. */
SUREFOOT_API surefoot_status surefoot_schema_describe(const surefoot_schema* schema, char** json);
/* A refusal is a verdict, and returns SUREFOOT_OK. `*violation_json` is null if the instance is valid, and otherwise
 * {"pointer", "keyword", "message"}. The keyword is "syntax" for text that is not JSON. */
SUREFOOT_API surefoot_status surefoot_schema_check(const surefoot_schema* schema, const char* instance_json,
                                                   char** violation_json);

/* ---- Agents (docs/agent.md has the JSON) ---- */

/* A conversation in which the model calls tools until it has an answer. */
typedef struct surefoot_agent surefoot_agent;
/* Where a callback puts its answer. It is valid only during that call. */
typedef struct surefoot_answer surefoot_answer;

/* Called on the thread of surefoot_agent_run. It may call surefoot_answer_set once, and may use any handle but this
 * agent. Non-zero is a failure. */
typedef int (*surefoot_agent_callback)(void* user, const char* json, surefoot_answer* answer);

SUREFOOT_API surefoot_status surefoot_answer_set(surefoot_answer* answer, const char* text);

/* `options_json` may be null. */
SUREFOOT_API surefoot_status surefoot_agent_new(surefoot_engine* engine, const char* options_json,
                                                surefoot_agent** agent);
/* `definition_json` is {"name", "description", "parameters"}. The callback gets the arguments, and its answer is the
 * result. A failure makes that an error result, which goes back to the model. */
SUREFOOT_API surefoot_status surefoot_agent_add_tool(surefoot_agent* agent, const char* definition_json,
                                                     surefoot_agent_callback callback, void* user);
/* The callback gets each event. Its answer, if any, is JSON that vetoes or amends. A failure ends the run with
 * SUREFOOT_CALLBACK_FAILED. Null removes the hook. */
SUREFOOT_API surefoot_status surefoot_agent_set_hook(surefoot_agent* agent, surefoot_agent_callback callback,
                                                     void* user);
/* Runs one turn; call it again for the next. A null `task` goes on from where the last run ended. The outcome is
 * {"outcome", "answer", "conversation", ...}, and only "done" has an answer. */
SUREFOOT_API surefoot_status surefoot_agent_run(surefoot_agent* agent, const char* task, char** outcome_json);
/* These end what a run with "sandbox" has changed. Accepting applies it to the workspace, and gives the list of the
 * changes that have a conflict, which stay in the sandbox. */
SUREFOOT_API surefoot_status surefoot_agent_accept_changes(surefoot_agent* agent, char** conflicts_json);
SUREFOOT_API surefoot_status surefoot_agent_discard_changes(surefoot_agent* agent);
/* Ends the run that is under way. It does not wait. Takes null. */
SUREFOOT_API void surefoot_agent_cancel(surefoot_agent* agent);
SUREFOOT_API void surefoot_agent_free(surefoot_agent* agent);

#ifdef __cplusplus
}
#endif

#endif
