//! The file rules. The most specific comes last, so it wins as it does in the oracle.

use std::collections::BTreeSet;

use pinfold_paths::PathUri;
use pinfold_policy::{Access, Found, Glob, Kind, Policy, Rule};

use super::patterns::{self, ALONE, AND_BELOW};
use super::profile::Profile;
use super::{MacosHost, TOOL_CACHE};
use crate::Refusal;

/// Running, mapping and cloning a file are no part of `file-read*`, nor linking of `file-write*`.
const READ: &str = "file-read* file-map-executable file-clone process-exec*";
const WRITE: &str = "file-write* file-link";
/// A rename is the first of these on the old name, and the second on the new.
const CHANGE_NAME: &str = "file-write-unlink file-write-create";

pub(super) fn plan(
    profile: &mut Profile,
    policy: &Policy,
    host: &MacosHost,
) -> Result<(), Refusal> {
    let mut files = Files { profile, policy };
    files.rules()?;
    files.devices(host)?;
    files.waypoints()?;
    files.fixed_names()?;
    files.folder_clones()?;

    profile.append("\n; The user's own git and compilers run whatever this cache names.\n");
    let tool_cache = profile.regex(patterns::in_temporary_folders(TOOL_CACHE));
    profile.deny(WRITE, &[tool_cache]);

    profile.append("\n; The sandbox's private folder.\n");
    set(profile, Access::Write, &[r#"(subpath (param "PRIVATE"))"#.to_owned()]);
    profile.deny(CHANGE_NAME, &[r#"(literal (param "PRIVATE"))"#.to_owned()]);
    Ok(())
}

fn set(profile: &mut Profile, access: Access, filters: &[String]) {
    match access {
        Access::Deny => profile.deny(&format!("{READ} {WRITE}"), filters),
        Access::Read => {
            profile.allow(READ, filters);
            profile.deny(WRITE, filters);
        }
        Access::Write => profile.allow(&format!("{READ} {WRITE}"), filters),
    }
}

struct Files<'a> {
    profile: &'a mut Profile,
    policy: &'a Policy,
}

impl Files<'_> {
    fn rules(&mut self) -> Result<(), Refusal> {
        let policy = self.policy;
        self.profile.append("\n; Files.\n");
        set(self.profile, policy.fallback(), &[r#"(regex #"^/")"#.to_owned()]);
        // A pattern beats a rule on the same path, and loses to one further down.
        let (below_a_match, plain): (Vec<_>, Vec<_>) = policy
            .boundaries()
            .filter(|(path, _)| !policy.matches_a_glob(path))
            .partition(|(path, _)| path.ancestors().any(|above| policy.matches_a_glob(&above)));
        for (path, rule) in plain {
            self.rule(path, rule)?;
        }
        self.globs(policy.globs())?;
        for (path, rule) in below_a_match {
            self.rule(path, rule)?;
            if rule.access != Access::Deny && rule.kind() != Some(Kind::File) {
                self.globs_within(path)?;
            }
        }
        Ok(())
    }

    fn rule(&mut self, path: &PathUri, rule: &Rule) -> Result<(), Refusal> {
        let mut filters = vec![self.profile.subpath(path)?];
        // The kernel reports what exists in the disk's spelling, but a new name as it was typed.
        if rule.kind().is_none() && self.policy.ignores_case_at(path) {
            filters.push(self.profile.regex(patterns::of_path(self.policy, path, AND_BELOW)?));
        }
        set(self.profile, rule.access, &filters);
        Ok(())
    }

    fn globs(&mut self, globs: &[Glob]) -> Result<(), Refusal> {
        for glob in globs {
            let filter = self.profile.regex(patterns::of_glob(self.policy, glob)?);
            set(self.profile, Access::Deny, &[filter]);
        }
        Ok(())
    }

    /// Repeats the patterns for a folder that was reopened after them.
    fn globs_within(&mut self, folder: &PathUri) -> Result<(), Refusal> {
        for glob in self.policy.globs() {
            let rest = glob.within(folder).ok_or_else(|| {
                Refusal::new(
                    format!(
                        "Seatbelt cannot apply {:?} inside the reopened {folder}",
                        glob.pattern
                    ),
                    "Write the pattern with no `/` between braces and no negated class",
                )
            })?;
            self.globs(&rest)?;
        }
        Ok(())
    }

    fn devices(&mut self, host: &MacosHost) -> Result<(), Refusal> {
        self.profile.append(include_str!("devices.sb"));
        if let Some(terminal) = &host.terminal {
            let terminal = self.profile.literal(terminal)?;
            self.profile.allow("file-read* file-write-data", &[terminal]);
        }
        let is_device =
            |path: &PathUri| path.segments().count() > 1 && path.segments().next() == Some(b"dev");
        for (path, _) in self.policy.rules().filter(|(path, _)| is_device(path)) {
            let device = self.profile.literal(path)?;
            set(self.profile, self.policy.access(path), &[device]);
        }
        Ok(())
    }

    /// Shows that some hidden names exist: those that lead to something open, which `realpath`
    /// and the following of a link need, and those in a readable folder, for `ls -l` and git.
    fn waypoints(&mut self) -> Result<(), Refusal> {
        let policy = self.policy;
        let existing = policy
            .boundaries()
            .filter(|(_, rule)| rule.access != Access::Deny || rule.kind().is_some());
        let ends = existing.map(|(path, _)| path).chain(policy.links().map(|(link, _)| link));
        let places: BTreeSet<_> =
            ends.chain(policy.unix_sockets()).flat_map(PathUri::ancestors).collect();
        let hidden = places.iter().filter(|place| policy.access(place) == Access::Deny);
        let filters =
            hidden.map(|place| self.profile.literal(place)).collect::<Result<Vec<_>, _>>()?;
        self.profile.allow("file-read-metadata", &filters);
        Ok(())
    }

    /// Seatbelt judges a rename by its two paths alone, and not by what lies below them.
    fn fixed_names(&mut self) -> Result<(), Refusal> {
        let policy = self.policy;
        let roots = policy.boundaries().filter(|(_, rule)| rule.access == Access::Write);
        let mut fixed = policy.pins();
        fixed.extend(roots.map(|(path, _)| path.clone()));
        // A missing folder above a reserved name could be moved into place with that name in it.
        let mut missing = BTreeSet::new();
        for (path, rule) in policy.reserved_names() {
            if let Found::Missing { nearest_existing } = &rule.found {
                missing.extend(path.ancestors().skip(1).take_while(|at| at != nearest_existing));
            }
        }
        let mut filters = Vec::new();
        for path in fixed.union(&missing) {
            filters.push(self.profile.literal(path)?);
        }
        for path in missing.iter().filter(|path| policy.ignores_case_at(path)) {
            filters.push(self.profile.regex(patterns::of_path(policy, path, ALONE)?));
        }
        self.profile.append("\n; The names that must stay as they are.\n");
        self.profile.deny(CHANGE_NAME, &filters);
        Ok(())
    }

    /// `clonefile` copies a whole tree, and Seatbelt is asked only about its top. Folders that can
    /// hold nothing hidden stay open to it, since package managers install from their caches so.
    fn folder_clones(&mut self) -> Result<(), Refusal> {
        let policy = self.policy;
        let bases: BTreeSet<_> = policy.globs().iter().map(|glob| &glob.base).collect();
        let hidden = policy.boundaries().filter(|(_, rule)| rule.access == Access::Deny);
        let ends = hidden.map(|(path, _)| path).chain(bases.iter().copied());
        let above: BTreeSet<_> = ends.flat_map(|end| end.ancestors().skip(1)).collect();
        let mut filters = Vec::new();
        for folder in &above {
            filters.push(self.profile.literal(folder)?);
        }
        for base in bases {
            let below = self.profile.subpath(base)?;
            filters.push(format!("(require-all (vnode-type DIRECTORY) {below})"));
        }
        self.profile.append("\n; The folders whose copies would show what is hidden in them.\n");
        self.profile.deny("file-clone", &filters);
        Ok(())
    }
}
