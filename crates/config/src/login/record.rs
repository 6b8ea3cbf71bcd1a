//! A login as the text of its file: lines of a name and a value.

use crate::Secret;

const FORMAT: &str = "1";

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Login {
    /// Its id.
    pub provider: String,
    pub(crate) base_url: String,
    pub(super) held: Held,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) enum Held {
    Plain(Secret),
    /// The keyring holds the mask under the name `item`.
    Masked {
        item: String,
        masked: Vec<u8>,
    },
}

impl Login {
    pub(super) fn record(&self) -> String {
        let Self { provider, base_url, held } = self;
        let held = match held {
            Held::Plain(key) => format!("key {}", key.expose()),
            Held::Masked { item, masked } => format!("item {item}\nmasked {}", hex::encode(masked)),
        };
        format!("format {FORMAT}\nprovider {provider}\nbase_url {base_url}\n{held}\n")
    }

    /// The error leaves the text out.
    pub(super) fn parse(bytes: &[u8]) -> Result<Self, &'static str> {
        let text = str::from_utf8(bytes).unwrap_or_default().trim_start_matches('\u{feff}');
        let field = |name| text.lines().find_map(|line| line.strip_prefix(name)?.strip_prefix(' '));
        if field("format").is_some_and(|format| format != FORMAT) {
            return Err("another version of pinfold stored this key");
        }
        let login = || {
            field("format")?;
            let held = match field("key") {
                Some(key) => Held::Plain(Secret::new(super::checked(key).ok()?)),
                None => Held::Masked {
                    // It becomes an argument of the keyring's program.
                    item: field("item").filter(|item| hex::decode(item).is_ok())?.to_owned(),
                    masked: hex::decode(field("masked")?).ok()?,
                },
            };
            let (provider, base_url) = (field("provider")?.into(), field("base_url")?.into());
            Some(Self { provider, base_url, held })
        };
        login().ok_or("this stored key is damaged")
    }
}
