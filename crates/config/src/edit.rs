//! Changes the user's `config.toml`, and keeps the rest of it as it was written.

use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};

use toml_edit::{DocumentMut, Item, Table, TableLike};
use toml_writer::{ToTomlValue, TomlStringBuilder};

use crate::Error;
use crate::document::Document;
use crate::error::{no_such, quoted};
use crate::field::Field;
use crate::file::{self, Links};
use crate::load::FILE_NAME;
use crate::schema::Config;

const SERVERS: &str = "mcp_servers";
const BYTE_ORDER_MARK: &str = "\u{feff}";

/// The user's config file, locked against other editors until it is dropped.
pub struct ConfigFile {
    /// Past any symlink, which people use to keep the file with their dotfiles.
    path: PathBuf,
    original: String,
    pub(crate) document: DocumentMut,
    _lock: File,
}

/// The value of one of a server's keys. An empty one is not written.
pub enum ServerKey<'a> {
    Text(Option<&'a String>),
    List(&'a [String]),
    Table(&'a [(String, String)]),
}

impl ConfigFile {
    pub fn open(home: &Path) -> Result<Self, Error> {
        let path = home.join(FILE_NAME);
        let lock = lock(home).map_err(|cause| file::unchangeable(&path, &cause))?;
        let bytes = file::read(&path, Links::Follow)?.unwrap_or_default();
        // For its messages, which give the line.
        Document::parse(&path, &bytes)?;
        let original = String::from_utf8_lossy(&bytes).into_owned();
        let document = original.parse().map_err(|cause| Error::at(path.display(), cause))?;
        let path = dunce::canonicalize(&path).unwrap_or(path);
        Ok(Self { path, original, document, _lock: lock })
    }

    pub fn path(&self) -> &Path {
        &self.path
    }

    pub fn add_server(&mut self, name: &str, keys: &[(&str, ServerKey<'_>)]) -> Result<(), Error> {
        let mut server = Table::new();
        for (key, value) in keys {
            server[key] = toml_edit::value::<toml_edit::Value>(match value {
                ServerKey::Text(None) | ServerKey::List([]) | ServerKey::Table([]) => continue,
                ServerKey::Text(Some(text)) => on_one_line(text),
                ServerKey::List(items) => items.iter().map(|it| on_one_line(it)).collect(),
                ServerKey::Table(pairs) => {
                    pairs.iter().map(|(name, text)| (name, on_one_line(text))).collect()
                }
            });
        }
        let mut alone = DocumentMut::new();
        alone[SERVERS][name] = Item::Table(server.clone());
        // Checked by itself, so that a mistake elsewhere in the file does not stand in the way.
        let alone = Document::parse(Path::new(FILE_NAME), alone.to_string().as_bytes())?;
        let checked = Config::default().apply(Field::root(&alone));
        checked.map_err(|error| error.without_place())?;

        let servers = self.servers()?;
        if servers.contains_key(name) {
            let name = quoted(name);
            let advice = "choose another name, or first run `pinfold mcp remove`";
            return Err(Error::new(format_args!("there is already a server {name}; {advice}")));
        }
        servers.insert(name, Item::Table(server));
        Ok(())
    }

    pub fn remove_server(&mut self, name: &str) -> Result<(), Error> {
        let place = self.path.display().to_string();
        let servers = self.servers()?;
        servers.remove(name).map(drop).ok_or_else(|| {
            Error::at(place, no_such("MCP server", name, servers.iter().map(|(name, _)| name)))
        })
    }

    fn servers(&mut self) -> Result<&mut dyn TableLike, Error> {
        let servers = self.document.entry(SERVERS).or_insert_with(|| {
            let mut table = Table::new();
            table.set_implicit(true);
            Item::Table(table)
        });
        let problem = || Error::at(self.path.display(), "`mcp_servers` is not a table");
        servers.as_table_like_mut().ok_or_else(problem)
    }

    /// Replaces the file in one step.
    pub fn save(&self) -> Result<(), Error> {
        let mut text = self.document.to_string();
        let count = |end| self.original.matches(end).count();
        if count("\r\n") > 0 && count("\r\n") == count("\n") {
            text = text.replace("\r\n", "\n").replace('\n', "\r\n");
        }
        if self.original.starts_with(BYTE_ORDER_MARK) && !text.starts_with(BYTE_ORDER_MARK) {
            text.insert_str(0, BYTE_ORDER_MARK);
        }
        let permissions = fs::metadata(&self.path).map(|old| old.permissions());
        file::write_private(&self.path, &text)?;
        // If this fails, the file is only more private than it was.
        _ = permissions.and_then(|old| fs::set_permissions(&self.path, old));
        Ok(())
    }
}

/// A string that spanned lines would take on the file's line ends.
fn on_one_line(text: &str) -> toml_edit::Value {
    let literal = TomlStringBuilder::new(text).as_basic().to_toml_value();
    literal.parse().unwrap_or_else(|_| text.into())
}

fn lock(home: &Path) -> io::Result<File> {
    pinfold_policy::create_private_folder(home)?;
    let file = File::create(home.join("config.lock"))?;
    file.lock()?;
    Ok(file)
}
