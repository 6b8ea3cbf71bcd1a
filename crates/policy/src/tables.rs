//! The names that the built-in profiles know.

use std::path::PathBuf;

use crate::{Platform, Site};

/// Stores in the home folder, on every platform. SSH's folder has its own handling.
#[rustfmt::skip]
const CREDENTIALS_IN_HOME: &[&str] = &[
    // Keys and passwords
    ".gnupg", ".netrc", "_netrc", ".authinfo", ".git-credentials", ".password-store", ".pgpass",
    ".my.cnf", ".mylogin.cnf", ".vault-token", ".pki",
    // Clouds and clusters
    ".aws", ".azure", ".boto", ".s3cfg", ".oci", ".kube", ".docker/config.json", ".dockercfg",
    ".terraformrc", ".terraform.d/credentials.tfrc.json", ".pulumi/credentials.json",
    ".fly/config.yml", ".databrickscfg", ".wrangler/config", ".kaggle",
    // Package registries
    ".npmrc", ".yarnrc.yml", ".pypirc", ".cargo/credentials", ".cargo/credentials.toml",
    ".gem/credentials", ".composer/auth.json", ".m2/settings-security.xml",
    ".cache/huggingface/token", ".cache/huggingface/stored_tokens", ".huggingface/token",
    // Other agents' logins
    ".codex/auth.json", ".codex/.credentials.json", ".claude/.credentials.json", ".claude.json",
    ".gemini/oauth_creds.json", ".ollama/id_ed25519",
];

/// Stores in `~/.config`, and in `$XDG_CONFIG_HOME` where that is set.
#[rustfmt::skip]
const CREDENTIALS_IN_CONFIG: &[&str] = &[
    "gcloud", "doctl", "hcloud", "rclone", "gh/hosts.yml", "glab-cli", "hub", "git/credentials",
    "github-copilot", "op", "sops/age", "containers/auth.json", "helm/registry", ".wrangler",
    "netlify", "pypoetry/auth.toml", "composer/auth.json", "pnpm/rc",
    // Browsers
    "google-chrome", "chromium", "BraveSoftware", "microsoft-edge", "vivaldi", "opera", "mozilla",
];

#[rustfmt::skip]
const LINUX_CREDENTIALS: &[&str] = &[
    ".local/share/keyrings", ".local/share/kwalletd", ".local/share/opencode/auth.json",
    ".local/share/uv/credentials", ".local/share/python_keyring", ".mozilla", ".thunderbird",
    "snap/firefox", "snap/chromium", ".var/app/org.mozilla.firefox", ".var/app/com.google.Chrome",
];

#[rustfmt::skip]
const MACOS_CREDENTIALS: &[&str] = &[
    "Library/Keychains", "Library/Cookies", "Library/Safari", "Library/Containers/com.apple.Safari",
    "Library/Application Support/Google/Chrome", "Library/Application Support/Chromium",
    "Library/Application Support/Firefox", "Library/Application Support/BraveSoftware",
    "Library/Application Support/Microsoft Edge", "Library/Application Support/Arc",
    "Library/Application Support/pypoetry/auth.toml", ".local/share/opencode/auth.json",
];

#[rustfmt::skip]
const WINDOWS_CREDENTIALS: &[&str] = &[
    "AppData/Roaming/gnupg", "AppData/Roaming/gcloud", "AppData/Roaming/GitHub CLI/hosts.yml",
    "AppData/Roaming/Microsoft/Credentials", "AppData/Roaming/Microsoft/Protect",
    "AppData/Roaming/Mozilla/Firefox", "AppData/Local/Microsoft/Credentials",
    "AppData/Local/Microsoft/Vault", "AppData/Local/Google/Chrome/User Data",
    "AppData/Local/Microsoft/Edge/User Data", "AppData/Local/BraveSoftware",
];

/// Variables that move a store, each with the store's path below the variable's value.
const MOVED_CREDENTIALS: &[(&str, &str)] = &[
    ("AWS_SHARED_CREDENTIALS_FILE", ""),
    ("AWS_WEB_IDENTITY_TOKEN_FILE", ""),
    ("AZURE_CONFIG_DIR", ""),
    ("CARGO_HOME", "credentials"),
    ("CARGO_HOME", "credentials.toml"),
    ("CLAUDE_CONFIG_DIR", ".credentials.json"),
    ("CLOUDSDK_CONFIG", ""),
    ("CODEX_HOME", "auth.json"),
    ("DOCKER_CONFIG", "config.json"),
    ("GH_CONFIG_DIR", "hosts.yml"),
    ("GNUPGHOME", ""),
    ("GOOGLE_APPLICATION_CREDENTIALS", ""),
    ("HF_HOME", "token"),
    ("KUBECONFIG", ""),
    ("NETRC", ""),
    ("NPM_CONFIG_USERCONFIG", ""),
    ("PASSWORD_STORE_DIR", ""),
    ("PGPASSFILE", ""),
    ("XDG_DATA_HOME", "keyrings"),
    ("XDG_RUNTIME_DIR", "containers/auth.json"),
];

/// Where Kubernetes puts a pod's token.
const SERVICE_ACCOUNT_TOKENS: &str = "/var/run/secrets";

/// The machine's own secrets on Linux, which only root can read. They lie in this folder.
pub(crate) const SYSTEM_SETTINGS: &str = "/etc";
#[rustfmt::skip]
pub(crate) const SYSTEM_SECRETS: &[&str] = &[
    "shadow", "shadow-", "gshadow", "gshadow-", "krb5.keytab", "ssh/ssh_host_dsa_key",
    "ssh/ssh_host_ecdsa_key", "ssh/ssh_host_ed25519_key", "ssh/ssh_host_rsa_key",
];

