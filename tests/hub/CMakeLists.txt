surefoot_test(hub
    SOURCES checkpoint.cpp embedding_test.cpp import_test.cpp mock_hub.cpp pull_test.cpp
    LINK surefoot_hub deps::httplib deps::llama)
