find_package(OpenSSL REQUIRED COMPONENTS Crypto)

surefoot_library(hub
    SOURCES architecture.cpp bert_family.cpp checksum.cpp conversion.cpp encoder_tokenizer.cpp file.cpp gguf_choice.cpp
            gpt2_family.cpp granite_family.cpp http.cpp import.cpp json_file.cpp llama_family.cpp model_name.cpp
            ollama.cpp peft.cpp pull.cpp quantization.cpp repository.cpp safetensors.cpp sentence_modules.cpp
            settings.cpp store.cpp token_table.cpp tokenizer.cpp tokenizer_kind.cpp vision_family.cpp
    PUBLIC surefoot_base
    PRIVATE surefoot_model deps::llama OpenSSL::Crypto)
# For llama-ext.h, which declares the rules of llama-quantize.
target_include_directories(surefoot_hub SYSTEM PRIVATE ${SUREFOOT_LLAMA_DIR}/src)
# Nearly all of an import's time is spent inside ggml, so optimizing this code would only slow the build.
target_compile_options(surefoot_hub PRIVATE -O1)
