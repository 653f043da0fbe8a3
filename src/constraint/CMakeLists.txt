surefoot_library(constraint
    SOURCES canonical.cpp declared_keys.cpp grammar_size.cpp guide.cpp lark.cpp marked_text.cpp matcher.cpp
            outline.cpp schema.cpp schema_file.cpp source_text.cpp token_tables.cpp validator.cpp watchdog.cpp
            gbnf/lexemes.cpp gbnf/parse.cpp gbnf/parse_lark.cpp gbnf/write.cpp text_grammar.cpp
            regex/char_set.cpp regex/cursor.cpp regex/regex.cpp regex/terminal.cpp
            schema/array_writer.cpp schema/container_passes.cpp schema/description.cpp schema/dialect.cpp
            schema/document.cpp schema/emptiness.cpp schema/explanation.cpp schema/formats.cpp schema/keywords.cpp
            schema/logic_passes.cpp schema/numbers.cpp schema/object_writer.cpp schema/probe.cpp schema/references.cpp
            schema/rewriter.cpp schema/rules.cpp schema/scalar_writer.cpp schema/shape.cpp schema/value_passes.cpp
            schema/size.cpp schema/writer.cpp
    PUBLIC surefoot_model
    PRIVATE deps::llguidance)
