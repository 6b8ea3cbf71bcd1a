//! The input is what one end of an executor's pipe sends.

use pinfold_executor::FRAME_COPIERS;

pub fn check(input: &[u8]) -> Option<()> {
    let copies = FRAME_COPIERS.map(|copy| {
        let once = copy(input);
        assert_eq!(copy(once.as_bytes()), once, "a frame changes on its way");
        once
    });
    copies.iter().any(|copy| !copy.is_empty()).then_some(())
}