/// Folders, each with the names that stores may have in it.
pub(crate) fn usual_credential_stores(site: &Site) -> Vec<(PathBuf, &'static [&'static str])> {
    let of_platform = match site.platform {
        Platform::Linux => LINUX_CREDENTIALS,
        Platform::Macos => MACOS_CREDENTIALS,
        Platform::Windows => WINDOWS_CREDENTIALS,
    };
    let places = [
        (site.home.clone(), CREDENTIALS_IN_HOME),
        (site.home.clone(), of_platform),
        (site.home.as_ref().map(|home| home.join(".config")), CREDENTIALS_IN_CONFIG),
        (site.path_variable("XDG_CONFIG_HOME"), CREDENTIALS_IN_CONFIG),
    ];
    places.into_iter().filter_map(|(folder, names)| Some((folder?, names))).collect()
}

pub(crate) fn other_credential_stores(site: &Site) -> Vec<PathBuf> {
    let mut stores = Vec::new();
    for (variable, below) in MOVED_CREDENTIALS {
        let folders = site.variable(variable).into_iter().flat_map(std::env::split_paths);
        // `/dev/null` is the usual way to switch such a file off.
        let real = folders.filter(|path| path.is_absolute() && !path.starts_with("/dev"));
        stores.extend(real.map(|folder| folder.join(below)));
    }
    if site.platform == Platform::Linux {
        stores.push(SERVICE_ACCOUNT_TOKENS.into());
    }
    stores
}

pub(crate) fn is_public_ssh_file(name: &[u8]) -> bool {
    name.ends_with(b".pub") || matches!(name, b"config" | b"known_hosts" | b"known_hosts2")
}

/// Files in the home folder that a shell or the desktop runs at the next login.
#[rustfmt::skip]
pub(crate) const STARTUP_FILES: &[&str] = &[
    ".profile", ".bash_profile", ".bash_login", ".bashrc", ".bash_aliases", ".bash_logout",
    ".zshenv", ".zprofile", ".zshrc", ".zlogin", ".zlogout", ".kshrc", ".cshrc", ".tcshrc",
    ".login", ".xprofile", ".config/fish", ".config/nushell", ".config/powershell",
    ".config/autostart", ".config/environment.d", ".config/systemd/user", "Library/LaunchAgents",
    "Documents/PowerShell", "Documents/WindowsPowerShell",
];

pub(crate) fn is_agent_folder(name: &[u8]) -> bool {
    [".pinfold", ".codex", ".claude", ".agents"].iter().any(|known| same_name(name, known))
}

pub(crate) fn is_git_entry(name: &[u8]) -> bool {
    same_name(name, ".git")
}

pub(crate) fn is_dotenv(name: &[u8]) -> bool {
    let Some((start, rest)) = name.split_first_chunk::<4>() else { return false };
    let last_part = rest.rsplit(|byte| *byte == b'.').next().unwrap_or_default();
    same_name(start, ".env")
        && matches!(rest.first(), None | Some(b'.'))
        && !["example", "sample", "template"].iter().any(|kind| same_name(last_part, kind))
}

/// Ignores case, since many volumes do.
fn same_name(name: &[u8], known: &str) -> bool {
    name.eq_ignore_ascii_case(known.as_bytes())
}

/// Dependency and build folders, which the built-in scan does not enter.
#[rustfmt::skip]
pub(crate) fn is_skipped_folder(name: &[u8]) -> bool {
    matches!(
        name,
        b".git" | b"node_modules" | b"bower_components" | b".pnpm-store" | b".yarn" | b".npm"
            | b"target" | b"build" | b"_build" | b"dist" | b"dist-newstyle" | b".stack-work"
            | b".venv" | b"venv" | b".env" | b"site-packages" | b"__pycache__" | b".tox" | b".nox"
            | b".mypy_cache" | b".pytest_cache" | b".ruff_cache" | b".next" | b".nuxt"
            | b".svelte-kit" | b".turbo" | b".gradle" | b".terraform" | b".dart_tool" | b"Pods"
            | b"DerivedData" | b".cache" | b".zig-cache"
    )
}

/// The folders behind `:minimal`.
#[rustfmt::skip]
pub(crate) fn system_folders(site: &Site) -> Vec<PathBuf> {
    let fixed = |paths: &[&str]| paths.iter().map(PathBuf::from).collect();
    match site.platform {
        Platform::Linux => fixed(&[
            "/bin", "/sbin", "/usr", "/etc", "/lib", "/lib32", "/lib64", "/etc/resolv.conf",
            "/nix/store", "/run/current-system/sw", "/sys/devices/system/cpu",
        ]),
        Platform::Macos => fixed(&[
            "/bin", "/sbin", "/usr", "/etc", "/System/Library", "/System/Cryptexes",
            "/Library/Apple", "/Library/Developer", "/Library/Frameworks", "/Library/Preferences",
            "/opt/homebrew", "/var/db/timezone", "/var/select", "/var/db/dyld",
            "/var/db/xcode_select_link", "/System/Volumes/Preboot/Cryptexes",
        ]),
        Platform::Windows => ["SystemRoot", "ProgramFiles", "ProgramFiles(x86)", "ProgramData"]
            .iter()
            .filter_map(|name| site.path_variable(name))
            .collect(),
    }
}
