name: Lint and test

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

jobs:
  lint-and-test:
    runs-on: ubuntu-24.04
    timeout-minutes: 60
    env:
      # The CPU build of torch, which is several GB smaller.
      TORCH: torch==2.13.0+cpu
      PIP_EXTRA_INDEX_URL: https://download.pytorch.org/whl/cpu
    steps:
      - uses: actions/checkout@v5
      - uses: actions/setup-python@v6
        with:
          python-version: "3.11"
          cache: pip
          cache-dependency-path: constraints.txt
      - uses: actions/setup-node@v5
        with:
          node-version: 22

      - name: Install what torch.compile, epubcheck, other scripts and CMYK need
        run: |
          sudo apt-get update
          sudo apt-get install --yes --no-install-recommends \
            g++ default-jre-headless fontconfig fonts-noto-core fonts-noto-cjk libgs-common

      # The runner comes with it. If it ever does not, the studio's tests must not just skip.
      - name: Check that Chromium is there
        run: chromium --version

      # The tests keep Chromium's sandbox on, and it needs user namespaces.
      - name: Let Chromium make its sandbox
        run: sudo sysctl --write kernel.apparmor_restrict_unprivileged_userns=0

      # With CI set, the tests that need other people's files would fail for want of them.
      - name: Lint and test
        run: env -u CI make --keep-going lint test
