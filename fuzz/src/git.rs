//! The input is a work tree as a sandboxed command may have left it: for each file, `\n=== `, its
//! name, a line end and its content. Whatever it holds, the next policy must be as strict.

use std::fs;
use std::path::Path;

use pinfold_paths::PathUri;
use pinfold_policy::{Access, BuiltIn, Platform, Profile, Resolver, Site, WorkTree};

const MARK: &[u8] = b"\n=== ";
const MAX_FILES: usize = 24;

pub fn check(input: &[u8]) -> Option<()> {
    let scratch = tempfile::tempdir().unwrap();
    let root = scratch.path().canonicalize().unwrap();
    let (workspace, outside) = (root.join("work"), root.join("outside"));
    // No input can know the scratch folder's name, so none can have committed this secret.
    let secret = format!("KEY={}\n", root.display());
    write(&workspace.join(".env.local"), secret.as_bytes()).unwrap();
    write(&workspace.join(".git/hooks/pre-commit"), b"").unwrap();
    write(&outside.join("file"), b"").unwrap();
    for (name, content) in files(input).take(MAX_FILES) {
        write(&workspace.join(name), content);
    }

    let site = Site {
        platform: Platform::NATIVE,
        workspace: workspace.clone(),
        home: None,
        program: None,
        variables: Vec::new(),
    };
    let tree = WorkTree::at(&workspace, &site).unwrap();
    assert!(matches!(tree.head().len(), 0 | 20 | 32));
    _ = (tree.tracks(&workspace.join("src")), tree.excludes());

    let mut profile = Profile { exclude_slash_tmp: true, ..Profile::built_in(BuiltIn::Workspace) };
    for is_granted in [false, true] {
        profile.grants.git = is_granted;
        let resolved = Resolver::new(site.clone()).resolve_once(&profile);
        let policy = resolved.inspect_err(|error| crate::assert_fit_to_show(error)).ok()?;
        let access = |path: &Path| policy.access(&PathUri::from_native(path).unwrap());
        assert_eq!(access(&workspace.join(".env.local")), Access::Deny);
        assert_ne!(access(&workspace.join(".git/hooks/pre-commit")), Access::Write);
        assert_ne!(access(&outside.join("file")), Access::Write);
    }
    Some(())
}

/// Those whose names stay inside the work tree.
fn files(input: &[u8]) -> impl Iterator<Item = (&str, &[u8])> {
    let starts: Vec<_> = memchr::memmem::find_iter(input, MARK).chain([input.len()]).collect();
    (1..starts.len()).filter_map(move |next| {
        let file = &input[starts[next - 1] + MARK.len()..starts[next]];
        let (name, content) = file.split_at(memchr::memchr(b'\n', file)?);
        let name = str::from_utf8(name).ok()?;
        let is_plain = name.split('/').all(|part| !matches!(part, "" | "." | ".."));
        is_plain.then_some((name, &content[1..]))
    })
}

/// Never replaces a file.
fn write(path: &Path, content: &[u8]) -> Option<()> {
    fs::create_dir_all(path.parent()?).ok()?;
    std::io::Write::write_all(&mut fs::File::create_new(path).ok()?, content).ok()
}
