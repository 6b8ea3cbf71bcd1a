//! Holds the planned entries against the policy, on the model of Windows.

use pinfold_paths::PathUri;
use pinfold_policy::{Access, Kind, Network, Policy};
use proptest::prelude::*;
use proptest::sample::{Index, select};

use super::model::{
    Disk, FULL_CONTROL, GENERIC_READ, GENERIC_WRITE, MODIFY, READ_DATA, Subject, WRITE_DAC,
    WRITE_OWNER, WRITES,
};
use super::{WithNetwork, kind_of, logon_sid, path, planned, rule, seeded};
use crate::Backend;
use crate::windows::acl::{Ace, Reach};
use crate::windows::host::{Home, WindowsHost};
use crate::windows::identity::Sid;
use crate::windows::journal::Journal;
use crate::windows::plan::WindowsPlan;

/// The user has full control of it, and nobody else has any right.
const HOME: &str = r"C:\Users\me";
/// Every account may modify it, as on a second drive.
const SHARED: &str = r"D:\data";
const BACKENDS: [Backend; 2] = [Backend::RestrictedToken, Backend::Elevated];

fn places() -> Vec<PathUri> {
    let names = [
        "a",
        r"a\f.txt",
        r"a\b",
        r"a\b\f.txt",
        r"a\b\c",
        r"a\b\c\f.txt",
        r"a\b\c\d",
        r"a\e",
        "g",
        r"g\f.txt",
        "f.txt",
    ];
    [HOME, SHARED].iter().flat_map(|top| names.map(|name| path(top).join(name).unwrap())).collect()
}

fn signed_in() -> Sid {
    Sid::new(5, &[11])
}

fn account() -> Sid {
    Sid::new(5, &[21, 1, 2, 3, 1003])
}

struct Scene {
    host: WindowsHost,
    disk: Disk,
    journal: Journal,
}

impl Scene {
    fn new() -> Self {
        let (mut host, mut disk) = (WindowsHost::typical(), Disk::default());
        let user = host.user.clone();
        disk.create(&path(HOME), &user, &[Ace::allow(&user, FULL_CONTROL, Reach::Tree)]);
        disk.create(&path(SHARED), &user, &[Ace::allow(&signed_in(), MODIFY, Reach::Tree)]);
        places().iter().for_each(|place| disk.create(place, &user, &[]));
        let in_home = places().into_iter().filter(|place| place.parent() == Some(path(HOME)));
        let contents = in_home.map(|place| (place.clone(), kind_of(&place))).collect();
        host.home = Some(Home { path: path(HOME), contents });
        Self { host, disk, journal: Journal::default() }
    }

    fn launch(&mut self, policy: &Policy, backend: Backend) -> Option<Subject> {
        self.host.applied = self.journal.applied();
        let WindowsPlan { token, edits, .. } = planned(policy, &self.host, backend).ok()?;
        self.journal.apply(&mut self.disk, &edits).unwrap();
        let holder = if token.logon.is_some() { account() } else { token.user.clone() };
        let mut sids = vec![holder.clone(), Sid::everyone(), signed_in(), logon_sid()];
        sids.extend(token.logon.iter().map(|logon| logon.group.clone()));
        let restricting = token.restricting(holder, &sids, &Sid::capability("launch"));
        let disabled = token.disabled(&sids);
        sids.retain(|sid| !disabled.contains(sid));
        Some(Subject { sids, restricting: Some(restricting) })
    }

    /// Has the command create a file in each folder that it may write.
    fn litter(&mut self, policy: &Policy, subject: &Subject) {
        for folder in places().iter().filter(|place| kind_of(place) == Kind::Folder) {
            if policy.access(folder) == Access::Write {
                self.disk.create(&folder.join("new.txt").unwrap(), &subject.sids[0], &[]);
            }
        }
    }

    #[track_caller]
    fn assert_writes(&self, policy: &Policy, subject: &Subject) {
        for place in self.disk.objects.keys() {
            let writable = policy.access(place) == Access::Write;
            for right in WRITES.into_iter().chain([GENERIC_WRITE]) {
                assert_eq!(self.disk.allows(subject, place, right), writable, "{right:x} {place}");
            }
            let removable = self.disk.allows_removal(subject, place);
            assert_eq!(removable, policy.may_change_name(place), "removing {place}");
            assert!(!self.disk.allows(subject, place, WRITE_DAC), "the list of {place}");
            assert!(!self.disk.allows(subject, place, WRITE_OWNER), "the owner of {place}");
        }
    }

    /// With `leftovers`, other policies may still hide things outside the workspace.
    #[track_caller]
    fn assert_reads(&self, policy: &Policy, subject: &Subject, leftovers: bool) {
        for place in self.disk.objects.keys() {
            let by_rule = policy.decide(place).origin.is_user();
            if policy.access(place) != Access::Deny {
                let owed = !leftovers || policy.workspace().contains(place);
                assert!(!owed || self.disk.allows(subject, place, GENERIC_READ), "reading {place}");
            } else if by_rule || path(HOME).contains(place) {
                assert!(!self.disk.allows(subject, place, READ_DATA), "{place} is not hidden");
            }
        }
    }

    #[track_caller]
    fn assert_user_unharmed(&self) {
        let sids = vec![self.host.user.clone(), Sid::everyone(), signed_in()];
        let user = Subject { sids, restricting: None };
        for place in self.disk.objects.keys() {
            assert!(self.disk.allows(&user, place, MODIFY | WRITE_DAC), "the user lost {place}");
        }
    }
}

