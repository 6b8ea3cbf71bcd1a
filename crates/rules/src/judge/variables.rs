//! Which variables in front of a command leave it the command that was allowed.
//!
//! No list of names is whole, so the value must be too plain to be a path or a command as well.

/// Parts of a name, between underscores, that choose code, settings or a server.
#[rustfmt::skip]
const ACTING_PARTS: &[&str] = &[
    "AR", "ARGS", "AS", "BASH", "BIN", "BROWSER", "CC", "CMD", "COMMAND", "COMPILER", "COMSPEC",
    "CPP", "CXX", "DYLD", "EDITOR", "ENDPOINT", "EXEC", "EXECUTABLE", "FC", "GIT", "HOOK", "HOST",
    "IFS", "IMPORT", "INDEX", "LAUNCHER", "LD", "LESS", "LESSOPEN", "LINKER", "LOADER", "LUA", "MAKE",
    "MODULE", "PROGRAM", "PROXY", "PS4", "REGISTRY", "REQUIRE", "RM", "RSH", "RUNNER", "RUSTC",
    "RUSTDOC", "SCRIPT", "SSH", "TOOL", "URL", "VISUAL", "WRAPPER",
];
/// The same, for the end of a part, as in `PYTHONPATH`.
#[rustfmt::skip]
const ACTING_ENDS: &[&str] = &[
    "ASKPASS", "CONF", "CONFIG", "DIR", "DIRS", "FILE", "FILES", "FLAGS", "HOME", "LIB", "LIBS",
    "OPT", "OPTIONS", "OPTS", "PAGER", "PATH", "PLUGIN", "PLUGINS", "PREFIX", "PRELOAD", "PROFILE",
    "PROXY", "RC", "ROOT", "SHELL", "STARTUP", "TOOLCHAIN",
];
const ACTING_STARTS: &[&str] = &["DOTNET_STARTUP", "GOENV", "PERL", "PYTHON", "RUBY", "VIRTUAL_"];
const HARMLESS_NAMES: &[&str] =
    &["PYTHONDONTWRITEBYTECODE", "PYTHONHASHSEED", "PYTHONUNBUFFERED", "PYTHONUTF8"];

pub(super) fn is_harmless(name: &str, value: &str) -> bool {
    let name = name.to_ascii_uppercase();
    let acts = |part: &str| {
        ACTING_PARTS.contains(&part) || ACTING_ENDS.iter().any(|end| part.ends_with(end))
    };
    let is_acting = name == "ENV"
        || ACTING_STARTS.iter().any(|start| name.starts_with(start))
        || name.split('_').any(acts);
    let is_plain = !value.starts_with(['-', '.'])
        && value.chars().all(|c| c.is_ascii_alphanumeric() || "_-.,=:".contains(c));
    is_plain && (!is_acting || HARMLESS_NAMES.contains(&name.as_str()))
}
