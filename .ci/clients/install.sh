#!/usr/bin/env bash
# Installs the published clients that the tests drive pinfold with, and a Node.js new enough for
# them. It needs micromamba. Root's tests run as another user, so the folder is not in a home.
set -euo pipefail
here=$(dirname "$(realpath "${BASH_SOURCE[0]}")")
clients=/var/tmp/pinfold-clients-$UID
umask 022
mkdir -p "$clients"
[[ -O $clients && ! -L $clients ]] || { echo "$clients belongs to someone else" >&2 && exit 1; }
cd "$clients"
exec 9>lock
flock 9

[[ -x node/bin/node ]] || micromamba create -q -y -r "$clients/mamba" -p "$clients/node" -c conda-forge nodejs=24
cp "$here/package.json" .
PATH=$clients/node/bin:$PATH npm install --silent --no-audit --no-fund --no-package-lock

[[ -x python/bin/pip ]] || /usr/bin/python3 -m venv python
python/bin/pip install --quiet --disable-pip-version-check -r "$here/requirements.txt"
