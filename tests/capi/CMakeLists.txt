# The consumer is C, so that the header is compiled as C99.
surefoot_test(capi SOURCES capi_test.cpp consumer.c LINK surefoot_capi)
set_target_properties(capi_test PROPERTIES C_STANDARD 99 C_EXTENSIONS OFF)
