#include "surefoot/surefoot.h"

surefoot_status compare_files(const char* target_path, const char* draft_path, surefoot_compat_result* result) {
    surefoot_model_info* target = NULL;
    surefoot_model_info* draft = NULL;
    surefoot_status status = surefoot_model_info_open(target_path, &target);
    if (status == SUREFOOT_OK) status = surefoot_model_info_open(draft_path, &draft);
    result->size = sizeof *result;
    if (status == SUREFOOT_OK) status = surefoot_speculative_compat(target, draft, result);
    surefoot_model_info_free(target);
    surefoot_model_info_free(draft);
    return status;
}
