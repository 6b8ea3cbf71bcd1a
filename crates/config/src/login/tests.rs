use std::cell::RefCell;
use std::collections::BTreeMap;

use proptest::prelude::*;
use tempfile::tempdir;

use super::*;

const KEY: &str = "sk-canary-0123456789";

/// A keyring in memory, or one that is out of order.
#[derive(Default)]
struct Fake {
    items: RefCell<BTreeMap<String, String>>,
    broken: bool,
}

impl Keyring for Fake {
    fn set(&self, item: &str, value: &str) -> Result<(), String> {
        if self.broken {
            return Err("it is locked".to_owned());
        }
        self.items.borrow_mut().insert(item.to_owned(), value.to_owned());
        Ok(())
    }

    fn get(&self, item: &str) -> Result<String, String> {
        self.items.borrow().get(item).cloned().ok_or_else(|| "it has no such entry".to_owned())
    }

    fn delete(&self, item: &str) -> Result<(), String> {
        self.items.borrow_mut().remove(item);
        Ok(())
    }
}

fn account(storage: Storage) -> Account {
    Account { id: "p".into(), name: "P".into(), base_url: "https://a.test/v1".into(), storage }
}

fn stored_key(home: &Path, keyring: &Fake) -> Result<Secret, Error> {
    find(home, "p")?.unwrap().key_from(keyring)
}

#[test]
fn neither_the_keyring_nor_the_file_holds_the_key_alone() {
    let (home, keyring) = (tempdir().unwrap(), Fake::default());
    for key in ["earlier", KEY] {
        let stored = account(Storage::Auto).store_in(home.path(), key, &keyring);
        assert_eq!(stored, Ok(Stored::Keyring));
    }
    assert_eq!(stored_key(home.path(), &keyring), Ok(Secret::new(KEY)));
    assert_eq!(keyring.items.borrow().len(), 1);
    let path = path_for(home.path(), "p");
    let kept = format!("{:?} {}", keyring.items, fs::read_to_string(&path).unwrap());
    assert!(!kept.contains(KEY) && !kept.contains(&hex::encode(KEY)), "{kept}");

    let lost = stored_key(home.path(), &Fake::default()).unwrap_err().to_string();
    assert!(lost.contains("no such entry") && lost.contains("`pinfold login p`"), "{lost}");

    assert_eq!(remove_file(&path, &keyring), Ok(true));
    assert!(keyring.items.borrow().is_empty() && !path.exists());
    assert_eq!(remove_file(&path, &keyring), Ok(false));
}

#[test]
fn the_file_stands_in_unless_the_keyring_is_required() {
    let (home, broken) = (tempdir().unwrap(), Fake { broken: true, ..Fake::default() });
    let stored = account(Storage::Auto).store_in(home.path(), KEY, &broken).unwrap();
    assert!(stored.to_string().ends_with(".key, since it is locked"), "{stored}");

    let refused = account(Storage::Keyring).store_in(home.path(), "other", &broken).unwrap_err();
    assert!(refused.to_string().contains("not stored, since it is locked"), "{refused}");
    assert_eq!(stored_key(home.path(), &broken), Ok(Secret::new(KEY)));
}

#[test]
fn a_key_that_cannot_be_written_leaves_no_mask() {
    let (home, keyring) = (tempdir().unwrap(), Fake::default());
    fs::write(home.path().join("keys"), "").unwrap();
    assert!(account(Storage::Auto).store_in(home.path(), KEY, &keyring).is_err());
    assert!(keyring.items.borrow().is_empty());
}

#[test]
fn a_key_is_not_stored_for_another_company() {
    let (home, openai) = (tempdir().unwrap(), BUILT_IN_PROVIDERS[0].base_url.to_owned());
    let store = |account: &Account, key| account.store_in(home.path(), key, &Fake::default());
    let official = Account { base_url: openai, ..account(Storage::File) };
    let refused = store(&official, "sk-ant-123").unwrap_err().to_string();
    assert!(refused.contains("pinfold login anthropic") && !refused.contains("123"), "{refused}");
    assert_eq!(list(home.path()), Ok(Vec::new()));
    assert!(store(&official, KEY).is_ok() && store(&account(Storage::File), "sk-ant-1").is_ok());
}

#[test]
fn a_password_in_the_address_is_not_shown() {
    assert_eq!(address("https://me:p@ss@a.test/@v1"), "https://a.test/@v1");
}

#[cfg(unix)]
#[test]
fn a_keyring_program_gets_its_input_and_its_complaint_is_passed_on() {
    let run = |script| keyring::program::run("/bin/sh".as_ref(), &["-c", script], "abc");
    assert_eq!(run("cat; echo").as_deref(), Ok("abc"));
    assert_eq!(run("echo locked >&2; exit 1").unwrap_err(), "the keyring failed (locked)");
}

proptest! {
    #![proptest_config(pinfold_testkit::seeded(128))]

    #[test]
    fn a_record_reads_back_however_it_is_saved(
        provider in "\\PC{1,12}", key in "[!-~]{1,40}", masked: bool, resaved: bool,
    ) {
        let held = match masked {
            true => mask(&key, &Fake::default()).unwrap(),
            false => Held::Plain(Secret::new(key)),
        };
        let login = Login { provider, base_url: "http://a.test".into(), held };
        let mut text = login.record();
        if resaved {
            text = format!("\u{feff}{}", text.replace('\n', "\r\n\r\n"));
        }
        prop_assert_eq!(Login::parse(text.as_bytes()), Ok(login));
    }

    #[test]
    fn a_record_with_a_line_missing_is_refused(masked: bool, at: prop::sample::Index) {
        let held = if masked { "item 00\nmasked 00" } else { "key k" };
        let text = format!("format 1\nprovider p\nbase_url http://a.test\n{held}");
        let mut lines: Vec<_> = text.lines().collect();
        lines.remove(at.index(lines.len()));
        prop_assert!(Login::parse(lines.join("\n").as_bytes()).is_err());
    }
}
