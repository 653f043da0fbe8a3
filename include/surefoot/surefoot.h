/* surefoot's C interface. C99. No exception crosses it, and every function may be called from any thread. */
#ifndef SUREFOOT_H
#define SUREFOOT_H

#include <stddef.h>

#ifdef __cplusplus
extern "C" {
#endif

#define SUREFOOT_API __attribute__((visibility("default")))

typedef enum surefoot_status {
    SUREFOOT_OK = 0,
    SUREFOOT_INVALID_ARGUMENT = 1,
    SUREFOOT_NOT_FOUND = 2,
    SUREFOOT_INVALID_MODEL = 3,
    SUREFOOT_FAILED = 4
} surefoot_status;

/* Why the last call on this thread failed. Never null, and valid until this thread's next call. */
SUREFOOT_API const char* surefoot_last_error(void);

/* A model's architecture and vocabulary. Immutable. */
typedef struct surefoot_model_info surefoot_model_info;

/* Reads a GGUF file's metadata and no weights. The caller frees `*info`, which is null after a failure. */
SUREFOOT_API surefoot_status surefoot_model_info_open(const char* path, surefoot_model_info** info);
/* Takes null too. */
SUREFOOT_API void surefoot_model_info_free(surefoot_model_info* info);

typedef struct surefoot_compat_result {
    size_t size; /* the caller sets this to sizeof(surefoot_compat_result) */
    int compatible;
    char rule[32];        /* the first rule that failed, or empty */
    char diagnostic[512]; /* both sides' values in UTF-8, or empty */
} surefoot_compat_result;

/* Whether `draft` can draft for `target`. A refusal is a verdict, and returns SUREFOOT_OK. A null handle returns
 * SUREFOOT_INVALID_ARGUMENT, and also fills in a diagnostic. */
SUREFOOT_API surefoot_status surefoot_speculative_compat(const surefoot_model_info* target,
                                                         const surefoot_model_info* draft,
                                                         surefoot_compat_result* result);

#ifdef __cplusplus
}
#endif

#endif
