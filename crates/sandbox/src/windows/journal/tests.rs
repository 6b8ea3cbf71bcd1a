//! Cuts each job short at each of its steps, on a machine that exists only in memory.

use std::io;

use pinfold_paths::PathUri;
use pinfold_policy::Access;

use super::*;
use crate::Backend;
use crate::windows::acl::Reach;
use crate::windows::host::WindowsHost;
use crate::windows::plan::entries::Edit;
use crate::windows::plan::tests::model::{Disk, FULL_CONTROL};
use crate::windows::plan::tests::{path, planned, policy};

const PORT: ProxySetting = ProxySetting::Reconcile(Some(3128));

/// What survives a crash.
#[derive(Clone, Default)]
struct World {
    disk: Disk,
    stored: String,
    /// The last order that made each thing which exists.
    made: Vec<Order>,
    passwords: u32,
    /// How many more steps there is power for.
    power: Option<usize>,
}

impl World {
    fn new() -> Self {
        let (mut world, user) = (Self::default(), WindowsHost::typical().user);
        world.disk.create(
            &path(r"C:\work"),
            &user,
            &[Ace::allow(&user, FULL_CONTROL, Reach::Tree)],
        );
        for name in ["a", r"a\.git", r"a\.git\x.txt", r"a\key.pem", "z.txt"] {
            world.disk.create(&path(r"C:\work").join(name).unwrap(), &user, &[]);
        }
        world
    }

    fn journal(&self) -> Journal {
        if self.stored.is_empty() {
            Journal::default()
        } else {
            serde_json::from_str(&self.stored).unwrap()
        }
    }

    fn step(&mut self) -> io::Result<()> {
        if let Some(power) = &mut self.power {
            *power = power.checked_sub(1).ok_or_else(|| io::Error::other("the power failed"))?;
        }
        Ok(())
    }

    fn run(&mut self, job: Job) -> io::Result<()> {
        let mut journal = self.journal();
        let world = std::cell::RefCell::new(self);
        let (machine, admin) = (&mut Hand(&world), &mut Hand(&world));
        match job {
            Job::SetUp(proxy) => {
                journal.set_up(machine, admin, &Ports { proxy, grantable: Vec::new() })
            }
            Job::AddPort(port) => journal.set_up(machine, admin, &grantable([port])),
            Job::Launch => journal.apply(machine, &edits()),
            Job::Uninstall => journal.uninstall(machine, admin),
        }
    }

    /// The worlds in which `job` was cut short, one for each step.
    fn interrupted(&self, job: Job) -> Vec<Self> {
        let attempts = (0..).map_while(|steps| {
            let mut world = Self { power: Some(steps), ..self.clone() };
            world.run(job).is_err().then_some(Self { power: None, ..world })
        });
        let worlds: Vec<_> = attempts.collect();
        assert!(worlds.len() > 10, "only {} steps", worlds.len());
        worlds
    }

    /// If the journal says so, everything is in place and the stored passwords are the real ones.
    fn is_ready(&self) -> bool {
        let journal = self.journal();
        let Setup::Ready { proxy_port: stored, .. } = journal.setup() else { return false };
        assert_eq!(self.made.len(), 6 + journal.openings().len());
        for order in &self.made {
            match order {
                Order::MakeAccount { account, password } => {
                    assert_eq!(journal.sealed_password(*account), seal(password));
                }
                Order::InstallFilters { proxy_port } => assert_eq!(*proxy_port, stored),
                Order::Open(opening) => assert!(journal.openings().contains_key(opening)),
                _ => {}
            }
        }
        true
    }

    #[track_caller]
    fn assert_uninstalls(mut self) {
        self.run(Job::Uninstall).unwrap();
        assert!(self.made.is_empty());
        assert_eq!(self.disk.objects, Self::new().disk.objects);
        assert_eq!(self.journal(), Journal::default());
    }
}

#[derive(Clone, Copy)]
enum Job {
    SetUp(ProxySetting),
    AddPort(u16),
    Launch,
    Uninstall,
}

fn grantable(ports: impl IntoIterator<Item = u16>) -> Ports {
    Ports { proxy: ProxySetting::Preserve, grantable: ports.into_iter().collect() }
}

