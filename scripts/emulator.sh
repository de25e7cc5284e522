#!/usr/bin/env bash
# An independent emulator of Slack and Resend on loopback: the npm package `emulate`.
#
#   emulator.sh DIR PORT        installs it in DIR if needed, then serves it until killed
#
# Slack is on PORT and Resend on PORT+1. For the tests: KEEL_TEST_EMULATOR=http://127.0.0.1:PORT
# It needs Node 24. If the Node on the path is older, micromamba installs one in DIR.
set -euo pipefail

[[ $# == 2 && $2 =~ ^[0-9]+$ ]] || { echo "usage: $0 DIR PORT" >&2; exit 2; }
mkdir -p "$1"
cd "$1"
port=$2
version=0.12.2 # later versions under this name are an unrelated package
export PATH=$PWD/node/bin:$PATH

if ! node -e 'process.exit(parseInt(process.versions.node) < 24 ? 1 : 0)' 2>/dev/null; then
    command -v micromamba >/dev/null || { echo "$0 needs Node 24, or micromamba to install it" >&2; exit 1; }
    micromamba create --quiet --yes --prefix "$PWD/node" --channel conda-forge nodejs=24
    hash -r
fi
[[ -x node_modules/.bin/emulate ]] ||
    npm install --prefix . --silent --ignore-scripts --no-audit --no-fund --save-exact "emulate@$version"

cat >seed.yaml <<YAML
slack:
  port: $port
  team: { name: Emulated, domain: emulated }
  users: [{ name: keel }]
  tokens: [{ token: xoxb-emulator-token, user: keel, scopes: [chat:write, channels:history] }]
resend:
  port: $((port + 1))
YAML
exec node_modules/.bin/emulate start --host 127.0.0.1 --port "$port" --service slack,resend --seed seed.yaml
