surefoot_library(chat
    SOURCES chat_template.cpp continuation.cpp evidence.cpp fitting.cpp history.cpp images.cpp jinja.cpp
            jinja_values.cpp markup.cpp options.cpp preamble.cpp probes.cpp renderer.cpp reply.cpp
            reply_reader.cpp request_compiler.cpp schema_prompt.cpp thinking.cpp tools.cpp
            format/analysis.cpp format/atoms.cpp format/call_analysis.cpp format/families.cpp format/grammar.cpp
            format/json_codec.cpp format/lark_writer.cpp format/member_codec.cpp format/node.cpp format/notation.cpp
            format/parser.cpp format/reply_format.cpp format/reply_plan.cpp format/reply_tree.cpp format/trial.cpp
            format/value_grammar.cpp
    PUBLIC surefoot_engine
    PRIVATE deps::jinja)
