surefoot_library(chat
    SOURCES call_format.cpp call_syntax.cpp chat_template.cpp continuation.cpp evidence.cpp history.cpp jinja.cpp
            markup.cpp messages.cpp options.cpp reply.cpp reply_reader.cpp request_compiler.cpp schema_prompt.cpp
            schema_shape.cpp thinking.cpp tools.cpp xml_arguments.cpp
    PUBLIC surefoot_engine
    PRIVATE deps::jinja)
