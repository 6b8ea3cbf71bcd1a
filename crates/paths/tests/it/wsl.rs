//! WSL, from fixtures of its mount table.

use pinfold_paths::{Wsl, WslMounts, posix_path};
use proptest::prelude::*;

use super::*;

const WSL1: &str = r"2 2 0:2 / / rw,noatime - wslfs rootfs rw
17 2 0:17 / /mnt/c rw,noatime - drvfs C:\134 rw,uid=1000,case=off
18 2 0:18 / /mnt/d rw,noatime - drvfs D: rw
19 2 0:19 / /mnt/team\040files rw - drvfs \134\134nas\134team\040files rw";

const WSL2: &str = r"80 66 8:32 / / rw,relatime - ext4 /dev/sdc rw,discard
83 80 0:37 / /usr/lib/wsl/drivers ro - 9p drivers ro,aname=drivers;fmask=222,trans=fd
90 80 0:70 / /Docker/host rw - 9p C:\134Program\040Files\134Docker rw,aname=drvfs;path=C:\Program Files\Docker;uid=0,trans=fd
91 80 0:71 /Users/me /home/me/win rw shared:4 - 9p C:\134 rw,aname=drvfs;path=C:\;uid=1000,trans=fd
92 80 0:71 / /c rw - 9p C:\134 rw,aname=drvfs;path=C:\;uid=1000;symlinkroot=/mnt/,trans=fd
93 80 0:71 / /mnt/c rw - 9p C:\134 rw,aname=drvfs;path=C:\;uid=1000;symlinkroot=/mnt/,trans=fd
94 80 0:72 / /mnt/d rw - 9p drvfs rw,aname=drvfs;path=D:;uid=1000,trans=virtio
95 80 0:73 / /mnt/team\040files rw - 9p drvfs rw,aname=drvfs;path=UNC\nas\team files;uid=1000,trans=fd";

fn mapped(mountinfo: &str, wsl_conf: &str, typed: &str) -> Result<String, String> {
    let mounts = WslMounts::new(mountinfo, wsl_conf, "Ubuntu");
    posix_path(typed, Some(&mounts)).map(String::from).map_err(|error| error.to_string())
}

#[test]
fn the_kernel_tells_the_version() {
    for (release, has_run_folder, version) in [
        ("4.4.0-19041-Microsoft\n", true, Some(Wsl::One)),
        ("4.19.128-microsoft-standard", false, Some(Wsl::Two)),
        ("6.6.87.2-microsoft-standard-WSL2+\n", false, Some(Wsl::Two)),
        ("6.9.1-custom", true, Some(Wsl::Two)),
        ("6.8.0-1021-azure", false, None),
        ("", false, None),
    ] {
        assert_eq!(Wsl::detect(release, has_run_folder), version, "{release}");
    }
}

#[test]
fn windows_paths_map_to_their_mounts_in_both_versions() {
    for (typed, expected) in [
        (r"c:\", "/mnt/c"),
        (r"C:\Users\me\it's here", "/mnt/c/Users/me/it's here"),
        (r"C:\Program Files\Docker\a", "/mnt/c/Program Files/Docker/a"),
        (r"\\?\C:\a", "/mnt/c/a"),
        (r"D:/src\..\..\**\*.pem", "/mnt/d/**/*.pem"),
        (r"\\NAS\Team Files\a", "/mnt/team files/a"),
        (r"\\wsl$\Ubuntu\home\me", "/home/me"),
        (r"\\wsl.localhost\ubuntu", "/"),
        (r"./C:\a", r"./C:\a"),
        ("//nas/a", "//nas/a"),
    ] {
        assert_eq!(mapped(WSL1, "", typed).unwrap(), expected);
        assert_eq!(mapped(WSL2, "", typed).unwrap(), expected);
    }
}

#[test]
fn the_automount_root_is_read_however_the_file_was_saved() {
    let tagged = "9 1 0:9 / /e rw - virtiofs drvfsE1 rw\n9 1 0:9 / /data rw - virtiofs data rw";
    for conf in ["[automount]\nroot = /\n", "\u{feff}[AutoMount] # a\r\n\r\n Root=\"/\" # b\r\n"] {
        assert_eq!(mapped(WSL2, conf, r"C:\a").unwrap(), "/c/a");
        assert_eq!(mapped(tagged, conf, r"E:\a").unwrap(), "/e/a");
    }
    assert_eq!(mapped(WSL2, "[automount]\n#root=/\n[boot]\nroot=/", r"C:\a").unwrap(), "/mnt/c/a");
}

#[test]
fn a_bind_mount_serves_only_its_folder_and_a_covered_mount_nothing() {
    let covers = "\n98 1 0:9 / /c rw - tmpfs none rw\n99 1 0:9 / /mnt/c rw - tmpfs none rw";
    let mountinfo = WSL2.to_owned() + covers;
    assert_eq!(mapped(&mountinfo, "", r"C:\users\ME\a").unwrap(), "/home/me/win/a");
    assert!(mapped(&mountinfo, "", r"C:\Users\you").is_err());
}

#[test]
fn what_cannot_be_mapped_is_never_a_relative_name() {
    for (typed, words) in [
        (r"E:\a", "not mounted"),
        (r"\\wsl$\Debian\a", "not mounted"),
        (r"\\.\pipe\a", "not mounted"),
        ("C:Usersme", "single quotes"),
        ("C:", "not an absolute path"),
    ] {
        assert!(mapped(WSL2, "", typed).unwrap_err().contains(words), "{typed}");
        assert!(posix_path(typed, None).unwrap_err().to_string().contains("is a Windows path"));
        assert!(posix("/a").join_typed(typed).is_err());
        assert!(posix("/a").join_typed(&format!("./{typed}")).is_ok());
    }
}

proptest! {
    #![proptest_config(pinfold_testkit::seeded(256))]

    #[test]
    fn a_path_keeps_its_names_and_stays_below_its_mount(
        place in r"(/(a| |\t|\\|040|é|-){1,4}){1,2}",
        below in r"([\\/](a|B c|é|\.\.|\.|\$x)){1,5}",
    ) {
        let escaped = place.replace('\\', r"\134").replace(' ', r"\040").replace('\t', r"\011");
        let mounts = WslMounts::new(&format!(r"1 1 0:1 / {escaped} rw - drvfs C:\134 rw"), "", "");
        let path = windows(&format!("c:{below}"));
        let linux = mounts.map(&path).unwrap();
        prop_assert!(linux.segments_below(&posix(&place)).unwrap().eq(path.segments()));
    }

    #[test]
    fn any_facts_give_an_absolute_path_or_an_error(
        mountinfo in r"(1 1 0:1 (/|/a|) (/|/mnt/c|\\04|é) rw - (9p|drvfs|virtiofs) (C:|\\134|é|) (aname=drvfs;|path=|C:|UNC\\|;){0,4}\n| - |\n){0,4}",
        wsl_conf in r#"(\[automount\]|root|=|/|"|#|é|\n){0,8}"#,
        typed in r"(C:|\\\\)(\\|a|é|\.\.){0,4}",
    ) {
        prop_assert!(mapped(&mountinfo, &wsl_conf, &typed).ok().is_none_or(|path| path.starts_with('/')));
    }
}
