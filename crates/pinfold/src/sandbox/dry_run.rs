//! `pinfold sandbox --dry-run`.

use std::error::Error;
use std::fmt;

use pinfold_paths::PathUri;
use pinfold_policy::{Platform, Policy, Site, on_drive};
use pinfold_sandbox::{Home, Host, Options};

use crate::report;

pub fn print(
    site: &Site,
    profile: &str,
    mut policy: Policy,
    options: &Options,
) -> Result<(), Box<dyn Error>> {
    let platform = site.platform;
    let mut host = if platform == Platform::NATIVE {
        pinfold_sandbox::probe()
    } else {
        Host::typical(platform)
    };
    let home = site.home.as_ref().and_then(|home| home.canonicalize().ok());
    if let Host::Windows(host) = &mut host
        && platform != Platform::NATIVE
    {
        policy = policy.on_drive()?;
        if let Some(home) = home {
            host.home = Some(Home::list(&home, on_drive(&PathUri::from_native(&home)?)?)?);
        }
    }
    let plan = pinfold_sandbox::plan(&policy, &host, options)?;
    report::output(format_args!("profile: {}\n{}\n{plan}", profile, Summary(&policy)));
    Ok(())
}

struct Summary<'a>(&'a Policy);

impl fmt::Display for Summary<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let policy = self.0;
        writeln!(f, "files:\n  {:<9} everything not listed here", policy.fallback())?;
        for (path, rule) in policy.rules() {
            writeln!(f, "  {:<9} {path}  ({})", rule.access, rule.origin)?;
        }
        for glob in policy.globs() {
            writeln!(f, "  {:<9} {} in {}  ({})", "deny", glob.pattern, glob.base, glob.origin)?;
        }
        writeln!(f, "network: {}", policy.network())?;
        for port in &policy.grants().published_ports {
            writeln!(f, "published: localhost:{port}")?;
        }
        for (name, host) in &policy.grants().credentials {
            writeln!(f, "credential: {name} is a stand-in, made real for {host} alone")?;
        }
        match policy.withheld_variables() {
            [] => Ok(()),
            names => writeln!(f, "withheld variables: {}", names.join(", ")),
        }
    }
}
