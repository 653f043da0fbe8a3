// The process may exit while an engine's thread is at work, and its own static objects may free handles late. So the
// library's static objects, llama.cpp's among them, are never destroyed: the linker sends their registrations here.

extern "C" int __wrap___cxa_atexit(void (* /*destructor*/)(void*), void* /*object*/, void* /*library*/) { return 0; }
