//! Images that clients send.

use base64::prelude::{BASE64_STANDARD, Engine};
use pinfold_agent::Image;
use pinfold_rpc::Error;

use crate::connection::refused;

/// Its type is read from its bytes, whatever the client calls it.
pub(crate) fn from_base64(encoded: &str) -> Result<Image, Error> {
    let bytes = BASE64_STANDARD.decode(encoded);
    let bytes = bytes.map_err(|why| refused(format_args!("the image is not Base64: {why}")))?;
    Image::from_bytes(bytes).map_err(|what| refused(format_args!("the image {what}")))
}
