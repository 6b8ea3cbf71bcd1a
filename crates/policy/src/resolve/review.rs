//! What a grant would really open. A command's output or a model may have chosen its words.

use std::path::Path;

use pinfold_paths::PathUri;

use super::Resolver;
use super::draft::expand;
use crate::grant::APPROVED;
use crate::{Access, Error, Grant, Host, Network, Origin, Policy, Profile, Review, host_and_port};

/// Folders at the top, from which the system takes programs and settings.
#[rustfmt::skip]
const SYSTEM_FOLDERS: &[&str] = &[
    "Applications", "Library", "Program Files", "Program Files (x86)", "ProgramData", "System",
    "Windows", "bin", "boot", "dev", "etc", "lib", "lib64", "proc", "run", "sbin", "sys", "usr",
];

type Caution = Option<String>;

impl Resolver {
    /// Reviews each grant as if those before it had been given.
    pub fn review(&mut self, profile: &Profile, wanted: &[Grant]) -> Result<Vec<Review>, Error> {
        let (mut profile, mut policy) = (profile.clone(), self.resolve(profile)?);
        let mut review = |grant: &Grant| {
            let grant = self.with_real_path(grant)?;
            if holds(&profile, &policy, &grant) {
                return Ok(Review::Held);
            }
            let caution = self.caution(&profile, &policy, &grant)?;
            let mut wider = profile.clone();
            wider.grant(&grant);
            let opened = self.resolve(&wider).map_err(|error| error.to_string())?;
            if let Some((path, access)) = file_of(&grant)
                && let Some(denial) = opened.denial(&path, access)
            {
                return Err(format!("a rule keeps it closed ({})", denial.rule));
            }
            (profile, policy) = (wider, opened);
            let makes_folder = matches!(&grant, Grant::Write(path) if !Path::new(path).exists());
            Ok(Review::Offer { grant, caution, makes_folder })
        };
        Ok(wanted.iter().map(|grant| review(grant).unwrap_or_else(Review::Never)).collect())
    }

    fn with_real_path(&self, grant: &Grant) -> Result<Grant, String> {
        let real = |spelling: &str| {
            let path = expand(&self.site, &self.site.workspace, spelling);
            let real = path.and_then(|path| Self::real_path(&path)).map_err(|it| it.to_string())?;
            let text = real.to_native().ok().and_then(|path| path.to_str().map(str::to_owned));
            let is_plain = |c: char| "\"'\\".contains(c) || c.escape_debug().len() == 1;
            let text = text.filter(|text| text.chars().all(is_plain));
            text.ok_or_else(|| "its path has characters that cannot be shown".to_owned())
        };
        Ok(match grant {
            Grant::Write(path) => Grant::Write(real(path)?),
            Grant::Read(path) => Grant::Read(real(path)?),
            Grant::UnixSocket(path) => Grant::UnixSocket(real(path)?),
            other => other.clone(),
        })
    }

    /// Fails if the grant must not be offered at all.
    fn caution(
        &self,
        profile: &Profile,
        policy: &Policy,
        grant: &Grant,
    ) -> Result<Caution, String> {
        let caution = match grant {
            Grant::Write(path) => return self.file_caution(policy, &uri(path)?, Access::Write),
            Grant::Read(path) => return self.file_caution(policy, &uri(path)?, Access::Read),
            Grant::UnixSocket(path) => {
                self.file_caution(policy, &uri(path)?, Access::Read)?;
                "lets commands do whatever the program behind that socket does, outside the sandbox"
            }
            Grant::Host(host) => return host_caution(profile, host),
            Grant::Credential { host, .. } => {
                host_caution(profile, host)?;
                "lets commands use a secret at that host"
            }
            Grant::Network => "opens the whole network, so commands can send files anywhere",
            Grant::LocalBinding => "opens every service on this machine's loopback",
            Grant::SshAgent => "lets commands sign in and sign with your SSH keys",
            Grant::Variable(_) => "shows commands and the model a value that may be a secret",
            Grant::Git | Grant::GitHooks | Grant::Gpu | Grant::Publish(_) => return Ok(None),
        };
        Ok(Some(caution.to_owned()))
    }

