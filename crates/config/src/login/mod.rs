//! The keys that `pinfold login` stores, one record for each provider in pinfold's home.
//!
//! With a keyring, the record holds the key masked by as many random bytes, and the keyring holds
//! the mask. Neither tells anything alone, so a command that is let through to the keyring still
//! lacks the record, which the sandbox hides. The records also say when to ask the keyring at all.

mod keyring;
mod record;
#[cfg(test)]
mod tests;

use std::cmp::Reverse;
use std::path::{Path, PathBuf};
use std::{fmt, fs};

use sha2::{Digest, Sha256};

use self::keyring::{Keyring, System};
use self::record::Held;
pub use self::record::Login;
use crate::error::quoted;
use crate::file::{self, Links};
use crate::{BUILT_IN_PROVIDERS, Entry, Error, Flags, Secret, load_without_project};

/// What every keyring's interface can carry, as hex, and far above any provider's keys.
const MAX_MASKED_BYTES: usize = 1024;
pub const MAX_KEY_BYTES: usize = 16 * 1024;

/// How each company's keys begin. Others copy the last.
const KEY_PREFIXES: [(&str, &str); 4] =
    [("sk-ant-", "anthropic"), ("sk-or-", "openrouter"), ("AIza", "gemini"), ("sk-", "openai")];

/// `cli_auth_credentials_store`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) enum Storage {
    /// The keyring if there is one, and otherwise the file.
    #[default]
    Auto,
    Keyring,
    File,
}

/// A provider at one address, as [`crate::ModelSettings::account`] finds it.
#[derive(Clone, Debug)]
pub struct Account {
    pub id: String,
    pub name: String,
    /// The only one that the key will be sent to.
    pub base_url: String,
    pub(crate) storage: Storage,
}

/// Where a key went. It displays as the end of "The key is in ...".
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Stored {
    Keyring,
    /// With the reason why the keyring was of no use, if it was tried.
    File(PathBuf, Option<String>),
}

impl fmt::Display for Stored {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self::File(path, why) = self else { return f.write_str("the system keyring") };
        write!(f, "the private file {}", path.display())?;
        why.iter().try_for_each(|why| write!(f, ", since {why}"))
    }
}

/// Stores a key for the provider as the user's own config describes it.
pub fn store(home: &Path, provider_id: &str, key: &str) -> Result<Stored, Error> {
    let settings = load_without_project(&Flags::default(), Entry::Exec, Some(home))?;
    let account = settings.model.account(Some(provider_id))?;
    account.ok_or_else(|| Error::new("name the provider"))?.store(home, key)
}

/// The id of the provider whose keys begin as this one does.
pub fn issuer(key: &str) -> Option<&'static str> {
    let key = key.trim_start_matches('\u{feff}').trim_start();
    KEY_PREFIXES.iter().find(|(prefix, _)| key.starts_with(prefix)).map(|&(_, id)| id)
}

/// Forgets the provider's key, and tells whether there was one.
pub fn remove(home: &Path, provider_id: &str) -> Result<bool, Error> {
    remove_file(&path_for(home, provider_id), &System)
}

/// Forgets every key, damaged records too, and tells how many there were.
pub fn remove_all(home: &Path) -> Result<usize, Error> {
    let paths = records(home)?;
    paths.iter().try_for_each(|path| remove_file(path, &System).map(drop))?;
    Ok(paths.len())
}

/// Every stored login, the newest first.
pub fn list(home: &Path) -> Result<Vec<Login>, Error> {
    let mut paths = records(home)?;
    paths.sort_by_cached_key(|path| Reverse(path.metadata().and_then(|m| m.modified()).ok()));
    paths.iter().filter_map(|path| read(path).transpose()).collect()
}

pub(crate) fn find(home: &Path, provider_id: &str) -> Result<Option<Login>, Error> {
    read(&path_for(home, provider_id))
}

impl Account {
    /// `base_url`, fit to show.
    pub fn address(&self) -> String {
        address(&self.base_url)
    }

    /// Replaces any earlier key. This may wait for the user to unlock the keyring.
    pub fn store(&self, home: &Path, key: &str) -> Result<Stored, Error> {
        self.store_in(home, key, &System)
    }

    fn store_in(&self, home: &Path, key: &str, keyring: &dyn Keyring) -> Result<Stored, Error> {
        let (key, path) = (checked(key)?, path_for(home, &self.id));
        self.check_issuer(key)?;
        let plain = || Held::Plain(Secret::new(key));
        let (held, stored) = match (self.storage != Storage::File).then(|| mask(key, keyring)) {
            Some(Ok(held)) => (held, Stored::Keyring),
            Some(Err(why)) if self.storage == Storage::Keyring => {
                return Err(Error::new(format_args!(
                    "the key was not stored, since {why}. To keep it in a private file, set \
                     cli_auth_credentials_store = \"file\""
                )));
            }
            tried => (plain(), Stored::File(path.clone(), tried.and_then(Result::err))),
        };
        let earlier = read(&path).ok().flatten();
        let login = Login { provider: self.id.clone(), base_url: self.base_url.clone(), held };
        // The earlier mask goes last, so that a failure at any step leaves a key that works.
        let written = file::write_private(&path, &login.record());
        if let Some(unused) = if written.is_ok() { earlier } else { Some(login) } {
            unused.forget_mask(keyring);
        }
        written.map(|()| stored)
    }

