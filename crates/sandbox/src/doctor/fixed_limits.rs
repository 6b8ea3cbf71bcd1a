use crate::Backend;

const NO_NESTING: &str =
    "New user namespaces, io_uring, the kernel's keyrings and 32-bit programs do not work inside.";
const COPIES: &str = "Moving a file between two separate writable folders takes a copy.";
const NEW_NEIGHBOURS: &str = "What the host later adds beside a hidden file or above one, as in your home folder, \
                              cannot be read until the next sandbox.";

impl Backend {
    /// What it leaves open or gets in the way of, whatever the policy.
    pub fn fixed_limits(self) -> &'static [&'static str] {
        match self {
            Self::Namespaces => &[
                "A hidden file that the host replaces is uncovered for the moment that pinfold takes to notice.",
                COPIES,
                NO_NESTING,
            ],
            Self::Bubblewrap => &[
                "It does not serve root.",
                NEW_NEIGHBOURS,
                "Before bubblewrap 0.12, a command in another sandbox that swaps in a link during start-up can \
                 make an empty file, a folder or a link appear outside. The start is then refused.",
                "A command can change modes and times on a file system that the host mounts while it runs.",
                COPIES,
                NO_NESTING,
            ],
            Self::Landlock => &[
                "Other processes' command lines are visible.",
                "Ports are shared with the host, so every server is published on its loopback.",
                "A hidden binary in a writable folder is refused, since it could be executed and so read. One that \
                 comes later, or past the first 1,000 names of a hidden folder, is not noticed.",
                NEW_NEIGHBOURS,
                NO_NESTING,
            ],
            Self::Seatbelt => &[
                "There is no private loopback: reaching your own TCP server takes --allow-local-binding, which \
                 opens the host's loopback services too.",
                "Seatbelt cannot nest, and programs that set their user ID do not start.",
                "Ending a child that left its process group is best effort.",
            ],
            Self::RestrictedToken => crate::windows::RESTRICTED_TOKEN_LIMITS,
            Self::Elevated => crate::windows::ELEVATED_LIMITS,
        }
    }
}
