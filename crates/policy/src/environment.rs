//! Applies an [`EnvironmentFilter`].

use std::ffi::{OsStr, OsString};

use crate::{EnvironmentFilter, Inherit, Platform, Site};

/// What `inherit = "core"` keeps: enough to find programs and to know the user and the locale.
#[rustfmt::skip]
const CORE: &[&str] = &[
    "HOME", "LANG", "LC_*", "LOGNAME", "PATH", "SHELL", "TEMP", "TERM", "TMP", "TMPDIR", "USER",
    "APPDATA", "COMSPEC", "HOMEDRIVE", "HOMEPATH", "LOCALAPPDATA", "PATHEXT", "PROGRAMDATA",
    "PROGRAMFILES*", "SYSTEMDRIVE", "SYSTEMROOT", "USERNAME", "USERPROFILE", "WINDIR",
];

/// Parts that mark a secret wherever they stand in a name.
const SECRET_PARTS: &[&str] = &["CREDENTIAL", "PASSPHRASE", "PASSWD", "PASSWORD", "SECRET"];
/// Words, between a name's separators, that mark a secret.
const SECRET_WORDS: &[&str] = &["CREDS", "JWT", "KEYS", "PASS", "PAT", "PWD", "TOKENS"];
/// Endings of such a word, as in `APIKEY`.
const SECRET_ENDINGS: &[&str] = &["KEY", "TOKEN"];
/// Last words that mark a secret. `SSH_AUTH_SOCK` is none.
const SECRET_LAST_WORDS: &[&str] = &["AUTH", "AUTHORIZATION", "BEARER", "COOKIE"];
/// Names that look like secrets and are not. Git refuses to run without its numbered keys.
const HARMLESS: &[&str] = &["GIT_CONFIG_KEY_*", "*MAX*_TOKENS", "PWD"];

pub(crate) struct Environment {
    pub variables: Vec<(OsString, OsString)>,
    pub withheld: Vec<String>,
}

impl EnvironmentFilter {
    /// The variables for a program that runs outside the sandbox.
    pub fn apply(&self, site: &Site) -> Vec<(OsString, OsString)> {
        filter(self, site, Vec::new()).variables
    }

    /// Whether a variable is left out as a secret.
    pub fn withholds(&self, name: &str, value: &str) -> bool {
        !self.ignore_default_excludes
            && is_secret(name.as_ref(), value.as_ref(), &self.provider_keys)
    }

    /// Whether a command would get this variable if pinfold had been started with it.
    pub fn inherits(&self, name: &str, value: &str) -> bool {
        let is_among = |patterns: &[String]| matches_any(patterns, name.as_ref());
        self.inherit.covers(name.as_ref())
            && !self.withholds(name, value)
            && !is_among(&self.exclude)
            && (self.include_only.is_empty() || is_among(&self.include_only))
    }
}

impl Inherit {
    fn covers(self, name: &OsStr) -> bool {
        match self {
            Self::All => true,
            Self::Core => matches_any(CORE, name),
            Self::None => false,
        }
    }
}

/// `redirects` point tools at the private cache. They stand in for inherited variables.
pub(crate) fn filter(
    filter: &EnvironmentFilter,
    site: &Site,
    redirects: Vec<(&str, OsString)>,
) -> Environment {
    let mut withheld = Vec::new();
    let mut variables = Vec::new();
    for (name, value) in &site.variables {
        if !filter.inherit.covers(name) {
            continue;
        }
        if !filter.ignore_default_excludes && is_secret(name, value, &filter.provider_keys) {
            withheld.push(name.to_string_lossy().into_owned());
        } else {
            variables.push((name.clone(), value.clone()));
        }
    }

    let same = |a: &OsStr, b: &str| match site.platform {
        Platform::Windows => a.eq_ignore_ascii_case(b),
        _ => a == b,
    };
    let set = |variables: &mut Vec<(OsString, OsString)>, name: &str, value: OsString| {
        variables.retain(|(other, _)| !same(other, name));
        variables.push((name.into(), value));
    };
    if filter.inherit != Inherit::None {
        redirects.into_iter().for_each(|(name, value)| set(&mut variables, name, value));
    }
    variables.retain(|(name, _)| !matches_any(&filter.exclude, name));
    filter.set.iter().for_each(|(name, value)| set(&mut variables, name, value.into()));
    if !filter.include_only.is_empty() {
        variables.retain(|(name, _)| matches_any(&filter.include_only, name));
    }
    for (name, value) in &filter.granted {
        if let Some(value) = value.as_deref().map(OsStr::new).or_else(|| site.variable(name)) {
            set(&mut variables, name, value.to_owned());
        }
    }

    withheld.retain(|name| !variables.iter().any(|(other, _)| same(other, name)));
    withheld.sort();
    Environment { variables, withheld }
}

