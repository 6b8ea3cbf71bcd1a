//! A picture that providers take.

use base64::prelude::{BASE64_STANDARD, Engine};
use imagesize::ImageType;
use serde::{Deserialize, Deserializer, Serialize, Serializer, de};

/// It is serialised as its bytes in Base64.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Image {
    pub media_type: &'static str,
    pub width: usize,
    pub height: usize,
    pub bytes: Vec<u8>,
}

/// Continues a sentence whose subject is the file.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum ImageError {
    #[error("is not a PNG, JPEG, GIF or WebP image. Convert it first")]
    Unknown,
    #[error("is larger than {} MiB. Scale it down first", Image::MAX_BYTES >> 20)]
    TooLarge,
}

impl Image {
    pub const MAX_BYTES: u64 = 10 << 20;

    /// A provider would reject every later request for the sake of one file that is no image.
    pub fn from_bytes(bytes: Vec<u8>) -> Result<Self, ImageError> {
        if bytes.len() as u64 > Self::MAX_BYTES {
            return Err(ImageError::TooLarge);
        }
        let media_type = match imagesize::image_type(&bytes) {
            Ok(ImageType::Png) => "image/png",
            Ok(ImageType::Jpeg) => "image/jpeg",
            Ok(ImageType::Gif) => "image/gif",
            Ok(ImageType::Webp) => "image/webp",
            _ => return Err(ImageError::Unknown),
        };
        let size = imagesize::blob_size(&bytes).map_err(|_| ImageError::Unknown)?;
        Ok(Self { media_type, width: size.width, height: size.height, bytes })
    }

    pub(crate) fn base64(&self) -> String {
        BASE64_STANDARD.encode(&self.bytes)
    }

    pub(crate) fn data_url(&self) -> String {
        format!("data:{};base64,{}", self.media_type, self.base64())
    }
}

impl Serialize for Image {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_str(&self.base64())
    }
}

impl<'de> Deserialize<'de> for Image {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let bytes = BASE64_STANDARD.decode(String::deserialize(deserializer)?);
        Self::from_bytes(bytes.map_err(de::Error::custom)?)
            .map_err(|error| de::Error::custom(format_args!("an attachment {error}")))
    }
}
