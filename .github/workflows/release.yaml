name: Release

on:
  push:
    tags: ["v[0-9]+.[0-9]+.[0-9]+"]

permissions:
  contents: read

# Each release adds to the catalog of the previous release.
concurrency: release

jobs:
  test:
    uses: ./.github/workflows/test.yaml

  kind:
    uses: ./.github/workflows/kind.yaml

  publish:
    needs: [test, kind]
    runs-on: ubuntu-latest
    timeout-minutes: 60
    permissions:
      contents: write
      packages: write
    env:
      GH_TOKEN: ${{ github.token }}
      REQUIRE_TOOLS: "1"
      BUNDLE_MAINTAINERS: ${{ vars.BUNDLE_MAINTAINERS }}
      BUNDLE_LINKS: ${{ vars.BUNDLE_LINKS || format('Source <{0}/{1}>', github.server_url, github.repository) }}
    steps:
      - uses: actions/checkout@v5
      - uses: ./.github/actions/setup
      - uses: docker/setup-qemu-action@v3
        with:
          platforms: arm64
      - uses: docker/setup-buildx-action@v3
      - name: Check the tag against pyproject.toml
        run: grep --fixed-strings --line-regexp "version = \"${GITHUB_REF_NAME#v}\"" pyproject.toml
      - name: Log in
        run: |
          base="ghcr.io/${GITHUB_REPOSITORY,,}"
          echo "IMAGE_TAG_BASE=$base" >>"$GITHUB_ENV"
          docker login "${base%%/*}" --username "$GITHUB_ACTOR" --password-stdin <<<"$GH_TOKEN"
      # Choose the previous release by time and not by version, because the latest catalog holds every version.
      - name: Fetch the last release's catalog
        run: |
          last=$(gh release list --exclude-drafts --json tagName,publishedAt --jq 'max_by(.publishedAt).tagName // ""')
          if [ -n "$last" ]; then
            gh release download "$last" --pattern catalog.tar --dir dist
            tar --extract --file dist/catalog.tar --directory dist
          fi
      - name: Generate and validate
        run: make bundle bundle-validate catalog build-installer chart-package
      # The catalog is pushed last, so that it never names an image that does not exist yet.
      - name: Build and publish
        run: |
          make docker-buildx bundle-build bundle-push catalog-buildx
          docker buildx imagetools create --tag "$IMAGE_TAG_BASE-catalog:latest" "$IMAGE_TAG_BASE-catalog:$GITHUB_REF_NAME"
          tar --create --file dist/catalog.tar --directory dist catalog
          gh release create "$GITHUB_REF_NAME" --verify-tag --generate-notes dist/install.yaml dist/catalog.tar dist/keelhold-*.tgz
