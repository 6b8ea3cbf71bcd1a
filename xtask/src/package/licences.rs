//! The licence texts that must travel with a binary.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::Path;

use anyhow::{Context, Result};
use serde_json::Value;

use super::bundle::Bundle;
use super::platform::Platform;
use crate::programs::{cargo, printed};

pub const OWN: &str = include_str!("../../../LICENSE");
const OF_THE_PAGE: &str = include_str!("../../../crates/server/page/dist/licenses.txt");

const HEADING: &str = "\
pinfold holds the Rust standard library (MIT OR Apache-2.0, copyright The Rust Project Developers)
and the crates below. The releases for Linux also hold musl (MIT, copyright Rich Felker and others).
The crates' licence files follow the list, each text once.
";

pub fn collect(platform: &Platform) -> Result<Bundle> {
    let mut list = BTreeSet::new();
    let mut users_by_text = BTreeMap::<String, BTreeSet<String>>::new();
    for package in linked_crates(platform)? {
        let field = |name: &str| package[name].as_str().unwrap_or_default();
        let name = format!("{} {}", field("name"), field("version"));
        list.insert(format!("{name}: {}\n", field("license")));
        for text in licence_texts(Path::new(field("manifest_path")))? {
            users_by_text.entry(text).or_default().insert(name.clone());
        }
    }
    let mut notices = format!("{HEADING}\n{}", String::from_iter(list));
    for (text, users) in users_by_text {
        notices += &format!("\n======== {}\n\n{text}\n", Vec::from_iter(users).join(", "));
    }
    notices += &format!("\n======== In the page of `pinfold app`\n\n{OF_THE_PAGE}");
    let mut licences = Bundle::default();
    licences.file("LICENSE", OWN);
    licences.file("THIRD-PARTY-LICENSES", notices);
    Ok(licences)
}

/// Cargo's description of each crate from outside the workspace that pinfold depends on.
fn linked_crates(platform: &Platform) -> Result<Vec<Value>> {
    let mut command = cargo();
    command.args(["metadata", "--locked", "--format-version=1", "--filter-platform"]);
    let metadata: Value = serde_json::from_str(&printed(command.arg(platform.triple))?)?;
    let nodes: BTreeMap<_, _> =
        items(&metadata["resolve"]["nodes"]).map(|node| (node["id"].as_str(), node)).collect();
    let root = items(&metadata["packages"]).find(|package| package["name"] == "pinfold");

    let mut pending = vec![root.context("the workspace has no pinfold")?["id"].as_str()];
    let mut linked = BTreeSet::new();
    while let Some(id) = pending.pop() {
        if linked.insert(id) {
            // Build and test dependencies have a kind.
            let normal =
                |edge: &&Value| items(&edge["dep_kinds"]).any(|use_| use_["kind"].is_null());
            pending
                .extend(items(&nodes[&id]["deps"]).filter(normal).map(|edge| edge["pkg"].as_str()));
        }
    }
    let outside = items(&metadata["packages"]).filter(|package| !package["source"].is_null());
    Ok(outside.filter(|package| linked.contains(&package["id"].as_str())).cloned().collect())
}

fn items(array: &Value) -> impl Iterator<Item = &Value> {
    array.as_array().into_iter().flatten()
}

fn licence_texts(manifest: &Path) -> Result<Vec<String>> {
    let mut texts = Vec::new();
    for entry in fs::read_dir(manifest.with_file_name(""))? {
        let entry = entry?;
        let name = entry.file_name().to_string_lossy().to_uppercase();
        let is_licence = ["LICEN", "COPY", "NOTICE"].iter().any(|start| name.starts_with(start));
        if is_licence && entry.path().is_file() {
            let text = String::from_utf8_lossy(&fs::read(entry.path())?).replace("\r\n", "\n");
            texts.push(text.trim().to_owned());
        }
    }
    Ok(texts)
}