    /// One company's key must not go to another. A server of the user's own may take any.
    fn check_issuer(&self, key: &str) -> Result<(), Error> {
        let mut companies = BUILT_IN_PROVIDERS.iter().filter(|known| !known.is_local());
        let receiver = companies.find(|known| known.base_url == self.base_url);
        match receiver.zip(issuer(key)) {
            Some((receiver, issuer)) if receiver.id != issuer => Err(Error::new(format_args!(
                "the key was not stored, since it looks like one for {issuer} and would be sent \
                 to {}. Run `pinfold login {issuer}`",
                receiver.name
            ))),
            _ => Ok(()),
        }
    }
}

impl Login {
    /// `base_url`, fit to show.
    pub fn address(&self) -> String {
        address(&self.base_url)
    }

    pub fn is_in_keyring(&self) -> bool {
        matches!(self.held, Held::Masked { .. })
    }

    /// This may wait for the user to unlock the keyring.
    pub fn key(&self) -> Result<Secret, Error> {
        self.key_from(&System)
    }

    fn key_from(&self, keyring: &dyn Keyring) -> Result<Secret, Error> {
        let (item, masked) = match &self.held {
            Held::Plain(key) => return Ok(key.clone()),
            Held::Masked { item, masked } => (item, masked),
        };
        let unmask = |mask: String| {
            let mask = hex::decode(mask).ok().filter(|mask| mask.len() == masked.len())?;
            String::from_utf8(xor(masked, &mask)).ok().filter(|key| checked(key).is_ok())
        };
        let damaged = || "the keyring's entry is damaged".to_owned();
        let key = keyring.get(item).and_then(|mask| unmask(mask).ok_or_else(damaged));
        key.map(Secret::new).map_err(|why| {
            let (id, name) = (&self.provider, quoted(&self.provider));
            Error::new(format_args!(
                "cannot read the stored key for {name}, since {why}. Unlock the keyring, or run \
                 `pinfold login {id}` again"
            ))
        })
    }

    /// A mask that stays behind is only random bytes, so a failure does not matter.
    fn forget_mask(&self, keyring: &dyn Keyring) {
        if let Held::Masked { item, .. } = &self.held {
            let _ = keyring.delete(item);
        }
    }
}

/// The error leaves the text out.
fn checked(key: &str) -> Result<&str, Error> {
    let key = key.trim_start_matches('\u{feff}').trim();
    let problem = match key.len() {
        0 => "the key is empty",
        length if length > MAX_KEY_BYTES => "the key is longer than the limit of 16 KiB",
        _ if key.bytes().all(|byte| byte.is_ascii_graphic()) => return Ok(key),
        _ => "the key has a space, a line break or a character that is not ASCII in it",
    };
    Err(Error::new(format_args!("{problem}; give the API key and nothing else")))
}

fn mask(key: &str, keyring: &dyn Keyring) -> Result<Held, String> {
    if key.len() > MAX_MASKED_BYTES {
        return Err("the key is too long for a keyring".to_owned());
    }
    let mut random = vec![0; 16 + key.len()];
    getrandom::fill(&mut random).map_err(|cause| format!("there are no random bytes: {cause}"))?;
    let (item, mask) = random.split_at(16);
    let (item, text) = (hex::encode(item), hex::encode(mask));
    keyring.set(&item, &text)?;
    if keyring.get(&item)? != text {
        return Err("the keyring did not keep what it was given".to_owned());
    }
    Ok(Held::Masked { item, masked: xor(key.as_bytes(), mask) })
}

fn xor(bytes: &[u8], mask: &[u8]) -> Vec<u8> {
    bytes.iter().zip(mask).map(|(byte, mask)| byte ^ mask).collect()
}

/// Without any user name and password.
fn address(url: &str) -> String {
    let (scheme, rest) = url.split_once("://").unwrap_or_default();
    let user = rest.split('/').next().and_then(|authority| authority.rfind('@'));
    crate::error::printable(format_args!("{scheme}://{}", &rest[user.map_or(0, |at| at + 1)..]))
}

/// An id can be any text, so a hash of it names the file.
fn path_for(home: &Path, provider_id: &str) -> PathBuf {
    home.join("keys").join(hex::encode(&Sha256::digest(provider_id)[..8]) + ".key")
}

fn records(home: &Path) -> Result<Vec<PathBuf>, Error> {
    let folder = home.join("keys");
    let entries = file::present(&folder, fs::read_dir(&folder))?.into_iter().flatten().flatten();
    let paths = entries.map(|entry| entry.path());
    Ok(paths.filter(|path| path.extension().is_some_and(|end| end == "key")).collect())
}

fn read(path: &Path) -> Result<Option<Login>, Error> {
    let login = file::read(path, Links::Follow)?.map(|bytes| Login::parse(&bytes)).transpose();
    login.map_err(|problem| {
        Error::at(
            path.display(),
            format_args!("{problem}; run `pinfold logout`, then log in again"),
        )
    })
}

fn remove_file(path: &Path, keyring: &dyn Keyring) -> Result<bool, Error> {
    let login = read(path).ok().flatten();
    let removed = file::remove(path)?;
    login.iter().for_each(|login| login.forget_mask(keyring));
    Ok(removed)
}