/// A policy that the backend mostly accepts.
fn launches() -> impl Strategy<Value = (Policy, Backend)> {
    let access = select(&[Access::Write, Access::Write, Access::Read, Access::Deny]);
    let rules = prop::collection::vec((select(places()), access), 0..7);
    (select(&BACKENDS), rules, any::<Index>(), any::<bool>()).prop_map(
        |(backend, rules, workspace, limited)| {
            let least = if backend == Backend::Elevated { Access::Deny } else { Access::Read };
            let mut rules: Vec<_> =
                rules.iter().map(|(place, access)| rule(place, least.max(*access))).collect();
            let mut folders = places();
            folders.retain(|place| kind_of(place) == Kind::Folder);
            let workspace = workspace.get(&folders).clone();
            let fallback = if limited { least } else { Access::Read };
            let build = |rules| Policy::from_rules(workspace.clone(), fallback, rules);
            if build(rules.clone()).access(&workspace) == Access::Deny {
                rules.push(rule(&workspace, Access::Read));
            }
            (build(rules).with_network(Network::Open), backend)
        },
    )
}

proptest! {
    #![proptest_config(seeded(96))]

    #[test]
    fn a_fresh_machine_does_as_the_policy_says((policy, backend) in launches()) {
        let mut scene = Scene::new();
        let subject = scene.launch(&policy, backend);
        prop_assume!(subject.is_some());
        let subject = subject.unwrap();
        scene.litter(&policy, &subject);
        scene.assert_writes(&policy, &subject);
        scene.assert_reads(&policy, &subject, false);
        scene.assert_user_unharmed();

        let writes = scene.disk.writes;
        scene.launch(&policy, backend);
        prop_assert_eq!(scene.disk.writes, writes, "a second launch changed a list");
    }

    #[test]
    fn other_policies_change_no_write_and_open_no_read(
        launches in prop::collection::vec(launches(), 2..4)
    ) {
        let mut scene = Scene::new();
        let mut running = Vec::new();
        for (policy, backend) in &launches {
            let Some(subject) = scene.launch(policy, *backend) else { continue };
            scene.litter(policy, &subject);
            scene.assert_reads(policy, &subject, true);
            running.push((policy, subject));
        }
        running.iter().for_each(|(policy, subject)| scene.assert_writes(policy, subject));
        scene.assert_user_unharmed();
    }
}

fn in_home(rules: &[(&str, Access)]) -> Policy {
    let at = |name| path(HOME).join(name).unwrap();
    let rules = rules.iter().map(|(name, access)| rule(&at(name), *access));
    Policy::from_rules(at("a"), Access::Read, rules).with_network(Network::Open)
}

#[test]
fn without_its_denial_delete_child_would_pass_the_token() {
    let mut scene = Scene::new();
    scene.host.home = None;
    let subject = scene.launch(&in_home(&[]), Backend::RestrictedToken).unwrap();
    let file = path(HOME).join("f.txt").unwrap();
    assert!(!scene.disk.allows(&subject, &file, GENERIC_WRITE));
    assert!(scene.disk.allows_removal(&subject, &file));
}

#[test]
fn what_only_the_logon_sid_opens_is_closed_at_the_elevated_level() {
    for (backend, is_open) in [(Backend::RestrictedToken, true), (Backend::Elevated, false)] {
        let (mut scene, object) = (Scene::new(), path(r"E:\program.exe"));
        let entry = Ace::allow(&logon_sid(), FULL_CONTROL, Reach::Itself);
        scene.disk.create(&object, &scene.host.user, &[entry]);
        let subject = scene.launch(&in_home(&[]), backend).unwrap();
        for right in [READ_DATA, GENERIC_WRITE] {
            assert_eq!(scene.disk.allows(&subject, &object, right), is_open, "{backend}");
        }
    }
}

#[test]
fn a_folder_with_full_control_of_its_own_still_guards_what_it_holds() {
    let mut scene = Scene::new();
    let (folder, user) = (path(HOME).join(r"a\b").unwrap(), scene.host.user.clone());
    scene.disk.create(&folder, &user, &[Ace::allow(&user, FULL_CONTROL, Reach::Tree)]);
    scene.disk.below(&folder).iter().for_each(|below| scene.disk.inherit(below));
    let policy = in_home(&[("a", Access::Write), (r"a\b\c", Access::Read)]);
    let subject = scene.launch(&policy, Backend::RestrictedToken).unwrap();
    scene.assert_writes(&policy, &subject);
}

#[test]
fn ssh_keys_inherit_no_grant_and_other_workspaces_stay_hidden() {
    let mut scene = Scene::new();
    let (ssh, user) = (path(HOME).join(".ssh").unwrap(), scene.host.user.clone());
    let key = ssh.join("id.key").unwrap();
    [&ssh, &key].into_iter().for_each(|new| scene.disk.create(new, &user, &[]));
    scene.host.home.as_mut().unwrap().contents.push((ssh, Kind::Folder));
    let before = scene.disk.objects[&key].clone();

    scene.launch(&in_home(&[(r"g\f.txt", Access::Deny)]), Backend::Elevated);
    let subject = scene.launch(&in_home(&[]), Backend::Elevated).unwrap();
    assert_eq!(scene.disk.objects[&key], before);
    assert!(!scene.disk.allows(&subject, &path(HOME).join(r"g\f.txt").unwrap(), READ_DATA));
}
