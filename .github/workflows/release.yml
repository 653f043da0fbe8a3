# A tag such as v0.1.0 makes a draft of a release, with the tarball, the .deb and the wheel for x86-64 and for Arm.
name: Release

on:
  push:
    tags: ["v*"]

permissions:
  contents: read

jobs:
  check:
    runs-on: ubuntu-24.04
    timeout-minutes: 120
    container:
      image: debian:12
      # The tests of the sandbox and of clients make namespaces.
      options: --privileged
    steps:
      - run: apt-get update && apt-get install -y --no-install-recommends ca-certificates git
      - uses: actions/checkout@v4
      - run: git config --global --add safe.directory '*'
      - name: The tag is the version
        run: grep -q "project(surefoot VERSION ${GITHUB_REF_NAME#v} " CMakeLists.txt
      - run: apt-get install -y --no-install-recommends bzip2
      - uses: mamba-org/setup-micromamba@v2
      - run: bash .ci/run && bash .ci/run vulkan

  packages:
    strategy:
      matrix:
        runner: [ubuntu-24.04, ubuntu-24.04-arm]
    runs-on: ${{ matrix.runner }}
    # The oldest system that it builds on, so that the packages run on the most.
    container: debian:12
    steps:
      - run: apt-get update && apt-get install -y --no-install-recommends ca-certificates ccache git make
      - uses: actions/checkout@v4
      - run: git config --global --add safe.directory '*'
      - run: make package wheel
      - name: The wheel extracts a record
        run: |
          python3 -m venv /tmp/venv
          /tmp/venv/bin/pip install build/packages/*.whl
          /tmp/venv/bin/surefoot extract ibm-granite/granite-4.0-350m examples/booking.txt \
            --schema examples/booking.schema.json | grep "Maria Santos"
      - uses: actions/upload-artifact@v4
        with:
          name: ${{ matrix.runner }}
          path: build/packages/surefoot*

  image:
    runs-on: ubuntu-24.04
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@v4
      - run: docker build --tag surefoot .
      - name: It becomes healthy
        run: |
          docker run --detach --name surefoot surefoot
          until docker inspect --format '{{.State.Health.Status}}' surefoot | grep -x healthy; do sleep 5; done

  release:
    needs: [check, packages, image]
    runs-on: ubuntu-24.04
    permissions:
      contents: write
    steps:
      - uses: actions/download-artifact@v4
        with:
          merge-multiple: true
      - run: sha256sum surefoot* > SHA256SUMS
      - run: gh release create "$GITHUB_REF_NAME" --draft --generate-notes --repo "$GITHUB_REPOSITORY" surefoot* SHA256SUMS
        env:
          GH_TOKEN: ${{ github.token }}
