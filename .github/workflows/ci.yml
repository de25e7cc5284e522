name: CI

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

jobs:
  # make lint, demo, eval, installs and test, with PostgreSQL, MediaWiki, Chromium and the emulator running.
  everything:
    runs-on: ubuntu-latest
    container: python:3.11-bookworm
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@v4
      - run: git config --global --add safe.directory '*'
      - run: .ci/run

  # What a new user runs, on a newer Python and with no services.
  fresh-clone:
    runs-on: ubuntu-latest
    container: python:3.13-bookworm
    timeout-minutes: 30
    steps:
      - uses: actions/checkout@v4
      - run: make demo
      - run: make test
