//! Links the pinned native dependencies into one static library.

pub use llama_cpp_sys_2;
pub use llguidance::ffi::*;
