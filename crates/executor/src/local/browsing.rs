//! Looking around the workspace: the helper does it, and the oracle has the last word.

use pinfold_paths::PathUri;
use pinfold_policy::{Access, Site};

use super::enclosure::{Enclosure, FILE_GRACE};
use super::unenforced;
use crate::helper::protocol::{Request, Response};
use crate::{Guides, MAX_FOUND_FILES, Result, checks};

const MAX_QUERY_BYTES: usize = 1024;

pub(super) fn find_files(walls: &Enclosure, query: &str, limit: usize) -> Result<Vec<String>> {
    let (policy, limit) = (walls.policy(), limit.min(MAX_FOUND_FILES));
    let root = policy.workspace();
    // With room for what the helper cannot know to be hidden.
    let asked = 2 * limit;
    let request = Request::FindFiles {
        root: root.clone(),
        hidden: policy.hidden_workspace_files(),
        query: query[..query.floor_char_boundary(MAX_QUERY_BYTES)].to_owned(),
        limit: asked,
    };
    let paths = walls.call(&request, FILE_GRACE, |response| match response {
        Response::Paths(paths) if checks::are_found_paths(&paths, asked) => Some(paths),
        _ => None,
    })?;
    let is_readable = |path: &String| {
        root.join(path)
            .is_ok_and(|path| root.contains(&path) && policy.access(&path) != Access::Deny)
    };
    Ok(paths.into_iter().filter(is_readable).take(limit).collect())
}

pub(super) fn guides(walls: &Enclosure, site: &Site) -> Result<Guides> {
    let home = site.home.as_ref().and_then(|home| PathUri::from_native(home).ok());
    let request = Request::Guides { workspace: walls.policy().workspace().clone(), home };
    let mut guides = walls.call(&request, FILE_GRACE, |response| match response {
        Response::Guides(guides) if guides.are_few() => Some(guides),
        _ => None,
    })?;
    if walls.is_unenforced() {
        for guide in guides.instructions.iter_mut().chain(&mut guides.skills) {
            let read = Request::ReadFile { path: guide.path.clone(), max_bytes: 0 };
            if let Err(refusal) = unenforced::admit(&read, walls.policy()) {
                guide.withhold(refusal.to_string());
            }
        }
    }
    Ok(guides)
}