fn after(jobs: &[Job]) -> World {
    let mut world = World::new();
    jobs.iter().for_each(|job| world.run(*job).unwrap());
    world
}

fn edits() -> Vec<Edit> {
    let policy = policy(&[(r"C:\work\a\.git", Access::Read), (r"C:\work\a\key.pem", Access::Deny)]);
    planned(&policy, &WindowsHost::typical(), Backend::Elevated).unwrap().edits
}

fn seal(password: &str) -> Vec<u8> {
    password.bytes().rev().collect()
}

struct Hand<'a, 'w>(&'a std::cell::RefCell<&'w mut World>);

impl Machine for Hand<'_, '_> {
    fn save(&mut self, journal: &Journal) -> io::Result<()> {
        let mut world = self.0.borrow_mut();
        world.step()?;
        world.stored = serde_json::to_string(journal)?;
        Ok(())
    }

    fn read_list(&mut self, path: &PathUri) -> io::Result<Dacl> {
        self.0.borrow_mut().disk.read_list(path)
    }

    /// The object first, and then each one below it as a step of its own.
    fn write_list(&mut self, path: &PathUri, list: &Dacl, down_the_tree: bool) -> io::Result<()> {
        let mut world = self.0.borrow_mut();
        world.step()?;
        world.disk.write_list(path, list, false)?;
        for below in world.disk.below(path).iter().filter(|_| down_the_tree) {
            world.step()?;
            world.disk.inherit(below);
        }
        Ok(())
    }

    fn new_password(&mut self) -> io::Result<(String, Vec<u8>)> {
        let mut world = self.0.borrow_mut();
        world.passwords += 1;
        let password = format!("secret-{}", world.passwords);
        Ok((password.clone(), seal(&password)))
    }

    fn group_sid(&mut self, _: Option<Opening>) -> io::Result<Sid> {
        self.0.borrow_mut().step().map(|()| Sid::new(5, &[21, 7]))
    }
}

impl Admin for Hand<'_, '_> {
    /// The power may fail before the work, or before the answer.
    fn perform(&mut self, order: &Order) -> io::Result<()> {
        let mut world = self.0.borrow_mut();
        world.step()?;
        assert!(world.journal().changes.contains(&order.change()), "it was not journalled first");
        let has = |wanted: fn(Change) -> bool| world.made.iter().any(|made| wanted(made.change()));
        match order {
            Order::Open(_) => assert!(has(|it| it == Change::Filters), "there is no sublayer"),
            Order::Undo(Change::Filters) => {
                assert!(!has(|it| matches!(it, Change::Opening(_))), "the sublayer is in use");
            }
            _ => {}
        }
        world.made.retain(|made| made.change() != order.change());
        if !matches!(order, Order::Undo(_)) {
            world.made.push(order.clone());
        }
        world.step()
    }
}

#[test]
fn an_interrupted_set_up_or_refresh_can_be_finished_or_undone() {
    for start in [World::new(), after(&[Job::SetUp(ProxySetting::Reconcile(None)), Job::Launch])] {
        for mut world in start.interrupted(Job::SetUp(PORT)) {
            assert!(!world.is_ready() || world.stored == start.stored);
            assert!(world.made.is_empty() || world.journal().setup() != Setup::Absent);
            world.clone().assert_uninstalls();
            world.run(Job::SetUp(PORT)).unwrap();
            assert!(world.is_ready() && !world.stored.contains("secret"));
        }
    }
}

#[test]
fn interrupted_entries_can_be_finished_or_undone() {
    let whole = after(&[Job::Launch]);
    for mut world in World::new().interrupted(Job::Launch) {
        world.clone().assert_uninstalls();
        world.run(Job::Launch).unwrap();
        assert_eq!(world.disk.objects, whole.disk.objects);
        world.assert_uninstalls();
    }
}

#[test]
fn an_interrupted_uninstall_can_be_finished_or_reversed() {
    let start = after(&[Job::SetUp(PORT), Job::AddPort(80), Job::Launch]);
    for mut world in start.interrupted(Job::Uninstall) {
        assert!(!world.is_ready() || world.disk.objects == start.disk.objects);
        world.clone().assert_uninstalls();
        [Job::SetUp(PORT), Job::Launch].into_iter().for_each(|job| world.run(job).unwrap());
        assert!(world.is_ready());
        assert_eq!(world.disk.objects, start.disk.objects);
    }
}

