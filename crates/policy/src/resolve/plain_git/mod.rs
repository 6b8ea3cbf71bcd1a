//! The git grant for a command line of plain git calls, which nobody has to ask for.
//!
//! The line's words have been checked by then. What is left is to see that git itself will run
//! nothing that a command could have written, because that code would hold the grant too.

mod settings;
mod variables;
mod work_tree;

use std::fmt;
use std::path::{Path, PathBuf};

use super::Resolver;
use super::locate::{Located, Locator};
use crate::git::Repository;
use crate::{Access, BuiltIn, Grants, Kind, Origin, Platform, Policy, Profile};

/// What a line of plain git calls relies on. Relative paths start at the folder that it runs in.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct GitCalls {
    /// Each program that it starts, by name or by path.
    pub programs: Vec<String>,
    /// Each folder in which git may run.
    pub folders: Vec<PathBuf>,
    /// The operands of `git mv`, which renames before it looks where to.
    pub moved: Vec<PathBuf>,
    /// Whether it has `git rm` or `git mv`, which follow a link that stands in a folder's place.
    pub follows_links: bool,
    /// Whether it may change a `.gitignore` and then add files.
    pub may_unignore: bool,
    /// Whether an editor or a pager would be worked by a model, which could start a shell from it.
    pub is_unattended: bool,
}

/// Why a command line that writes to the repository did not get the git grant.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Withheld(String);

impl Withheld {
    pub fn because(reason: impl fmt::Display) -> Self {
        Self(reason.to_string())
    }

    pub fn reason(&self) -> &str {
        &self.0
    }

    /// The subject is quoted, since a command may have chosen it.
    fn about(subject: impl fmt::Debug, problem: &str) -> Self {
        Self(format!("{subject:?} {problem}"))
    }
}

impl From<crate::Error> for Withheld {
    fn from(error: crate::Error) -> Self {
        Self::because(error)
    }
}

impl fmt::Display for Withheld {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "the git repository stayed read-only, because {}. To allow: --allow-git", self.0)
    }
}

type Checked<T = ()> = Result<T, Withheld>;

impl Profile {
    /// Whether a line of plain git calls can get the git grant, which other lines lack.
    pub fn favours_plain_git(&self, platform: Platform) -> bool {
        // Windows cannot keep a name from being created.
        self.base == Some(BuiltIn::Workspace) && platform != Platform::Windows && !self.grants.git
    }
}

impl Resolver {
    /// The policy for a line that writes to the repository, run in `folder`. `usual` is what
    /// `profile` has just resolved to. `None` means that the grant does not come into it.
    pub fn resolve_for_git(
        &mut self,
        profile: &Profile,
        usual: &Policy,
        folder: &Path,
        calls: Checked<GitCalls>,
    ) -> Option<Checked<Policy>> {
        let is_closed = |it| {
            let decision = usual.decide(it);
            decision.access == Access::Read && !decision.origin.is_user()
        };
        let applies = profile.favours_plain_git(self.site.platform)
            && usual.access(usual.workspace()) == Access::Write
            && usual.git_folders.iter().any(is_closed);
        applies.then(|| {
            let calls = calls?;
            let grants = Grants { git: true, ..profile.grants.clone() };
            let mut granted = self.resolve(&Profile { grants, ..profile.clone() })?;
            let locator = Locator::default();
            let mut check = Check { usual, granted: &granted, calls: &calls, folder, locator };
            check.all()?;
            granted.variables = check.safe_variables();
            Ok(granted)
        })
    }
}

struct Check<'a> {
    usual: &'a Policy,
    granted: &'a Policy,
    calls: &'a GitCalls,
    folder: &'a Path,
    locator: Locator,
}

impl Check<'_> {
    fn all(&mut self) -> Checked {
        self.variables()?;
        let calls = self.calls;
        let mut repositories = Vec::new();
        for folder in &calls.folders {
            let folder = self.locator.locate(&self.folder.join(folder))?;
            if folder.kind() != Some(Kind::Folder) {
                continue;
            }
            calls.programs.iter().try_for_each(|name| self.program(name, &folder.path))?;
            let repository = self.repository_of(&folder.path)?;
            if !repositories.contains(&repository) {
                repositories.push(repository);
            }
        }
        for path in &calls.moved {
            let located = self.locator.locate(&self.folder.join(path))?;
            if self.usual.access(&located.uri) != Access::Write {
                return Err(Withheld::about(located.path, "is no place to move files to or from"));
            }
        }
        while let Some(repository) = repositories.pop() {
            if !self.granted.grants.git_hooks {
                self.settings(&repository)?;
            }
            repositories.extend(self.submodules(&repository)?);
        }
        Ok(())
    }

    /// The repository that git will find from `folder`.
    fn repository_of(&mut self, folder: &Path) -> Checked<Repository> {
        for place in folder.ancestors() {
            if let Some(repository) = Repository::at(place) {
                return self.known(repository);
            }
            if place.join("HEAD").is_file() {
                return Err(Withheld::about(place, "may be a bare repository"));
            }
        }
        Err(Withheld::about(folder, "is not in the workspace's repository"))
    }

    /// It must be one that the grant opens, since a command could have written any other's config.
    fn known(&mut self, repository: Repository) -> Checked<Repository> {
        let git_dir = self.locator.locate(&repository.git_dir)?;
        let is_opened =
            self.granted.rules.get(&git_dir.uri).is_some_and(|it| it.origin == Origin::GitGrant);
        if is_opened && !self.is_editable(&repository.dot_git) {
            return Ok(repository);
        }
        let problem = "is a repository of its own, whose config a command could have written";
        Err(Withheld::about(repository.work_tree, problem))
    }

    /// Whether a command could change what `path` leads to.
    fn is_editable(&mut self, path: &Path) -> bool {
        let editable = |Located { uri, links, .. }: Located| {
            self.usual.access(&uri) == Access::Write
                || links.iter().any(|(link, _)| self.usual.may_change_name(link))
        };
        self.locator.locate(path).map_or(true, editable)
    }

    /// `name` must lead to an installed program, as a shell in `folder` would look it up.
    fn program(&mut self, name: &str, folder: &Path) -> Checked {
        let path = self.variable("PATH").unwrap_or_default();
        let places = match name.contains('/') {
            true => vec![PathBuf::new()],
            false => std::env::split_paths(&path).collect(),
        };
        let mut found = places.into_iter().map(|place| folder.join(place).join(name));
        match found.find(|program| program.is_file()) {
            Some(program) if self.is_editable(&program) => {
                Err(Withheld::about(program, "would run, and commands can change it"))
            }
            _ => Ok(()),
        }
    }
}