/// Adds settings in the form in which `git -c` passes them on. Those already there win.
pub(crate) fn add_git_settings(variables: &mut Vec<(OsString, OsString)>, settings: &str) {
    const NAME: &str = "GIT_CONFIG_PARAMETERS";
    let mut value = OsString::from(settings);
    for (_, earlier) in variables.extract_if(.., |(name, _)| name == NAME) {
        value.extend([" ".into(), earlier]);
    }
    variables.push((NAME.into(), value));
}

fn is_secret(name: &OsStr, value: &OsStr, provider_keys: &[String]) -> bool {
    provider_keys.iter().any(|key| name.eq_ignore_ascii_case(key))
        || denotes_secret(name)
        || carries_password(&value.to_string_lossy())
}

fn denotes_secret(name: &OsStr) -> bool {
    let upper = name.to_string_lossy().to_ascii_uppercase();
    let mut words = upper.split(|c: char| !c.is_ascii_alphabetic()).filter(|word| !word.is_empty());
    let suspect = SECRET_PARTS.iter().any(|part| upper.contains(part))
        || words.clone().next_back().is_some_and(|word| SECRET_LAST_WORDS.contains(&word))
        || words.any(|word| {
            SECRET_WORDS.contains(&word) || SECRET_ENDINGS.iter().any(|end| word.ends_with(end))
        });
    suspect && !matches_any(HARMLESS, name)
}

/// Finds `scheme://user:password@host`, and the `password=` of a query or a connection string.
fn carries_password(value: &str) -> bool {
    let in_url = value.split("://").skip(1).any(|rest| {
        // People leave a `/` in a password unescaped, so the authority cannot end there.
        let url = rest.split(char::is_whitespace).next().unwrap_or(rest);
        let user_info = url.rsplit_once('@').map(|(user_info, _)| user_info);
        user_info.and_then(|info| info.split_once(':')).is_some_and(|(user, password)| {
            let is_port = |text: &str| text.parse::<u16>().is_ok();
            let port_and_path = password.split_once('/').is_some_and(|(port, _)| is_port(port));
            !password.is_empty() && !user.contains('/') && !port_and_path
        })
    });
    in_url
        || value.match_indices('=').any(|(at, _)| {
            let key = value.as_bytes()[..at].last_chunk::<8>();
            key.is_some_and(|key| key.eq_ignore_ascii_case(b"password"))
        })
}

pub(crate) fn matches_any(patterns: &[impl AsRef<str>], name: &OsStr) -> bool {
    patterns.iter().any(|pattern| matches(pattern.as_ref().as_bytes(), name.as_encoded_bytes()))
}