#[test]
fn the_proxy_port_is_preserved_or_reconciled() {
    for (setting, port) in [
        (ProxySetting::Preserve, Some(3128)),
        (ProxySetting::Reconcile(Some(8080)), Some(8080)),
        (ProxySetting::Reconcile(None), None),
    ] {
        let world = after(&[Job::SetUp(PORT), Job::SetUp(setting)]);
        assert!(world.is_ready());
        assert_eq!(world.journal().proxy_port, port);
    }
}

#[test]
fn ports_add_up_and_an_interrupted_one_can_be_finished_or_undone() {
    let wanted = [[Opening::Loopback].as_slice(), &Opening::of_port(80), &Opening::of_port(81)];
    for mut world in after(&[Job::AddPort(80)]).interrupted(Job::AddPort(81)) {
        world.clone().assert_uninstalls();
        [Job::AddPort(81), Job::SetUp(PORT)].into_iter().for_each(|job| world.run(job).unwrap());
        let made = world.journal().openings();
        assert!(world.is_ready() && made.len() == 5);
        assert!(wanted.concat().iter().all(|opening| made.contains_key(opening)));
    }
}

#[test]
fn a_blocked_port_and_one_too_many_are_refused() {
    let journal = after(&[Job::AddPort(80)]).journal();
    let check = |ports| journal.check(&ports).map_err(|error| error.to_string());
    let proxy = Ports { proxy: ProxySetting::Reconcile(Some(53)), ..grantable([]) };
    assert_eq!(check(proxy).unwrap_err(), "port 53 stays blocked as DNS; choose another");
    assert!(check(grantable([445])).unwrap_err().contains("as SMB"));
    assert_eq!(check(grantable(3001..3100)), Ok(()));
    assert!(check(grantable(3000..3100)).unwrap_err().contains("100 ports at most"));
}

#[test]
fn a_journal_with_no_openings_opens_whole_and_a_refresh_adds_loopback() {
    let stored = r#"{"limits_accepted":true,"generation":1,"changes":["Group",
        {"Concealment":"Offline"},{"Account":"Offline"},{"Concealment":"Online"},
        {"Account":"Online"},"Filters"],"group":{"authority":5,"parts":[21,7]},"proxy_port":3128,
        "passwords":[[1],[2]],"lists":{}}"#;
    let mut world = World { stored: stored.to_owned(), ..World::new() };
    let ready = Setup::Ready { group: Sid::new(5, &[21, 7]), proxy_port: Some(3128) };
    assert_eq!((world.journal().setup(), world.journal().openings().len()), (ready.clone(), 0));
    world.run(Job::SetUp(ProxySetting::Preserve)).unwrap();
    assert_eq!((world.journal().setup(), world.journal().openings().len()), (ready, 1));
    world.assert_uninstalls();
}

#[test]
fn a_replaced_file_is_marked_again_and_a_deleted_one_forgotten() {
    let mut world = after(&[Job::Launch]);
    let (key, whole) = (path(r"C:\work\a\key.pem"), world.disk.objects.clone());
    world.disk.create(&key, &WindowsHost::typical().user, &[]);
    world.run(Job::Launch).unwrap();
    assert_eq!(world.disk.objects, whole);

    world.disk.objects.remove(&key);
    let error = world.run(Job::Launch).unwrap_err().to_string();
    assert!(error.starts_with(r"cannot change the access list of C:\work\a\key.pem"), "{error}");
    world.run(Job::Uninstall).unwrap();
    assert_eq!(world.journal(), Journal::default());
}

#[test]
fn an_entry_that_was_there_before_is_left() {
    let mut world = World::new();
    let Edit { path, add, .. } = edits().swap_remove(0);
    let mut list = world.disk.read_list(&path).unwrap();
    list.add(&add[0]);
    world.disk.write_list(&path, &list, true).unwrap();
    let before = world.disk.objects.clone();
    [Job::Launch, Job::Uninstall].into_iter().for_each(|job| world.run(job).unwrap());
    assert_eq!(world.disk.objects, before);
}
