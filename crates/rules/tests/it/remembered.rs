use std::{fs, thread};

use pinfold_policy::Grant;
use pinfold_rules::{Approval, Memory};

fn port(number: u16) -> Approval {
    Approval::Grant(Grant::Publish(number))
}

#[test]
fn writers_side_by_side_lose_nothing_and_projects_stay_apart() {
    let home = tempfile::tempdir().unwrap();
    let memory = |project: &str| Memory::new(home.path(), project.to_owned());
    thread::scope(|scope| {
        for number in 1..=8 {
            scope.spawn(move || memory("/a").add(&[port(number), port(1)]).unwrap());
        }
    });
    memory("/a").forget(&port(3)).unwrap();
    let kept = memory("/a").read().unwrap().approvals;
    assert!(kept.len() == 7 && !kept.contains(&port(3)), "{kept:?}");
    assert_eq!(memory("/b").read().unwrap().approvals, []);
}

#[test]
fn a_damaged_or_newer_file_is_named_and_never_overwritten() {
    let home = tempfile::tempdir().unwrap();
    let memory = Memory::new(home.path(), "/a".to_owned());
    memory.add(&[port(1)]).unwrap();
    let mut files =
        fs::read_dir(home.path().join("approvals")).unwrap().map(|it| it.unwrap().path());
    let file = files.find(|path| path.extension().is_some()).unwrap();
    for (text, cause) in [("{\"format\": 2}", "newer pinfold"), ("{\"for", "remove the file")] {
        fs::write(&file, text).unwrap();
        let said = memory.add(&[port(2)]).unwrap_err().to_string();
        assert!(said.contains(cause) && said.contains(".json"), "{said}");
        assert_eq!(fs::read_to_string(&file).unwrap(), text);
    }
    memory.forget_all().unwrap();
    assert_eq!(memory.read().unwrap().approvals, []);
}
