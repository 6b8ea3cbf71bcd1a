//! The flag that attaches images.

use std::path::PathBuf;

use pinfold_agent::{Image, Input};

#[derive(clap::Args)]
pub struct Images {
    /// Attach an image to the prompt
    #[arg(short, long, value_name = "FILE", value_delimiter = ',')]
    image: Vec<PathBuf>,
}

impl Images {
    pub fn read(&self) -> Result<Vec<Image>, String> {
        let mut input = Input::default();
        self.image.iter().try_for_each(|path| input.attach(path))?;
        Ok(input.images)
    }
}
