//! This process's own memory.

/// Gives freed memory back to the system. Only glibc holds on to it until it is asked.
pub fn release_free_memory() {
    #[cfg(all(target_os = "linux", target_env = "gnu"))]
    // SAFETY: it takes no pointer, and locks each arena that it works on.
    unsafe {
        libc::malloc_trim(0);
    }
}
