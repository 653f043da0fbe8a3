surefoot_test(speculative SOURCES compat_test.cpp speculation_test.cpp successor_test.cpp LINK surefoot_speculative)
