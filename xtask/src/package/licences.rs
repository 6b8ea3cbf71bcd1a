//! The licence texts that must travel with a binary.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::Path;

use anyhow::{Context, Result};
use serde_json::Value;

use super::bundle::Bundle;
use super::platform::{Os, Platform};
use crate::programs::{cargo, printed};

pub const OWN: &str = include_str!("../../../LICENSE");
const OF_THE_PAGE: &str = include_str!("../../../crates/server/page/dist/licenses.txt");
const OF_RUST: &str = include_str!("../../package/licences/rust.txt");
const OF_MUSL: &str = include_str!("../../package/licences/musl.txt");

const HEADING: &str = "\
pinfold holds the crates below. Their licence files follow the list, each text once, and then those
of its other parts.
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
    // The grammars that highlight code are inside a crate, but each has a licence of its own.
    for licence in two_face::acknowledgement::listing().for_syntaxes() {
        let name = format!("the grammar {}", licence.rel_path.with_file_name("").display());
        let users = users_by_text.entry(tidy(&licence.text)).or_default();
        users.insert(name.replace('\\', "/").trim_end_matches('/').to_owned());
    }
    let mut notices = format!("{HEADING}\n{}", String::from_iter(list));
    for (text, users) in users_by_text {
        notices += &format!("\n======== {}\n\n{text}\n", Vec::from_iter(users).join(", "));
    }
    notices += &format!("\n======== The Rust standard library\n\n{OF_RUST}");
    if platform.os == Os::Linux {
        notices += &format!("\n======== musl\n\n{OF_MUSL}");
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
            texts.push(tidy(&String::from_utf8_lossy(&fs::read(entry.path())?)));
        }
    }
    Ok(texts)
}

fn tidy(text: &str) -> String {
    text.replace("\r\n", "\n").trim().to_owned()
}
