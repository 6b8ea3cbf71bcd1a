//! The kernel's table of this process's mounts.

use std::ffi::OsString;
use std::os::unix::ffi::OsStringExt;
use std::path::PathBuf;
use std::{fs, io};

#[derive(Debug, PartialEq, Eq)]
pub(super) struct Mount {
    pub id: u64,
    pub parent: u64,
    pub device: String,
    /// The folder of the file system that is shown.
    pub root: PathBuf,
    pub point: PathBuf,
    pub kind: String,
    /// The file system's own, between commas.
    pub options: String,
}

pub(super) fn read() -> io::Result<Vec<Mount>> {
    Ok(parse(&fs::read("/proc/self/mountinfo")?))
}

pub(super) fn parse(table: &[u8]) -> Vec<Mount> {
    table.split(|byte| *byte == b'\n').filter_map(parse_line).collect()
}

fn parse_line(line: &[u8]) -> Option<Mount> {
    let text = |field: &[u8]| String::from_utf8_lossy(field).into_owned();
    let mut fields = line.split(|byte| *byte == b' ');
    let (id, parent) = (text(fields.next()?).parse().ok()?, text(fields.next()?).parse().ok()?);
    let (device, root, point) = (text(fields.next()?), path(fields.next()?), path(fields.next()?));
    let mut rest = fields.skip_while(|field| *field != b"-").skip(1);
    Some(Mount {
        id,
        parent,
        device,
        root,
        point,
        kind: text(rest.next()?),
        options: text(rest.nth(1)?),
    })
}

/// Blanks and backslashes are written as a backslash and three octal digits.
fn path(field: &[u8]) -> PathBuf {
    let mut parts = field.split(|byte| *byte == b'\\');
    let mut bytes = parts.next().unwrap_or_default().to_vec();
    for part in parts {
        let (digits, rest) = part.split_at(part.len().min(3));
        bytes.extend(u8::from_str_radix(&String::from_utf8_lossy(digits), 8));
        bytes.extend(rest);
    }
    OsString::from_vec(bytes).into()
}

#[cfg(test)]
mod tests {
    use std::os::unix::ffi::OsStrExt;

    use proptest::prelude::*;

    use super::*;

    proptest! {
        #![proptest_config(pinfold_testkit::seeded(256))]

        #[test]
        fn any_mount_point_is_read_back(name: Vec<u8>, noise: Vec<u8>) {
            let escape = |byte: &u8| match byte {
                b' ' | b'\t' | b'\n' | b'\\' => format!("\\{byte:03o}").into_bytes(),
                _ => vec![*byte],
            };
            let point: Vec<_> = name.iter().flat_map(escape).collect();
            let table = [b"7 1 0:3 / /", &point[..], b" rw shared:1 - cgroup none rw,pids\n", &noise].concat();
            let mount = parse(&table).remove(0);
            prop_assert_eq!(&mount.point.as_os_str().as_bytes()[1..], name);
            prop_assert_eq!((mount.id, &*mount.kind, &*mount.options), (7, "cgroup", "rw,pids"));
        }
    }
}
