//! Confines a panic to the function that caused it.

use std::cell::{Cell, RefCell};
use std::panic::{self, AssertUnwindSafe};
use std::sync::Once;

thread_local! {
    static CATCHING: Cell<bool> = const { Cell::new(false) };
    static ORIGIN: RefCell<String> = const { RefCell::new(String::new()) };
}

/// Runs `work`. If it panics, nothing is printed, and the error is the panic's message and place.
pub(crate) fn catch<T>(work: impl FnOnce() -> T) -> Result<T, String> {
    static HOOK: Once = Once::new();
    HOOK.call_once(|| {
        let print = panic::take_hook();
        panic::set_hook(Box::new(move |info| match info.location() {
            Some(location) if CATCHING.get() => ORIGIN.set(location.to_string()),
            _ => print(info),
        }));
    });
    let was_catching = CATCHING.replace(true);
    let result = panic::catch_unwind(AssertUnwindSafe(work));
    CATCHING.set(was_catching);
    result.map_err(|payload| {
        let message = payload.downcast_ref::<String>().map(String::as_str).or(payload.downcast_ref::<&str>().copied());
        format!("{} ({})", message.unwrap_or("panic"), ORIGIN.take())
    })
}

#[cfg(test)]
mod tests {
    use super::catch;

    #[test]
    fn a_panic_becomes_its_message_and_place() {
        let width = std::hint::black_box(7);
        let message = catch::<()>(|| panic!("width {width}")).unwrap_err();
        assert!(message.starts_with("width 7 (src/panics.rs:"), "{message}");
        assert_eq!(catch(|| 1), Ok(1));
    }
}
