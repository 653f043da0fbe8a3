# overhead.py compiles this for itself. It is here too so that it is checked and linted.
add_library(python_baseline OBJECT baseline.c)
target_link_libraries(python_baseline PRIVATE surefoot_settings)
