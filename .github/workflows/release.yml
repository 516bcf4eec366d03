name: Release

on:
  push:
    tags: ["v*"]

permissions:
  contents: read

jobs:
  # A registry keeps a version for good, so nothing is published untested.
  test:
    uses: ./.github/workflows/test.yml

  release:
    needs: test
    runs-on: ubuntu-latest
    timeout-minutes: 60
    permissions:
      contents: write
    steps:
      - uses: actions/checkout@de0fac2e4500dabe0009e67214ff5f5447ce83dd # v6.0.2
        with:
          # The release notes list the commits since the previous tag.
          fetch-depth: 0
          persist-credentials: false
      - uses: actions/setup-go@4b73464bb391d4059bd26b0524d20df3927bd417 # v6.3.0
        with:
          # The newest patch release, since its standard library ships inside the binaries.
          go-version: "1.26"
          check-latest: true
          cache: false
      - name: Import the signing key
        id: key
        uses: crazy-max/ghaction-import-gpg@e89d40939c28e39f97cf32126055eeae86ba74ec # v6.3.0
        with:
          gpg_private_key: ${{ secrets.GPG_PRIVATE_KEY }}
          passphrase: ${{ secrets.PASSPHRASE }}
      - name: Build, sign and publish
        # Two builds at a time: compiling the EC2 client takes gigabytes for each target.
        run: |
          goreleaser=$(scripts/tool.sh goreleaser)
          "$goreleaser" release --clean --parallelism 2
        env:
          GITHUB_TOKEN: ${{ secrets.GITHUB_TOKEN }}
          GPG_FINGERPRINT: ${{ steps.key.outputs.fingerprint }}
