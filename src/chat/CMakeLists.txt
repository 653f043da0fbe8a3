surefoot_library(chat
    SOURCES call_format.cpp call_syntax.cpp chat_template.cpp fields.cpp jinja.cpp markup.cpp messages.cpp open.cpp
            options.cpp query.cpp reply.cpp schema_shape.cpp service.cpp thinking.cpp tools.cpp xml_arguments.cpp
    PUBLIC surefoot_engine
    PRIVATE deps::jinja)