    fn file_caution(
        &self,
        policy: &Policy,
        path: &PathUri,
        wanted: Access,
    ) -> Result<Caution, String> {
        let real = |path: &Path| Self::real_path(path).ok();
        let now = policy.decide(path);
        let own_home = self.site.pinfold_home().as_deref().and_then(real);
        if own_home.is_some_and(|home| home.contains(path)) || *now.origin == Origin::PinfoldHome {
            return Err("pinfold's home is never opened".to_owned());
        }
        let home = self.site.home.as_deref().and_then(real);
        let caution = match now.origin {
            Origin::User(source) if source == APPROVED => {
                "lets commands change a hidden file".into()
            }
            Origin::User(source) if now.access == Access::Deny => {
                return Err(format!("the user's own rule denies it ({source})"));
            }
            Origin::OwnFiles => return Err("pinfold's own files are never opened".to_owned()),
            Origin::Credentials | Origin::Dotenv | Origin::Unscannable => {
                format!("opens a hidden secret ({})", now.origin)
            }
            _ if path.parent().is_none() => "opens the whole disk".to_owned(),
            _ if home.as_ref().is_some_and(|home| path.contains(home)) => {
                "opens your whole home folder".to_owned()
            }
            _ if wanted == Access::Read => return Ok(None),
            Origin::User(source) => format!("opens what your own rule keeps read-only ({source})"),
            Origin::Outside | Origin::Unlisted if !self.steers(policy, path, home.as_ref()) => {
                return Ok(None);
            }
            _ => "lets commands change programs or settings that act outside the sandbox".into(),
        };
        Ok(Some(caution))
    }

    /// Whether the user's or the system's programs are likely to run or obey what is at `path`.
    fn steers(&self, policy: &Policy, path: &PathUri, home: Option<&PathUri>) -> bool {
        let is_among = |name: &[u8], names: &[&str]| {
            names.iter().any(|other| name.eq_ignore_ascii_case(other.as_bytes()))
        };
        let in_settings =
            home.and_then(|home| path.segments_below(home)?.next()).is_some_and(|top| {
                top != b".cache" && top.starts_with(b".") || is_among(top, &["AppData", "Library"])
            });
        let top = path.ancestors().filter(|folder| folder.parent().is_some()).last();
        let in_system =
            top.is_some_and(|it| is_among(it.file_name().unwrap_or_default(), SYSTEM_FOLDERS));
        let search_path = self.site.variable("PATH").unwrap_or_default();
        let mut searched = std::env::split_paths(search_path).filter(|folder| folder.is_absolute());
        in_settings && policy.shared_cache_around(path).is_none()
            || in_system
            || path.segments().any(|name| is_among(name, &[".git", ".pinfold"]))
            || searched.any(|folder| {
                Self::real_path(&folder).is_ok_and(|it| it.contains(path) || path.contains(&it))
            })
    }
}

fn uri(path: &str) -> Result<PathUri, String> {
    PathUri::from_native(Path::new(path)).map_err(|error| error.to_string())
}

fn file_of(grant: &Grant) -> Option<(PathUri, Access)> {
    match grant {
        Grant::Write(path) => Some((uri(path).ok()?, Access::Write)),
        Grant::Read(path) => Some((uri(path).ok()?, Access::Read)),
        _ => None,
    }
}

fn holds(profile: &Profile, policy: &Policy, grant: &Grant) -> bool {
    match (grant, file_of(grant)) {
        (_, Some((path, access))) => policy.access(&path) >= access,
        (Grant::Host(pattern), _) => {
            let (host, port) = host_and_port(pattern);
            policy.decide_host(host, port).is_ok()
        }
        (Grant::Variable(name), _) => policy.variables.iter().any(|(other, _)| other == &**name),
        _ => {
            let mut wider = profile.clone();
            wider.grant(grant);
            policy.is_unconfined() || wider == *profile
        }
    }
}

fn host_caution(profile: &Profile, pattern: &str) -> Result<Caution, String> {
    let (name, port) = host_and_port(pattern);
    let Some(host) = Host::parse(name).filter(|_| !name.contains('*')) else {
        return Ok(Some("opens every host that matches, and anyone may own one".to_owned()));
    };
    let denying = Network::Managed { allow: Vec::new(), deny: profile.denied_hosts.clone() };
    if let Some(rule) = denying.deny_rule(&host, port) {
        return Err(format!("the user's own rule denies it (denied host {rule})"));
    }
    let is_one_service = host.is_localhost() && port.is_some();
    Ok(if !name.is_ascii() {
        Some("names a host with letters that may only look like those you know".to_owned())
    } else {
        (host.is_local() && !is_one_service).then(|| "opens this machine or its network".to_owned())
    })
}
