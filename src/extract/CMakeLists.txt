surefoot_library(extract
    SOURCES clean_text.cpp columns.cpp csv.cpp document.cpp extractor.cpp inputs.cpp job.cpp merge.cpp outcome.cpp
            output_file.cpp output_format.cpp parts.cpp remote.cpp replicas.cpp table.cpp
    PUBLIC surefoot_service
    PRIVATE surefoot_archive)
