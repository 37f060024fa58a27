name: ci

on:
  push:
    branches: [main]
  pull_request:
  release:
    types: [published]
  workflow_dispatch:

permissions:
  contents: read

defaults:
  run:
    shell: bash

jobs:
  test:
    runs-on: ubuntu-24.04
    container:
      image: debian:12
      # Docker's default filter refuses io_uring.
      options: --security-opt seccomp=unconfined
    timeout-minutes: 120
    steps:
      - run: apt-get update && apt-get install -y --no-install-recommends ca-certificates git python3-pip
      - uses: actions/checkout@v6
        with:
          persist-credentials: false
      # Git will not clone another user's repository.
      - run: chown -R root .
      - run: ci/fetch-cuda /usr/local/cuda
      - uses: mamba-org/setup-micromamba@v3
        with:
          micromamba-binary-path: /usr/local/bin/micromamba
          init-shell: none
      - run: .ci/run

  bundle:
    runs-on: ubuntu-24.04
    # Its glibc is the oldest that the bundle runs with.
    container: debian:12
    timeout-minutes: 30
    steps:
      - run: apt-get update && apt-get install -y --no-install-recommends ca-certificates git python3-pip
      - uses: actions/checkout@v6
        with:
          persist-credentials: false
      - run: ci/fetch-cuda /usr/local/cuda
      - run: CONFIGURE_FLAGS=--with-cuda ci/bundle build/bundle
      - uses: actions/upload-artifact@v6
        with:
          name: moecheck-bundle
          path: build/bundle
          overwrite: true
      - run: ci/deb build/deb
      - uses: actions/upload-artifact@v6
        with:
          name: moecheck-deb
          path: build/deb
          overwrite: true

  action:
    runs-on: ubuntu-24.04
    timeout-minutes: 30
    steps:
      - uses: actions/checkout@v6
        with:
          persist-credentials: false
      - uses: ./
        with:
          model: fixtures/checkpoints/mixtral
          store: fixtures/released/mixtral.store

  moecheck:
    needs: bundle
    uses: ./.github/workflows/moecheck.yml
    with:
      prepare: moecheck pack fixtures/checkpoints/qwen3-moe-12x13-sharded store.safetensors
      model: fixtures/checkpoints/qwen3-moe-12x13-sharded
      store: store.safetensors
      # A variable of the repository. Without it, no job waits for a tagged runner.
      runners: ${{ vars.TAGGED_RUNNERS }}

  release:
    if: github.event_name == 'release'
    needs: [test, action, moecheck]
    runs-on: ubuntu-24.04
    timeout-minutes: 10
    permissions:
      contents: write
    steps:
      - uses: actions/download-artifact@v7
        with:
          name: moecheck-bundle
          path: bundle
      - uses: actions/download-artifact@v7
        with:
          name: moecheck-deb
          path: deb
      - env:
          GH_TOKEN: ${{ github.token }}
          GH_REPO: ${{ github.repository }}
          TAG: ${{ github.event.release.tag_name }}
        run: gh release upload "$TAG" bundle/* deb/* --clobber