/// Matches `*` and `?` without regard to case. A glob library would compile a regular expression
/// for each pattern, which takes longer than starting the sandbox.
pub(crate) fn matches(pattern: &[u8], name: &[u8]) -> bool {
    let (mut in_pattern, mut in_name) = (0, 0);
    let mut last_star = None;
    while in_name < name.len() {
        match (pattern.get(in_pattern), last_star) {
            (Some(b'*'), _) => {
                in_pattern += 1;
                last_star = Some((in_pattern, in_name));
            }
            (Some(byte), _) if *byte == b'?' || byte.eq_ignore_ascii_case(&name[in_name]) => {
                (in_pattern, in_name) = (in_pattern + 1, in_name + 1);
            }
            (_, Some((after_star, taken))) => {
                (in_pattern, in_name) = (after_star, taken + 1);
                last_star = Some((in_pattern, in_name));
            }
            (_, None) => return false,
        }
    }
    pattern[in_pattern..].iter().all(|byte| *byte == b'*')
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    fn run(settings: &EnvironmentFilter, variables: &[(&str, &str)]) -> (Vec<String>, Vec<String>) {
        let site = Site {
            platform: Platform::Linux,
            workspace: "/".into(),
            home: None,
            program: None,
            variables: variables.iter().map(|(name, value)| (name.into(), value.into())).collect(),
        };
        let result = filter(settings, &site, Vec::new());
        let show = |(name, value): &(OsString, OsString)| {
            format!("{}={}", name.display(), value.display())
        };
        (result.variables.iter().map(show).collect(), result.withheld)
    }

    #[test]
    fn names_that_denote_a_secret_are_told_from_those_that_do_not() {
        let secrets = "PGPASSWORD MYSQL_PWD AWS_SECRET_ACCESS_KEY AWS_ACCESS_KEY_ID GH_TOKEN \
            npm_config__authToken npm_config__auth apiKey DB_PASS GITHUB_PAT TOKEN2 API_KEYS \
            GOOGLE_APPLICATION_CREDENTIALS";
        for name in secrets.split_whitespace() {
            assert!(denotes_secret(name.as_ref()), "{name}");
        }
        let others = "TOKENIZERS_PARALLELISM PATH PWD OLDPWD KEYBOARD SSH_AUTH_SOCK GIT_AUTHOR_NAME \
            GIT_CONFIG_KEY_0 MAX_OUTPUT_TOKENS COMPASS XAUTHORITY";
        for name in others.split_whitespace() {
            assert!(!denotes_secret(name.as_ref()), "{name}");
        }
    }

    #[test]
    fn values_that_carry_a_password_are_told_from_those_that_do_not() {
        for value in [
            "postgres://app:hunter2@db/app",
            "redis://:hunter2@cache:6379",
            "https://a.test https://me:a/b+c@b.test/simple",
            "Server=db;Password=hunter2",
        ] {
            assert!(carries_password(value), "{value}");
        }
        for value in [
            "postgres://app@db:5432/app",
            "http://localhost:4873/@scope/name",
            "ssh://git@host",
            "a=b",
        ] {
            assert!(!carries_password(value), "{value}");
        }
    }

    #[test]
    fn the_steps_apply_in_order() {
        let settings = EnvironmentFilter {
            provider_keys: vec!["MODEL_LOGIN".into()],
            exclude: vec!["aws_*".into()],
            set: [("AWS_REGION".into(), "here".into()), ("OTHER".into(), "1".into())].into(),
            include_only: vec!["AWS*".into(), "P?TH".into(), "MODEL*".into()],
            granted: [("GH_TOKEN".into(), None), ("UNSET".into(), None)].into(),
            ..Default::default()
        };
        let host = [
            ("PATH", "/bin"),
            ("AWS_PROFILE", "prod"),
            ("MODEL_LOGIN", "x"),
            ("GH_TOKEN", "t"),
            ("EDITOR", "ed"),
        ];
        let (kept, withheld) = run(&settings, &host);
        assert_eq!(kept, ["PATH=/bin", "AWS_REGION=here", "GH_TOKEN=t"]);
        assert_eq!(withheld, ["MODEL_LOGIN"]);
    }

    #[test]
    fn inheritance_can_be_narrowed_and_the_default_excludes_turned_off() {
        let host = [("PATH", "/bin"), ("EDITOR", "ed"), ("GH_TOKEN", "t")];
        let kept = |inherit, ignore_default_excludes| {
            run(
                &EnvironmentFilter { inherit, ignore_default_excludes, ..Default::default() },
                &host,
            )
            .0
        };
        assert_eq!(kept(Inherit::Core, false), ["PATH=/bin"]);
        assert!(kept(Inherit::None, true).is_empty());
        assert_eq!(kept(Inherit::All, true).len(), 3);
    }

    proptest! {
        #![proptest_config(pinfold_testkit::seeded(256))]

        #[test]
        fn wildcards_agree_with_a_glob_library(pattern in "([aB?]|a\\*|\\*b){0,5}", name in "[abAB]{0,7}") {
            let glob = globset::GlobBuilder::new(&pattern).case_insensitive(true).build().unwrap();
            prop_assert_eq!(
                matches(pattern.as_bytes(), name.as_bytes()),
                glob.compile_matcher().is_match(&name)
            );
        }
    }
}
