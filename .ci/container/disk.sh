#!/usr/bin/env bash
# disk.sh FOLDER: makes there the kernel and the disk of a Debian 13 guest with Docker and Podman.
# The guest has no network and emulation is slow, so everything is fetched and unpacked here.
set -euo pipefail
umask 022
export DEBIAN_FRONTEND=noninteractive LC_ALL=C
here=$(cd "$(dirname "${BASH_SOURCE[0]}")" && pwd)
cd "$1"

in_root() { unshare --mount --pid --fork --root root --mount-proc "$@"; }
apt_install() { in_root apt-get -qq install --no-install-recommends "$@" >/dev/null; }
pack() {
    tar --create --directory root --exclude=./images --exclude=./var/{cache,lib}/apt \
        --exclude=./usr/share/{doc,locale,man} .
}

rm -rf root
debootstrap --variant=minbase trixie root >/dev/null
install <(printf '#!/bin/sh\nexit 101\n') root/usr/sbin/policy-rc.d
echo force-unsafe-io >root/etc/dpkg/dpkg.cfg.d/unsafe-io
in_root apt-get -qq update
in_root apt-get clean
mkdir root/images root/packages

# `base` stands in for the Dockerfile's FROM, and holds a repository of what that installs.
read -ra wanted < <(grep -oP 'no-install-recommends \K[^\\]+' "$here/../../xtask/package/Dockerfile")
apt_install --download-only "${wanted[@]}"
cp root/var/cache/apt/archives/*.deb root/packages
(cd root/packages && dpkg-scanpackages . >Packages 2>/dev/null)
mv root/etc/apt/sources.list sources.list
echo 'deb [trusted=yes] file:/packages ./' >root/etc/apt/sources.list
pack >root/images/base.tar
mv sources.list root/etc/apt
rm -r root/packages

# `tools` has what the tests run.
apt_install "${wanted[@]}" procps python3
pack >root/images/tools.tar

apt_install linux-image-amd64 systemd-sysv dbus-user-session libpam-systemd apparmor bubblewrap \
    docker.io docker-cli docker-buildx podman catatonit crun iproute2 nftables passt uidmap \
    python3-yaml strace
in_root useradd --uid 1000 --create-home --shell /bin/bash --groups docker tester
echo guest >root/etc/hostname
echo '127.0.0.1 localhost guest' >root/etc/hosts
: >root/etc/resolv.conf
echo 'share /share 9p trans=virtio,msize=512000 0 0' >root/etc/fstab
mkdir root/share
cat >root/etc/systemd/system/checks.service <<'UNIT'
[Unit]
After=docker.service systemd-user-sessions.service share.mount
SuccessAction=reboot-force
FailureAction=reboot-force
[Service]
ExecStart=bash /share/main.sh
StandardOutput=file:/dev/ttyS1
TasksMax=infinity
[Install]
WantedBy=multi-user.target
UNIT
in_root systemctl --quiet enable checks
in_root systemctl --quiet mask {apt-daily,apt-daily-upgrade,podman-auto-update}.timer

cp -L root/vmlinuz root/initrd.img .
rm -f disk
mkfs.ext4 -q -d root disk 8G
