surefoot_library(constraint
    SOURCES guide.cpp deep_stack.cpp lark.cpp matcher.cpp outline.cpp schema.cpp schema_file.cpp token_tables.cpp validator.cpp
    PUBLIC surefoot_model
    PRIVATE deps::llguidance)
